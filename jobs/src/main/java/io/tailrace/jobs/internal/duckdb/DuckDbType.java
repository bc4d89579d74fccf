package io.tailrace.jobs.internal.duckdb;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BiFunction;

/**
 * A DuckDB type as a tree of the same shape as its Arrow field: a map has one child, the struct of its entries.
 *
 * @param name all of a scalar type's text, a list's {@code []}, an array's {@code [3]}, or the keyword of another nested type
 * @param labels the names of a struct's or a union's children, as SQL spells them
 */
public record DuckDbType(String name, List<String> labels, List<DuckDbType> children) {
    public static final DuckDbType NULL = scalar("\"NULL\"");

    private static final Set<String> NESTED = Set.of("STRUCT", "TUPLE", "UNION", "MAP");

    public static DuckDbType scalar(String name) {
        return new DuckDbType(name, List.of(), List.of());
    }

    /** Reads a type as {@code DESCRIBE} prints it. */
    public static DuckDbType parse(String text) {
        if (text.endsWith("]")) {
            int bracket = text.lastIndexOf('[');
            return new DuckDbType(text.substring(bracket), List.of(), List.of(parse(text.substring(0, bracket))));
        }
        String keyword = text.substring(0, Math.max(0, text.indexOf('(')));
        if (!NESTED.contains(keyword)) {
            return scalar(text);
        }
        List<String> labels = new ArrayList<>();
        List<DuckDbType> children = new ArrayList<>();
        for (int start = keyword.length() + 1; start < text.length() - 1; ) {
            if (keyword.equals("STRUCT") || keyword.equals("UNION")) {
                labels.add(text.substring(start, find(' ', text, start)));
                start = find(' ', text, start) + 1;
            }
            int end = find(',', text, start);
            children.add(parse(text.substring(start, end)));
            start = end + ", ".length();
        }
        return keyword.equals("MAP")
                ? new DuckDbType(keyword, labels, List.of(new DuckDbType("STRUCT", List.of("key", "value"), children)))
                : new DuckDbType(keyword, labels, children);
    }

    /** The next separator outside quotes and parentheses, or else the last character. */
    private static int find(char separator, String text, int start) {
        int depth = 0;
        int at = start;
        for (; at < text.length() - 1 && (depth > 0 || text.charAt(at) != separator); at++) {
            char next = text.charAt(at);
            if (next == '"' || next == '\'') {
                at = Math.max(at, text.indexOf(next, at + 1));
            }
            depth += next == '(' ? 1 : next == ')' ? -1 : 0;
        }
        return at;
    }

    /** Whether this is a list or an array. */
    public boolean isList() {
        return name.startsWith("[");
    }

    /**
     * An expression that rebuilds a nested value from expressions of its children, or the value itself if none differs. A
     * union is never rebuilt.
     *
     * @param child is given each child's index and value, in order
     */
    public String mapChildren(String value, BiFunction<Integer, String, String> child) {
        if (isList() || name.equals("MAP")) {
            String element = "element" + height();
            String mapped = child.apply(0, element);
            String lambda = ", lambda " + element + ": " + mapped + ")";
            if (mapped.equals(element)) {
                return value;
            }
            return isList()
                    ? "list_transform(" + value + lambda
                    : "map_from_entries(list_transform(map_entries(" + value + ")" + lambda + ")";
        }
        StringJoiner fields = new StringJoiner(", ", labels.isEmpty() ? "row(" : "struct_pack(", ")");
        boolean changed = false;
        for (int i = 0; i < children.size(); i++) {
            String field = "struct_extract_at(" + value + ", " + (i + 1) + ")";
            String mapped = child.apply(i, field);
            changed |= !mapped.equals(field);
            fields.add(labels.isEmpty() ? mapped : labels.get(i) + " := " + mapped);
        }
        return changed && !name.equals("UNION") ? "CASE WHEN " + value + " IS NOT NULL THEN " + fields + " END" : value;
    }

    private int height() {
        return 1 + children.stream().mapToInt(DuckDbType::height).max().orElse(0);
    }

    @Override
    public String toString() {
        if (children.isEmpty()) {
            return name;
        }
        if (isList()) {
            return children.get(0) + name;
        }
        List<DuckDbType> members = name.equals("MAP") ? children.get(0).children : children;
        StringJoiner text = new StringJoiner(", ", name + "(", ")");
        for (int i = 0; i < members.size(); i++) {
            text.add((labels.isEmpty() ? "" : labels.get(i) + " ") + members.get(i));
        }
        return text.toString();
    }
}
