package io.tailrace.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.EmptyVectors;
import io.tailrace.spec.Exchange;
import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.Float16;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Seeded batches for an exchange, written byte by byte. Values repeat often and include the extremes. Unless it is
 * {@link #tidy()}, a batch has offsets that start past zero, garbage under nulls, and views and list views in any order.
 * Each batch has its own dictionaries.
 */
public final class RandomBatches {
    private static final double[] FLOATS = {
        0.0, -0.0, 1, -1, 0.5, Double.NaN, Double.longBitsToDouble(-1), Double.POSITIVE_INFINITY, -1 / 0.0
    };
    private static final String[] SYLLABLES = {
        "a", "b", "\0", "é", "語", "\uFFFD", "😀", "a shared prefix of some length"
    };

    private final Random random;
    private final BufferAllocator allocator;
    private boolean messy = true;

    public RandomBatches(Random random, BufferAllocator allocator) {
        this.random = random;
        this.allocator = allocator;
    }

    /** From now on, lays values out in order with nothing between them, as Arrow's own writers do. */
    public RandomBatches tidy() {
        messy = false;
        return this;
    }

    /** A batch that the caller owns. */
    public Batch batch(Exchange exchange, int rows) {
        Filler filler = new Filler(exchange.dictionaryFields());
        List<FieldVector> vectors = new ArrayList<>();
        for (Field field : exchange.schema().getFields()) {
            vectors.add(filler.vector(field, rows));
        }
        return Batch.of(new VectorSchemaRoot(exchange.schema(), vectors, rows), filler.provider);
    }

    private int slack() {
        return messy ? random.nextInt(4) : 0;
    }

    private byte[] noise(int count) {
        byte[] bytes = new byte[count];
        random.nextBytes(bytes);
        return bytes;
    }

    private byte[] text() {
        StringBuilder text = new StringBuilder();
        for (int i = random.nextInt(random.nextInt(50) == 0 ? 40 : 5); i > 0; i--) {
            text.append(SYLLABLES[random.nextInt(SYLLABLES.length)]);
        }
        return text.toString().getBytes(UTF_8);
    }

    private int listSize() {
        return random.nextInt(random.nextInt(100) == 0 ? 70 : 4);
    }

    private static byte[] integers(int width, long... values) {
        byte[] bytes = new byte[width * values.length];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) (values[i / width] >> Math.min(63, 8 * (i % width)));
        }
        return bytes;
    }

    private byte[] fixedValue(ArrowType type, int width) {
        if (type instanceof ArrowType.FloatingPoint && random.nextBoolean()) {
            double value = FLOATS[random.nextInt(FLOATS.length)];
            long bits = width == 8 ? Double.doubleToRawLongBits(value) : Float.floatToRawIntBits((float) value);
            return integers(width, width == 2 ? Float16.toFloat16((float) value) : bits);
        }
        if (random.nextBoolean()) {
            return integers(width, random.nextInt(9) - 4);
        }
        if (type instanceof ArrowType.Decimal decimal) {
            BigInteger magnitude = new BigInteger(3 * decimal.getPrecision(), random);
            BigInteger value = random.nextBoolean() ? magnitude : magnitude.negate();
            byte[] bytes = new byte[width];
            for (int i = 0; i < width; i++) {
                bytes[i] = value.shiftRight(8 * i).byteValue();
            }
            return bytes;
        }
        return random.nextInt(8) > 0 ? noise(width) : integers(width, (1L << (8 * width - 1)) - random.nextInt(2));
    }

    private final class Filler {
        final MapDictionaryProvider provider = new MapDictionaryProvider();
        private final Map<Long, Field> dictionaryFields;

        Filler(Map<Long, Field> dictionaryFields) {
            this.dictionaryFields = dictionaryFields;
        }

        FieldVector vector(Field field, int count) {
            FieldVector vector = EmptyVectors.create(field, allocator);
            fill(vector, field, count);
            return vector;
        }

        private void fill(FieldVector vector, Field field, int count) {
            if (vector instanceof ExtensionTypeVector<?> extension) {
                ArrowType storage = ((ArrowType.ExtensionType) field.getType()).storageType();
                fill(extension.getUnderlyingVector(), Field.nullable("storage", storage), count);
                return;
            }
            boolean[] valid = new boolean[count];
            int nullPercent = field.isNullable() ? new int[] {0, 0, 2, 30, 30, 100}[random.nextInt(6)] : 0;
            for (int i = 0; i < count; i++) {
                valid[i] = random.nextInt(100) >= nullPercent;
            }
            ArrowType type = field.getType();
            List<byte[]> buffers = field.getDictionary() != null
                    ? List.of(indexes(field, valid))
                    : switch (type.getTypeID()) {
                        case Null -> List.of();
                        case Bool -> List.of(noise((count + 7) / 8));
                        case Utf8, Binary -> strings(4, count);
                        case LargeUtf8, LargeBinary -> strings(8, count);
                        case Utf8View, BinaryView -> views(valid);
                        case List, Map -> lists(vector, field, 4, count);
                        case LargeList -> lists(vector, field, 8, count);
                        case ListView -> listViews(vector, field, 4, valid);
                        case LargeListView -> listViews(vector, field, 8, valid);
                        case FixedSizeList ->
                            children(vector, field, count * ((ArrowType.FixedSizeList) type).getListSize());
                        case Struct -> children(vector, field, count);
                        case Union -> union(vector, field, count);
                        case RunEndEncoded -> runs(vector, field, count);
                        default -> List.of(fixed(type, ((BaseFixedWidthVector) vector).getTypeWidth(), count));
                    };
            List<byte[]> all = new ArrayList<>(buffers);
            if (!(type instanceof ArrowType.Null
                    || type instanceof ArrowType.Union
                    || type instanceof ArrowType.RunEndEncoded)) {
                all.add(0, bitmap(valid));
            }
            load(vector, count, all);
        }

        private byte[] bitmap(boolean[] valid) {
            byte[] bits = messy ? noise((valid.length + 7) / 8) : new byte[(valid.length + 7) / 8];
            for (int i = 0; i < valid.length; i++) {
                bits[i / 8] = (byte) (valid[i] ? bits[i / 8] | 1 << (i % 8) : bits[i / 8] & ~(1 << (i % 8)));
            }
            return bits;
        }

        private void load(FieldVector vector, int count, List<byte[]> contents) {
            List<ArrowBuf> buffers = new ArrayList<>();
            for (byte[] bytes : contents) {
                ArrowBuf buffer = allocator.buffer(bytes.length).slice(0, bytes.length);
                buffer.setBytes(0, bytes);
                buffers.add(buffer);
            }
            vector.loadFieldBuffers(new ArrowFieldNode(count, 0), buffers);
            buffers.forEach(ArrowBuf::close);
        }

        private byte[] fixed(ArrowType type, int width, int count) {
            ByteBuffer values = ByteBuffer.allocate(width * count);
            while (values.hasRemaining()) {
                values.put(fixedValue(type, width));
            }
            return values.array();
        }

        private byte[] indexes(Field field, boolean[] valid) {
            long id = field.getDictionary().getId();
            if (provider.lookup(id) == null) {
                int size = random.nextInt(20) == 0 ? 0 : 1 + random.nextInt(random.nextInt(4) == 0 ? 600 : 6);
                provider.put(new Dictionary(vector(dictionaryFields.get(id), size), field.getDictionary()));
            }
            ArrowType.Int type = (ArrowType.Int) field.getType();
            int reach = type.getBitWidth() > 8 ? Integer.MAX_VALUE : type.getIsSigned() ? 128 : 256;
            int size = Math.min(reach, provider.lookup(id).getVector().getValueCount());
            long[] indexes = new long[valid.length];
            for (int i = 0; i < valid.length; i++) {
                valid[i] &= size > 0;
                indexes[i] = valid[i] ? random.nextInt(size) : messy ? random.nextLong() : 0;
            }
            return integers(type.getBitWidth() / 8, indexes);
        }

        private List<byte[]> strings(int width, int count) {
            ByteArrayOutputStream data = new ByteArrayOutputStream();
            data.writeBytes(noise(slack()));
            long[] offsets = new long[count + 1];
            offsets[0] = data.size();
            for (int i = 0; i < count; i++) {
                data.writeBytes(text());
                offsets[i + 1] = data.size();
            }
            return List.of(integers(width, offsets), data.toByteArray());
        }

        private List<byte[]> views(boolean[] valid) {
            ByteBuffer views = ByteBuffer.allocate(16 * valid.length).order(ByteOrder.LITTLE_ENDIAN);
            ByteArrayOutputStream[] data = new ByteArrayOutputStream[1 + slack()];
            Arrays.setAll(data, i -> new ByteArrayOutputStream());
            for (boolean isValid : valid) {
                byte[] text = text();
                if (!isValid) {
                    views.put(messy ? noise(16) : new byte[16]);
                } else if (text.length <= 12) {
                    views.putInt(text.length).put(Arrays.copyOf(text, 12));
                } else {
                    int buffer = random.nextInt(data.length);
                    data[buffer].writeBytes(noise(slack()));
                    views.putInt(text.length).put(text, 0, 4).putInt(buffer).putInt(data[buffer].size());
                    data[buffer].writeBytes(text);
                }
            }
            List<byte[]> buffers = new ArrayList<>(List.of(views.array()));
            Arrays.stream(data).map(ByteArrayOutputStream::toByteArray).forEach(buffers::add);
            return buffers;
        }

        private List<byte[]> children(FieldVector vector, Field field, int count) {
            for (int i = 0; i < field.getChildren().size(); i++) {
                child(vector, field, i, count);
            }
            return List.of();
        }

        private void child(FieldVector vector, Field field, int child, int count) {
            fill(vector.getChildrenFromFields().get(child), field.getChildren().get(child), count);
        }

        private List<byte[]> lists(FieldVector vector, Field field, int width, int count) {
            long[] offsets = new long[count + 1];
            offsets[0] = slack();
            for (int i = 0; i < count; i++) {
                offsets[i + 1] = offsets[i] + listSize();
            }
            children(vector, field, (int) offsets[count] + slack());
            return List.of(integers(width, offsets));
        }

        private List<byte[]> listViews(FieldVector vector, Field field, int width, boolean[] valid) {
            long[] offsets = new long[valid.length];
            long[] sizes = new long[valid.length];
            int elements = 0;
            for (int i = 0; i < valid.length; i++) {
                offsets[i] = messy ? random.nextInt(elements + 2) : elements;
                sizes[i] = valid[i] || messy ? listSize() : 0;
                elements = (int) Math.max(elements, offsets[i] + sizes[i]);
            }
            children(vector, field, elements + slack());
            return List.of(integers(width, offsets), integers(width, sizes));
        }

        private List<byte[]> union(FieldVector vector, Field field, int count) {
            ArrowType.Union type = (ArrowType.Union) field.getType();
            int[] lengths = new int[type.getTypeIds().length];
            long[] typeIds = new long[count];
            long[] offsets = new long[count];
            for (int i = 0; i < count; i++) {
                int child = random.nextInt(lengths.length);
                typeIds[i] = type.getTypeIds()[child];
                lengths[child] += slack() / 3;
                offsets[i] = lengths[child]++;
            }
            boolean dense = type.getMode() == UnionMode.Dense;
            for (int child = 0; child < lengths.length; child++) {
                child(vector, field, child, dense ? lengths[child] : count);
            }
            return dense ? List.of(integers(1, typeIds), integers(4, offsets)) : List.of(integers(1, typeIds));
        }

        private List<byte[]> runs(FieldVector vector, Field field, int count) {
            int width = ((ArrowType.Int) field.getChildren().get(0).getType()).getBitWidth() / 8;
            if (width == 2 && count > Short.MAX_VALUE - 4) {
                throw new IllegalArgumentException("Run ends of 16 bits cannot reach " + count + " values.");
            }
            long[] ends = new long[count];
            int runs = 0;
            for (int end = 0; end < count; runs++) {
                end = Math.min(count + slack(), end + 1 + listSize());
                ends[runs] = end;
            }
            boolean[] valid = new boolean[runs];
            Arrays.fill(valid, true);
            List<byte[]> buffers = List.of(bitmap(valid), integers(width, Arrays.copyOf(ends, runs)));
            load(vector.getChildrenFromFields().get(0), runs, buffers);
            child(vector, field, 1, runs);
            return List.of();
        }
    }
}
