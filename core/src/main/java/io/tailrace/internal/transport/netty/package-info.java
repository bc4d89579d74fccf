/** The transport over TCP and TLS, with Netty. */
@NullMarked
package io.tailrace.internal.transport.netty;

import org.jspecify.annotations.NullMarked;
