/** Live counters, of which profiles and metrics are snapshots. */
@NullMarked
package io.tailrace.internal.meter;

import org.jspecify.annotations.NullMarked;
