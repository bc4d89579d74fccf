package io.tailrace.jobs.internal.input.csv;

import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.BOOLEAN;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.COMMA;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.COMMA_EXPONENT;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.COMMA_OR_GROUP;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.DATE;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.DAY_FIRST;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.DAY_IS_MONTH;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.DAY_OR_MONTH_FIRST;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.INSTANT;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.INSTANT_NANOS;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.INTEGER;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.LONG_INTEGER;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.MONTH_FIRST;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.MONTH_NAME;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.NOT_FINITE;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.OTHER_DATE;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.POINT;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.POINT_EXPONENT;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.POINT_OR_GROUP;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.TEXT;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.TIME;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.TIMESTAMP;
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.TIMESTAMP_NANOS;

import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Decides a CSV column's type from the evidence. A type is chosen only if it holds every field exactly. */
public final class CsvTypeInference {
    private static final int MAX_DIGITS = 38;
    private static final int DOUBLE_DIGITS = 17;
    private static final Set<CsvFieldPattern> NUMBERS = EnumSet.of(
            INTEGER,
            LONG_INTEGER,
            POINT_OR_GROUP,
            COMMA_OR_GROUP,
            POINT,
            COMMA,
            POINT_EXPONENT,
            COMMA_EXPONENT,
            NOT_FINITE);
    private static final Set<CsvFieldPattern> LOCAL_DATES =
            EnumSet.of(DATE, TIMESTAMP, DAY_IS_MONTH, DAY_FIRST, DAY_OR_MONTH_FIRST, MONTH_FIRST, OTHER_DATE);

    private final String column;
    private final CsvColumnStats evidence;
    private final Set<CsvFieldPattern> seen;
    private final CsvOptions options;
    private final boolean semicolons;

    /** SQL for the value in a form that can be cast, and the type to cast it to. */
    private record Reading(String value, String type) {}

    /** @param semicolons whether the fields are parted as where a point groups thousands */
    public CsvTypeInference(String name, Path file, CsvColumnStats evidence, CsvOptions options, boolean semicolons) {
        this.column = "Column '" + name + "' of " + file;
        this.evidence = evidence;
        this.seen = evidence.seen();
        this.options = options;
        this.semicolons = semicolons;
    }

    /** SQL for the typed value of a text field. */
    public String conversion(String field, @Nullable CsvTypeOverride given, Consumer<String> notes) {
        String text = options.nullTexts().isEmpty() ? field : CsvStatsCollector.orNull(field, field, options);
        if (given != null && given.isText()) {
            return text;
        }
        if (given != null) {
            return "CAST(" + castable(field) + " AS " + given.name() + ")";
        }
        Optional<Reading> reading = infer(CsvStatsCollector.value(field, options));
        if (reading.isEmpty() && seen.size() > 1) {
            notes.accept(column + " is read as text, because it holds '"
                    + (seen.contains(TEXT) ? evidence.textExample() : evidence.example())
                    + "'; --types or --null can change that.");
        }
        return reading.map(typed -> "CAST(" + typed.value + " AS " + typed.type + ")")
                .orElse(text);
    }

    /** SQL for whether a text field does not fit the given type. */
    public String misfit(String field, CsvTypeOverride given) {
        return given.rejects(castable(field));
    }

    private String castable(String field) {
        String value = CsvStatsCollector.value(field, options);
        return infer(value).map(Reading::value).orElse(value);
    }

    private Optional<Reading> infer(String value) {
        if (seen.isEmpty()) {
            return Optional.empty();
        }
        if (options.dateFormat().isPresent() && !evidence.has(CsvColumnStats.BREAKS_DATE_FORMAT)) {
            String format = options.dateFormat().get();
            String type = format.matches(".*%[zZ].*")
                    ? "TIMESTAMPTZ"
                    : format.contains("%n") ? "TIMESTAMP_NS" : format.matches(".*%-?[HIcTX].*") ? "TIMESTAMP" : "DATE";
            return reading("strptime(" + value + ", " + SqlText.literal(format) + ")", type);
        }
        String dateType = evidence.has(CsvColumnStats.HAS_CLOCK) ? "TIMESTAMP" : "DATE";
        if (NUMBERS.containsAll(seen)) {
            return number(value);
        } else if (only(BOOLEAN) || only(TIME)) {
            return reading(value, seen.iterator().next().name());
        } else if (only(DATE, TIMESTAMP, TIMESTAMP_NANOS)) {
            return reading(value, seen.contains(TIMESTAMP_NANOS) ? "TIMESTAMP_NS" : dateType);
        } else if (only(INSTANT, INSTANT_NANOS)) {
            return reading(value, seen.contains(INSTANT_NANOS) ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ");
        } else if (only(MONTH_NAME)) {
            return reading(CsvFieldPattern.MONTH_NAME_AS_TIMESTAMP.formatted(value), dateType);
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
        return monthFirst ? CsvFieldPattern.MONTH_FIRST_AS_ISO : CsvFieldPattern.DAY_FIRST_AS_ISO;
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
        CsvColumnStats.Digits digits = comma ? evidence.comma() : evidence.point();
        String plain = comma
                ? "translate(" + value + ", ',. \u00a0\u202f', '.')"
                : evidence.comma().fraction() > 0 ? "replace(" + value + ", ',', '')" : value;
        int precision = digits.whole() + digits.fraction();
        if (seen.contains(POINT_EXPONENT)
                || seen.contains(COMMA_EXPONENT)
                || seen.contains(NOT_FINITE)
                || precision > MAX_DIGITS) {
            boolean exact =
                    !seen.contains(LONG_INTEGER) && (digits.fraction() > 0 || digits.whole() < DOUBLE_DIGITS - 1);
            return exact && !only(NOT_FINITE) ? reading(plain, "DOUBLE") : Optional.empty();
        }
        if (digits.fraction() == 0 && (precision < 19 || only(INTEGER))) {
            return reading(plain, "BIGINT");
        }
        return reading(plain, "DECIMAL(" + (precision <= 18 ? 18 : MAX_DIGITS) + ", " + digits.fraction() + ")");
    }

    private boolean only(CsvFieldPattern... spellings) {
        return List.of(spellings).containsAll(seen);
    }

    private static Optional<Reading> reading(String value, String type) {
        return Optional.of(new Reading(value, type));
    }
}
