/** The cases that time a whole process from Parquet to Parquet. */
@NullMarked
package io.tailrace.bench.files;

import org.jspecify.annotations.NullMarked;
