/** Reads DuckDB's optimised plan of a query as relational operators, which can be written back as SQL. */
@NullMarked
package io.tailrace.jobs.internal.sql.algebra;

import org.jspecify.annotations.NullMarked;
