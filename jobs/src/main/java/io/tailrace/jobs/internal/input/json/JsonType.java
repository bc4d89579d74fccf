package io.tailrace.jobs.internal.input.json;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The type of the values at one path, which holds every one of them exactly.
 *
 * @param key its key in the text that DuckDB reads
 * @param form how a copy writes the values
 * @param read the type in which DuckDB reads them, with dates and times as text
 * @param typed that type with dates and times as such
 * @param children an array's element under the empty key, or an object's fields by their keys as SQL compares them
 * @param needsCopy whether DuckDB would change or miss a value in the file itself
 */
record JsonType(String key, Form form, String read, String typed, Map<String, JsonType> children, boolean needsCopy) {
    private static final int MAX_DIGITS = 38;

    /** How a value is written for DuckDB. */
    enum Form {
        SAME,
        /** As a string, since DuckDB reads any other number with a fraction as a double. */
        DECIMAL,
        /** As a string: a string's own characters, or any other value's JSON. */
        TEXT
    }

    /** What a type is inferred for, and where its remarks go. */
    record Context(Function<JsonShape.Place, String> places, Consumer<String> notes) {}

    /** The type of a column whose values are read as text, whatever they are. */
    static JsonType text(String key) {
        return new JsonType(key, Form.TEXT, "VARCHAR", "VARCHAR", Map.of(), true);
    }

    /**
     * Refuses values of different kinds.
     *
     * @param path names the values in a message
     */
    static JsonType of(JsonShape shape, String key, String path, Context context) {
        List<Map.Entry<JsonShape.Kind, JsonShape.Place>> kinds = List.copyOf(shape.kinds.entrySet());
        if (kinds.size() > 1) {
            throw JobException.refused("Column '" + path + "' holds "
                    + kinds.stream()
                            .limit(2)
                            .map(kind -> kind.getKey().description + " on " + context.places.apply(kind.getValue()))
                            .collect(joining(" and "))
                    + ", and no type holds both: " + JsonShapeCollector.KEEP_AS_TEXT + ".");
        }
        boolean renamed = shape.has(JsonShape.RESPELLED) || !key.equals(shape.name);
        JsonType type =
                switch (kinds.isEmpty() ? JsonShape.Kind.STRING : kinds.get(0).getKey()) {
                    case BOOLEAN -> scalar(Form.SAME, "BOOLEAN", "BOOLEAN");
                    case STRING -> scalar(Form.SAME, "VARCHAR", stringType(shape));
                    case NUMBER -> number(shape, path, context);
                    case ARRAY -> array(of(requireNonNull(shape.element), "", path + "[]", context));
                    case OBJECT ->
                        shape.fields.isEmpty() ? scalar(Form.SAME, "VARCHAR", "VARCHAR") : object(shape, path, context);
                };
        return new JsonType(key, type.form, type.read, type.typed, type.children, type.needsCopy || renamed);
    }

    private static JsonType scalar(Form form, String read, String typed) {
        return new JsonType("", form, read, typed, Map.of(), form != Form.SAME);
    }

    private static String stringType(JsonShape shape) {
        boolean nanos = shape.has(JsonShape.NANOSECONDS);
        return switch (nanos && shape.has(JsonShape.FAR_YEAR)
                ? JsonShape.TEXT
                : shape.flags & (JsonShape.DATE | JsonShape.TIMESTAMP | JsonShape.INSTANT | JsonShape.TEXT)) {
            case JsonShape.DATE -> "DATE";
            case JsonShape.TIMESTAMP -> nanos ? "TIMESTAMP_NS" : "TIMESTAMP";
            case JsonShape.INSTANT -> nanos ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ";
            default -> "VARCHAR";
        };
    }

    private static JsonType number(JsonShape shape, String path, Context context) {
        if (!shape.has(JsonShape.FRACTION | JsonShape.EXCEEDS_LONG)) {
            return scalar(Form.SAME, "BIGINT", "BIGINT");
        }
        if (!shape.has(JsonShape.EXCEEDS_DOUBLE)) {
            return scalar(Form.SAME, "DOUBLE", "DOUBLE");
        }
        if (!shape.has(JsonShape.NOT_FINITE) && shape.wholeDigits + shape.scale <= MAX_DIGITS) {
            String decimal = "DECIMAL(" + MAX_DIGITS + "," + shape.scale + ")";
            return scalar(shape.has(JsonShape.FRACTION) ? Form.DECIMAL : Form.SAME, decimal, decimal);
        }
        context.notes.accept("Column '" + path + "' is read as text, because neither DOUBLE nor a decimal of "
                + MAX_DIGITS + " digits holds all its numbers.");
        return scalar(Form.TEXT, "VARCHAR", "VARCHAR");
    }

    private static JsonType array(JsonType element) {
        return new JsonType(
                "", Form.SAME, element.read + "[]", element.typed + "[]", Map.of("", element), element.needsCopy);
    }

    private static JsonType object(JsonShape shape, String path, Context context) {
        Iterator<String> keys = SqlText.distinctNames(
                        shape.fields.values().stream().map(field -> field.name).toList())
                .iterator();
        Map<String, JsonType> fields = new LinkedHashMap<>();
        shape.fields.forEach((folded, field) -> {
            String key = keys.next();
            if (!key.equals(field.name)) {
                context.notes.accept(
                        "A key in column '" + path + "' that is empty or holds a NUL is renamed '" + key + "'.");
            }
            fields.put(folded, of(field, key, path + "." + field.name, context));
        });
        Function<Function<JsonType, String>, String> struct = type -> fields.values().stream()
                .map(field -> SqlText.identifier(field.key) + " " + type.apply(field))
                .collect(joining(", ", "STRUCT(", ")"));
        return new JsonType(
                "",
                Form.SAME,
                struct.apply(JsonType::read),
                struct.apply(JsonType::typed),
                fields,
                fields.values().stream().anyMatch(JsonType::needsCopy));
    }
}
