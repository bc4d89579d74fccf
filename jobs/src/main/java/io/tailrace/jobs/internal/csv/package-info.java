/** Works out how a CSV file was saved, and what types its columns have. */
@NullMarked
package io.tailrace.jobs.internal.csv;

import org.jspecify.annotations.NullMarked;
