/** The sending state machine. It knows messages, not sockets. */
@NullMarked
package io.tailrace.internal.send;

import org.jspecify.annotations.NullMarked;
