package io.tailrace.internal.partition;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Rows;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** A splitter whose output hands out dirty slabs between guard bytes, keeps the blocks, and checks the rules on them. */
public final class SplitterFixture implements BatchSplitter.Target, AutoCloseable {
    private static final int GUARD_BYTES = 64;

    final BlockLayout layout;
    public final BatchSplitter splitter;
    public final List<List<Block>> blocks = new ArrayList<>();
    final int[] skipped;
    IntPredicate grants = bytes -> true;
    IntPredicate wanted = lane -> true;
    byte dirt = (byte) 0xAB;

    private final BufferAllocator allocator;
    private final Exchange exchange;
    private final int blockBytes;
    private final List<ArrowBuf> slabs = new ArrayList<>();

    public SplitterFixture(BufferAllocator allocator, Exchange exchange, int blockBytes) {
        this.allocator = allocator;
        this.exchange = exchange;
        layout = ExchangeKernels.layout(exchange);
        this.blockBytes = Math.max(blockBytes, BlockFormat.minBlockBytes(layout));
        splitter = new BatchSplitter(
                layout,
                ExchangeKernels.limits(exchange, this.blockBytes),
                exchange.partitioning(),
                ExchangeKernels.lanes(exchange),
                this);
        skipped = new int[ExchangeKernels.lanes(exchange)];
        for (int lane = 0; lane < skipped.length; lane++) {
            blocks.add(new ArrayList<>());
        }
    }

    public static Exchange.Builder exchange(Schema schema, Partitioning partitioning, int lanes) {
        return Exchange.builder("test", schema)
                .partitioning(partitioning)
                .senders(List.of(Address.loopback(1)))
                .receivers(Collections.nCopies(lanes, Address.loopback(1)));
    }

    static Exchange.Builder gather(Field... fields) {
        return exchange(new Schema(List.of(fields)), Partitioning.gather(), 1);
    }

    /** Deals row {@code i} of each batch to lane {@code i % lanes}. */
    static Exchange.Builder dealing(int lanes, Field... fields) {
        Partitioning byRow = Partitioning.custom("by row", (batch, dictionaries, partitions, out) -> {
            for (int row = 0; row < batch.getRowCount(); row++) {
                out[row] = row % partitions;
            }
        });
        return exchange(new Schema(List.of(fields)), byRow, lanes);
    }

    public void write(Batch batch) {
        splitter.begin(batch.root(), batch.dictionaries(), null, 0);
        assertThat(splitter.advance()).isTrue();
    }

    /** Flushes, and shows each of a lane's blocks as a batch, after checking it as a peer's. */
    void read(int lane, Consumer<Batch> reader) {
        splitter.flush();
        BlockReader blockReader = new BlockReader(layout);
        try (Batch batch = layout.newBatch(allocator)) {
            for (Block block : blocks.get(lane)) {
                blockReader.load(block, false, batch);
                reader.accept(batch);
            }
        }
    }

    List<List<Object>> rows(int lane) {
        List<List<Object>> rows = new ArrayList<>();
        read(lane, batch -> rows.addAll(Rows.of(batch)));
        return rows;
    }

    static byte[] bytes(Block block) {
        byte[] bytes = new byte[block.bytes()];
        int position = 0;
        for (ArrowBuf part : block.parts()) {
            part.getBytes(0, bytes, position, (int) part.capacity());
            position += (int) part.capacity();
        }
        return bytes;
    }

    @Override
    public ArrowBuf tryAllocate(int bytes) {
        if (!grants.test(bytes)) {
            return null;
        }
        assertThat(slabs).hasSizeLessThanOrEqualTo(skipped.length);
        ArrowBuf guarded = allocator.buffer(bytes + 2L * GUARD_BYTES).slice(0, bytes + 2L * GUARD_BYTES);
        MemoryUtil.setMemory(guarded.memoryAddress(), guarded.capacity(), dirt);
        slabs.add(guarded);
        return guarded.slice(GUARD_BYTES, bytes);
    }

    @Override
    public void free(ArrowBuf unusedSlab) {
        giveBack(unusedSlab);
        unusedSlab.close();
    }

    /** Returns the size that the slab was asked for. */
    private long giveBack(ArrowBuf slab) {
        ArrowBuf guarded = slabs.stream()
                .filter(held -> held.memoryAddress() + GUARD_BYTES == slab.memoryAddress())
                .findAny()
                .orElseThrow();
        slabs.remove(guarded);
        for (int i = 0; i < GUARD_BYTES; i++) {
            if (guarded.getByte(i) != dirt || guarded.getByte(guarded.capacity() - 1 - i) != dirt) {
                throw new AssertionError("A kernel wrote outside its slab.");
            }
        }
        return guarded.capacity() - 2 * GUARD_BYTES;
    }

    @Override
    public boolean wants(int lane) {
        return wanted.test(lane);
    }

    @Override
    public void skipped(int lane, int rows) {
        skipped[lane] += rows;
    }

    @Override
    public void emit(int lane, Block block) {
        blocks.get(lane).add(block);
        assertThat(block.parts()).hasSize(1);
        boolean oversized = giveBack(block.parts().get(0)) > blockBytes;
        assertThat(block.rows()).isBetween(1, oversized ? 1 : exchange.batchRows());
        assertThat(block.bytes() > (blockBytes & -8) - 64 || !oversized).isTrue();
    }

    @Override
    public void close() {
        splitter.close();
        blocks.forEach(lane -> lane.forEach(Block::close));
        assertThat(slabs).isEmpty();
    }
}
