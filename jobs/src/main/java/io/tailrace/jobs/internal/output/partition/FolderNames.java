package io.tailrace.jobs.internal.output.partition;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import java.util.HexFormat;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Names a value's folder as Hive does, so that different values get different folders, each directly below its parent.
 *
 * @param foldsCase whether the file system takes names that differ only in case for one
 * @param notes is told of names that some reader gets wrong
 */
public record FolderNames(boolean foldsCase, Consumer<String> notes) {
    private static final String NULL = "__HIVE_DEFAULT_PARTITION__";

    /** Hive's set. Spark decodes each escape as one character, so what is not ASCII must stay as it is. */
    private static final String ESCAPED = "\"#%'*/:=?\\{[]^\u007F";

    private static final int MAX_NAME_BYTES = 255;

    String of(String column, @Nullable String value) {
        if ("".equals(value)) {
            notes.accept("Column '" + column + "' has empty text, whose folder has nothing after its =. Spark refuses"
                    + " such a folder.");
        } else if (NULL.equals(value)) {
            notes.accept("Column '" + column + "' has the text " + NULL + ", which pyarrow reads as null.");
        }
        // Readers skip a name that starts with a dot or an underscore, and DuckDB takes the value NULL for a null.
        String name = escape(column, column.startsWith(".") || column.startsWith("_"), false) + "="
                + (value == null
                        ? NULL
                        : escape(value, value.equals(NULL) || value.equalsIgnoreCase("null"), foldsCase));
        if (name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw JobException.refused("The folder " + name.substring(0, 60) + "... would have a name of over "
                    + MAX_NAME_BYTES + " bytes: give --partition-by a column with shorter values.");
        }
        return name;
    }

    private static String escape(String text, boolean first, boolean capitals) {
        StringBuilder escaped = new StringBuilder();
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            if (next < ' '
                    || ESCAPED.indexOf(next) >= 0
                    || (first && i == 0)
                    || (capitals && next >= 'A' && next <= 'Z')) {
                escaped.append('%').append(HexFormat.of().withUpperCase().toHexDigits((byte) next));
            } else {
                escaped.append(next);
            }
        }
        return escaped.toString();
    }
}
