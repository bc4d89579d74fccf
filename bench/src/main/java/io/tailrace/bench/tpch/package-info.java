/** TPC-H, and queries derived from TPC-DS: their data as Parquet, and their runs in Tailrace, DuckDB, Spark and Comet. */
@NullMarked
package io.tailrace.bench.tpch;

import org.jspecify.annotations.NullMarked;
