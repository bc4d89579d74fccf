package io.tailrace.profile;

/**
 * What senders, receivers and drivers count. Once an exchange is done, {@code ROWS_SENT} equals {@code ROWS_RECEIVED +
 * ROWS_DROPPED + ROWS_FILTERED_AT_SOURCE}. Later releases may add counters.
 */
public enum Counter {
    /** Sender: rows given to its sinks. */
    ROWS_WRITTEN,
    /** Sender: rows that runtime filters kept from being sent. */
    ROWS_FILTERED_AT_SINK,
    /** Sender: rows addressed to a partition. A broadcast row counts once for each. */
    ROWS_SENT,
    /** Sender: batches handed to a receiver, on this node or another. */
    BATCHES_SENT,
    /** Sender: those of its batches that went to another node. */
    FRAMES_SENT,
    /** Sender: the size of its batches before any encoding. */
    RAW_BYTES,
    /** Sender: the size of the batches that went to another node, as encoded, not counting resends. */
    NETWORK_BYTES,
    /** Sender: the size of the batches that changed owner within the node. */
    PASS_THROUGH_BYTES,
    /** Sender: time spent finding each row's partition. */
    HASH_NANOS,
    /** Sender: time spent copying rows into batches. */
    GATHER_NANOS,
    /** Sender: time spent encoding and compressing. */
    ENCODE_NANOS,
    /** Sender: time during which its buffer was full, summed over its sinks. */
    BLOCKED_NANOS,
    /** Anywhere: rows discarded because their driver had closed its source, or by a merge's offset or limit. */
    ROWS_DROPPED,
    /** Sender or driver: time spent in runtime filters. */
    FILTER_NANOS,
    /** Receiver: how often a sender asked for credit and had to wait. */
    CREDIT_WITHHELD_COUNT,
    /** Receiver: time during which some sender waited for credit. */
    CREDIT_WITHHELD_NANOS,
    /** Receiver: bytes written to its spill file. */
    SPILLED_BYTES,
    /** Receiver: the most that it held. Totals take the greatest, not the sum. */
    PEAK_BUFFERED_BYTES,
    /** Receiver: the most that it may hold. Totals take the greatest, not the sum. */
    BUFFER_LIMIT_BYTES,
    /** Driver: rows that it took and no filter removed. */
    ROWS_RECEIVED,
    /** Driver: batches that it took. */
    BATCHES_RECEIVED,
    /** Driver: rows that runtime filters removed after they arrived. */
    ROWS_FILTERED_AT_SOURCE,
    /** Driver: time spent checking and decoding batches. */
    DECODE_NANOS,
    /** Driver: time spent waiting for data. */
    WAIT_NANOS,
    /** Driver: how often it was woken. */
    WAKE_UPS
}
