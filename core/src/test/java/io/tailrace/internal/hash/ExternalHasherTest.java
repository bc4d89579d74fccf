package io.tailrace.internal.hash;

import static io.tailrace.spec.HashFunction.ICEBERG;
import static io.tailrace.spec.HashFunction.SPARK;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Partitioner;
import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.data.Batch;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.IntervalUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The spark module compares the hashes with Spark's and Iceberg's own code. This pins them, and covers Arrow's layouts. */
class ExternalHasherTest {
    private static final ArrowType INT = new ArrowType.Int(32, true);
    private static final ArrowType BIGINT = new ArrowType.Int(64, true);
    private static final ArrowType FLOAT = new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
    private static final ArrowType DOUBLE = new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
    private static final ArrowType DATE = new ArrowType.Date(DateUnit.DAY);
    private static final ArrowType TEXT = ArrowType.Utf8.INSTANCE;
    private static final int ALL = Integer.MAX_VALUE;

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void closeAllocator() {
        allocator.close();
    }

    private static ArrowType timestamp(TimeUnit unit) {
        return new ArrowType.Timestamp(unit, null);
    }

    private int bucket(HashFunction hash, ArrowType type, Object value) {
        FieldVector vector = Field.nullable("k", type).createVector(allocator);
        vector.allocateNew();
        if (value instanceof String text) {
            ((VariableWidthFieldVector) vector).setSafe(0, text.getBytes(UTF_8));
        } else if (value instanceof BigDecimal decimal) {
            ((DecimalVector) vector).set(0, decimal);
        } else if (value instanceof Double number) {
            ((FloatingPointVector) vector).setWithPossibleTruncate(0, number);
        } else if (value instanceof Boolean flag) {
            ((BitVector) vector).set(0, flag ? 1 : 0);
        } else if (value != null) {
            BitVectorHelper.setBit(((BaseFixedWidthVector) vector).getValidityBuffer(), 0);
            if (value instanceof byte[] bytes) {
                vector.getDataBuffer().setBytes(0, bytes);
            } else {
                vector.getDataBuffer().setLong(0, ((Number) value).longValue());
            }
        }
        vector.setValueCount(1);
        try (Batch batch = Columns.batch(vector)) {
            return Partitioner.hash(hash, List.of("k"), ALL).partition(batch.root())[0];
        }
    }

    private void assertSpark(ArrowType type, Object value, int hash) {
        assertThat(bucket(SPARK, type, value)).as("%s %s", type, value).isEqualTo(Math.floorMod(hash, ALL));
    }

    private void assertIceberg(ArrowType type, Object value, int hash) {
        assertThat(bucket(ICEBERG, type, value)).as("%s %s", type, value).isEqualTo(hash & ALL);
    }

    /** The values are what {@code SELECT hash(...)} gives in Spark. */
    @Test
    void sparksHashesNeverChange() {
        assertSpark(INT, null, 42);
        assertSpark(ArrowType.Bool.INSTANCE, true, -559580957);
        assertSpark(new ArrowType.Int(8, true), -1, -1604776387);
        assertSpark(INT, 1, -559580957);
        assertSpark(BIGINT, 1, -1712319331);
        assertSpark(FLOAT, 1.5, -221251528);
        assertSpark(DOUBLE, 1.5, 1290763749);
        assertSpark(DOUBLE, -0.0, -1670924195);
        assertSpark(DOUBLE, Double.NaN, -1281358385);
        assertSpark(new ArrowType.Decimal(18, 2, 128), new BigDecimal("14.20"), -2047835571);
        assertSpark(new ArrowType.Decimal(19, 2, 128), new BigDecimal("14.20"), 1761037121);
        assertSpark(DATE, 17486, 526832025);
        assertSpark(timestamp(TimeUnit.SECOND), 1_510_871_468L, -1586804787);
        assertSpark(TEXT, "", 142593372);
        assertSpark(TEXT, "Zürich, 語", -91628202);
        assertSpark(TEXT, "語", -722117067);
    }

    @Test
    void icebergsHashesNeverChange() {
        assertIceberg(INT, null, 0);
        assertIceberg(INT, 34, 2017239379);
        assertIceberg(BIGINT, 34, 2017239379);
        assertIceberg(new ArrowType.Decimal(9, 2, 128), new BigDecimal("14.20"), -500754589);
        assertIceberg(DATE, 17486, -653330422);
        assertIceberg(new ArrowType.Time(TimeUnit.MICROSECOND, 64), 81_068_000_000L, -662762989);
        assertIceberg(new ArrowType.Time(TimeUnit.SECOND, 32), 81_068, -662762989);
        assertIceberg(timestamp(TimeUnit.SECOND), 1_510_871_468L, -2047944441);
        assertIceberg(timestamp(TimeUnit.MICROSECOND), 1_510_871_468_000_000L, -2047944441);
        assertIceberg(timestamp(TimeUnit.NANOSECOND), 1_510_871_468_000_000_999L, -2047944441);
        assertIceberg(TEXT, "iceberg", 1210000089);
        assertIceberg(new ArrowType.FixedSizeBinary(4), new byte[] {0, 1, 2, 3}, -188683207);
        assertIceberg(
                new ArrowType.FixedSizeBinary(16),
                HexFormat.of().parseHex("f79c3e09677c4bbda4793f349cb785e7"),
                1488055340);
    }

    private static Exchange exchange(HashFunction hash, Field... keys) {
        List<Address> node = List.of(Address.loopback(1));
        return Exchange.builder("x", new Schema(List.of(keys)))
                .senders(node)
                .receivers(node)
                .partitioning(Partitioning.bucket(
                        hash, Arrays.stream(keys).map(Field::getName).toList(), List.of(0)))
                .build();
    }

    private void assertRefused(HashFunction hash, Field key) {
        String words = "which " + (hash == SPARK ? "Spark" : "Iceberg") + " does not hash";
        assertThatThrownBy(() -> exchange(hash, key)).hasMessageContainingAll("Column 'k'", words);
        try (Batch batch = Columns.batch(key.createVector(allocator))) {
            assertThatThrownBy(() -> Partitioner.hash(hash, List.of("k"), 4).partition(batch.root()))
                    .hasMessageContainingAll("Column 'k'", words);
        }
    }

    @Test
    void aTypeThatTheOtherSystemDoesNotHashIsRefused() {
        for (ArrowType type : List.of(
                new ArrowType.Int(32, false),
                new ArrowType.FloatingPoint(FloatingPointPrecision.HALF),
                new ArrowType.Decimal(39, 0, 256),
                new ArrowType.Decimal(9, -1, 128),
                new ArrowType.Duration(TimeUnit.SECOND),
                new ArrowType.Interval(IntervalUnit.MONTH_DAY_NANO))) {
            assertRefused(SPARK, Field.nullable("k", type));
            assertRefused(ICEBERG, Field.nullable("k", type));
        }
        for (ArrowType type :
                List.of(ArrowType.Bool.INSTANCE, FLOAT, DOUBLE, new ArrowType.Time(TimeUnit.NANOSECOND, 64))) {
            assertRefused(ICEBERG, Field.nullable("k", type));
        }
        FieldType list = FieldType.nullable(ArrowType.List.INSTANCE);
        assertRefused(ICEBERG, new Field("k", list, List.of(Field.nullable("item", INT))));
        assertRefused(SPARK, new Field("k", list, List.of(Field.nullable("item", timestamp(TimeUnit.NANOSECOND)))));
        FieldType uuid = new FieldType(
                true, new ArrowType.FixedSizeBinary(16), null, Map.of("ARROW:extension:name", "arrow.uuid"));
        assertRefused(SPARK, new Field("k", uuid, null));
        assertThatThrownBy(() -> exchange(ICEBERG, Field.nullable("a", INT), Field.nullable("b", INT)))
                .hasMessageContaining("one column, not of 2");
    }

    @Test
    void aTimeThatTheOtherSystemCannotStoreFails() {
        assertThatThrownBy(() -> bucket(SPARK, timestamp(TimeUnit.SECOND), Long.MAX_VALUE / 1000))
                .hasMessageContainingAll("Column 'k'", "outside the range");
        assertThatThrownBy(() -> bucket(ICEBERG, new ArrowType.Date(DateUnit.MILLISECOND), Long.MIN_VALUE))
                .hasMessageContainingAll("Column 'k'", "outside the range");
    }

    @Test
    void anExchangeSendsEachRowToThePartitionOfItsBucket() throws Exception {
        List<Integer> partitionOfBucket = List.of(1, 0, 0, 1, 0);
        for (HashFunction hash : List.of(SPARK, ICEBERG)) {
            try (Cluster cluster = new Cluster(1);
                    Batch rows = cluster.range(0, 500)) {
                Exchange exchange = cluster.keys(
                                Partitioning.bucket(hash, List.of("k"), partitionOfBucket), Cluster.on(0), 0)
                        .driversPerReceiver(2)
                        .build();
                List<Query> query = cluster.query();
                Receiver receiver = query.get(0).openReceiver(exchange, 0);
                Sink sink = query.get(0).openSink(exchange, 0);
                sink.write(rows.root());
                sink.finish();
                int[] buckets = Partitioner.hash(hash, List.of("k"), 5).partition(rows.root());
                for (int partition : List.of(0, 1)) {
                    assertThat(Cluster.keysOf(receiver.source(partition)))
                            .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 500)
                                    .filter(key -> partitionOfBucket.get(buckets[(int) key]) == partition)
                                    .boxed()
                                    .toList());
                }
                Cluster.finish(query);
            }
        }
    }

    @Test
    void everyLayoutHashesAsThePlainModelDoes() {
        for (HashFunction hash : List.of(SPARK, ICEBERG)) {
            AtomicInteger compared = new AtomicInteger();
            Seeds.forEach(600, random -> {
                Field key = new RandomSchemas(random).field("k", RandomSchemas.Use.HASH_KEY);
                Exchange exchange;
                try {
                    exchange = exchange(hash, key);
                } catch (IllegalArgumentException refused) {
                    assertThat(refused).hasMessageContaining("does not hash");
                    return;
                }
                Partitioner buckets = Partitioner.hash(hash, List.of("k"), ALL);
                try (Batch batch = new RandomBatches(random, allocator).batch(exchange, 1 + random.nextInt(12))) {
                    int[] expected;
                    try {
                        expected = Rows.of(batch).stream()
                                .mapToInt(row -> hash == SPARK
                                        ? Math.floorMod(new Model(true).hash(key, row.get(0), 42), ALL)
                                        : new Model(false).hash(key, row.get(0), 0) & ALL)
                                .toArray();
                    } catch (ArithmeticException overflow) {
                        assertThatThrownBy(() -> buckets.partition(batch.root(), batch.dictionaries()))
                                .hasMessageContaining("outside the range");
                        return;
                    }
                    assertThat(buckets.partition(batch.root(), batch.dictionaries()))
                            .as("%s", key)
                            .isEqualTo(expected);
                    compared.incrementAndGet();
                }
            });
            assertThat(compared.get()).isGreaterThan(Long.getLong("seed") == null ? 100 : -1);
        }
    }

    /** {@code docs/format.md}, on the values of {@link Rows}. */
    private record Model(boolean spark) {
        int hash(Field field, Object value, int seed) {
            ArrowType type = field.getType() instanceof ArrowType.ExtensionType extension
                    ? extension.storageType()
                    : field.getType();
            if (type instanceof ArrowType.RunEndEncoded) {
                return hash(field.getChildren().get(1), value, seed);
            }
            if (value instanceof List<?> parts) {
                for (int i = 0; i < parts.size(); i++) {
                    seed = hash(field.getChildren().get(type instanceof ArrowType.Struct ? i : 0), parts.get(i), seed);
                }
                return seed;
            }
            return value == null ? seed : murmur(bytes(type, value), seed);
        }

        private byte[] bytes(ArrowType type, Object value) {
            return switch (type.getTypeID()) {
                case Bool -> integer((Boolean) value ? 1 : 0, true);
                case Int -> integer((Long) value, ((ArrowType.Int) type).getBitWidth() <= 32);
                case Interval -> integer((Long) value, true);
                case Duration -> integer((Long) value, false);
                case Date -> date(Math.toIntExact(Math.floorDiv((Long) value, type.equals(DATE) ? 1 : 86_400_000)));
                case Time -> time((Long) value, ((ArrowType.Time) type).getUnit(), spark ? 9 : 6);
                case Timestamp -> time((Long) value, ((ArrowType.Timestamp) type).getUnit(), 6);
                case FloatingPoint ->
                    type.equals(FLOAT)
                            ? integer(Float.floatToIntBits(((Double) value).floatValue() + 0f), true)
                            : integer(Double.doubleToLongBits((Double) value + 0.0), false);
                case Decimal ->
                    spark && ((ArrowType.Decimal) type).getPrecision() <= 18
                            ? integer(((BigDecimal) value).unscaledValue().longValue(), false)
                            : ((BigDecimal) value).unscaledValue().toByteArray();
                case Utf8, LargeUtf8, Utf8View -> ((String) value).getBytes(UTF_8);
                default -> HexFormat.of().parseHex((String) value);
            };
        }

        private byte[] date(int days) {
            return integer(days, true);
        }

        private byte[] time(long value, TimeUnit unit, int digits) {
            return integer(
                    BigDecimal.valueOf(value, 3 * unit.getFlatbufID())
                            .setScale(digits, RoundingMode.FLOOR)
                            .unscaledValue()
                            .longValueExact(),
                    false);
        }

        private byte[] integer(long value, boolean narrowInSpark) {
            byte[] bytes = ByteBuffer.allocate(8)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(value)
                    .array();
            return Arrays.copyOf(bytes, spark && narrowInSpark ? 4 : 8);
        }

        private int murmur(byte[] bytes, int seed) {
            ByteBuffer words = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
            int hash = seed;
            while (words.remaining() >= (spark ? 1 : 4)) {
                hash ^= scramble(words.remaining() >= 4 ? words.getInt() : words.get());
                hash = Integer.rotateLeft(hash, 13) * 5 + 0xE6546B64;
            }
            byte[] rest = Arrays.copyOfRange(bytes, words.position(), words.position() + 4);
            hash ^= scramble(
                            ByteBuffer.wrap(rest).order(ByteOrder.LITTLE_ENDIAN).getInt())
                    ^ bytes.length;
            hash = (hash ^ (hash >>> 16)) * 0x85EBCA6B;
            hash = (hash ^ (hash >>> 13)) * 0xC2B2AE35;
            return hash ^ (hash >>> 16);
        }

        private static int scramble(int word) {
            return Integer.rotateLeft(word * 0xCC9E2D51, 15) * 0x1B873593;
        }
    }
}
