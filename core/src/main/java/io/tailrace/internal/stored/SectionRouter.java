package io.tailrace.internal.stored;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.partition.RowRouter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * Routes rows to lanes that each stand for {@code 2^shift} consecutive sections. Where that is more than one, it keeps
 * each row's section within its lane until the row's block is emitted, so that no row is routed twice.
 */
final class SectionRouter implements RowRouter {
    private final RowRouter source;
    private final int added;
    private final int shift;
    private final int[][] pending;
    private final int[] counts;

    /** A row's section is what {@code source} gives, plus {@code added}. */
    SectionRouter(RowRouter source, int added, int shift, int lanes) {
        this.source = source;
        this.added = added;
        this.shift = shift;
        pending = new int[shift == 0 ? 0 : lanes][0];
        counts = new int[pending.length];
    }

    @Override
    public void begin(VectorSchemaRoot root, DictionaryProvider dictionaries, int @Nullable [] rows, int count) {
        source.begin(root, dictionaries, rows, count);
    }

    @Override
    public void route(int @Nullable [] rows, int from, int count, int[] out) {
        source.route(rows, from, count, out);
        for (int i = 0; i < count; i++) {
            out[i] += added;
        }
        for (int i = 0; shift > 0 && i < count; i++) {
            int lane = out[i] >> shift;
            if (counts[lane] == pending[lane].length) {
                pending[lane] = Arrays.copyOf(pending[lane], Math.max(64, 2 * counts[lane]));
            }
            pending[lane][counts[lane]++] = out[i] - (lane << shift);
            out[i] = lane;
        }
    }

    /** The sections of the lane's oldest rows, as the bytes of a block that the caller owns. */
    Block takeSections(int lane, int rows, BlockAllocator memory) {
        int bytes = rows * Integer.BYTES;
        ArrowBuf buffer = memory.allocate(bytes);
        buffer.nioBuffer(0, bytes).order(ByteOrder.nativeOrder()).asIntBuffer().put(pending[lane], 0, rows);
        counts[lane] -= rows;
        System.arraycopy(pending[lane], rows, pending[lane], 0, counts[lane]);
        return Block.of(rows, buffer, bytes, bytes);
    }

    /** Reverses {@link #takeSections}. */
    static void readSections(Block sections, int[] into) {
        ByteBuffer bytes = sections.parts().get(0).nioBuffer(0, sections.bytes());
        bytes.order(ByteOrder.nativeOrder()).asIntBuffer().get(into, 0, sections.rows());
    }
}
