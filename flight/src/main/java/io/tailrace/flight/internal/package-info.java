/**
 * The gateway's calls, and the exchanges that they share.
 *
 * <pre>
 *   DoPut: InboundMessageTracer -> FlightMessage -> BatchDecoder -> Sink  ==  Source -> BatchEncoder -> DoGet
 * </pre>
 *
 * It serves Flight's protocol on gRPC directly. Arrow's {@code FlightServer} sends a stream's dictionaries only once,
 * mistakes a dictionary delta for a replacement, and reads ahead with no regard to memory.
 */
@NullMarked
package io.tailrace.flight.internal;

import org.jspecify.annotations.NullMarked;
