/** The benchmark command and its list of cases. */
@NullMarked
package io.tailrace.bench;

import org.jspecify.annotations.NullMarked;
