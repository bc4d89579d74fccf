/** A Parquet file through a shuffle of many partitions, stored or pipelined, to a count and a checksum. */
@NullMarked
package io.tailrace.bench.stored;

import org.jspecify.annotations.NullMarked;
