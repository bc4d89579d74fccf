package io.tailrace;

import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockMemory;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.receive.Inbox;
import io.tailrace.internal.receive.Taken;
import io.tailrace.internal.wire.BlockDecoder;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One lane's blocks in the order of their arrival, each decoded as it is taken. */
final class LaneFeed implements Feed {
    private final Inbox inbox;
    private final int lane;
    private final int driver;
    private final BlockDecoder decoder;

    LaneFeed(Inbox inbox, int lane, int driver, Layout layout, BlockMemory memory) {
        this.inbox = inbox;
        this.lane = lane;
        this.driver = driver;
        decoder = new BlockDecoder(layout, memory);
    }

    @Override
    public @Nullable Taken next() {
        Taken taken = inbox.take(lane);
        if (taken == null) {
            return null;
        }
        try (Block encoded = taken.block()) {
            return new Taken(decoder.decode(encoded), taken.trusted());
        }
    }

    @Override
    public boolean isExhausted() {
        return inbox.isExhausted(lane);
    }

    @Override
    public CompletableFuture<Void> ready() {
        return inbox.ready(lane, driver);
    }

    @Override
    public void close() {
        // It keeps no block between calls.
    }
}
