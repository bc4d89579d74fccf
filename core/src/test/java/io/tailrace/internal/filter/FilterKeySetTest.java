package io.tailrace.internal.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FilterKeySetTest {
    private static final int DEFAULT_BYTES = 2 << 20;
    private static final BlockLayout LONGS = BlockLayout.of(Cluster.KEYS, Map.of());
    private static final List<String> K = List.of("k");

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    @Test
    void noMatchingRowIsDroppedWhateverTheKeysTypesPartsAndSize() {
        AtomicInteger dropped = new AtomicInteger();
        Seeds.forEach(600, random -> {
            RandomSchemas types = new RandomSchemas(random);
            List<String> keys = List.of("a", "b", "c").subList(0, 1 + random.nextInt(3));
            Exchange shape = shape(new Schema(
                    keys.stream().map(key -> types.field(key, Use.HASH_KEY)).toList()));
            int bytes = 32 << random.nextInt(8);
            RandomBatches maker = new RandomBatches(random, allocator);
            List<Batch> batches = new ArrayList<>();
            List<byte[]> parts = new ArrayList<>();
            Set<List<Object>> built = new HashSet<>();
            for (int count = random.nextInt(4); parts.size() < count; ) {
                FilterKeySet part = new FilterKeySet(bytes);
                Batch batch = maker.batch(shape, random.nextInt(random.nextBoolean() ? 5 : 100));
                new FilterKernel(ExchangeKernels.layout(shape), keys).addTo(part, batch.root(), batch.dictionaries());
                built.addAll(Rows.of(batch));
                batches.add(batch);
                parts.add(part.encode());
            }
            batches.add(maker.batch(shape, 100));
            FilterKeySet set = FilterKeySet.merge(bytes, parts.iterator());

            for (Batch batch : batches) {
                List<List<Object>> rows = Rows.of(batch);
                Set<Integer> passed = passes(set, ExchangeKernels.layout(shape), keys, batch);
                IntStream.range(0, rows.size())
                        .filter(row -> built.contains(rows.get(row)))
                        .forEach(row ->
                                assertThat(passed).as("%s", shape.schema()).contains(row));
                dropped.addAndGet(rows.size() - passed.size());
                batch.close();
            }
        });
        assertThat(dropped).hasValueGreaterThan(10_000);
    }

    @Test
    void equalValuesMatchBetweenAnyTwoWidthsScalesAndUnits() {
        AtomicInteger matches = new AtomicInteger();
        Seeds.forEach(6, random -> {
            for (ArrowType buildType : RandomSchemas.FLAT_TYPES) {
                for (ArrowType probeType : RandomSchemas.FLAT_TYPES) {
                    Exchange build = shape(new Schema(List.of(Field.nullable("k", buildType))));
                    Exchange probe = shape(new Schema(List.of(Field.nullable("k", probeType))));
                    RandomBatches maker = new RandomBatches(random, allocator);
                    try (Batch keys = maker.batch(build, 1 + random.nextInt(8));
                            Batch rows = maker.batch(probe, 30)) {
                        FilterKeySet part = new FilterKeySet(1024);
                        new FilterKernel(ExchangeKernels.layout(build), K)
                                .addTo(part, keys.root(), keys.dictionaries());
                        FilterKeySet set =
                                FilterKeySet.merge(1024, List.of(part.encode()).iterator());
                        Set<Object> built = new HashSet<>(meanings(keys, buildType));
                        List<Object> probed = meanings(rows, probeType);
                        Set<Integer> passed = passes(set, ExchangeKernels.layout(probe), K, rows);
                        for (int row = 0; row < probed.size(); row++) {
                            if (built.contains(probed.get(row))) {
                                assertThat(passed)
                                        .as("%s in %s", probeType, buildType)
                                        .contains(row);
                                matches.addAndGet(probed.get(row) != null && !buildType.equals(probeType) ? 1 : 0);
                            }
                        }
                    }
                }
            }
        });
        assertThat(matches).hasValueGreaterThan(2000);
    }

    /** Numbers of every kind, and times in seconds, as the same exact value. */
    private static List<Object> meanings(Batch batch, ArrowType type) {
        List<Object> meanings = new ArrayList<>();
        for (List<Object> row : Rows.of(batch)) {
            Object value = row.get(0);
            if (value instanceof Double number && Double.isFinite(number)) {
                value = new BigDecimal(number);
            } else if (value instanceof Long || value instanceof BigInteger) {
                value = new BigDecimal(value.toString()).multiply(unit(type));
            }
            meanings.add(value instanceof BigDecimal number ? number.stripTrailingZeros() : value);
        }
        return meanings;
    }

    private static BigDecimal unit(ArrowType type) {
        String unit = switch (type.getTypeID()) {
            case Date -> ((ArrowType.Date) type).getUnit() == DateUnit.DAY ? "DAY" : "MILLISECOND";
            case Time -> ((ArrowType.Time) type).getUnit().name();
            case Timestamp -> ((ArrowType.Timestamp) type).getUnit().name();
            case Duration -> ((ArrowType.Duration) type).getUnit().name();
            default -> "SECOND";
        };
        return new BigDecimal(Map.of(
                        "DAY",
                        "86400",
                        "SECOND",
                        "1",
                        "MILLISECOND",
                        "1e-3",
                        "MICROSECOND",
                        "1e-6",
                        "NANOSECOND",
                        "1e-9")
                .get(unit));
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 1000, 50_000, 700_000, 1_800_000})
    void underTwoPercentOfOtherKeysPassAtTheDefaultSize(int keys) {
        long stride = 2_000_000_000L / keys * 2;
        FilterKeySet set = build(DEFAULT_BYTES, keys, key -> key * stride);

        assertThat(passing(set, keys, key -> key * stride)).isEqualTo(keys);
        int falsePositives = passing(set, 200_000, key -> 1 + 18_000L * key);
        assertThat(falsePositives).isLessThan(4000);
    }

    @Test
    void withTooManyKeysOnlyTheMinimumAndMaximumAreKept() {
        FilterKeySet set = build(1024, 30_000, key -> 1000 + 2L * key);

        assertThat(set.bloom()).isNull();
        assertThat(passing(set, 100_000, key -> key)).isEqualTo(59_999);
    }

    @Test
    void fewKeysTakeFewBytesToSendAndToKeep() {
        FilterKeySet part = new FilterKeySet(DEFAULT_BYTES);
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 1000, key -> key))) {
            new FilterKernel(LONGS, K).addTo(part, batch.root(), batch.dictionaries());
        }

        assertThat(part.encode()).hasSizeLessThan(8100);
        assertThat(build(DEFAULT_BYTES, 1000, key -> key).bloom().bytes()).isLessThanOrEqualTo(4096);
    }

    @Test
    void aBloomFilterThatIsCutShortIsRefused() {
        FilterKeySet part = new FilterKeySet(64);
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 20, key -> key))) {
            new FilterKernel(LONGS, K).addTo(part, batch.root(), batch.dictionaries());
        }
        byte[] bytes = part.encode();

        for (int length = 0; length < bytes.length; length++) {
            List<byte[]> cut = List.of(Arrays.copyOf(bytes, length));
            assertThatIllegalArgumentException().isThrownBy(() -> FilterKeySet.merge(64, cut.iterator()));
        }
    }

    /** In three parts. */
    private FilterKeySet build(int bytes, int keys, IntToLongFunction value) {
        List<byte[]> parts = new ArrayList<>();
        for (int number = 0; number < 3; number++) {
            int from = keys * number / 3;
            FilterKeySet part = new FilterKeySet(bytes);
            try (Batch batch = Columns.batch(Columns.longs(
                    allocator, "k", keys * (number + 1) / 3 - from, row -> value.applyAsLong(from + row)))) {
                new FilterKernel(LONGS, K).addTo(part, batch.root(), batch.dictionaries());
            }
            parts.add(part.encode());
        }
        return FilterKeySet.merge(bytes, parts.iterator());
    }

    private int passing(FilterKeySet set, int rows, IntToLongFunction value) {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", rows, value))) {
            FilterKernel probe = new FilterKernel(LONGS, K);
            assertThat(probe.bindTo(set)).isTrue();
            return probe.narrow(
                    batch.root(), batch.dictionaries(), IntStream.range(0, rows).toArray(), rows);
        }
    }

    private static Set<Integer> passes(FilterKeySet set, BlockLayout layout, List<String> keys, Batch batch) {
        FilterKernel probe = new FilterKernel(layout, keys);
        int[] rows = IntStream.range(0, batch.rowCount()).toArray();
        int kept =
                probe.bindTo(set) ? probe.narrow(batch.root(), batch.dictionaries(), rows, rows.length) : rows.length;
        return new HashSet<>(Arrays.stream(rows, 0, kept).boxed().toList());
    }

    private static Exchange shape(Schema schema) {
        List<Address> nowhere = List.of(Address.loopback(1));
        return Exchange.builder("shape", schema)
                .partitioning(Partitioning.gather())
                .senders(nowhere)
                .receivers(nowhere)
                .build();
    }
}
