package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.net.URLDecoder;
import java.nio.charset.CharacterCodingException;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The columns that {@code key=value} folders add to the files beneath them. */
public final class HivePartitionColumns {
    /** How Hive and Spark, and DuckDB, name the folder of a null. */
    private static final Set<String> NULLS = Set.of("__HIVE_DEFAULT_PARTITION__", "NULL");

    private static final Pattern STRAY_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");

    /** By a file's relative path, its keys and their values as the folders spell them. */
    private final Map<String, Map<String, String>> values = new HashMap<>();

    private final List<String> names;
    private final List<Type> types;

    /** A folder column's type, which all its values must fit. */
    public enum Type {
        BIGINT,
        DATE,
        VARCHAR
    }

    /** A folder whose key the files also hold as a column adds nothing. */
    HivePartitionColumns(List<String> relativePaths, List<String> stored) {
        Set<String> keys = new LinkedHashSet<>();
        for (String path : relativePaths) {
            Map<String, String> pairs = pairsOf(path);
            pairs.keySet().removeIf(key -> stored.stream().anyMatch(key::equalsIgnoreCase));
            values.put(path, pairs);
            keys.addAll(pairs.keySet());
        }
        names = List.copyOf(keys);
        types = IntStream.range(0, names.size()).mapToObj(this::infer).toList();
    }

    /** The types come from the skipped files' folders too, so that they do not depend on the filter. */
    static HivePartitionColumns of(TableSource source, List<String> stored, Function<InputFile, List<String>> namesOf) {
        InputFiles input = source.input();
        HivePartitionColumns folders = new HivePartitionColumns(
                Stream.concat(
                                input.files().stream().map(InputFile::relative),
                                input.skipped().stream().map(InputListing.Entry::relative))
                        .toList(),
                stored);
        for (InputFile file : input.files()) {
            if (!source.unionByName() && !folders.hasAll(file.relative())) {
                throw folders.differ(input, file);
            }
            for (String key : pairsOf(file.relative()).keySet()) {
                if (source.unionByName()
                        && !folders.names.contains(key)
                        && namesOf.apply(file).stream().noneMatch(key::equalsIgnoreCase)) {
                    throw JobException.refused("Column '" + key + "' is only a folder's name for " + file
                            + ", but other files hold it themselves: read the two kinds in separate jobs.");
                }
            }
        }
        return folders;
    }

    private JobException differ(InputFiles input, InputFile file) {
        Set<String> own = keysOf(file.relative());
        String others = input.files().stream()
                .filter(other -> !keysOf(other.relative()).equals(own))
                .findFirst()
                .map(other -> keysOf(other.relative()) + " to " + other)
                .orElse(names + " to other files");
        return JobException.refused("The inputs must have the same columns, but the key=value folders give " + others
                + " and " + own + " to " + file + ": give --union-by-name to read a missing column as nulls.");
    }

    private static Map<String, String> pairsOf(String relativePath) {
        Map<String, String> pairs = new LinkedHashMap<>();
        String[] segments = relativePath.split("/", -1);
        for (int i = 0; i < segments.length - 1; i++) {
            String[] pair = segments[i].split("=", 2);
            if (pair.length == 2 && !pair[0].isEmpty()) {
                pairs.put(unescape(pair[0]), pair[1]);
            }
        }
        return pairs;
    }

    private Set<String> keysOf(String relativePath) {
        return requireNonNull(values.get(relativePath)).keySet();
    }

    boolean hasAll(String relativePath) {
        return keysOf(relativePath).size() == names.size();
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
        return value(file.relative(), column);
    }

    private Optional<String> value(String relativePath, int column) {
        return Optional.ofNullable(requireNonNull(values.get(relativePath)).get(names.get(column)))
                .filter(text -> !NULLS.contains(text))
                .map(HivePartitionColumns::unescape);
    }

    /** SQL for each column's value in this file, as text or else in the column's type. */
    public List<String> literals(InputFile file, boolean asText) {
        return IntStream.range(0, names.size())
                .mapToObj(i -> literal(file.relative(), i, asText))
                .toList();
    }

    String literal(String relativePath, int column, boolean asText) {
        return "CAST("
                + value(relativePath, column).map(HivePartitionColumns::quote).orElse("NULL") + " AS "
                + (asText ? Type.VARCHAR : type(column)) + ")";
    }

    /** A NUL would end the statement. */
    private static String quote(String text) {
        return SqlText.literal(text).replace("\0", "' || chr(0) || '");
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

    /** A name that is not escaped UTF-8, such as {@code 50%} or {@code 20%deposit}, stays as it is. */
    private static String unescape(String text) {
        if (STRAY_PERCENT.matcher(text).find()) {
            return text;
        }
        String bytes = URLDecoder.decode(new String(text.replace("+", "%2B").getBytes(UTF_8), ISO_8859_1), ISO_8859_1);
        try {
            return UTF_8.newDecoder().decode(ISO_8859_1.encode(bytes)).toString();
        } catch (CharacterCodingException notUtf8) {
            return text;
        }
    }
}
