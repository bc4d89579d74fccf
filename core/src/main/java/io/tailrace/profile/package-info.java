/** Counters that say where rows, bytes and time went. */
@NullMarked
package io.tailrace.profile;

import org.jspecify.annotations.NullMarked;
