/** A gateway through which any Arrow Flight client sends and receives. */
@NullMarked
package io.tailrace.flight;

import org.jspecify.annotations.NullMarked;
