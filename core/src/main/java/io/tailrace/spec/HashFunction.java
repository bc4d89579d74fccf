package io.tailrace.spec;

/**
 * Whose function maps a key to a bucket. With another system's, rows meet the tables that it has bucketed, and a key of
 * a type that it does not hash is refused. No release will change a key's bucket. Later releases may add constants.
 */
public enum HashFunction {
    /** Equal values have one bucket, whatever their width, scale or unit. */
    TAILRACE,

    /**
     * Spark's {@code pmod(hash(keys), buckets)}, as in {@code bucketBy} and {@code repartition}. The type counts: an
     * integer of up to 32 bits and an equal one of 64 have different buckets, as do decimals of different scales.
     */
    SPARK,

    /** Iceberg's {@code bucket} transform, of one column. A null, to which Iceberg gives no bucket, goes to bucket 0. */
    ICEBERG
}
