package io.tailrace.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockWrapper;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Address;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Seeds;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class EncodingTest {
    private static final int ROWS = 4096;
    private static final int GUARD_BYTES = 32;
    private static final byte DIRT = (byte) 0xAB;
    private static final BlockEncoding SAMPLED = new BlockEncoding(ColumnEncoding.SAMPLED, Compression.NONE);
    private static final BlockEncoding FORCED = new BlockEncoding(ColumnEncoding.FORCED, Compression.NONE);

    private final BufferAllocator allocator = new RootAllocator();
    private final List<ArrowBuf> guarded = new ArrayList<>();
    private final Random values = new Random(1);

    @AfterEach
    void nothingLeaks() {
        checkGuards();
        allocator.close();
    }

    @Test
    void anyBlockComesBackByteForByteUnderEverySetting() {
        Set<BufferEncoding> seen = EnumSet.noneOf(BufferEncoding.class);
        Seeds.forEach(150, random -> {
            Exchange exchange = exchange(new RandomSchemas(random).schema(4));
            BlockLayout layout = ExchangeKernels.layout(exchange);
            BlockEncoder encoder = new BlockEncoder(layout, this::allocate);
            for (int blocks = 0; blocks < 3; blocks++) {
                try (Block raw = randomBlock(random, exchange);
                        Block encoded = raw == null ? null : encoder.encode(raw, randomEncoding(random))) {
                    if (encoded != null) {
                        assertDecodesTo(layout, encoded, raw);
                        for (int i = 0;
                                bytes(encoded)[0] == 0 && i < layout.buffers().size();
                                i++) {
                            seen.add(tag(layout, encoded, i));
                        }
                    }
                }
            }
            checkGuards();
        });
        assertThat(seen).contains(BufferEncoding.PACKED, BufferEncoding.DELTA, BufferEncoding.LZ4);
    }

    @Test
    void integersOfEveryRangeComeBackWithOutliersAndWrapAround() {
        Seeds.forEach(300, random -> {
            int bits = random.nextInt(65);
            long base = random.nextBoolean() ? random.nextLong() : Long.MAX_VALUE - random.nextInt(100);
            long step = random.nextBoolean() ? 0 : random.nextLong() >> random.nextInt(64);
            int rarity = 1 + random.nextInt(3000);
            IntToLongFunction value = row -> random.nextInt(rarity) == 0
                    ? random.nextLong()
                    : base + row * step + (bits == 0 ? 0 : random.nextLong() >>> (64 - bits));
            encode(Columns.longs(allocator, "v", 1 + random.nextInt(1200), value), FORCED);
        });
    }

    @Test
    void doublesKeepTheirBitsAmongDecimals() {
        double[] awkward = {
            -0.0,
            Double.longBitsToDouble(0x7FF8_0000_0000_1234L),
            Double.NEGATIVE_INFINITY,
            Double.MIN_VALUE,
            0x1p63,
            -0x1p63,
            0.1 + 0.2,
            1e-9,
            0x1p53
        };
        for (double odd : awkward) {
            Result result = encode(doubles(row -> row == 3000 ? odd : values.nextInt(1_000_000) / 100.0), SAMPLED);

            assertThat(result.tags()).startsWith(BufferEncoding.DECIMAL);
            assertThat(result.bitsPerRow()).isLessThan(24);
        }
    }

    @Test
    void eachKindOfColumnGetsTheEncodingThatSuitsIt() {
        assertEncoded(longs(row -> 77), 0.1, BufferEncoding.CONSTANT);
        assertEncoded(longs(row -> -5_000_000_000L + values.nextInt(1024)), 10.5, BufferEncoding.PACKED);
        assertEncoded(longs(row -> 1_700_000_000_000L + 1000L * row), 1.1, BufferEncoding.DELTA);
        assertEncoded(doubles(row -> values.nextInt(11) / 100.0), 4.5, BufferEncoding.DECIMAL);
        assertEncoded(decimals(row -> BigDecimal.valueOf(values.nextInt(4096) - 2048, 2)), 12.5, BufferEncoding.PACKED);
        assertEncoded(
                Columns.strings(
                        allocator, "v", ROWS, row -> values.nextBoolean() ? "DELIVER IN PERSON" : "COLLECT COD"),
                20,
                BufferEncoding.DELTA,
                BufferEncoding.LZ4);
    }

    @Test
    void aDecimalBeyond64BitsLateInTheBlockIsNotCut() {
        Result result = encode(
                decimals(row -> BigDecimal.valueOf(values.nextInt(1 << 20), 2).movePointRight(row == 4000 ? 25 : 0)),
                SAMPLED);

        assertThat(result.tags()).doesNotContain(BufferEncoding.PACKED, BufferEncoding.DELTA);
    }

    @Test
    void aSmallGainIsTakenOnlyWhenForcedAndNoGainNever() {
        assertThat(encode(longs(row -> values.nextLong() >>> 8), SAMPLED).tags())
                .isEmpty();
        assertThat(encode(longs(row -> values.nextLong() >>> 8), FORCED).tags()).startsWith(BufferEncoding.PACKED);
        assertThat(encode(longs(row -> values.nextLong()), FORCED).tags()).isEmpty();
    }

    @Test
    void aColumnThatWasRestedIsTriedAgain() {
        BlockLayout layout = BlockLayout.of(Cluster.KEYS, Map.of());
        BlockEncoder encoder = new BlockEncoder(layout, this::allocate);
        List<Boolean> gains = new ArrayList<>();
        for (int block = 0; block < 40; block++) {
            int shift = block == 0 ? 0 : 60;
            try (Block raw = block(layout, Columns.batch(longs(row -> values.nextLong() >>> shift)));
                    Block encoded = encoder.encode(raw, SAMPLED)) {
                gains.add(encoded != null);
            }
        }
        assertThat(gains).startsWith(false, false).endsWith(true, true);
    }

    @Test
    void damagedBytesAreRefusedOrDecodeToTheDeclaredSizeAndNothingElseIsTouched() {
        int[] refused = {0};
        Seeds.forEach(100, random -> {
            Exchange exchange = exchange(new RandomSchemas(random).schema(3));
            BlockLayout layout = ExchangeKernels.layout(exchange);
            BlockDecoder decoder = new BlockDecoder(layout, this::allocate);
            try (Block raw = randomBlock(random, exchange);
                    Block encoded = raw == null
                            ? null
                            : new BlockEncoder(layout, this::allocate).encode(raw, randomEncoding(random))) {
                for (int attempt = 0; encoded != null && attempt < 60; attempt++) {
                    try (Block damaged = damage(random, encoded);
                            Block decoded = decoder.decode(damaged)) {
                        assertThat(decoded.bytes()).isEqualTo(damaged.rawBytes());
                    } catch (ExchangeException e) {
                        assertThat(e.kind()).isEqualTo(ExchangeException.Kind.CORRUPT);
                        refused[0]++;
                    }
                }
            }
            checkGuards();
        });
        assertThat(refused[0]).isGreaterThan(500);
    }

    private Block damage(Random random, Block encoded) {
        int size = random.nextInt(5) == 0 ? 1 + random.nextInt(encoded.bytes()) : encoded.bytes();
        ArrowBuf copy = allocate(size);
        copy.setBytes(0, encoded.parts().get(0), 0, size);
        for (int hits = random.nextInt(4); hits > 0; hits--) {
            int at = random.nextInt(random.nextBoolean() ? size : Math.min(size, 128));
            copy.setByte(at, random.nextBoolean() ? random.nextInt(8) : random.nextInt(256));
        }
        int rawBytes = random.nextInt(8) == 0 ? random.nextInt(2 * encoded.rawBytes()) : encoded.rawBytes();
        return Block.of(encoded.rows(), copy, size, rawBytes);
    }

    /** The tags are none if the block stayed raw. */
    private record Result(List<BufferEncoding> tags, double bitsPerRow) {}

    private void assertEncoded(FieldVector column, double mostBitsPerRow, BufferEncoding... tags) {
        Result result = encode(column, SAMPLED);
        assertThat(result.tags()).startsWith(tags);
        assertThat(result.bitsPerRow()).isLessThan(mostBitsPerRow);
    }

    /** Also checks that the column comes back. */
    private Result encode(FieldVector column, BlockEncoding encoding) {
        BlockLayout layout = BlockLayout.of(new Schema(List.of(column.getField())), Map.of());
        try (Block raw = block(layout, Columns.batch(column));
                Block encoded = new BlockEncoder(layout, this::allocate).encode(raw, encoding)) {
            List<BufferEncoding> tags = new ArrayList<>();
            if (encoded == null) {
                return new Result(tags, 8.0 * raw.bytes() / raw.rows());
            }
            assertDecodesTo(layout, encoded, raw);
            while (tags.size() < layout.buffers().size()) {
                tags.add(tag(layout, encoded, tags.size()));
            }
            return new Result(tags, 8.0 * encoded.bytes() / raw.rows());
        }
    }

    private void assertDecodesTo(BlockLayout layout, Block encoded, Block raw) {
        assertThat(encoded.bytes()).isLessThan(raw.bytes());
        try (Block decoded = new BlockDecoder(layout, this::allocate).decode(encoded)) {
            assertThat(bytes(decoded)).isEqualTo(bytes(raw));
        }
    }

    @SuppressWarnings("EnumOrdinal") // As in the decoder, the constants are in the order of their tags.
    private static BufferEncoding tag(BlockLayout layout, Block encoded, int buffer) {
        int at = BlockFormat.descriptorOffset(layout, buffer) + BlockFormat.ENCODING_OFFSET;
        return BufferEncoding.values()[encoded.parts().get(0).getByte(at)];
    }

    private FieldVector longs(IntToLongFunction value) {
        return Columns.longs(allocator, "v", ROWS, value);
    }

    private FieldVector doubles(IntToDoubleFunction value) {
        Float8Vector vector = new Float8Vector("v", allocator);
        for (int row = 0; row < ROWS; row++) {
            vector.setSafe(row, value.applyAsDouble(row));
        }
        vector.setValueCount(ROWS);
        return vector;
    }

    private FieldVector decimals(IntFunction<BigDecimal> value) {
        DecimalVector vector = new DecimalVector("v", allocator, 38, 2);
        for (int row = 0; row < ROWS; row++) {
            vector.setSafe(row, value.apply(row).setScale(2));
        }
        vector.setValueCount(ROWS);
        return vector;
    }

    private static Exchange exchange(Schema schema) {
        return Exchange.builder("x", schema)
                .partitioning(Partitioning.gather())
                .senders(List.of(Address.loopback(1)))
                .receivers(List.of(Address.loopback(1)))
                .build();
    }

    private static BlockEncoding randomEncoding(Random random) {
        List<Compression> frames = List.of(Compression.NONE, Compression.NONE, Compression.LZ4, Compression.ZSTD);
        return new BlockEncoding(
                Seeds.oneOf(random, ColumnEncoding.values()), frames.get(random.nextInt(frames.size())));
    }

    private Block randomBlock(Random random, Exchange exchange) {
        return block(
                ExchangeKernels.layout(exchange),
                new RandomBatches(random, allocator).tidy().batch(exchange, random.nextInt(400)));
    }

    /** Closes the batch. Returns null if it cannot be a block as it is. */
    private Block block(BlockLayout layout, Batch batch) {
        try (batch;
                Block parts = BlockWrapper.wrap(layout, batch.root(), batch.dictionaries(), allocator::buffer)) {
            return parts == null ? null : parts.copyInto(allocate(parts.bytes()));
        }
    }

    private static byte[] bytes(Block block) {
        byte[] bytes = new byte[block.bytes()];
        block.parts().get(0).getBytes(0, bytes);
        return bytes;
    }

    /** A dirty buffer of exactly this size, between guards. */
    private ArrowBuf allocate(int bytes) {
        ArrowBuf whole = allocator.buffer(bytes + 2L * GUARD_BYTES).slice(0, bytes + 2L * GUARD_BYTES);
        MemoryUtil.setMemory(whole.memoryAddress(), whole.capacity(), DIRT);
        whole.getReferenceManager().retain();
        guarded.add(whole);
        return whole.slice(GUARD_BYTES, bytes);
    }

    private void checkGuards() {
        for (ArrowBuf whole : guarded) {
            for (int i = 0; i < GUARD_BYTES; i++) {
                if (whole.getByte(i) != DIRT || whole.getByte(whole.capacity() - 1 - i) != DIRT) {
                    throw new AssertionError("Something wrote outside its buffer.");
                }
            }
            whole.close();
        }
        guarded.clear();
    }
}
