package io.tailrace.spec;

import java.util.List;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Where an order is cut into partitions. An immutable value that holds no Arrow memory. Get one from {@code
 * Partitioner.splitAt} or {@code RangeSampler}. Tailrace refuses any other implementation, and later releases
 * may add methods.
 */
public interface SplitPoints {
    /** The order that is cut. */
    List<SortKey> keys();

    /** One field for each key, with the type of its values and no dictionary or run-end encoding. */
    Schema keySchema();

    /** One more than the number of points. */
    int partitions();
}
