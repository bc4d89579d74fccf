/** TPC-H: its data as Parquet, and its 22 queries in Tailrace, DuckDB and Spark. */
@NullMarked
package io.tailrace.bench.tpch;

import org.jspecify.annotations.NullMarked;
