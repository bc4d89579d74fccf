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
import static io.tailrace.jobs.internal.input.csv.CsvFieldPattern.PLUS_INTEGER;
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
import io.tailrace.jobs.internal.input.TypeOverride;
import io.tailrace.jobs.internal.input.csv.CsvColumnStats.Digits;
import io.tailrace.jobs.internal.input.csv.CsvColumnStats.Fields;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Decides a CSV column's type from its statistics. A type is chosen only if it holds every field exactly. */
final class CsvTypeInference {
    private static final int MAX_DECIMAL_DIGITS = 38;
    private static final int MAX_DOUBLE_DIGITS = 15;
    private static final int MIN_PHONE_DIGITS = 7;
    private static final Set<CsvFieldPattern> NUMBERS = EnumSet.of(
            INTEGER,
            PLUS_INTEGER,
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

    private final String name;
    private final CsvColumnStats stats;
    private final Set<CsvFieldPattern> seen;
    private final CsvOptions options;
    private final NumberStyle tableStyle;

    /** Files with different delimiters come from different programs or locales, so one does not show how to read another. */
    private final boolean mixedDelimiters;

    /** What the rest of the table shows about numbers such as 1,500 and 1.500. */
    enum NumberStyle {
        DECIMAL_POINT,
        DECIMAL_COMMA,
        /** Nothing suggests that a point groups thousands. */
        PROBABLY_POINT,
        UNKNOWN;

        /** @param semicolons whether the delimiter is the one used where a point groups thousands */
        static NumberStyle of(Collection<CsvColumnStats> columns, boolean semicolons) {
            List<CsvColumnStats> numeric = columns.stream()
                    .filter(column -> NUMBERS.containsAll(column.patterns()))
                    .toList();
            boolean point =
                    numeric.stream().anyMatch(column -> column.of(POINT).comma().fraction() > 0);
            boolean comma = numeric.stream().anyMatch(column -> column.of(COMMA).has(Fields.HAS_POINT_AND_COMMA));
            if (point && numeric.stream().noneMatch(CsvTypeInference::hasDecimalComma)) {
                return DECIMAL_POINT;
            }
            if (comma && numeric.stream().noneMatch(CsvTypeInference::hasDecimalPoint)) {
                return DECIMAL_COMMA;
            }
            return semicolons ? UNKNOWN : PROBABLY_POINT;
        }
    }

    /** SQL for the value in a form that can be cast, and the type to cast it to. */
    private record Cast(String value, String type) {}

    CsvTypeInference(
            String name, CsvColumnStats stats, CsvOptions options, NumberStyle tableStyle, boolean mixedDelimiters) {
        this.name = name;
        this.stats = stats;
        this.seen = stats.patterns();
        this.options = options;
        this.tableStyle = tableStyle;
        this.mixedDelimiters = mixedDelimiters;
    }

    /** Whether only other columns can show if this one has thousands or fractions. */
    static boolean needsNumberStyle(CsvColumnStats column) {
        Set<CsvFieldPattern> seen = column.patterns();
        return NUMBERS.containsAll(seen)
                && (seen.contains(POINT_OR_GROUP) || seen.contains(COMMA_OR_GROUP))
                && !hasDecimalPoint(column)
                && !hasDecimalComma(column);
    }

    private static boolean hasDecimalPoint(CsvColumnStats column) {
        return column.patterns().contains(POINT) || column.patterns().contains(POINT_EXPONENT);
    }

    private static boolean hasDecimalComma(CsvColumnStats column) {
        return column.patterns().contains(COMMA) || column.patterns().contains(COMMA_EXPONENT);
    }

    /** SQL for the typed value of a text field. */
    String conversion(String field, @Nullable TypeOverride given, Consumer<String> notes) {
        String text = options.nullTexts().isEmpty() ? field : CsvStatsCollector.orNull(field, field, options);
        if (given != null && given.isText()) {
            return text;
        }
        if (given != null) {
            return "CAST(" + castable(field) + " AS " + given.name() + ")";
        }
        Optional<Cast> cast = infer(CsvStatsCollector.value(field, options));
        if (cast.isEmpty() && seen.size() > 1) {
            Fields cause = stats.of(seen.contains(TEXT) ? TEXT : Collections.max(seen));
            String beside = seen.contains(TEXT)
                    ? ""
                    : "' beside '" + stats.of(Collections.min(seen)).example();
            notes.accept(describe(cause) + " is read as text, because it holds '" + cause.example() + beside
                    + "'; --types or --null can change that.");
        }
        return cast.map(typed -> "CAST(" + typed.value + " AS " + typed.type + ")")
                .orElse(text);
    }

    /** SQL for whether a text field does not fit the given type. */
    String mismatch(String field, TypeOverride given) {
        return given.rejects(castable(field));
    }

    private String castable(String field) {
        String value = CsvStatsCollector.value(field, options);
        return infer(value).map(Cast::value).orElse(value);
    }

    private Optional<Cast> infer(String value) {
        if (seen.isEmpty()) {
            return Optional.empty();
        }
        if (options.dateFormat().isPresent() && !stats.all().has(Fields.BREAKS_DATE_FORMAT)) {
            String format = options.dateFormat().get();
            String type = format.matches(".*%[zZ].*")
                    ? "TIMESTAMPTZ"
                    : format.contains("%n") ? "TIMESTAMP_NS" : format.matches(".*%-?[HIcTX].*") ? "TIMESTAMP" : "DATE";
            return cast("strptime(" + value + ", " + SqlText.literal(format) + ")", type);
        }
        String dateType = stats.all().has(Fields.HAS_CLOCK) ? "TIMESTAMP" : "DATE";
        if (NUMBERS.containsAll(seen)) {
            return number(value);
        } else if (only(BOOLEAN) || only(TIME)) {
            return cast(value, seen.iterator().next().name());
        } else if (only(DATE, TIMESTAMP, TIMESTAMP_NANOS)) {
            return cast(value, seen.contains(TIMESTAMP_NANOS) ? "TIMESTAMP_NS" : dateType);
        } else if (only(INSTANT, INSTANT_NANOS)) {
            return cast(value, seen.contains(INSTANT_NANOS) ? "TIMESTAMPTZ_NS" : "TIMESTAMPTZ");
        } else if (only(MONTH_NAME)) {
            return cast(CsvFieldPattern.MONTH_NAME_AS_TIMESTAMP.formatted(value), dateType);
        } else if (LOCAL_DATES.containsAll(seen)) {
            return cast(localDate().formatted(value), dateType);
        }
        return Optional.empty();
    }

    private String localDate() {
        boolean dayFirst = seen.contains(DAY_FIRST);
        boolean monthFirst = seen.contains(MONTH_FIRST);
        if (options.dateFormat().isPresent()) {
            Fields mismatch = stats.fields().values().stream()
                    .filter(fields -> fields.has(Fields.BREAKS_DATE_FORMAT))
                    .reduce(Fields.NONE, Fields::plus);
            throw JobException.refused(describe(mismatch) + " has dates that do not all fit --date-format '"
                    + options.dateFormat().get() + "', such as '" + mismatch.example()
                    + "': fix the format, or keep them as text with --types.");
        }
        if (seen.contains(OTHER_DATE)) {
            throw ambiguousDates(stats.of(OTHER_DATE), "");
        }
        if (dayFirst && monthFirst) {
            Fields other = stats.of(DAY_FIRST);
            throw ambiguousDates(stats.of(MONTH_FIRST), " beside '" + other.example() + "' in " + other.file());
        }
        if (!dayFirst && !monthFirst && seen.contains(DAY_OR_MONTH_FIRST)) {
            throw ambiguousDates(stats.of(DAY_OR_MONTH_FIRST), "");
        }
        if (stats.of(DAY_OR_MONTH_FIRST).delimitersBeyond(stats.of(DAY_FIRST, MONTH_FIRST)) != 0) {
            throw shownElsewhere(stats.of(DAY_OR_MONTH_FIRST), "have the day or the month first", "--date-format");
        }
        return monthFirst ? CsvFieldPattern.MONTH_FIRST_AS_ISO : CsvFieldPattern.DAY_FIRST_AS_ISO;
    }

    private JobException ambiguousDates(Fields dates, String conflict) {
        return JobException.refused(describe(dates) + " has dates such as '" + dates.example() + "'" + conflict
                + ", whose day, month and year cannot be told apart:"
                + " give --date-format, such as '%d/%m/%Y' or '%m/%d/%y', or keep them as text with --types.");
    }

    private Optional<Cast> number(String value) {
        boolean point = hasDecimalPoint(stats);
        boolean comma = hasDecimalComma(stats);
        if (options.decimalSeparator().isPresent()) {
            point |= options.decimalSeparator().get() == '.';
            comma |= options.decimalSeparator().get() == ',';
        } else if (needsNumberStyle(stats)) {
            if (tableStyle == NumberStyle.UNKNOWN
                    || (tableStyle == NumberStyle.PROBABLY_POINT && seen.contains(COMMA_OR_GROUP))) {
                Fields ambiguous = stats.of(seen.contains(COMMA_OR_GROUP) ? COMMA_OR_GROUP : POINT_OR_GROUP);
                throw JobException.refused(
                        describe(ambiguous) + " has numbers such as '" + ambiguous.example()
                                + "', which may be thousands or fractions: give --decimal-separator, or keep them as text with --types.");
            }
            comma = tableStyle == NumberStyle.DECIMAL_COMMA;
        }
        if ((point && comma) || mayBePhoneNumbers() || mayBeIpAddresses()) {
            return Optional.empty();
        }
        if (mixedDelimiters && options.decimalSeparator().isEmpty()) {
            checkShownForEachDelimiter(comma);
        }
        Fields all = stats.all();
        Digits digits = comma ? all.comma() : all.point();
        String plain = comma
                ? "translate(" + value + ", ',. \u00a0\u202f', '.')"
                : all.comma().fraction() > 0 ? "replace(" + value + ", ',', '')" : value;
        int precision = digits.whole() + digits.fraction();
        if (seen.contains(POINT_EXPONENT)
                || seen.contains(COMMA_EXPONENT)
                || seen.contains(NOT_FINITE)
                || precision > MAX_DECIMAL_DIGITS) {
            // A long integer is an id, even if a double happens to hold it.
            boolean exact =
                    stats.of(INTEGER, PLUS_INTEGER, LONG_INTEGER).point().whole() <= MAX_DOUBLE_DIGITS
                            && !all.has(Fields.EXCEEDS_DOUBLE);
            return exact && !only(NOT_FINITE) ? cast(plain, "DOUBLE") : Optional.empty();
        }
        if (digits.fraction() == 0 && (precision < 19 || only(INTEGER, PLUS_INTEGER))) {
            return cast(plain, "BIGINT");
        }
        return cast(plain, "DECIMAL(" + (precision <= 18 ? 18 : MAX_DECIMAL_DIGITS) + ", " + digits.fraction() + ")");
    }

    private void checkShownForEachDelimiter(boolean comma) {
        Fields shown = comma ? stats.of(COMMA, COMMA_EXPONENT) : stats.of(POINT, POINT_EXPONENT);
        for (CsvFieldPattern pattern : List.of(POINT_OR_GROUP, COMMA_OR_GROUP)) {
            int unshown = stats.of(pattern).delimitersBeyond(shown);
            // A decimal point needs no showing, except among semicolons.
            if ((pattern == POINT_OR_GROUP && !comma) ? (unshown & Fields.delimitedBy(';')) != 0 : unshown != 0) {
                throw shownElsewhere(stats.of(pattern), "be thousands or fractions", "--decimal-separator");
            }
        }
    }

    private JobException shownElsewhere(Fields ambiguous, String doubt, String flag) {
        return JobException.refused(describe(ambiguous) + " has values such as '" + ambiguous.example()
                + "', which may " + doubt + ", and the files' delimiters differ: give " + flag
                + " if it holds for them all, or read each kind in its own job.");
    }

    /** A plus is a sign if some field has a minus, or if the fields are short and some have no plus. */
    private boolean mayBePhoneNumbers() {
        return only(PLUS_INTEGER)
                || (only(INTEGER, PLUS_INTEGER, LONG_INTEGER)
                        && !stats.all().has(Fields.HAS_MINUS)
                        && stats.of(PLUS_INTEGER).point().whole() >= MIN_PHONE_DIGITS);
    }

    /** The points in 192.168.100.200 could also group thousands. */
    private boolean mayBeIpAddresses() {
        return only(COMMA)
                && options.decimalSeparator().isEmpty()
                && !stats.all().has(Fields.NOT_IP_ADDRESS);
    }

    /** Names the column, and the file that holds the example. */
    private String describe(Fields fields) {
        return "Column '" + name + "' of " + fields.file();
    }

    private boolean only(CsvFieldPattern... patterns) {
        return List.of(patterns).containsAll(seen);
    }

    private static Optional<Cast> cast(String value, String type) {
        return Optional.of(new Cast(value, type));
    }
}
