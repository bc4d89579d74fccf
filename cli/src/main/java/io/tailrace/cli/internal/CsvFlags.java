package io.tailrace.cli.internal;

import io.tailrace.jobs.CsvOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** What the user says of CSV input. */
final class CsvFlags {
    private static final Pattern TABLE_FLAG = Pattern.compile("(?s)([^:]+):(?:--)?([a-z][a-z-]*(=.*)?)");

    @Option(
            names = "--types",
            paramLabel = "COL=TYPE,...",
            description = "A column's type, in place of the inferred one.")
    private List<String> types = new ArrayList<>();

    @Option(names = "--delimiter", paramLabel = "CHAR", description = "What parts the fields: one character, or 'tab'.")
    private @Nullable String delimiter;

    @Option(names = "--escape", paramLabel = "CHAR", description = "What escapes a quote in a quoted field: \" or \\.")
    private @Nullable Character escape;

    @Option(names = "--encoding", paramLabel = "NAME", description = "Such as UTF-8, UTF-16 or windows-1252.")
    private @Nullable String encoding;

    @Option(names = "--skip", paramLabel = "N", description = "How many lines stand above the header.")
    private @Nullable Integer skip;

    @Option(names = "--header", description = "The first row holds the names, even if they look like data.")
    private boolean header;

    @Option(names = "--no-header", description = "The first row is data. The columns are column0 onward.")
    private boolean noHeader;

    @Option(names = "--date-format", paramLabel = "FORMAT", description = "How dates are written, such as %%d/%%m/%%Y.")
    private @Nullable String dateFormat;

    @Option(names = "--decimal-separator", paramLabel = "CHAR", description = "A point or a comma.")
    private @Nullable Character decimalSeparator;

    @Option(names = "--null", paramLabel = "TEXT", description = "A text, such as NA, for a missing value. Repeatable.")
    private List<String> nullTexts = new ArrayList<>();

    @Option(
            names = "--csv",
            paramLabel = "TABLE:FLAG[=VALUE]",
            description = "In sql, one of these flags for one table, as in orders:delimiter=tab. Repeatable.")
    private List<String> byTable = new ArrayList<>();

    CsvOptions options() {
        return over(new CsvFlags()).build();
    }

    /** Each table that has flags of its own. They take the place of the same flags for all tables. */
    Map<String, CsvOptions> optionsByTable() {
        Map<String, List<String>> arguments = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (String item : byTable) {
            Matcher parts = TABLE_FLAG.matcher(item);
            if (!parts.matches() || parts.group(2).startsWith("csv")) {
                throw new IllegalArgumentException(
                        "--csv takes TABLE:FLAG or TABLE:FLAG=VALUE, as in orders:delimiter=tab, not '" + item + "'.");
            }
            arguments
                    .computeIfAbsent(parts.group(1), table -> new ArrayList<>())
                    .add("--" + parts.group(2));
        }
        Map<String, CsvOptions> options = new TreeMap<>();
        arguments.forEach((table, flags) -> {
            CsvFlags own = new CsvFlags();
            try {
                new CommandLine(own).setTrimQuotes(false).parseArgs(flags.toArray(String[]::new));
            } catch (CommandLine.ParameterException e) {
                throw new IllegalArgumentException(
                        "Cannot use --csv for table " + table + ": " + e.getMessage() + ".", e);
            }
            options.put(table, own.over(this).build());
        });
        return options;
    }

    /** These flags, and the defaults where these say nothing. */
    private CsvOptions.Builder over(CsvFlags defaults) {
        CsvOptions.Builder csv = CsvOptions.builder();
        defaults.applyTo(csv);
        applyTo(csv);
        return csv;
    }

    private void applyTo(CsvOptions.Builder csv) {
        if (header && noHeader) {
            throw new IllegalArgumentException("Give --header or --no-header, not both.");
        }
        if (!types.isEmpty()) {
            csv.types(FlagValueParser.types(types));
        }
        if (!nullTexts.isEmpty()) {
            csv.nullTexts(nullTexts);
        }
        if (header || noHeader) {
            csv.header(header);
        }
        Optional.ofNullable(delimiter).map(FlagValueParser::delimiter).ifPresent(csv::delimiter);
        Optional.ofNullable(escape).ifPresent(csv::escape);
        Optional.ofNullable(encoding).map(FlagValueParser::encoding).ifPresent(csv::encoding);
        Optional.ofNullable(skip).ifPresent(csv::skipLines);
        Optional.ofNullable(dateFormat).ifPresent(csv::dateFormat);
        Optional.ofNullable(decimalSeparator).ifPresent(csv::decimalSeparator);
    }
}
