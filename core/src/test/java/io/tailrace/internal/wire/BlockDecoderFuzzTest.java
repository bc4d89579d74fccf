package io.tailrace.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.block.BlockWrapper;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Address;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Rows;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Any bytes are refused as corrupt, or become a batch whose every value can be read through Arrow's bounds checks. No
 * decoder writes outside the buffer that it asked for.
 *
 * <pre>input:  schema (1) | rows (1) | decoded size (2) | block</pre>
 */
class BlockDecoderFuzzTest {
    private static final int PREFIX_BYTES = 4;
    private static final int GUARD_BYTES = 32;
    private static final byte DIRT = (byte) 0xAB;

    /** Nulls and runs take no bytes, so a valid block can have more values than a test can read. */
    private static final int MOST_VALUES_READ = 2000;

    private static final List<Exchange> EXCHANGES = IntStream.range(0, 256)
            .mapToObj(seed -> Exchange.builder("x", new RandomSchemas(new Random(seed * 7919L)).schema(2))
                    .partitioning(Partitioning.gather())
                    .senders(List.of(Address.loopback(1)))
                    .receivers(List.of(Address.loopback(1)))
                    .build())
            .toList();

    private static final List<BlockLayout> LAYOUTS =
            EXCHANGES.stream().map(ExchangeKernels::layout).toList();

    /** A valid block for each schema, raw or encoded, and the same with a byte changed. */
    static Stream<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        Random random = new Random(1);
        try (BufferAllocator allocator = new RootAllocator()) {
            for (int schema = 0; schema < EXCHANGES.size(); schema++) {
                BlockLayout layout = LAYOUTS.get(schema);
                Compression compression = List.of(Compression.NONE, Compression.NONE, Compression.LZ4, Compression.ZSTD)
                        .get(schema % 4);
                try (Batch batch = new RandomBatches(random, allocator)
                                .tidy()
                                .batch(EXCHANGES.get(schema), 1 + random.nextInt(60));
                        Block parts = BlockWrapper.wrap(layout, batch.root(), batch.dictionaries(), allocator::buffer);
                        Block raw = parts == null ? null : parts.copyInto(allocator.buffer(parts.bytes()));
                        Block encoded = raw == null
                                ? null
                                : new BlockEncoder(layout, allocator::buffer)
                                        .encode(raw, new BlockEncoding(ColumnEncoding.FORCED, compression))) {
                    for (Block block :
                            Stream.of(raw, encoded).filter(Objects::nonNull).toList()) {
                        seeds.add(input(schema, block));
                    }
                }
            }
        }
        for (byte[] valid : List.copyOf(seeds)) {
            byte[] changed = valid.clone();
            changed[random.nextInt(valid.length)] = (byte) random.nextInt();
            seeds.add(changed);
        }
        assertThat(seeds).hasSizeGreaterThan(600);
        return seeds.stream();
    }

    private static byte[] input(int schema, Block block) {
        ByteBuffer input = ByteBuffer.allocate(PREFIX_BYTES + block.bytes());
        input.put((byte) schema).put((byte) block.rows()).putChar((char) block.rawBytes());
        return input.put(block.parts().get(0).nioBuffer(0, block.bytes())).array();
    }

    @MethodSource("seeds")
    @FuzzTest(maxDuration = "10m")
    void anyBytesAreRefusedOrSafeToRead(byte[] input) {
        if (input.length <= PREFIX_BYTES) {
            return;
        }
        BlockLayout layout = LAYOUTS.get(input[0] & 0xFF);
        int bytes = input.length - PREFIX_BYTES;
        List<ArrowBuf> guards = new ArrayList<>();
        try (BufferAllocator allocator = new RootAllocator()) {
            BlockAllocator memory = size -> guarded(allocator, size, guards);
            ArrowBuf buffer = memory.allocate(bytes);
            buffer.setBytes(0, input, PREFIX_BYTES, bytes);
            try (Block block = Block.of(
                            input[1] & 0xFF,
                            buffer,
                            bytes,
                            ByteBuffer.wrap(input).getChar(2));
                    Batch batch = new BlockReader(layout)
                            .read(new BlockDecoder(layout, memory).decode(block), false, allocator)) {
                if (isSmall(batch)) {
                    assertThat(Rows.of(batch)).hasSize(block.rows());
                }
            } catch (ExchangeException e) {
                assertThat(e.kind()).isEqualTo(Kind.CORRUPT);
            }
            for (ArrowBuf guard : guards) {
                try (guard) {
                    assertThat(IntStream.range(0, GUARD_BYTES).allMatch(at -> guard.getByte(at) == DIRT))
                            .isTrue();
                }
            }
        }
    }

    private static ArrowBuf guarded(BufferAllocator allocator, int size, List<ArrowBuf> guards) {
        ArrowBuf whole = allocator.buffer(size + 2L * GUARD_BYTES);
        for (long start : new long[] {0, GUARD_BYTES + size}) {
            IntStream.range(0, GUARD_BYTES).forEach(at -> whole.setByte(start + at, DIRT));
            whole.getReferenceManager().retain();
            guards.add(whole.slice(start, GUARD_BYTES));
        }
        return whole.slice(GUARD_BYTES, size);
    }

    private static boolean isSmall(Batch batch) {
        return Stream.concat(
                        batch.root().getFieldVectors().stream(),
                        batch.dictionaries().getDictionaryIds().stream()
                                .map(id -> batch.dictionaries().lookup(id).getVector()))
                .allMatch(BlockDecoderFuzzTest::isSmall);
    }

    private static boolean isSmall(FieldVector vector) {
        return vector.getValueCount() <= MOST_VALUES_READ
                && vector.getChildrenFromFields().stream().allMatch(BlockDecoderFuzzTest::isSmall);
    }
}
