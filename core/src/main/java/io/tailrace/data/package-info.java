/** The rows that enter and leave an exchange. */
@NullMarked
package io.tailrace.data;

import org.jspecify.annotations.NullMarked;
