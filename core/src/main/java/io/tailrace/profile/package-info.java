/**
 * Counters that say where rows, bytes and time went. All are immutable. A later release may add components to a record,
 * and keeps its constructors and accessors, so read records through those and not with record patterns.
 */
@NullMarked
package io.tailrace.profile;

import org.jspecify.annotations.NullMarked;
