package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds a type that holds the values of a column whose type differs between files, and converts them to it. */
public final class TypeWidening {
    private static final int MAX_DIGITS = 38;
    private static final DuckDbType DOUBLE = DuckDbType.scalar("DOUBLE");
    private static final Pattern DECIMAL = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)");
    private static final List<String> SIGNED = List.of("TINYINT", "SMALLINT", "INTEGER", "BIGINT");
    private static final List<Integer> SIGNED_DIGITS = List.of(3, 5, 10, 19);

    /** In each, a type holds the values of those before it. A time beyond a finer unit's range fails its cast. */
    private static final List<List<String>> CHAINS = List.of(
            SIGNED,
            List.of("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT"),
            List.of("FLOAT", "DOUBLE"),
            List.of("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS"),
            List.of("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"),
            List.of("TIME", "TIME_NS"),
            List.of("JSON", "VARCHAR"));

    private record Digits(int whole, int scale) {}

    private TypeWidening() {}

    /**
     * The type of a column in a table. A file in which it is all null, and so has no type, takes that of the others.
     *
     * @param types its type in each of some files
     * @param widen whether they may differ otherwise
     */
    public static DuckDbType common(String column, Map<InputFile, DuckDbType> types, boolean widen) {
        DuckDbType common = DuckDbType.NULL;
        for (Map.Entry<InputFile, DuckDbType> next : types.entrySet()) {
            DuckDbType type = next.getValue();
            DuckDbType wider = widen || isSame(common, type) ? widen(common, type) : null;
            if (wider == null) {
                Map.Entry<InputFile, DuckDbType> other = types.entrySet().stream()
                        .filter(earlier ->
                                widen ? widen(earlier.getValue(), type) == null : !isSame(earlier.getValue(), type))
                        .findFirst()
                        .orElse(types.entrySet().iterator().next());
                throw ColumnNames.typesDiffer(
                        column, other.getValue(), other.getKey(), type, next.getKey(), widen(common, type) != null);
            }
            common = wider;
        }
        return common;
    }

    private static boolean isSame(DuckDbType one, DuckDbType other) {
        return one.equals(other) || one.equals(DuckDbType.NULL) || other.equals(DuckDbType.NULL);
    }

    private static @Nullable DuckDbType widen(DuckDbType one, DuckDbType other) {
        if (isSame(one, other)) {
            return one.equals(DuckDbType.NULL) ? other : one;
        }
        if ((one.isList() && other.isList())
                || (one.name().equals("MAP") && other.name().equals("MAP"))) {
            DuckDbType element = widen(one.children().get(0), other.children().get(0));
            return element == null
                    ? null
                    : new DuckDbType(one.name().equals(other.name()) ? one.name() : "[]", List.of(), List.of(element));
        }
        if (one.name().equals("STRUCT") && other.name().equals("STRUCT")) {
            return widenStruct(one, other);
        }
        String name = widenScalar(one.name(), other.name());
        return name == null ? null : DuckDbType.scalar(name);
    }

    private static @Nullable DuckDbType widenStruct(DuckDbType one, DuckDbType other) {
        List<String> labels = new ArrayList<>(one.labels());
        List<DuckDbType> children = new ArrayList<>(one.children());
        for (int i = 0; i < other.labels().size(); i++) {
            int place = indexOf(one, other.labels().get(i));
            if (place < 0) {
                labels.add(other.labels().get(i));
                children.add(other.children().get(i));
            } else {
                DuckDbType child = widen(children.get(place), other.children().get(i));
                if (child == null) {
                    return null;
                }
                children.set(place, child);
            }
        }
        return new DuckDbType("STRUCT", labels, children);
    }

    /** A cast matches fields as SQL does, by name in either case of the ASCII letters. */
    private static int indexOf(DuckDbType struct, String label) {
        return IntStream.range(0, struct.labels().size())
                .filter(i -> ColumnNames.fold(struct.labels().get(i)).equals(ColumnNames.fold(label)))
                .findFirst()
                .orElse(-1);
    }

    private static @Nullable String widenScalar(String one, String other) {
        for (List<String> chain : CHAINS) {
            if (chain.contains(one) && chain.contains(other)) {
                return chain.get(Math.max(chain.indexOf(one), chain.indexOf(other)));
            }
        }
        if (isInteger(one) && isInteger(other)) {
            int size = Math.max(signedSize(one), signedSize(other));
            return size < SIGNED.size() ? SIGNED.get(size) : "DECIMAL(20,0)";
        }
        if ((isInteger(one) && other.matches("FLOAT|DOUBLE")) || (isInteger(other) && one.matches("FLOAT|DOUBLE"))) {
            return DOUBLE.name();
        }
        Digits first = digits(one);
        Digits second = digits(other);
        if (first == null || second == null) {
            return null;
        }
        int scale = Math.max(first.scale, second.scale);
        int precision = Math.max(first.whole, second.whole) + scale;
        return precision > MAX_DIGITS ? null : "DECIMAL(" + precision + "," + scale + ")";
    }

    private static boolean isInteger(String type) {
        return signedSize(type) >= 0;
    }

    /** The place in {@link #SIGNED}, or past its end, of the smallest type that holds an integer type; otherwise -1. */
    private static int signedSize(String type) {
        return type.startsWith("U") && SIGNED.contains(type.substring(1))
                ? SIGNED.indexOf(type.substring(1)) + 1
                : SIGNED.indexOf(type);
    }

    private static @Nullable Digits digits(String type) {
        Matcher decimal = DECIMAL.matcher(type);
        if (decimal.matches()) {
            int scale = Integer.parseInt(decimal.group(2));
            return new Digits(Integer.parseInt(decimal.group(1)) - scale, scale);
        }
        if (!isInteger(type)) {
            return null;
        }
        return new Digits(
                type.equals("UBIGINT") ? 20 : SIGNED_DIGITS.get(SIGNED.indexOf(type.replaceFirst("^U", ""))), 0);
    }

    /**
     * SQL for a value in the column's common type. A 64-bit integer that a double would change fails the job.
     *
     * @param where names the column and the files, for that message
     */
    public static String convert(String value, DuckDbType from, DuckDbType to, String where) {
        if (from.equals(DuckDbType.NULL)) {
            return DuckDbScan.typedNull(to.toString());
        }
        return from.equals(to) ? value : "CAST(" + checked(value, from, to, where) + " AS " + to + ")";
    }

    private static String checked(String value, DuckDbType from, DuckDbType to, String where) {
        if (!from.children().isEmpty() && !from.equals(to)) {
            return from.mapChildren(value, (i, child) -> {
                int place =
                        from.labels().isEmpty() ? i : indexOf(to, from.labels().get(i));
                return checked(child, from.children().get(i), to.children().get(place), where);
            });
        }
        if (!to.equals(DOUBLE) || !from.name().matches("U?BIGINT")) {
            return value;
        }
        return "CASE WHEN CAST(CAST(" + value + " AS DOUBLE) AS HUGEINT) <> " + value + " THEN error("
                + SqlText.literal(where + " holds ") + " || " + value + " || "
                + SqlText.literal(", which the DOUBLE of the other files would change: convert the files to one type")
                + ") ELSE " + value + " END";
    }
}
