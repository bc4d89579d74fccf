package io.tailrace.spec;

/** When single columns are encoded between nodes. Rows that stay on their node never are. */
public enum ColumnEncoding {
    /** Never. {@link Compression} still applies to whole batches. */
    OFF,
    /** Whenever {@link Compression} spends CPU on a batch, for the columns that a sample shows to gain an eighth. */
    SAMPLED,
    /** Always, whatever the link and the {@link Compression}, for every column that gains at all. */
    FORCED
}
