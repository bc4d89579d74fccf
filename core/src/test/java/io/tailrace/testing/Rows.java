package io.tailrace.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.data.Batch;
import io.tailrace.spec.SortKey;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.IntervalDayVector;
import org.apache.arrow.vector.PeriodDuration;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.complex.DenseUnionVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.LargeListViewVector;
import org.apache.arrow.vector.complex.ListViewVector;
import org.apache.arrow.vector.complex.RunEndEncodedVector;
import org.apache.arrow.vector.complex.UnionVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The model that kernels are checked against: Arrow's own accessors, one value at a time. Integers and times become
 * {@code Long} (unsigned 64-bit ones {@code BigInteger}), floats {@code Double}, text {@code String}, binaries hexadecimal
 * strings, and lists, structs and maps {@code List}s. Dictionaries and runs are read by value.
 */
public final class Rows {
    /** A union's value. */
    public record Member(int typeId, Object value) {}

    /** An interval of days and milliseconds. */
    public record DayTime(int days, int millis) {
        long totalMillis() {
            return days * 86_400_000L + millis;
        }
    }

    private Rows() {}

    public static List<List<Object>> of(Batch batch) {
        return of(batch.root(), batch.dictionaries());
    }

    public static List<List<Object>> of(VectorSchemaRoot root, DictionaryProvider dictionaries) {
        List<List<Object>> rows = new ArrayList<>();
        for (int row = 0; row < root.getRowCount(); row++) {
            rows.add(members(root.getFieldVectors(), root.getSchema().getFields(), row, dictionaries));
        }
        return rows;
    }

    /** How often each row occurs, for comparing rows whose order does not matter. */
    public static Map<List<Object>, Integer> counted(List<List<Object>> rows) {
        Map<List<Object>, Integer> counts = new HashMap<>();
        rows.forEach(row -> counts.merge(row, 1, Integer::sum));
        return counts;
    }

    /** The order that {@link SortKey} describes, on rows of this schema. */
    public static Comparator<List<Object>> order(Schema schema, List<SortKey> keys) {
        Comparator<List<Object>> order = Comparator.comparingInt(row -> 0);
        for (SortKey key : keys) {
            int column = schema.getFields().indexOf(schema.findField(key.column()));
            Comparator<Object> ascending = Rows::compare;
            Comparator<Object> values = key.descending() ? ascending.reversed() : ascending;
            order = order.thenComparing(
                    row -> row.get(column),
                    key.nullsFirst() ? Comparator.nullsFirst(values) : Comparator.nullsLast(values));
        }
        return order;
    }

    @SuppressWarnings("unchecked")
    private static int compare(Object a, Object b) {
        if (a instanceof List<?> list) {
            return Arrays.compare(list.toArray(), ((List<?>) b).toArray(), Comparator.nullsLast(Rows::compare));
        }
        if (a instanceof String text) {
            return Arrays.compareUnsigned(text.getBytes(UTF_8), ((String) b).getBytes(UTF_8));
        }
        if (a instanceof Double number) {
            return Double.compare(number + 0.0, (Double) b + 0.0);
        }
        if (a instanceof DayTime interval) {
            return Long.compare(interval.totalMillis(), ((DayTime) b).totalMillis());
        }
        if (a instanceof PeriodDuration interval) {
            return length(interval).compareTo(length((PeriodDuration) b));
        }
        return ((Comparable<Object>) a).compareTo(b);
    }

    private static Duration length(PeriodDuration interval) {
        return interval.getDuration()
                .plusDays(30 * interval.getPeriod().toTotalMonths()
                        + interval.getPeriod().get(ChronoUnit.DAYS));
    }

    private static List<Object> members(
            List<FieldVector> vectors, List<Field> fields, int row, DictionaryProvider dictionaries) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < fields.size(); i++) {
            values.add(value(vectors.get(i), fields.get(i), row, dictionaries));
        }
        return values;
    }

    private static Object value(FieldVector vector, Field field, int row, DictionaryProvider dictionaries) {
        if (vector instanceof ExtensionTypeVector<?> extension) {
            FieldVector storage = extension.getUnderlyingVector();
            return value(storage, storage.getField(), row, dictionaries);
        }
        if (row >= vector.getValueCount()) {
            throw new AssertionError(field + " has " + vector.getValueCount() + " values, and none at " + row);
        }
        if (field.getType() instanceof ArrowType.Union union) {
            return member(vector, field, union, row, dictionaries);
        }
        List<FieldVector> children = vector.getChildrenFromFields();
        if (vector instanceof RunEndEncodedVector runs) {
            return value(children.get(1), field.getChildren().get(1), runs.getPhysicalIndex(row), dictionaries);
        }
        if (vector.isNull(row)) {
            return null;
        }
        if (field.getDictionary() != null) {
            FieldVector values =
                    dictionaries.lookup(field.getDictionary().getId()).getVector();
            int index = Math.toIntExact(((BaseIntVector) vector).getValueAsLong(row));
            return value(values, values.getField(), index, dictionaries);
        }
        if (field.getType() instanceof ArrowType.Struct) {
            return members(children, field.getChildren(), row, dictionaries);
        }
        if (children.isEmpty()) {
            return flat(vector, field.getType(), row);
        }
        long[] range = range(vector, row);
        List<Object> elements = new ArrayList<>();
        for (long i = range[0]; i < range[1]; i++) {
            elements.add(value(children.get(0), field.getChildren().get(0), (int) i, dictionaries));
        }
        return elements;
    }

    private static Member member(
            FieldVector vector, Field field, ArrowType.Union union, int row, DictionaryProvider dictionaries) {
        int typeId = vector instanceof DenseUnionVector dense
                ? dense.getTypeId(row)
                : ((UnionVector) vector).getTypeValue(row);
        int at = vector instanceof DenseUnionVector dense ? dense.getOffset(row) : row;
        int child = Arrays.stream(union.getTypeIds()).boxed().toList().indexOf(typeId);
        if (child < 0) {
            return null;
        }
        FieldVector values = vector.getChildrenFromFields().get(child);
        return new Member(typeId, value(values, field.getChildren().get(child), at, dictionaries));
    }

    private static long[] range(FieldVector vector, int row) {
        if (vector instanceof LargeListVector list) {
            return new long[] {list.getElementStartIndex(row), list.getElementEndIndex(row)};
        }
        if (vector instanceof LargeListViewVector list) {
            long start = list.getOffsetBuffer().getLong(8L * row);
            return new long[] {start, start + list.getSizeBuffer().getLong(8L * row)};
        }
        if (vector instanceof ListViewVector list) {
            long start = list.getOffsetBuffer().getInt(4L * row);
            return new long[] {start, start + list.getSizeBuffer().getInt(4L * row)};
        }
        BaseListVector list = (BaseListVector) vector;
        return new long[] {list.getElementStartIndex(row), list.getElementEndIndex(row)};
    }

    private static Object flat(FieldVector vector, ArrowType type, int row) {
        if (vector instanceof BaseIntVector integers) {
            long value = integers.getValueAsLong(row);
            return type.equals(new ArrowType.Int(64, false)) ? new BigInteger(Long.toUnsignedString(value)) : value;
        }
        if (vector instanceof FloatingPointVector floats) {
            return floats.getValueAsDouble(row);
        }
        if (vector instanceof IntervalDayVector) {
            return new DayTime(
                    IntervalDayVector.getDays(vector.getDataBuffer(), row),
                    IntervalDayVector.getMilliseconds(vector.getDataBuffer(), row));
        }
        return switch (type.getTypeID()) {
            case Bool -> vector.getObject(row);
            case Decimal -> (BigDecimal) vector.getObject(row);
            case Utf8, LargeUtf8, Utf8View -> vector.getObject(row).toString();
            case Binary, LargeBinary, BinaryView, FixedSizeBinary ->
                HexFormat.of().formatHex((byte[]) vector.getObject(row));
            default ->
                switch (((BaseFixedWidthVector) vector).getTypeWidth()) {
                    case 4 -> (long) vector.getDataBuffer().getInt(4L * row);
                    case 8 -> vector.getDataBuffer().getLong(8L * row);
                    default -> vector.getObject(row);
                };
        };
    }
}
