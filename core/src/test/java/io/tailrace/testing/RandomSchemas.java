package io.tailrace.testing;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.vector.extension.UuidType;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.IntervalUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Seeded fields of every type that Arrow Java has, in the form that {@code Exchange.builder} takes. Fields from one
 * instance may share dictionaries, and never clash on a dictionary id.
 */
public final class RandomSchemas {
    /** What a field must be good for. */
    public enum Use {
        PAYLOAD,
        HASH_KEY,
        SORT_KEY
    }

    /** Every type with no children. */
    public static final List<ArrowType> FLAT_TYPES = flatTypes();

    private static final int MAX_DEPTH = 3;

    private final Random random;
    private final List<Field> encoded = new ArrayList<>();
    private long dictionaries;

    public RandomSchemas(Random random) {
        this.random = random;
    }

    /** The given columns, followed by up to {@code most} payload columns named c0, c1 and so on. */
    public Schema schema(int most, Field... first) {
        List<Field> fields = new ArrayList<>(List.of(first));
        for (int i = random.nextInt(most + 1); i > 0; i--) {
            fields.add(field("c" + (fields.size() - first.length), Use.PAYLOAD));
        }
        return new Schema(fields, random.nextBoolean() ? Map.of("origin", "test") : null);
    }

    public Field field(String name, Use use) {
        return field(name, use, 0, true);
    }

    private Field field(String name, Use use, int depth, boolean mayEncode) {
        if (mayEncode && random.nextInt(6) == 0) {
            return dictionary(name, use, depth);
        }
        if (depth >= MAX_DEPTH || random.nextInt(5) < 3) {
            return field(name, flat(), List.of());
        }
        return switch (random.nextInt(use == Use.PAYLOAD ? 11 : 8)) {
            case 0 -> list(name, new ArrowType.List(), use, depth);
            case 1 -> list(name, new ArrowType.LargeList(), use, depth);
            case 2 -> list(name, new ArrowType.ListView(), use, depth);
            case 3 -> list(name, new ArrowType.LargeListView(), use, depth);
            case 4 -> list(name, new ArrowType.FixedSizeList(1 + random.nextInt(3)), use, depth);
            case 5, 6 -> field(name, new ArrowType.Struct(), members(random.nextInt(4), use, depth, true));
            case 7 -> {
                Field ends = Field.notNullable("run_ends", new ArrowType.Int(16 << random.nextInt(3), true));
                yield field(name, new ArrowType.RunEndEncoded(), List.of(ends, field("values", use, depth + 1, true)));
            }
            case 8 -> map(name, depth);
            default -> {
                int[] ids = random.ints(1, 100)
                        .distinct()
                        .limit(1 + random.nextInt(3))
                        .sorted()
                        .toArray();
                UnionMode mode = random.nextBoolean() ? UnionMode.Dense : UnionMode.Sparse;
                yield field(name, new ArrowType.Union(mode, ids), members(ids.length, use, depth, false));
            }
        };
    }

    private Field field(String name, ArrowType type, List<Field> children) {
        boolean nullable = random.nextInt(4) > 0 || type instanceof ArrowType.Null;
        Map<String, String> metadata = random.nextInt(8) == 0 ? Map.of("unit", "metres") : null;
        return new Field(name, new FieldType(nullable, type, null, metadata), children);
    }

    private ArrowType flat() {
        if (random.nextInt(4) == 0) {
            return random.nextBoolean() ? new ArrowType.Utf8() : new ArrowType.Utf8View();
        }
        return FLAT_TYPES.get(random.nextInt(FLAT_TYPES.size()));
    }

    private Field list(String name, ArrowType type, Use use, int depth) {
        Field item = field("item", use, depth + 1, true);
        boolean impossible = type instanceof ArrowType.FixedSizeList && item.getType() instanceof ArrowType.Union;
        return field(name, impossible ? new ArrowType.List() : type, List.of(item));
    }

    private Field map(String name, int depth) {
        boolean canonical = random.nextBoolean();
        Field key = Field.notNullable(canonical ? "key" : "word", new ArrowType.Utf8());
        Field value = field(canonical ? "value" : "meaning", Use.PAYLOAD, depth + 1, true);
        Field entries = new Field(
                canonical ? "entries" : "pairs", FieldType.notNullable(new ArrowType.Struct()), List.of(key, value));
        return field(name, new ArrowType.Map(false), List.of(entries));
    }

    private List<Field> members(int count, Use use, int depth, boolean mayRepeatNames) {
        boolean repeat = mayRepeatNames && random.nextInt(4) == 0;
        List<Field> members = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            members.add(field(repeat ? "same" : "m" + i, use, depth + 1, true));
        }
        return members;
    }

    private Field dictionary(String name, Use use, int depth) {
        ArrowType.Int index = new ArrowType.Int(8 << random.nextInt(4), random.nextBoolean());
        boolean shared = use == Use.PAYLOAD && !encoded.isEmpty() && random.nextBoolean();
        Field values = shared ? encoded.get(random.nextInt(encoded.size())) : field(name, use, depth + 1, false);
        DictionaryEncoding encoding = shared
                ? new DictionaryEncoding(
                        values.getDictionary().getId(), values.getDictionary().isOrdered(), index)
                : new DictionaryEncoding(dictionaries++, random.nextInt(4) == 0, index);
        Field field = new Field(name, new FieldType(true, values.getType(), encoding), values.getChildren());
        encoded.add(field);
        return field;
    }

    private static List<ArrowType> flatTypes() {
        List<ArrowType> types = new ArrayList<>(List.of(
                new ArrowType.Null(),
                new ArrowType.Bool(),
                new ArrowType.Decimal(12, 2, 128),
                new ArrowType.Decimal(38, 9, 128),
                new ArrowType.Decimal(76, 5, 256),
                new ArrowType.Utf8(),
                new ArrowType.LargeUtf8(),
                new ArrowType.Utf8View(),
                new ArrowType.Binary(),
                new ArrowType.LargeBinary(),
                new ArrowType.BinaryView(),
                new ArrowType.FixedSizeBinary(3),
                new ArrowType.FixedSizeBinary(8),
                new ArrowType.FixedSizeBinary(19),
                UuidType.INSTANCE));
        for (int bits = 8; bits <= 64; bits *= 2) {
            types.add(new ArrowType.Int(bits, true));
            types.add(new ArrowType.Int(bits, false));
        }
        for (FloatingPointPrecision precision : FloatingPointPrecision.values()) {
            types.add(new ArrowType.FloatingPoint(precision));
        }
        for (DateUnit unit : DateUnit.values()) {
            types.add(new ArrowType.Date(unit));
        }
        for (TimeUnit unit : TimeUnit.values()) {
            boolean coarse = unit == TimeUnit.SECOND || unit == TimeUnit.MILLISECOND;
            types.add(new ArrowType.Time(unit, coarse ? 32 : 64));
            types.add(new ArrowType.Timestamp(unit, coarse ? null : "UTC"));
            types.add(new ArrowType.Duration(unit));
        }
        for (IntervalUnit unit : IntervalUnit.values()) {
            types.add(new ArrowType.Interval(unit));
        }
        return List.copyOf(types);
    }
}
