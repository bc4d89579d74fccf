package io.tailrace.jobs.internal.duckdb;

import static java.util.stream.Collectors.joining;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Quotes identifiers, string literals and paths for DuckDB's SQL. */
public final class SqlText {
    private SqlText() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String literal(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    /** A list of exactly these files. DuckDB treats every path as a glob, so wildcards are escaped. */
    public static String files(List<Path> paths) {
        return paths.stream()
                .map(path -> literal(path.toAbsolutePath().toString().replaceAll("[*?\\[]", "[$0]")))
                .collect(joining(", ", "[", "]"));
    }

    /** The name of the column at that index, for SQL that must not depend on the user's names. */
    public static String positional(int column) {
        return "c" + column;
    }

    /** A select list of these values, under positional names. */
    public static String positionally(List<String> values) {
        return IntStream.range(0, values.size())
                .mapToObj(i -> values.get(i) + " AS " + positional(i))
                .collect(joining(", "));
    }

    /** The names, changed where they are empty, hold a NUL or are duplicates to SQL. */
    public static List<String> distinctNames(List<String> names) {
        Set<String> given = names.stream().map(SqlText::foldCase).collect(Collectors.toSet());
        Set<String> taken = new HashSet<>();
        List<String> distinct = new ArrayList<>();
        for (String name : names) {
            String stem = name.isEmpty() ? "column" + distinct.size() : name.replace('\0', ' ');
            String candidate = stem;
            for (int n = 1;
                    taken.contains(foldCase(candidate))
                            || (!candidate.equals(name) && given.contains(foldCase(candidate)));
                    n++) {
                candidate = stem + "_" + n;
            }
            taken.add(foldCase(candidate));
            distinct.add(candidate);
        }
        return distinct;
    }

    /** DuckDB ignores the case of ASCII letters, and of no others. */
    private static String foldCase(String name) {
        char[] letters = name.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            letters[i] = letters[i] < 128 ? Character.toLowerCase(letters[i]) : letters[i];
        }
        return new String(letters);
    }
}
