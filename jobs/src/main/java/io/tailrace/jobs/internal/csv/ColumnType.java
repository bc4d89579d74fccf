package io.tailrace.jobs.internal.csv;

import static io.tailrace.jobs.internal.csv.Spelling.BOOLEAN;
import static io.tailrace.jobs.internal.csv.Spelling.COMMA;
import static io.tailrace.jobs.internal.csv.Spelling.COMMA_EXPONENT;
import static io.tailrace.jobs.internal.csv.Spelling.COMMA_OR_GROUP;
import static io.tailrace.jobs.internal.csv.Spelling.DATE;
import static io.tailrace.jobs.internal.csv.Spelling.DAY_FIRST;
import static io.tailrace.jobs.internal.csv.Spelling.DAY_IS_MONTH;
import static io.tailrace.jobs.internal.csv.Spelling.DAY_OR_MONTH_FIRST;
import static io.tailrace.jobs.internal.csv.Spelling.INSTANT;
import static io.tailrace.jobs.internal.csv.Spelling.INSTANT_NANOS;
import static io.tailrace.jobs.internal.csv.Spelling.INTEGER;
import static io.tailrace.jobs.internal.csv.Spelling.LONG_INTEGER;
import static io.tailrace.jobs.internal.csv.Spelling.MONTH_FIRST;
import static io.tailrace.jobs.internal.csv.Spelling.MONTH_NAME;
import static io.tailrace.jobs.internal.csv.Spelling.NOT_FINITE;
import static io.tailrace.jobs.internal.csv.Spelling.OTHER_DATE;
import static io.tailrace.jobs.internal.csv.Spelling.POINT;
import static io.tailrace.jobs.internal.csv.Spelling.POINT_EXPONENT;
import static io.tailrace.jobs.internal.csv.Spelling.POINT_OR_GROUP;
import static io.tailrace.jobs.internal.csv.Spelling.TEXT;
import static io.tailrace.jobs.internal.csv.Spelling.TIME;
import static io.tailrace.jobs.internal.csv.Spelling.TIMESTAMP;
import static io.tailrace.jobs.internal.csv.Spelling.TIMESTAMP_NANOS;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Decides a CSV column's type from the evidence. A type is chosen only if it holds every field exactly. */
public final class ColumnType {
    private static final int MOST_DIGITS = 38;
    private static final int DOUBLE_DIGITS = 17;
    private static final Set<Spelling> NUMBERS = EnumSet.of(
            INTEGER,
            LONG_INTEGER,
            POINT_OR_GROUP,
            COMMA_OR_GROUP,
            POINT,
            COMMA,
            POINT_EXPONENT,
            COMMA_EXPONENT,
            NOT_FINITE);
    private static final Set<Spelling> LOCAL_DATES =
            EnumSet.of(DATE, TIMESTAMP, DAY_IS_MONTH, DAY_FIRST, DAY_OR_MONTH_FIRST, MONTH_FIRST, OTHER_DATE);
    private static final Pattern EXACT_TYPE =
            Pattern.compile("U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\\(\\d+,(\\d+)\\)");

    private final String column;
    private final Evidence evidence;
    private final Set<Spelling> seen;
    private final CsvOptions options;
    private final boolean semicolons;

    /** SQL for the value in a form that can be cast, and the type to cast it to. */
    private record Reading(String value, String type) {}

    /** @param semicolons whether the fields are parted as where a point groups thousands */
    public ColumnType(String name, Path file, Evidence evidence, CsvOptions options, boolean semicolons) {
        this.column = "Column '" + name + "' of " + file;
        this.evidence = evidence;
        this.seen = evidence.seen();
        this.options = options;
        this.semicolons = semicolons;
    }

    /** DuckDB's own name for a type that the user gave. */
    public static String canonical(String column, String type, DuckDb duckDb) {
        String advice = "'" + type + "' is not a type for column '" + column
                + "': give --types one such as BIGINT, DECIMAL(18,2), DOUBLE, DATE, TIMESTAMP or VARCHAR.";
        if (!type.matches("\\w+( \\w+)*( ?\\(\\d+(, ?\\d+)?\\))?")) {
            throw JobException.refused(advice);
        }
        try (Session session = duckDb.session()) {
            return session.texts("SELECT typeof(CAST(NULL AS " + type + "))")
                    .get(0)
                    .get(0);
        } catch (JobException e) {
            throw e.isRefusal() ? JobException.refused(advice, e) : e;
        }
    }

    /** SQL for the typed value of a text field. */
    public String conversion(String field, @Nullable String givenType, Consumer<String> notes) {
        String text = options.nullTexts().isEmpty() ? field : Survey.orNull(field, field, options);
        if ("VARCHAR".equals(givenType)) {
            return text;
        }
        String value = Survey.value(field, options);
        Optional<Reading> reading = infer(value);
        if (givenType != null) {
            return checkedCast(field, reading.map(Reading::value).orElse(value), givenType);
        }
        if (reading.isEmpty() && seen.size() > 1) {
            notes.accept(column + " is read as text, because it holds '"
                    + (seen.contains(TEXT) ? evidence.textExample() : evidence.example())
                    + "'; --types or --null can change that.");
        }
        return reading.map(typed -> "CAST(" + typed.value + " AS " + typed.type + ")")
                .orElse(text);
    }

    /** DuckDB would round a fraction that the type cannot hold, and would not name the column of a field that it rejects. */
    private String checkedCast(String field, String value, String type) {
        Matcher exact = EXACT_TYPE.matcher(type);
        String rounds = exact.matches()
                ? " OR regexp_matches(CAST(" + value + " AS VARCHAR), '\\.\\d{"
                        + Objects.requireNonNullElse(exact.group(2), "0") + ",}[1-9]')"
                : "";
        String cast = "TRY_CAST(" + value + " AS " + type + ")";
        return "CASE WHEN " + value + " IS NOT NULL AND (" + cast + " IS NULL" + rounds + ") THEN error("
                + Sql.literal(column.substring(0, column.lastIndexOf("' of ") + 1) + " holds '") + " || " + field
                + " || "
                + Sql.literal("', which does not fit " + type + "; change --types, or name a missing value with --null")
                + ") ELSE " + cast + " END";
    }

    private Optional<Reading> infer(String value) {
        if (seen.isEmpty()) {
            return Optional.empty();
        }
        if (options.dateFormat().isPresent() && !evidence.has(Evidence.BREAKS_DATE_FORMAT)) {
            String format = options.dateFormat().get();
            String type = format.matches(".*%[zZ].*")
                    ? "TIMESTAMPTZ"
                    : format.contains("%n") ? "TIMESTAMP_NS" : format.matches(".*%-?[HIcTX].*") ? "TIMESTAMP" : "DATE";
            return reading("strptime(" + value + ", " + Sql.literal(format) + ")", type);
        }
        String dateType = evidence.has(Evidence.HAS_CLOCK) ? "TIMESTAMP" : "DATE";
        if (NUMBERS.containsAll(seen)) {
            return number(value);
        } else if (only(BOOLEAN) || only(TIME)) {
            return reading(value, seen.iterator().next().name());
        } else if (only(DATE, TIMESTAMP, TIMESTAMP_NANOS)) {
            return reading(value, seen.contains(TIMESTAMP_NANOS) ? "TIMESTAMP_NS" : dateType);
        } else if (only(INSTANT, INSTANT_NANOS)) {
            return reading(value, seen.contains(INSTANT_NANOS) ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ");
        } else if (only(MONTH_NAME)) {
            return reading(Spelling.MONTH_NAME_AS_TIMESTAMP.formatted(value), dateType);
        } else if (LOCAL_DATES.containsAll(seen)) {
            return reading(localDate().formatted(value), dateType);
        }
        return Optional.empty();
    }

    private String localDate() {
        boolean dayFirst = seen.contains(DAY_FIRST);
        boolean monthFirst = seen.contains(MONTH_FIRST);
        if (options.dateFormat().isPresent()) {
            throw JobException.refused(column + " has dates that do not all fit --date-format '"
                    + options.dateFormat().get() + "': mend the format, or keep them as text with --types.");
        }
        if (seen.contains(OTHER_DATE)
                || (dayFirst && monthFirst)
                || (!dayFirst && !monthFirst && seen.contains(DAY_OR_MONTH_FIRST))) {
            throw JobException.refused(column + " has dates such as '" + evidence.example()
                    + "', whose day, month and year cannot be told apart:"
                    + " give --date-format, such as '%d/%m/%Y' or '%m/%d/%y', or keep them as text with --types.");
        }
        return monthFirst ? Spelling.MONTH_FIRST_AS_ISO : Spelling.DAY_FIRST_AS_ISO;
    }

    private Optional<Reading> number(String value) {
        boolean point = seen.contains(POINT) || seen.contains(POINT_EXPONENT);
        boolean comma = seen.contains(COMMA) || seen.contains(COMMA_EXPONENT);
        if (options.decimalSeparator().isPresent()) {
            point |= options.decimalSeparator().get() == '.';
            comma |= options.decimalSeparator().get() == ',';
        }
        if (point && comma) {
            return Optional.empty();
        }
        if (!point && !comma && (seen.contains(COMMA_OR_GROUP) || (semicolons && seen.contains(POINT_OR_GROUP)))) {
            throw JobException.refused(
                    column + " has numbers such as '" + evidence.example()
                            + "', which may be thousands or fractions: give --decimal-separator, or keep them as text with --types.");
        }
        Evidence.Digits digits = comma ? evidence.comma() : evidence.point();
        String plain = comma
                ? "translate(" + value + ", ',. \u00a0\u202f', '.')"
                : evidence.comma().fraction() > 0 ? "replace(" + value + ", ',', '')" : value;
        int precision = digits.whole() + digits.fraction();
        if (seen.contains(POINT_EXPONENT)
                || seen.contains(COMMA_EXPONENT)
                || seen.contains(NOT_FINITE)
                || precision > MOST_DIGITS) {
            boolean exact =
                    !seen.contains(LONG_INTEGER) && (digits.fraction() > 0 || digits.whole() < DOUBLE_DIGITS - 1);
            return exact && !only(NOT_FINITE) ? reading(plain, "DOUBLE") : Optional.empty();
        }
        if (digits.fraction() == 0 && (precision < 19 || only(INTEGER))) {
            return reading(plain, "BIGINT");
        }
        return reading(plain, "DECIMAL(" + (precision <= 18 ? 18 : MOST_DIGITS) + ", " + digits.fraction() + ")");
    }

    private boolean only(Spelling... spellings) {
        return List.of(spellings).containsAll(seen);
    }

    private static Optional<Reading> reading(String value, String type) {
        return Optional.of(new Reading(value, type));
    }
}
