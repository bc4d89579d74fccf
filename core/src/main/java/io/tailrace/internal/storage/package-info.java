/** Immutable objects in a folder or an object store. */
@NullMarked
package io.tailrace.internal.storage;

import org.jspecify.annotations.NullMarked;
