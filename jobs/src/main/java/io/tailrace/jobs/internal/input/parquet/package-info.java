/** Reads Parquet files: their footers, their column types and their row groups. */
@NullMarked
package io.tailrace.jobs.internal.input.parquet;

import org.jspecify.annotations.NullMarked;
