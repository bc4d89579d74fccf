/** The sort of files: each worker sorts some rows, and an exchange puts the workers' rows in order. */
@NullMarked
package io.tailrace.jobs.internal.sort;

import org.jspecify.annotations.NullMarked;
