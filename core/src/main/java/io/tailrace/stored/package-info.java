/**
 * Exchanges through a folder or S3, which survive the loss of a worker. Start at {@link io.tailrace.stored.ExchangeStore}.
 */
@NullMarked
package io.tailrace.stored;

import org.jspecify.annotations.NullMarked;
