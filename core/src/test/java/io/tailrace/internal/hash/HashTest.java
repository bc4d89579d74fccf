package io.tailrace.internal.hash;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.partition.SplitterFixture;
import io.tailrace.internal.schema.ResolvedSchema;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.util.Float16;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.DateDayVector;
import org.apache.arrow.vector.DateMilliVector;
import org.apache.arrow.vector.Decimal256Vector;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.IntervalDayVector;
import org.apache.arrow.vector.IntervalMonthDayNanoVector;
import org.apache.arrow.vector.IntervalYearVector;
import org.apache.arrow.vector.LargeVarBinaryVector;
import org.apache.arrow.vector.LargeVarCharVector;
import org.apache.arrow.vector.NullVector;
import org.apache.arrow.vector.PeriodDuration;
import org.apache.arrow.vector.SmallIntVector;
import org.apache.arrow.vector.TimeMilliVector;
import org.apache.arrow.vector.TimeNanoVector;
import org.apache.arrow.vector.TimeStampMicroVector;
import org.apache.arrow.vector.TimeStampMilliTZVector;
import org.apache.arrow.vector.TimeStampMilliVector;
import org.apache.arrow.vector.TimeStampNanoVector;
import org.apache.arrow.vector.TimeStampSecVector;
import org.apache.arrow.vector.TinyIntVector;
import org.apache.arrow.vector.UInt1Vector;
import org.apache.arrow.vector.UInt2Vector;
import org.apache.arrow.vector.UInt4Vector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ViewVarBinaryVector;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.RunEndEncodedVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Holds the hash to {@code docs/format.md}. Users have stored its results, so no expected value here may change. */
class HashTest {
    private static final BigInteger PRIME = BigInteger.TWO.pow(61).subtract(BigInteger.ONE);

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    @Test
    void theDocumentedValuesHold() {
        pinned(0xE5190A8380648DAAL, 894, (Object) null);
        pinned(0x9CA066F1A4AB2EEAL, 611, 0L);
        pinned(0xE5FDC025E13EEED5L, 898, 1L);
        pinned(0x609BF92CBB733B83L, 377, -1L);
        pinned(0x5FDCEF4B3D6AD6DCL, 374, Long.MAX_VALUE);
        pinned(0x71042F6A11EF91ADL, 441, new BigDecimal("12.34"));
        pinned(0x7849CFD64EB7A65DL, 469, 1.5);
        pinned(0xCA444EE883B278F5L, 790, Double.NaN);
        pinned(0xD30B054265133DD7L, 824, "");
        pinned(0x8C858925A9E052EAL, 548, "a");
        pinned(0x1040594177A583D4L, 63, "Zürich, 語");
        pinned(0xE3E6D23CDBDC962CL, 890, LocalDate.of(2024, 2, 29));
        pinned(0xE01212DD2009C4DDL, 875, Instant.parse("2024-02-29T00:00:00.001Z"));
        pinned(0xE2CAEC4B58F6F674L, 885, Arrays.asList(1L, null));
        pinned(0x97C794E5A520AF92L, 592, 42L, "a");
    }

    private void pinned(long hash, int partition, Object... keys) {
        try (Batch batch = Columns.batch(IntStream.range(0, keys.length)
                .mapToObj(i -> vector("k" + i, keys[i]))
                .toArray(FieldVector[]::new))) {
            assertThat(hashes(batch)).as(Arrays.toString(keys)).containsExactly(hash);
            assertThat(Partitioner.hash(names(batch), 1000).partition(batch.root()))
                    .containsExactly(partition);
        }
    }

    private FieldVector vector(String name, Object key) {
        if (key instanceof Long number) {
            return Columns.longs(allocator, name, number);
        } else if (key instanceof BigDecimal decimal) {
            return one(new DecimalVector(name, allocator, 38, decimal.scale()), v -> v.set(0, decimal));
        } else if (key instanceof Double number) {
            return one(new Float8Vector(name, allocator), v -> v.set(0, number));
        } else if (key instanceof LocalDate date) {
            return one(new DateDayVector(name, allocator), v -> v.set(0, (int) date.toEpochDay()));
        } else if (key instanceof Instant instant) {
            return one(new TimeStampMilliVector(name, allocator), v -> v.set(0, instant.toEpochMilli()));
        } else if (key instanceof List<?> elements) {
            return one(ListVector.empty(name, allocator), list -> {
                BigIntVector child = list.<BigIntVector>addOrGetVector(FieldType.nullable(new ArrowType.Int(64, true)))
                        .getVector();
                list.startNewValue(0);
                IntStream.range(0, elements.size())
                        .filter(i -> elements.get(i) != null)
                        .forEach(i -> child.setSafe(i, (Long) elements.get(i)));
                list.endValue(0, elements.size());
            });
        }
        return Columns.strings(allocator, name, (String) key);
    }

    @Test
    void equalIntegersAndDecimalsMeet() {
        for (int n : new int[] {0, 7, -7, 127, -128}) {
            meet(
                    one(new TinyIntVector("k", allocator), v -> v.set(0, n)),
                    one(new SmallIntVector("k", allocator), v -> v.set(0, n)),
                    one(new IntVector("k", allocator), v -> v.set(0, n)),
                    vector("k", (long) n),
                    vector("k", BigDecimal.valueOf(n)),
                    vector("k", BigDecimal.valueOf(n).setScale(30)),
                    one(
                            new Decimal256Vector("k", allocator, 76, 70),
                            v -> v.set(0, BigDecimal.valueOf(n).setScale(70))));
        }
        meet(
                vector("k", 200L),
                vector("k", new BigDecimal("2E+2")),
                one(new UInt1Vector("k", allocator), v -> v.set(0, 200)),
                one(new UInt2Vector("k", allocator), v -> v.set(0, 200)),
                one(new UInt4Vector("k", allocator), v -> v.set(0, 200)),
                one(new UInt8Vector("k", allocator), v -> v.set(0, 200)));
        meet(
                vector("k", new BigDecimal("18446744073709551615")),
                one(new UInt8Vector("k", allocator), v -> v.set(0, -1)));
        meet(vector("k", new BigDecimal("-1.5")), vector("k", new BigDecimal("-1.500")));
    }

    @Test
    void equalFloatsBothZerosAndAllNansMeet() {
        meet(
                vector("k", 1.5),
                one(new Float4Vector("k", allocator), v -> v.set(0, 1.5f)),
                one(new Float2Vector("k", allocator), v -> v.set(0, Float16.toFloat16(1.5f))));
        meet(vector("k", 0.0), vector("k", -0.0), one(new Float4Vector("k", allocator), v -> v.set(0, -0f)));
        meet(
                vector("k", Double.NaN),
                vector("k", Double.longBitsToDouble(-1)),
                one(new Float4Vector("k", allocator), v -> v.set(0, Float.intBitsToFloat(0x7FC00123))));
    }

    @Test
    void aStringMeetsItselfInEveryLayout() {
        for (String text : List.of("a", "8 bytes.", "twelve bytes", "more than twelve bytes")) {
            byte[] bytes = text.getBytes(UTF_8);
            Field runs = new Field(
                    "k",
                    FieldType.nullable(new ArrowType.RunEndEncoded()),
                    List.of(
                            Field.notNullable("run_ends", new ArrowType.Int(32, true)),
                            Field.nullable("values", new ArrowType.Utf8())));
            long hash = meet(
                    vector("k", text),
                    Columns.fill(new LargeVarCharVector("k", allocator), 1, row -> text),
                    Columns.fill(new ViewVarCharVector("k", allocator), 1, row -> text),
                    Columns.fill(new VarBinaryVector("k", allocator), 1, row -> text),
                    Columns.fill(new LargeVarBinaryVector("k", allocator), 1, row -> text),
                    Columns.fill(new ViewVarBinaryVector("k", allocator), 1, row -> text),
                    one(new FixedSizeBinaryVector("k", allocator, bytes.length), v -> v.set(0, bytes)),
                    one((RunEndEncodedVector) runs.createVector(allocator), v -> {
                        one((IntVector) v.getRunEndsVector(), ends -> ends.set(0, 1));
                        Columns.fill((VarCharVector) v.getValuesVector(), 1, row -> text);
                    }));
            assertThat(inDictionary(text)).isEqualTo(hash);
        }
    }

    @Test
    void oneInstantOrLengthOfTimeMeetsItselfInEveryUnit() {
        long seconds = -3 * 86_400;
        meet(
                one(new DateDayVector("k", allocator), v -> v.set(0, -3)),
                one(new DateMilliVector("k", allocator), v -> v.set(0, seconds * 1000)),
                one(new TimeStampSecVector("k", allocator), v -> v.set(0, seconds)),
                one(new TimeStampMilliTZVector("k", allocator, "Asia/Tokyo"), v -> v.set(0, seconds * 1000)),
                one(new TimeStampMicroVector("k", allocator), v -> v.set(0, seconds * 1_000_000)),
                one(new TimeStampNanoVector("k", allocator), v -> v.set(0, seconds * 1_000_000_000)));
        meet(
                one(new TimeMilliVector("k", allocator), v -> v.set(0, 1500)),
                one(new TimeNanoVector("k", allocator), v -> v.set(0, 1_500_000_000)));
        meet(
                one(new IntervalYearVector("k", allocator), v -> v.set(0, 1)),
                one(new IntervalDayVector("k", allocator), v -> v.set(0, 29, 86_400_000)),
                one(new IntervalMonthDayNanoVector("k", allocator), v -> v.set(0, 2, -30, 0)));
    }

    @Test
    void allNullsMeetWhateverLiesUnderThem() {
        long hash = meet(
                vector("k", null),
                new NullVector("k", 1),
                one(new Float8Vector("k", allocator), v -> v.getDataBuffer().setLong(0, 12345)),
                one(
                        new ViewVarCharVector("k", allocator),
                        v -> v.getDataBuffer().setLong(0, -1)));
        assertThat(inDictionary(null)).isEqualTo(hash);
    }

    @Test
    void keysThatAreMultiplesOfSixteenFillSixteenLanesEvenlyWithinTheirReceivers() {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 64_000, row -> 16L * row))) {
            int[] lanes = Partitioner.hash(List.of("k"), 16).partition(batch.root());
            int[] receivers = Partitioner.hash(List.of("k"), 4).partition(batch.root());
            int[] sizes = new int[16];
            Arrays.stream(lanes).forEach(lane -> sizes[lane]++);
            assertThat(Arrays.stream(sizes)).allMatch(size -> size > 3600 && size < 4400);
            assertThat(Arrays.stream(lanes).map(lane -> lane / 4).toArray()).isEqualTo(receivers);
        }
    }

    @Test
    void everyKeyTypeHashesAsSpecified() {
        Seeds.forEach(600, random -> {
            RandomSchemas schemas = new RandomSchemas(random);
            Schema schema = new Schema(IntStream.range(0, 1 + random.nextInt(2))
                    .mapToObj(i -> schemas.field("k" + i, Use.HASH_KEY))
                    .toList());
            Exchange exchange =
                    SplitterFixture.exchange(schema, Partitioning.gather(), 1).build();
            try (Batch batch = new RandomBatches(random, allocator).batch(exchange, random.nextInt(60))) {
                long[] expected = Rows.of(batch).stream()
                        .mapToLong(row -> specified(row, schema.getFields()))
                        .toArray();
                assertThat(hashes(batch)).as("%s", schema).isEqualTo(expected);
            }
        });
    }

    /** A list's one field serves all its elements. */
    private static long specified(List<?> values, List<Field> fields) {
        long hash = 0x9E3779B97F4A7C15L;
        for (int i = 0; i < values.size(); i++) {
            long x = hash + digest(values.get(i), fields.get(i % fields.size()));
            x = (x ^ (x >>> 33)) * 0xFF51AFD7ED558CCDL;
            x = (x ^ (x >>> 33)) * 0xC4CEB9FE1A85EC53L;
            hash = x ^ (x >>> 33);
        }
        return hash;
    }

    private static long digest(Object value, Field field) {
        if (value == null) {
            return 0xA0761D6478BD642FL;
        }
        ArrowType type = ResolvedSchema.storage(field.getType());
        return switch (type.getTypeID()) {
            case RunEndEncoded -> digest(value, field.getChildren().get(1));
            case Bool -> (Boolean) value ? 1 : 0;
            case FloatingPoint -> Double.doubleToLongBits((Double) value + 0.0);
            case Utf8, LargeUtf8, Utf8View -> digest(((String) value).getBytes(UTF_8));
            case Binary, LargeBinary, BinaryView, FixedSizeBinary ->
                digest(HexFormat.of().parseHex((String) value));
            case List, LargeList, ListView, LargeListView, FixedSizeList, Struct ->
                specified((List<?>) value, field.getChildren());
            default -> {
                BigDecimal number = number(value, type);
                BigInteger scale = BigInteger.TEN.modPow(BigInteger.valueOf(-number.scale()), PRIME);
                yield number.unscaledValue().multiply(scale).mod(PRIME).longValueExact();
            }
        };
    }

    private static BigDecimal number(Object value, ArrowType type) {
        if (value instanceof Rows.DayTime interval) {
            return BigDecimal.valueOf(interval.days() * 86_400_000L + interval.millis(), 3);
        } else if (value instanceof PeriodDuration interval) {
            long days = 30 * interval.getPeriod().toTotalMonths()
                    + interval.getPeriod().get(ChronoUnit.DAYS);
            return BigDecimal.valueOf(86_400 * days)
                    .add(BigDecimal.valueOf(interval.getDuration().toNanos(), 9));
        }
        BigDecimal stored = new BigDecimal(value.toString());
        return switch (type.getTypeID()) {
            case Date ->
                ((ArrowType.Date) type).getUnit() == DateUnit.DAY
                        ? stored.multiply(BigDecimal.valueOf(86_400))
                        : stored.movePointLeft(3);
            case Interval -> stored.multiply(BigDecimal.valueOf(30 * 86_400));
            case Time -> stored.movePointLeft(digits(((ArrowType.Time) type).getUnit()));
            case Timestamp -> stored.movePointLeft(digits(((ArrowType.Timestamp) type).getUnit()));
            case Duration -> stored.movePointLeft(digits(((ArrowType.Duration) type).getUnit()));
            default -> stored;
        };
    }

    private static int digits(TimeUnit unit) {
        return 3 * unit.getFlatbufID();
    }

    private static long digest(byte[] bytes) {
        long hash = 0x9E3779B97F4A7C15L * (bytes.length + 1);
        ByteBuffer words =
                ByteBuffer.wrap(Arrays.copyOf(bytes, (bytes.length + 7) & -8)).order(ByteOrder.LITTLE_ENDIAN);
        while (words.hasRemaining()) {
            long x = (hash ^ words.getLong()) * 0xD6E8FEB86659FD93L;
            hash = x ^ (x >>> 32);
        }
        return hash;
    }

    private long inDictionary(String text) {
        DictionaryEncoding encoding = new DictionaryEncoding(3, false, new ArrowType.Int(32, true));
        IntVector index = one(
                new IntVector("k", new FieldType(true, encoding.getIndexType(), encoding), allocator),
                v -> v.set(0, 1));
        Dictionary words = new Dictionary(Columns.strings(allocator, "words", "other", text), encoding);
        try (Batch batch = Batch.of(VectorSchemaRoot.of(index), new MapDictionaryProvider(words))) {
            return hashes(batch)[0];
        }
    }

    /** Closes the vectors, and returns the one hash that they have. */
    private static long meet(FieldVector... vectors) {
        List<Long> hashes = new ArrayList<>();
        for (FieldVector vector : vectors) {
            try (Batch batch = Columns.batch(vector)) {
                hashes.add(hashes(batch)[0]);
            }
        }
        assertThat(hashes).containsOnly(hashes.get(0));
        return hashes.get(0);
    }

    @CanIgnoreReturnValue
    private static <V extends FieldVector> V one(V vector, Consumer<V> setter) {
        vector.allocateNew();
        setter.accept(vector);
        vector.setValueCount(1);
        return vector;
    }

    private static List<String> names(Batch batch) {
        return batch.root().getSchema().getFields().stream().map(Field::getName).toList();
    }

    private static long[] hashes(Batch batch) {
        Exchange exchange = SplitterFixture.exchange(batch.root().getSchema(), Partitioning.hash(names(batch)), 1)
                .dictionaries(batch.dictionaries())
                .build();
        long[] hashes = new long[batch.rowCount()];
        BatchView table = new BatchView(ExchangeKernels.layout(exchange));
        table.borrow(batch.root(), batch.dictionaries());
        new ValueHasher(table.layout).hash(table.columns, null, 0, table.rows, hashes);
        return hashes;
    }
}
