package io.tailrace;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.receive.ReceivedBlock;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.internal.wire.BlockDecoder;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One lane's blocks in the order of their arrival, each decoded as it is taken. */
record LaneBlockSupplier(ReceiverEndpoint endpoint, int lane, int driver, BlockDecoder decoder)
        implements BlockSupplier {
    @Override
    public @Nullable ReceivedBlock next() {
        ReceivedBlock taken = endpoint.take(lane);
        if (taken == null) {
            return null;
        }
        try (Block encoded = taken.block()) {
            return new ReceivedBlock(decoder.decode(encoded), taken.trusted());
        }
    }

    @Override
    public boolean isExhausted() {
        return endpoint.isExhausted(lane);
    }

    @Override
    public CompletableFuture<Void> ready() {
        return endpoint.ready(lane, driver);
    }

    @Override
    public void close() {
        // It keeps no block between calls.
    }
}
