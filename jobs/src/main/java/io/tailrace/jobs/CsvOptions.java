package io.tailrace.jobs;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.nio.charset.Charset;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What is known of CSV input. Whatever is not set is worked out from the files, and refused if it is ambiguous. */
public final class CsvOptions {
    private final Builder settings;

    private CsvOptions(Builder settings) {
        this.settings = settings;
    }

    public static CsvOptions defaults() {
        return builder().build();
    }

    public static Builder builder() {
        return new Builder();
    }

    public Optional<Character> delimiter() {
        return Optional.ofNullable(settings.delimiter);
    }

    public Optional<Character> escape() {
        return Optional.ofNullable(settings.escape);
    }

    public Optional<Charset> encoding() {
        return Optional.ofNullable(settings.encoding);
    }

    public OptionalInt skipLines() {
        return settings.skipLines == null ? OptionalInt.empty() : OptionalInt.of(settings.skipLines);
    }

    public Optional<Boolean> header() {
        return Optional.ofNullable(settings.header);
    }

    public Map<String, String> types() {
        return settings.types;
    }

    public Optional<String> dateFormat() {
        return Optional.ofNullable(settings.dateFormat);
    }

    public Optional<Character> decimalSeparator() {
        return Optional.ofNullable(settings.decimalSeparator);
    }

    public List<String> nullTexts() {
        return settings.nullTexts;
    }

    /** Every setting, so that equal options give equal text. */
    @Override
    public String toString() {
        return "delimiter " + settings.delimiter + ", escape " + settings.escape + ", encoding " + settings.encoding
                + ", skip " + settings.skipLines
                + ", header " + settings.header + ", types " + types() + ", dates " + settings.dateFormat
                + ", decimal separator " + settings.decimalSeparator + ", nulls " + nullTexts();
    }

    /** Collects the options. Not thread-safe. */
    public static final class Builder {
        private @Nullable Character delimiter;
        private @Nullable Character escape;
        private @Nullable Charset encoding;
        private @Nullable Integer skipLines;
        private @Nullable Boolean header;
        private Map<String, String> types = Map.of();
        private @Nullable String dateFormat;
        private @Nullable Character decimalSeparator;
        private List<String> nullTexts = List.of();

        private Builder() {}

        @CanIgnoreReturnValue
        public Builder delimiter(char delimiter) {
            if (delimiter == '"' || delimiter == '\n' || delimiter == '\r' || delimiter == 0) {
                throw new IllegalArgumentException("A quote, a line break or NUL cannot be the delimiter.");
            }
            this.delimiter = delimiter;
            return this;
        }

        /** What precedes a quote inside a quoted field: another quote, as in RFC 4180, or a backslash, as Spark writes. */
        @CanIgnoreReturnValue
        public Builder escape(char escape) {
            if (escape != '"' && escape != '\\') {
                throw new IllegalArgumentException("The escape character is '\"' or '\\', not '" + escape + "'.");
            }
            this.escape = escape;
            return this;
        }

        @CanIgnoreReturnValue
        public Builder encoding(Charset encoding) {
            this.encoding = encoding;
            return this;
        }

        /** How many lines stand above the header of each file. */
        @CanIgnoreReturnValue
        public Builder skipLines(int lines) {
            if (lines < 0) {
                throw new IllegalArgumentException("The number of lines to skip cannot be " + lines + ".");
            }
            skipLines = lines;
            return this;
        }

        /** Whether the first row holds the names. Without one, they are {@code column0} onward. */
        @CanIgnoreReturnValue
        public Builder header(boolean present) {
            header = present;
            return this;
        }

        /** DuckDB types by column name, in place of the inferred ones. */
        @CanIgnoreReturnValue
        public Builder types(Map<String, String> types) {
            this.types = Collections.unmodifiableMap(new TreeMap<>(types));
            return this;
        }

        /** A {@code strptime} pattern, such as {@code %d/%m/%Y}, for dates that are not in ISO 8601. */
        @CanIgnoreReturnValue
        public Builder dateFormat(String pattern) {
            dateFormat = pattern;
            return this;
        }

        /** A point or a comma. The other may then group thousands. */
        @CanIgnoreReturnValue
        public Builder decimalSeparator(char separator) {
            if (separator != '.' && separator != ',') {
                throw new IllegalArgumentException("The decimal separator is '.' or ',', not '" + separator + "'.");
            }
            decimalSeparator = separator;
            return this;
        }

        /** Texts such as {@code NA} that stand for a missing value, as an empty field does. */
        @CanIgnoreReturnValue
        public Builder nullTexts(List<String> texts) {
            nullTexts = List.copyOf(texts);
            return this;
        }

        public CsvOptions build() {
            Builder copy = new Builder();
            copy.delimiter = delimiter;
            copy.escape = escape;
            copy.encoding = encoding;
            copy.skipLines = skipLines;
            copy.header = header;
            copy.types = types;
            copy.dateFormat = dateFormat;
            copy.decimalSeparator = decimalSeparator;
            copy.nullTexts = nullTexts;
            return new CsvOptions(copy);
        }
    }
}
