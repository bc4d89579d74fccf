package io.tailrace.internal.schema;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.Types;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** A schema with its dictionaries' value types, and the rules for what can be carried and what can be a key. */
public final class ResolvedSchema {
    private static final int MAX_DEPTH = 64;
    private static final int MAX_FIELDS = 65_536;

    private final Map<Long, Field> dictionaryFields = new TreeMap<>();
    private final @Nullable DictionaryProvider provider;
    private final Schema schema;
    private int fields;

    /** Without a provider, a dictionary-encoded field must have the type of its values. */
    public ResolvedSchema(Schema given, @Nullable DictionaryProvider provider) {
        this.provider = provider;
        List<Field> columns = new ArrayList<>();
        for (Field field : given.getFields()) {
            columns.add(resolve(field, field.getName(), 1));
        }
        schema = new Schema(columns, given.getCustomMetadata());
    }

    public Schema schema() {
        return schema;
    }

    public Map<Long, Field> dictionaryFields() {
        return dictionaryFields;
    }

    /** Returns the field as a vector has it: a dictionary-encoded one has its index type and no children. */
    private Field resolve(Field field, String column, int depth) {
        if (depth > MAX_DEPTH || ++fields > MAX_FIELDS) {
            throw new IllegalArgumentException("Column '" + column + "' takes the schema past its limits of "
                    + MAX_DEPTH + " levels and " + MAX_FIELDS + " fields.");
        }
        DictionaryEncoding encoding = field.getDictionary();
        if (encoding == null) {
            return new Field(field.getName(), field.getFieldType(), resolveChildren(field, column, depth));
        }
        Field source = provider == null ? field : valuesFrom(provider, encoding, column);
        Field values = new Field(
                "DICT" + encoding.getId(),
                FieldType.nullable(source.getType()),
                resolveChildren(source, column, depth));
        Field earlier = dictionaryFields.putIfAbsent(encoding.getId(), values);
        if (earlier != null && !earlier.equals(values)) {
            throw new IllegalArgumentException("Column '" + column + "' uses dictionary " + encoding.getId() + " for "
                    + values.getType() + ", but another column uses it for " + earlier.getType() + ".");
        }
        FieldType index = new FieldType(field.isNullable(), encoding.getIndexType(), encoding, field.getMetadata());
        return new Field(field.getName(), index, List.of());
    }

    private List<Field> resolveChildren(Field field, String column, int depth) {
        String obstacle = obstacle(field);
        if (obstacle != null) {
            throw new IllegalArgumentException("Column '" + column + "' cannot be carried: " + obstacle + ".");
        }
        List<Field> children = new ArrayList<>();
        for (Field child : field.getChildren()) {
            children.add(resolve(child, column, depth + 1));
        }
        return children;
    }

    /** Why Arrow Java cannot make a vector of this field, if it cannot. */
    private static @Nullable String obstacle(Field field) {
        ArrowType type = storage(field.getType());
        List<Field> children = field.getChildren();
        if (type instanceof ArrowType.Decimal decimal && decimal.getBitWidth() != 128 && decimal.getBitWidth() != 256) {
            return "Arrow Java has no " + decimal.getBitWidth() + "-bit decimals. Cast it to a 128-bit decimal";
        }
        if (type instanceof ArrowType.FixedSizeBinary binary && binary.getByteWidth() < 1) {
            return "Arrow Java has no fixed-size binaries of " + binary.getByteWidth() + " bytes";
        }
        if (!hasVector(type)) {
            return "Arrow Java has no type " + type;
        }
        int expected = switch (type.getTypeID()) {
            case Struct, Union -> children.size();
            case List, LargeList, ListView, LargeListView, FixedSizeList, Map -> 1;
            case RunEndEncoded -> 2;
            default -> 0;
        };
        if (children.size() != expected) {
            return "the type " + type + " has " + expected + " child fields, not " + children.size();
        }
        if (type instanceof ArrowType.FixedSizeList
                && children.get(0).getType() instanceof ArrowType.Union
                && children.get(0).getDictionary() == null) {
            return "Arrow Java cannot create fixed-size lists of unions. Use a list";
        }
        if (type instanceof ArrowType.RunEndEncoded && !holdsRunEnds(children.get(0))) {
            return "run ends must be signed integers of 16, 32 or 64 bits";
        }
        if (type instanceof ArrowType.Map && !holdsEntries(children.get(0))) {
            return "a map's entries must be structs of a key and a value, and neither they nor the key may be nullable";
        }
        if (type instanceof ArrowType.Union union) {
            int[] ids = union.getTypeIds();
            if (children.stream().map(Field::getName).distinct().count() < children.size()) {
                return "Arrow Java has no unions whose members share a name";
            }
            if (ids == null
                    || ids.length != children.size()
                    || Arrays.stream(ids)
                                    .filter(id -> id >= 0 && id < 128)
                                    .distinct()
                                    .count()
                            < ids.length) {
                return "a union must declare a different type id from 0 to 127 for each member";
            }
        }
        return null;
    }

    private static boolean hasVector(ArrowType type) {
        try {
            // Arrow picks a time's vector by its unit alone.
            MinorType vector = Types.getMinorTypeForArrowType(type);
            return !(type instanceof ArrowType.Time) || vector.getType().equals(type);
        } catch (IllegalArgumentException | UnsupportedOperationException e) {
            return false;
        }
    }

    private static boolean holdsRunEnds(Field field) {
        return field.getDictionary() == null
                && field.getType() instanceof ArrowType.Int ends
                && ends.getIsSigned()
                && ends.getBitWidth() > 8;
    }

    private static boolean holdsEntries(Field field) {
        return field.getType() instanceof ArrowType.Struct
                && !field.isNullable()
                && field.getChildren().size() == 2
                && !field.getChildren().get(0).isNullable();
    }

    private static Field valuesFrom(DictionaryProvider provider, DictionaryEncoding encoding, String column) {
        Dictionary dictionary = provider.lookup(encoding.getId());
        if (dictionary == null) {
            throw new IllegalArgumentException(
                    "Column '" + column + "' uses dictionary " + encoding.getId() + ", which was not provided.");
        }
        return dictionary.getVector().getField();
    }

    public void checkHashKey(String column) {
        checkKey(column, column(column), false);
    }

    /** Checks that Spark, or else Iceberg, hashes these columns. */
    public void checkExternalKeys(List<String> columns, boolean spark) {
        List<Field> keys = columns.stream().map(this::column).toList();
        if (spark) {
            ExternalKeyTypes.checkSpark(keys, dictionaryFields);
        } else {
            ExternalKeyTypes.checkIceberg(keys, dictionaryFields);
        }
    }

    public void checkSortKey(String column) {
        checkKey(column, column(column), true);
    }

    /** Checks that split points with these fields can partition the columns of the same names. */
    public void checkRange(Schema points) {
        for (Field point : points.getFields()) {
            checkSortKey(point.getName());
            String found = orderOf(column(point.getName()));
            if (!found.equals(orderOf(point))) {
                throw new IllegalArgumentException("Column '" + point.getName() + "' holds " + found
                        + ", but its split points hold " + orderOf(point) + ".");
            }
        }
    }

    /** A type without what makes no difference to the order of its values. */
    private String orderOf(Field field) {
        Field values = valuesOf(field);
        ArrowType type = storage(values.getType());
        List<String> children = values.getChildren().stream().map(this::orderOf).toList();
        return switch (type.getTypeID()) {
            case Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary -> "strings or binaries";
            case Int -> type.equals(new ArrowType.Int(64, false)) ? "unsigned 64-bit integers" : "integers";
            case FloatingPoint -> "floats";
            case Decimal -> {
                ArrowType.Decimal decimal = (ArrowType.Decimal) type;
                yield decimal.getBitWidth() + "-bit decimals of scale " + decimal.getScale();
            }
            case Timestamp -> "Timestamp(" + ((ArrowType.Timestamp) type).getUnit() + ")";
            case List, LargeList, ListView, LargeListView, FixedSizeList -> "lists of " + children.get(0);
            case Struct -> "structs of " + children;
            case RunEndEncoded -> children.get(1);
            default -> type.toString();
        };
    }

    private Field valuesOf(Field field) {
        DictionaryEncoding encoding = field.getDictionary();
        return encoding == null ? field : Objects.requireNonNull(dictionaryFields.get(encoding.getId()));
    }

    private Field column(String name) {
        List<String> names = schema.getFields().stream().map(Field::getName).toList();
        List<Field> matches = KeyNames.places(names, name).stream()
                .map(schema.getFields()::get)
                .toList();
        if (matches.isEmpty()) {
            throw new IllegalArgumentException("There is no column '" + name + "'. The columns are " + names + ".");
        }
        if (matches.size() > 1) {
            throw new IllegalArgumentException(
                    "Column '" + name + "' cannot be a key: " + matches.size() + " columns have that name.");
        }
        return matches.get(0);
    }

    private void checkKey(String column, Field field, boolean ordered) {
        Field values = valuesOf(field);
        ArrowType type = storage(values.getType());
        // Equal maps may list their entries in any order, and equal unions may number their members differently.
        if (type instanceof ArrowType.Map || type instanceof ArrowType.Union) {
            throw new IllegalArgumentException("Column '" + column + "' cannot be a " + (ordered ? "sort" : "hash")
                    + " key, because it holds the type " + type + ".");
        }
        values.getChildren().forEach(child -> checkKey(column, child, ordered));
    }

    /** The type itself, or an extension type's storage. */
    public static ArrowType storage(ArrowType type) {
        return type instanceof ArrowType.ExtensionType extension ? storage(extension.storageType()) : type;
    }
}
