/** One member's part in a query: its peers, its senders and receivers, its shared values and its time limits. */
@NullMarked
package io.tailrace.internal.query;

import org.jspecify.annotations.NullMarked;
