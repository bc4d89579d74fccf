package io.tailrace.spark;

import static org.apache.spark.sql.types.DataTypes.createArrayType;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.Partitioner;
import io.tailrace.spec.HashFunction;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimeType;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import scala.jdk.javaapi.CollectionConverters;

/** Compares buckets with Spark's and Iceberg's own code, on random values. {@code -Dseed=N} gives others. */
class ExternalHashesTest {
    private static final long SEED = Long.getLong("seed", 0);
    private static final int ROWS = 2000;
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final double[] ODD_FLOATS = {
        0.0, -0.0, Double.NaN, Double.longBitsToDouble(-1), Double.POSITIVE_INFINITY, Double.MIN_VALUE
    };

    private final Random random = new Random(SEED);
    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void closeAllocator() {
        allocator.close();
    }

    @Test
    void everyTypeGetsSparksBucket() {
        List<DataType> flat = new ArrayList<>(List.of(
                DataTypes.NullType,
                DataTypes.BooleanType,
                DataTypes.ByteType,
                DataTypes.ShortType,
                DataTypes.IntegerType,
                DataTypes.LongType,
                DataTypes.FloatType,
                DataTypes.DoubleType,
                DataTypes.StringType,
                DataTypes.BinaryType,
                DataTypes.DateType,
                DataTypes.TimestampType,
                DataTypes.TimestampNTZType,
                new TimeType(6),
                DataTypes.createYearMonthIntervalType(),
                DataTypes.createDayTimeIntervalType()));
        IntStream.of(1, 9, 18, 19, 38).forEach(digits -> flat.add(new DecimalType(digits, random.nextInt(digits + 1))));
        flat.forEach(this::compareWithSpark);

        StructType struct = struct(flat.toArray(DataType[]::new));
        compareWithSpark(flat.toArray(DataType[]::new));
        compareWithSpark(struct);
        compareWithSpark(createArrayType(struct), createArrayType(createArrayType(DataTypes.StringType)));
    }

    private static StructType struct(DataType... types) {
        StructType struct = new StructType();
        for (DataType type : types) {
            struct = struct.add("k" + struct.size(), type);
        }
        return struct;
    }

    /** Spark writes the rows to Arrow, and its generated code gives the bucket, as in {@code bucketBy}. */
    private void compareWithSpark(DataType... keys) {
        StructType schema = struct(keys);
        List<Expression> columns = IntStream.range(0, keys.length)
                .<Expression>mapToObj(i -> new BoundReference(i, keys[i], true))
                .toList();
        int buckets = 1 + random.nextInt(Integer.MAX_VALUE);
        UnsafeProjection spark = UnsafeProjection.create(
                new HashPartitioning(CollectionConverters.asScala(columns).toSeq(), buckets).partitionIdExpression());
        try (VectorSchemaRoot root = VectorSchemaRoot.create(
                ArrowUtils.toArrowSchema(schema, "Asia/Tokyo", true, random.nextBoolean(), false), allocator)) {
            ArrowWriter writer = ArrowWriter.create(root);
            int[] expected = new int[ROWS];
            for (int i = 0; i < ROWS; i++) {
                InternalRow row = row(schema);
                writer.write(row);
                expected[i] = spark.apply(row).getInt(0);
            }
            writer.finish();
            assertThat(Partitioner.hash(HashFunction.SPARK, List.of(schema.fieldNames()), buckets)
                            .partition(root))
                    .as("%s with -Dseed=%d", schema.sql(), SEED)
                    .isEqualTo(expected);
        }
    }

    private InternalRow row(StructType type) {
        return new GenericInternalRow(Arrays.stream(type.fields())
                .map(field -> value(field.dataType()))
                .toArray());
    }

    private Object value(DataType type) {
        if (random.nextInt(10) == 0) {
            return null;
        }
        if (type instanceof StructType struct) {
            return row(struct);
        }
        if (type instanceof ArrayType array) {
            return new GenericArrayData(Stream.generate(() -> value(array.elementType()))
                    .limit(random.nextInt(4))
                    .toArray());
        }
        if (type instanceof DecimalType decimal) {
            return Decimal.apply(decimal(decimal.precision(), decimal.scale()), decimal.precision(), decimal.scale());
        }
        return switch (type.sql()) {
            case "VOID" -> null;
            case "BOOLEAN" -> random.nextBoolean();
            case "TINYINT" -> (byte) number();
            case "SMALLINT" -> (short) number();
            case "INT", "DATE", "INTERVAL YEAR TO MONTH" -> (int) number();
            case "BIGINT", "TIMESTAMP", "TIMESTAMP_NTZ", "INTERVAL DAY TO SECOND" -> number();
            case "TIME(6)" -> 1000 * random.nextLong(MICROS_PER_DAY);
            case "FLOAT" -> random.nextBoolean() ? (float) oddFloat() : Float.intBitsToFloat(random.nextInt());
            case "DOUBLE" -> random.nextBoolean() ? oddFloat() : Double.longBitsToDouble(random.nextLong());
            case "STRING" -> UTF8String.fromString(text());
            case "BINARY" -> bytes(random.nextInt(20));
            default -> throw new AssertionError(type.sql());
        };
    }

    @Test
    void everyTypeGetsIcebergsBucket() {
        compareWithIceberg(Types.IntegerType.get(), new ArrowType.Int(32, true), () -> (int) number());
        compareWithIceberg(Types.LongType.get(), new ArrowType.Int(64, true), this::number);
        compareWithIceberg(Types.DateType.get(), new ArrowType.Date(DateUnit.DAY), () -> (int) number());
        compareWithIceberg(
                Types.TimeType.get(),
                new ArrowType.Time(TimeUnit.MICROSECOND, 64),
                () -> random.nextLong(MICROS_PER_DAY));
        Map<Type, ArrowType> timestamps = Map.of(
                Types.TimestampType.withZone(), new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC"),
                Types.TimestampType.withoutZone(), new ArrowType.Timestamp(TimeUnit.MICROSECOND, null),
                Types.TimestampNanoType.withZone(), new ArrowType.Timestamp(TimeUnit.NANOSECOND, "UTC"),
                Types.TimestampNanoType.withoutZone(), new ArrowType.Timestamp(TimeUnit.NANOSECOND, null));
        timestamps.forEach((type, arrow) -> compareWithIceberg(type, arrow, this::number));
        compareWithIceberg(Types.StringType.get(), ArrowType.Utf8.INSTANCE, this::text);
        compareWithIceberg(
                Types.BinaryType.get(), ArrowType.Binary.INSTANCE, () -> ByteBuffer.wrap(bytes(random.nextInt(20))));
        compareWithIceberg(
                Types.FixedType.ofLength(7), new ArrowType.FixedSizeBinary(7), () -> ByteBuffer.wrap(bytes(7)));
        compareWithIceberg(
                Types.UUIDType.get(),
                new ArrowType.FixedSizeBinary(16),
                () -> new UUID(random.nextLong(), random.nextLong()));
        for (int digits : List.of(1, 9, 18, 19, 38)) {
            int scale = random.nextInt(digits + 1);
            compareWithIceberg(
                    Types.DecimalType.of(digits, scale),
                    new ArrowType.Decimal(digits, scale, 128),
                    () -> decimal(digits, scale));
        }
    }

    private void compareWithIceberg(Type type, ArrowType arrow, Supplier<Object> values) {
        int buckets = 1 + random.nextInt(Integer.MAX_VALUE);
        Function<Object, Integer> iceberg = Transforms.bucket(buckets).bind(type);
        Map<String, String> metadata =
                type.equals(Types.UUIDType.get()) ? Map.of("ARROW:extension:name", "arrow.uuid") : Map.of();
        Schema schema = new Schema(List.of(new Field("k", new FieldType(true, arrow, null, metadata), null)));
        try (VectorSchemaRoot root = VectorSchemaRoot.create(schema, allocator)) {
            root.getVector(0).setInitialCapacity(ROWS);
            root.allocateNew();
            int[] expected = new int[ROWS];
            for (int row = 0; row < ROWS; row++) {
                Object value = values.get();
                set(root.getVector(0), row, value);
                expected[row] = iceberg.apply(value);
            }
            root.setRowCount(ROWS);
            assertThat(Partitioner.hash(HashFunction.ICEBERG, List.of("k"), buckets)
                            .partition(root))
                    .as("%s with -Dseed=%d", type, SEED)
                    .isEqualTo(expected);
        }
    }

    private static void set(FieldVector vector, int row, Object value) {
        if (value instanceof BigDecimal decimal) {
            ((DecimalVector) vector).set(row, decimal);
        } else if (value instanceof Integer number) {
            BitVectorHelper.setBit(vector.getValidityBuffer(), row);
            vector.getDataBuffer().setInt(4L * row, number);
        } else if (value instanceof Long number) {
            BitVectorHelper.setBit(vector.getValidityBuffer(), row);
            vector.getDataBuffer().setLong(8L * row, number);
        } else if (vector instanceof FixedSizeBinaryVector fixed) {
            fixed.set(row, bytesOf(value));
        } else {
            ((VariableWidthFieldVector) vector).setSafe(row, bytesOf(value));
        }
    }

    @SuppressWarnings("ByteBufferBackingArray") // The buffers wrap whole arrays.
    private static byte[] bytesOf(Object value) {
        if (value instanceof UUID uuid) {
            return ByteBuffer.allocate(16)
                    .putLong(uuid.getMostSignificantBits())
                    .putLong(uuid.getLeastSignificantBits())
                    .array();
        }
        return value instanceof String text ? text.getBytes(StandardCharsets.UTF_8) : ((ByteBuffer) value).array();
    }

    /** Of every magnitude. */
    private long number() {
        return random.nextLong() >> random.nextInt(64);
    }

    private double oddFloat() {
        return ODD_FLOATS[random.nextInt(ODD_FLOATS.length)];
    }

    private BigDecimal decimal(int digits, int scale) {
        BigInteger magnitude = new BigInteger(random.nextInt(128), random).mod(BigInteger.TEN.pow(digits));
        return new BigDecimal(random.nextBoolean() ? magnitude : magnitude.negate(), scale);
    }

    private String text() {
        StringBuilder text = new StringBuilder();
        random.ints(random.nextInt(12), 0, 6)
                .forEach(i -> text.appendCodePoint(
                        List.of(0, 0x20, 0x61, 0xE9, 0x8A9E, 0x1F600).get(i)));
        return text.toString();
    }

    private byte[] bytes(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }
}
