package io.tailrace.internal.send;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockWrapper;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.partition.BatchSplitter;
import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.internal.wire.BlockEncoder;
import io.tailrace.internal.wire.BlockEncoding;
import io.tailrace.profile.Counter;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Allocates a writer's slabs out of the sender's budget. It trims and encodes the finished blocks, and queues them for
 * their partitions. It runs under the writer's lock, so it only collects what must happen afterwards.
 */
final class BlockDispatcher implements BatchSplitter.Target {
    /** A batch smaller than this is better coalesced with its neighbours than sent as it is. */
    private static final int MIN_WRAPPED_BYTES = 32 << 10;

    private final SenderEndpoint endpoint;
    private final Exchange exchange;
    private final BlockLayout layout;
    private final Destinations destinations;
    private final Reservation reservation;
    private final BlockEncoder encoder;
    private final Cork cork;
    private final boolean broadcasts;
    private final boolean followsCredit;
    private final boolean wholeBlocks;

    private DeferredActions deferred = new DeferredActions();
    private long stagedBytes;
    private long refusedBytes;
    private long encodeNanos;
    private long emittedBlocks;
    private boolean urgent;

    BlockDispatcher(SenderEndpoint endpoint, Exchange exchange, BlockLayout layout) {
        this.endpoint = endpoint;
        this.exchange = exchange;
        this.layout = layout;
        destinations = endpoint.destinations;
        reservation = endpoint.size.reservation();

        encoder = new BlockEncoder(layout, reservation);
        cork = new Cork(endpoint.context.clock(), exchange.flushDelay().toNanos());
        broadcasts = exchange.partitioning() instanceof Partitioning.Broadcast;
        followsCredit = exchange.partitioning() instanceof Partitioning.FollowCredit;
        wholeBlocks = ExchangeKernels.lanes(exchange) == 1 && !(exchange.partitioning() instanceof Partitioning.Custom);
    }

    @Override
    public @Nullable ArrowBuf tryAllocate(int bytes) {
        int capacity = BufferPool.capacityFor(bytes);
        if (!take(capacity)) {
            return null;
        }
        stagedBytes += capacity;
        return reservation.allocate(bytes);
    }

    private boolean take(long bytes) {
        refusedBytes = bytes;
        return endpoint.tryTake(bytes);
    }

    @Override
    public void free(ArrowBuf unusedSlab) {
        long capacity = unusedSlab.getReferenceManager().getSize();
        unusedSlab.close();
        stagedBytes -= capacity;
        endpoint.give(capacity, deferred);
    }

    @Override
    public boolean wants(int lane) {
        return wholeBlocks ? destinations.wantsAny() : destinations.wants(lane);
    }

    @Override
    public void skipped(int lane, int rows) {
        long addressed = (long) rows * (broadcasts ? destinations.partitions : 1);
        endpoint.counters.add(Counter.ROWS_SENT, addressed);
        endpoint.counters.add(Counter.ROWS_DROPPED, addressed);
    }

    @Override
    public void emit(int lane, Block block) {
        stagedBytes -= block.retainedBytes();
        emittedBlocks++;
        address(lane, block, true);
    }

    /** A block of the batch's own buffers, if it can travel as it is. The caller owns both. */
    @Nullable
    Block wrap(Batch batch) {
        if (!wholeBlocks || !destinations.wantsAny() || !encodingForAll().isNone()) {
            return null;
        }
        Block block = BlockWrapper.wrap(layout, batch.root(), batch.dictionaries(), reservation);
        if (block == null) {
            return null;
        }
        long retained = block.retainedBytes();
        long charge = Math.max(retained, BufferPool.capacityFor(block.bytes()));
        boolean filled = block.bytes() >= MIN_WRAPPED_BYTES || block.rows() > exchange.batchRows() / 2;
        if (filled
                && retained <= 3L * block.bytes()
                && charge <= Math.min(endpoint.largestFrameBytes(), endpoint.size.limitBytes() / 2)) {
            return block;
        }
        block.close();
        return null;
    }

    /** Takes the budget for a block from {@link #wrap}, which must then be given to {@link #sendWrapped}. */
    boolean tryMakeRoom(Block wrapped) {
        return take(wrapped.retainedBytes());
    }

    void sendWrapped(Block wrapped) {
        address(0, reservation.adopt(wrapped), false);
    }

    /** Takes ownership of a block whose retained bytes have been taken from the budget. */
    private void address(int lane, Block block, boolean mayChange) {
        long takenBytes = block.retainedBytes();
        if (broadcasts) {
            broadcast(block, takenBytes, mayChange ? encodingForAll() : BlockEncoding.NONE);
            return;
        }
        int partition = followsCredit ? 0 : wholeBlocks ? destinations.nextInTurn() : lane;
        Block ready = block;
        if (mayChange && (followsCredit || destinations.wants(partition))) {
            try (block) {
                Block encoded = encode(
                        block, followsCredit ? encodingForAll() : encodingFor(destinations.streamOf(partition).route));
                ready = encoded == null ? trim(block) : encoded;
            }
        }
        SharedBlock shared = new SharedBlock(ready, 1);
        settleBudget(takenBytes - shared.heldBytes);
        if (followsCredit) {
            endpoint.sendToAny(shared, urgent, deferred);
        } else {
            send(partition, shared);
        }
    }

    /** A slow link gains nothing from the cork, which would hide its idle time from the choice of encoding. */
    private void send(int partition, SharedBlock shared) {
        MemberRoute route = destinations.streamOf(partition).route;
        if (route.isLocal() || route.load() != LinkLoad.KEEPING_UP) {
            endpoint.send(partition, shared, urgent, deferred);
        } else {
            DeferredActions sent = new DeferredActions();
            endpoint.send(partition, shared, urgent, sent);
            cork.add(sent, shared.bytes, endpoint.size.limitBytes() / endpoint.size.writers(), deferred);
        }
    }

    /** Lets the blocks so far go without waiting for more. */
    void uncork() {
        cork.release(deferred);
    }

    /** The block is encoded once for all other nodes, and stays raw for this one. */
    private void broadcast(Block block, long takenBytes, BlockEncoding encoding) {
        int locals = destinations.localPartitions;
        int partitions = destinations.partitions;
        SharedBlock local;
        SharedBlock remote;
        try (block) {
            Block encoded = encode(block, encoding);
            if (encoded == null) {
                remote = new SharedBlock(trim(block), partitions);
                local = remote;
                settleBudget(takenBytes - remote.heldBytes);
            } else {
                remote = new SharedBlock(encoded, partitions - locals);
                local = locals == 0 ? remote : new SharedBlock(block.share(), locals);
                settleBudget((locals == 0 ? takenBytes : 0) - remote.heldBytes);
            }
        }
        for (int partition = 0; partition < partitions; partition++) {
            endpoint.send(
                    partition, destinations.streamOf(partition).route.isLocal() ? local : remote, urgent, deferred);
        }
    }

    private void settleBudget(long freedBytes) {
        if (freedBytes != 0) {
            endpoint.give(freedBytes, deferred);
        }
    }

    /** How much CPU the exchange's settings spend on a block, given the load on its link. */
    private BlockEncoding encodingFor(MemberRoute route) {
        Compression compression = exchange.compression();
        ColumnEncoding columns = exchange.columnEncoding();
        LinkLoad load = route.load();
        if (route.isLocal()) {
            return BlockEncoding.NONE;
        } else if (compression == Compression.NONE
                || (compression == Compression.AUTO && load == LinkLoad.KEEPING_UP)) {
            return columns == ColumnEncoding.FORCED ? new BlockEncoding(columns, Compression.NONE) : BlockEncoding.NONE;
        } else if (compression != Compression.AUTO) {
            return new BlockEncoding(columns, compression);
        } else if (load == LinkLoad.VERY_SLOW) {
            return new BlockEncoding(columns, Compression.ZSTD);
        }
        // Column encoding applies LZ4 only to the columns that gain by it, which is cheaper than to the whole block.
        return new BlockEncoding(columns, columns == ColumnEncoding.OFF ? Compression.LZ4 : Compression.NONE);
    }

    /** The encoding for the slowest route. */
    private BlockEncoding encodingForAll() {
        MemberRoute slowest = destinations.streams.get(0).route;
        for (SendStream stream : destinations.streams) {
            if (slowest.isLocal() || stream.route.load().compareTo(slowest.load()) > 0) {
                slowest = stream.route;
            }
        }
        return encodingFor(slowest);
    }

    /** A single huge row is not encoded: the memory set aside for encoding would not hold it. */
    private @Nullable Block encode(Block block, BlockEncoding encoding) {
        if (encoding.isNone() || block.bytes() > endpoint.size.blockBytes()) {
            return null;
        }
        long start = System.nanoTime();
        Block encoded = encoder.encode(block, encoding);
        long nanos = System.nanoTime() - start;
        encodeNanos += nanos;
        endpoint.counters.add(Counter.ENCODE_NANOS, nanos);
        return encoded;
    }

    /** A new handle on the rows, in a smaller buffer if they would pin one that is mostly empty. */
    private Block trim(Block block) {
        boolean sparse = block.parts().size() == 1
                && block.bytes() <= endpoint.size.blockBytes()
                && 2L * BufferPool.capacityFor(block.bytes()) <= block.retainedBytes();
        return sparse ? block.copyInto(reservation.allocate(block.bytes())) : block.share();
    }

    /** Whether the blocks that follow wake their drivers at once. */
    void setUrgent(boolean urgent) {
        this.urgent = urgent;
    }

    /** The size of the last request that the budget refused. */
    long refusedBytes() {
        return refusedBytes;
    }

    /** Whether there are more lanes than the budget has slabs for, so that only a flush can free room. */
    boolean holdsTooManySlabs() {
        return stagedBytes > endpoint.size.limitBytes() / 2 / endpoint.size.writers();
    }

    long emittedBlocks() {
        return emittedBlocks;
    }

    long encodeNanos() {
        return encodeNanos;
    }

    DeferredActions deferred() {
        return deferred;
    }

    /** What has been collected, for the caller to run once it holds no lock. */
    DeferredActions takeDeferred() {
        DeferredActions collected = deferred;
        deferred = new DeferredActions();
        return collected;
    }
}
