package io.tailrace.spec;

import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** The caller's own rule for where rows go. */
@FunctionalInterface
public interface PartitionFunction {
    /**
     * Sets {@code out[row]} to a number from 0 to {@code partitions - 1}, for each row of {@code batch}. It runs on the
     * writing thread, so on several at once where there are several sinks, and must not keep or change the vectors.
     */
    void partition(VectorSchemaRoot batch, DictionaryProvider dictionaries, int partitions, int[] out);
}
