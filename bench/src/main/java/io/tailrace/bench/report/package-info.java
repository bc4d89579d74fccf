/** Results as a table, as JSON and as a chart. */
@NullMarked
package io.tailrace.bench.report;

import org.jspecify.annotations.NullMarked;
