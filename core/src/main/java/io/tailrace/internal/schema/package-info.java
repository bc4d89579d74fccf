/** Which Arrow schemas can be carried, and which columns can be keys. */
@NullMarked
package io.tailrace.internal.schema;

import org.jspecify.annotations.NullMarked;
