package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The columns that {@code key=value} folders add to the files beneath them. */
public final class HivePartitionColumns {
    /** How Hive and Spark, and DuckDB, name the folder of a null. */
    private static final Set<String> NULLS = Set.of("__HIVE_DEFAULT_PARTITION__", "NULL");

    private final Map<InputFile, Map<String, String>> values = new HashMap<>();
    private final List<String> names;
    private final List<Type> types;

    /** A folder column's type, which all its values must fit. */
    public enum Type {
        BIGINT,
        DATE,
        VARCHAR
    }

    /** A folder whose key the files also hold as a column adds nothing. */
    public HivePartitionColumns(InputFiles input, List<String> stored) {
        for (InputFile file : input.files()) {
            Map<String, String> pairs = new LinkedHashMap<>();
            Path relative = input.relative(file);
            for (int i = 0; i < relative.getNameCount() - 1; i++) {
                String[] pair = relative.getName(i).toString().split("=", 2);
                String key = unescape(pair[0]);
                if (pair.length == 2 && !key.isEmpty() && stored.stream().noneMatch(key::equalsIgnoreCase)) {
                    pairs.put(key, unescape(pair[1]));
                }
            }
            values.put(file, pairs);
            Set<String> expected = requireNonNull(values.get(input.first())).keySet();
            if (!pairs.keySet().equals(expected)) {
                throw JobException.refused(
                        "The inputs must have the same columns, but the key=value folders give " + expected + " to "
                                + input.first().path() + " and " + pairs.keySet() + " to " + file.path() + ".");
            }
        }
        names = List.copyOf(requireNonNull(values.get(input.first())).keySet());
        types = IntStream.range(0, names.size()).mapToObj(this::infer).toList();
    }

    /** The stored columns, and then these. */
    public List<String> after(List<String> stored) {
        return Stream.concat(stored.stream(), names.stream()).toList();
    }

    public List<String> names() {
        return names;
    }

    public Type type(int column) {
        return types.get(column);
    }

    public Optional<String> value(InputFile file, int column) {
        return Optional.ofNullable(requireNonNull(values.get(file)).get(names.get(column)))
                .filter(text -> !NULLS.contains(text));
    }

    /** SQL for each column's value in this file, as text or else in the column's type. */
    public List<String> literals(InputFile file, boolean asText) {
        return IntStream.range(0, names.size())
                .mapToObj(i -> "CAST(" + value(file, i).map(SqlText::literal).orElse("NULL") + " AS "
                        + (asText ? Type.VARCHAR : type(i)) + ")")
                .toList();
    }

    private Type infer(int column) {
        List<String> texts = values.keySet().stream()
                .flatMap(file -> value(file, column).stream())
                .distinct()
                .toList();
        if (texts.stream().allMatch(text -> text.matches("0|-?[1-9]\\d{0,17}"))) {
            return Type.BIGINT;
        }
        return texts.stream().allMatch(HivePartitionColumns::isDate) ? Type.DATE : Type.VARCHAR;
    }

    private static boolean isDate(String text) {
        try {
            return LocalDate.parse(text).getYear() > 0 && text.length() == 10;
        } catch (DateTimeParseException e) {
            return false;
        }
    }

    private static String unescape(String text) {
        try {
            return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException notAnEscape) {
            return text;
        }
    }
}
