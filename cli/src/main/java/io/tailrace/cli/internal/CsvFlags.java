package io.tailrace.cli.internal;

import io.tailrace.jobs.CsvOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What the user says of CSV input. */
final class CsvFlags {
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

    CsvOptions options() {
        if (header && noHeader) {
            throw new IllegalArgumentException("Give --header or --no-header, not both.");
        }
        CsvOptions.Builder csv =
                CsvOptions.builder().types(FlagValueParser.types(types)).nullTexts(nullTexts);
        if (header || noHeader) {
            csv.header(header);
        }
        Optional.ofNullable(delimiter).map(FlagValueParser::delimiter).ifPresent(csv::delimiter);
        Optional.ofNullable(escape).ifPresent(csv::escape);
        Optional.ofNullable(encoding).map(FlagValueParser::encoding).ifPresent(csv::encoding);
        Optional.ofNullable(skip).ifPresent(csv::skipLines);
        Optional.ofNullable(dateFormat).ifPresent(csv::dateFormat);
        Optional.ofNullable(decimalSeparator).ifPresent(csv::decimalSeparator);
        return csv.build();
    }
}
