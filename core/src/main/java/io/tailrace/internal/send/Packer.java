package io.tailrace.internal.send;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.Block;
import io.tailrace.internal.column.BlockWrapper;
import io.tailrace.internal.column.BufferPool;
import io.tailrace.internal.column.Layout;
import io.tailrace.internal.column.Splitter;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.memory.Reservation;
import io.tailrace.internal.transport.Afterwards;
import io.tailrace.internal.transport.Route;
import io.tailrace.internal.wire.BlockEncoder;
import io.tailrace.internal.wire.Encoding;
import io.tailrace.profile.Counter;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * Allocates a writer's slabs out of the sender's budget. It trims and encodes the finished blocks, and queues them for
 * their partitions. It runs under the writer's lock, so it only collects what must happen afterwards.
 */
final class Packer implements Splitter.Output {
    /** A batch smaller than this is better coalesced with its neighbours than sent as it is. */
    private static final int WORTH_WRAPPING_BYTES = 32 << 10;

    private final Outbox outbox;
    private final Exchange exchange;
    private final Layout layout;
    private final Destinations destinations;
    private final Reservation reservation;
    private final EncodingPolicy policy;
    private final BlockEncoder encoder;
    private final boolean broadcasts;
    private final boolean deals;

    private Afterwards afterwards = new Afterwards();
    private long stagedBytes;
    private long refusedBytes;
    private long encodeNanos;
    private long emittedBlocks;
    private boolean urgent;

    Packer(Outbox outbox, Exchange exchange, Layout layout) {
        this.outbox = outbox;
        this.exchange = exchange;
        this.layout = layout;
        destinations = outbox.destinations;
        reservation = outbox.size.reservation();
        policy = new EncodingPolicy(exchange);
        encoder = new BlockEncoder(layout, reservation);
        broadcasts = exchange.partitioning() instanceof Partitioning.Broadcast;
        deals = ExchangeKernels.lanes(exchange) == 1 && !(exchange.partitioning() instanceof Partitioning.Custom);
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
        return outbox.tryTake(bytes);
    }

    @Override
    public void free(ArrowBuf unusedSlab) {
        long capacity = unusedSlab.getReferenceManager().getSize();
        unusedSlab.close();
        stagedBytes -= capacity;
        outbox.give(capacity, afterwards);
    }

    @Override
    public boolean wants(int lane) {
        return deals ? destinations.wantsAny() : destinations.wants(lane);
    }

    @Override
    public void skipped(int lane, int rows) {
        long addressed = (long) rows * (broadcasts ? destinations.partitions() : 1);
        outbox.tally.add(Counter.ROWS_SENT, addressed);
        outbox.tally.add(Counter.ROWS_DROPPED, addressed);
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
        if (!deals || !destinations.wantsAny() || !encodingForAll().isNone()) {
            return null;
        }
        Block block = BlockWrapper.wrap(layout, batch.root(), batch.dictionaries(), reservation);
        if (block == null) {
            return null;
        }
        long retained = block.retainedBytes();
        long charge = Math.max(retained, BufferPool.capacityFor(block.bytes()));
        boolean filled = block.bytes() >= WORTH_WRAPPING_BYTES || block.rows() > exchange.batchRows() / 2;
        if (filled
                && retained <= 3L * block.bytes()
                && charge <= Math.min(outbox.largestFrameBytes(), outbox.size.limitBytes() / 2)) {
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
            broadcast(block, takenBytes, mayChange ? encodingForAll() : Encoding.NONE);
            return;
        }
        int partition = deals ? destinations.nextInTurn() : lane;
        Block ready = block;
        if (mayChange && destinations.wants(partition)) {
            try (block) {
                Block encoded = encode(block, policy.choose(destinations.streamOf(partition).route));
                ready = encoded == null ? trim(block) : encoded;
            }
        }
        Parcel parcel = new Parcel(ready, 1);
        settleBudget(takenBytes - parcel.heldBytes);
        outbox.send(partition, parcel, urgent, afterwards);
    }

    /** The block is encoded once for all other nodes, and stays raw for this one. */
    private void broadcast(Block block, long takenBytes, Encoding encoding) {
        int locals = destinations.localPartitions();
        int partitions = destinations.partitions();
        Parcel local;
        Parcel remote;
        try (block) {
            Block encoded = encode(block, encoding);
            if (encoded == null) {
                remote = new Parcel(trim(block), partitions);
                local = remote;
                settleBudget(takenBytes - remote.heldBytes);
            } else {
                remote = new Parcel(encoded, partitions - locals);
                local = locals == 0 ? remote : new Parcel(block.share(), locals);
                settleBudget((locals == 0 ? takenBytes : 0) - remote.heldBytes);
            }
        }
        for (int partition = 0; partition < partitions; partition++) {
            outbox.send(
                    partition, destinations.streamOf(partition).route.isLocal() ? local : remote, urgent, afterwards);
        }
    }

    private void settleBudget(long freedBytes) {
        if (freedBytes != 0) {
            outbox.give(freedBytes, afterwards);
        }
    }

    /** The encoding for the slowest route. */
    private Encoding encodingForAll() {
        Route slowest = destinations.streams().get(0).route;
        for (Stream stream : destinations.streams()) {
            if (slowest.isLocal() || stream.route.load().compareTo(slowest.load()) > 0) {
                slowest = stream.route;
            }
        }
        return policy.choose(slowest);
    }

    /** A single huge row is not encoded: the memory set aside for encoding would not hold it. */
    private @Nullable Block encode(Block block, Encoding encoding) {
        if (encoding.isNone() || block.bytes() > outbox.size.blockBytes()) {
            return null;
        }
        long start = System.nanoTime();
        Block encoded = encoder.encode(block, encoding);
        long nanos = System.nanoTime() - start;
        encodeNanos += nanos;
        outbox.tally.add(Counter.ENCODE_NANOS, nanos);
        return encoded;
    }

    /** A new handle on the rows, in a smaller buffer if they would pin one that is mostly empty. */
    private Block trim(Block block) {
        boolean sparse = block.parts().size() == 1
                && block.bytes() <= outbox.size.blockBytes()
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

    /**
     * Whether there are more lanes than the budget has slabs for, so that only a flush can free room, and waiting would
     * not.
     */
    boolean hoards() {
        return stagedBytes > outbox.size.limitBytes() / 2 / outbox.size.writers();
    }

    long emittedBlocks() {
        return emittedBlocks;
    }

    long encodeNanos() {
        return encodeNanos;
    }

    Afterwards afterwards() {
        return afterwards;
    }

    /** What has been collected, for the caller to run once it holds no lock. */
    Afterwards takeAfterwards() {
        Afterwards collected = afterwards;
        afterwards = new Afterwards();
        return collected;
    }
}
