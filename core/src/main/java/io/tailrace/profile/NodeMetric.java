package io.tailrace.profile;

/** What a node measures about itself. Totals only grow; the rest are present values. Later releases may add more. */
public enum NodeMetric {
    OPEN_QUERIES,
    OPEN_SENDERS,
    OPEN_RECEIVERS,
    /** Bytes queued in receivers. */
    BUFFERED_BYTES,
    /** Bytes allocated or reserved under the node's memory limit. */
    MEMORY_BYTES,
    /** Bytes in spill files. */
    SPILL_FILE_BYTES,
    /** Authenticated connections, in both directions. */
    CONNECTIONS,
    /** Bytes sent to other nodes, through sockets or shared memory. */
    TOTAL_SENT_BYTES,
    /** Bytes received from other nodes, through sockets or shared memory. */
    TOTAL_RECEIVED_BYTES,
    TOTAL_PASS_THROUGH_BYTES,
    /** Time that sinks spent with a full buffer. */
    TOTAL_BLOCKED_NANOS,
    /** Connections made again after one broke. */
    TOTAL_RECONNECTS,
    /** Connections turned away before they authenticated. */
    TOTAL_REFUSED_CONNECTIONS,
    /** Queries that failed or were cancelled. */
    TOTAL_FAILED_QUERIES,
    /** The part of {@link #TOTAL_SENT_BYTES} that went through shared memory. */
    TOTAL_SHARED_MEMORY_BYTES
}
