/** The receiving state machine. It knows messages, not sockets. */
@NullMarked
package io.tailrace.internal.receive;

import org.jspecify.annotations.NullMarked;
