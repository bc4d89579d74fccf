/** Links that deliver each message once and in order, over connections that may break. */
@NullMarked
package io.tailrace.internal.transport;

import org.jspecify.annotations.NullMarked;
