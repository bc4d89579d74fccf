/** What senders and receivers share: their interfaces to the query, and the set-up of kernels for an exchange. */
@NullMarked
package io.tailrace.internal.endpoint;

import org.jspecify.annotations.NullMarked;
