package io.tailrace.internal.schema;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;

/** Finds the columns that a key names, by their name or by their position. */
public final class KeyNames {
    private static final Pattern POSITION = Pattern.compile("<column ([0-9]{1,9})>");

    private KeyNames() {}

    /** The text that stands for the column at a position. */
    public static String at(int position) {
        return "<column " + position + ">";
    }

    /** The places of the columns with that name or, if there is none, the place that the key stands for. */
    public static List<Integer> places(List<String> names, String key) {
        List<Integer> named = IntStream.range(0, names.size())
                .filter(place -> key.equals(names.get(place)))
                .boxed()
                .toList();
        Matcher position = POSITION.matcher(key);
        if (!named.isEmpty() || !position.matches()) {
            return named;
        }
        int place = Integer.parseInt(position.group(1));
        return place < names.size() ? List.of(place) : List.of();
    }

    /** The field under the name that a key gives it, for a schema of the key columns alone. */
    public static Field named(Field field, String key) {
        return key.equals(field.getName()) ? field : new Field(key, field.getFieldType(), field.getChildren());
    }
}
