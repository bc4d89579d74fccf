/** What an exchange throws. */
@NullMarked
package io.tailrace.error;

import org.jspecify.annotations.NullMarked;
