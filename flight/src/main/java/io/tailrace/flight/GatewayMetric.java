package io.tailrace.flight;

/** What a gateway counts. Those named {@code TOTAL_} only grow. Later releases may add metrics. */
public enum GatewayMetric {
    /** Exchanges that have been created, and have neither ended nor failed. */
    OPEN_EXCHANGES,
    /** DoPut and DoGet calls in progress. */
    OPEN_STREAMS,
    /** Bytes of batches that are arriving, or are waiting for room in their exchange. */
    INCOMING_BYTES,
    /** Rows taken from senders. */
    TOTAL_ROWS_PUT,
    /** Rows sent to readers. */
    TOTAL_ROWS_GOT,
    /** Exchanges that failed, expired or were cancelled. */
    TOTAL_FAILED_EXCHANGES,
    /** Calls without the right token. */
    TOTAL_REFUSED_CALLS
}
