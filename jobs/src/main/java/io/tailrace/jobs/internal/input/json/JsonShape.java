package io.tailrace.jobs.internal.input.json;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the values at one path of the rows have been. Shapes of consecutive lines merge in order. Not thread-safe. */
@JsonAutoDetect(
        fieldVisibility = JsonAutoDetect.Visibility.ANY,
        getterVisibility = JsonAutoDetect.Visibility.NONE,
        isGetterVisibility = JsonAutoDetect.Visibility.NONE)
final class JsonShape {
    /** A number has a point or an exponent, or is not finite. */
    static final int FRACTION = 1;

    static final int NOT_FINITE = 1 << 1;
    static final int EXCEEDS_LONG = 1 << 2;

    /** A double would not give a number back. */
    static final int EXCEEDS_DOUBLE = 1 << 3;

    static final int DATE = 1 << 4;
    static final int TIMESTAMP = 1 << 5;
    static final int INSTANT = 1 << 6;
    static final int NANOSECONDS = 1 << 7;

    /** A time is outside the years that nanoseconds reach. */
    static final int FAR_YEAR = 1 << 8;

    /** A string is none of the above. */
    static final int TEXT = 1 << 9;

    /** The key has been written in another letter case. */
    static final int RESPELLED = 1 << 10;

    /** The kinds of JSON values other than null. */
    enum Kind {
        BOOLEAN("true or false"),
        NUMBER("a number"),
        STRING("a string"),
        ARRAY("an array"),
        OBJECT("an object");

        final String description;

        Kind(String description) {
            this.description = description;
        }
    }

    /** A line, counted from 1 within a range, which is counted from 0 within the table. */
    record Place(int range, long line) {}

    /** The key as it was first written. */
    String name = "";

    /** Where each kind was first seen. */
    Map<Kind, Place> kinds = new LinkedHashMap<>();

    int flags;
    int wholeDigits;
    int scale;

    /** An object's fields in order of appearance, by their keys as SQL compares them. */
    Map<String, JsonShape> fields = new LinkedHashMap<>();

    @Nullable
    JsonShape element;

    /** The fields by each key as it is written, which saves folding it for every row. */
    final transient Map<String, JsonShape> byKey = new HashMap<>();

    /** The last object, and for a column the last range, that had this field. */
    transient long lastObject;

    transient int lastRange = -1;
    transient @Nullable Kind lastKind;

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Adds the values of later lines. It takes over parts of the other shape. */
    void add(JsonShape later) {
        later.kinds.forEach(kinds::putIfAbsent);
        flags |= later.flags | (name.equals(later.name) ? 0 : RESPELLED);
        wholeDigits = Math.max(wholeDigits, later.wholeDigits);
        scale = Math.max(scale, later.scale);
        later.fields.forEach((key, field) -> {
            JsonShape own = fields.putIfAbsent(key, field);
            if (own != null) {
                own.add(field);
            }
        });
        if (element == null) {
            element = later.element;
        } else if (later.element != null) {
            element.add(later.element);
        }
    }

    /** How many fields it has at every depth. */
    int countFields() {
        return fields.values().stream()
                        .mapToInt(field -> 1 + field.countFields())
                        .sum()
                + (element == null ? 0 : element.countFields());
    }
}
