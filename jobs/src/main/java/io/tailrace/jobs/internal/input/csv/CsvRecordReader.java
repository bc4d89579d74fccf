package io.tailrace.jobs.internal.input.csv;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Splits text into CSV records, whatever its line ends. It serves to judge a sample, and to tidy what DuckDB turns down. */
final class CsvRecordReader {
    private static final int LONGEST_FIELD = 32 << 20;
    private static final int END = -1;

    private final Reader text;
    private final char delimiter;
    private final char[] buffer = new char[1 << 14];
    private final StringBuilder field = new StringBuilder();
    private int position;
    private int limit;
    private long line = 1;

    /**
     * One record.
     *
     * @param line the line on which it starts
     * @param fields null where a field is empty and not quoted
     * @param wellQuoted false if a quote is not closed, or text follows the closing one
     */
    record Row(long line, List<@Nullable String> fields, boolean wellQuoted) {
        boolean isBlankLine() {
            return fields.size() == 1 && filled() == 0;
        }

        /** How many fields hold more than spaces. */
        int filled() {
            return (int) fields.stream()
                    .filter(field -> field != null && !field.isBlank())
                    .count();
        }

        /** How many fields there are, up to the last that is filled. */
        int width() {
            int width = fields.size();
            while (width > 0
                    && Objects.requireNonNullElse(fields.get(width - 1), "").isBlank()) {
                width--;
            }
            return width;
        }
    }

    CsvRecordReader(Reader text, char delimiter, long skipLines) throws IOException {
        this.text = text;
        this.delimiter = delimiter;
        if (peek() == '\uFEFF') {
            position++;
        }
        while (line <= skipLines && peek() != END) {
            take();
        }
    }

    @Nullable
    Row next() throws IOException {
        if (peek() == END) {
            return null;
        }
        long start = line;
        List<@Nullable String> fields = new ArrayList<>();
        boolean wellQuoted = true;
        do {
            field.setLength(0);
            while (peek() == ' ' && delimiter != ' ') {
                field.append((char) take());
            }
            boolean quoted = peek() == '"';
            if (quoted) {
                wellQuoted &= readQuoted();
            }
            for (int c = peek(); c != delimiter && c != '\n' && c != '\r' && c != END; c = peek()) {
                position++;
                if (!quoted) {
                    field.append((char) c);
                } else if (c != ' ') {
                    wellQuoted = false;
                }
            }
            fields.add(quoted || !field.isEmpty() ? field.toString() : null);
        } while (take() == delimiter);
        return new Row(start, fields, wellQuoted);
    }

    /** The line that is being read. */
    long line() {
        return line;
    }

    private boolean readQuoted() throws IOException {
        field.setLength(0);
        position++;
        for (int c = peek(); c != END && field.length() < LONGEST_FIELD; c = peek()) {
            position++;
            if (c == '"') {
                if (peek() != '"') {
                    return true;
                }
                position++;
            } else if (c == '\n' || (c == '\r' && peek() != '\n')) {
                line++;
            }
            field.append((char) c);
        }
        return false;
    }

    /** The next character, with any line end as one. */
    @CanIgnoreReturnValue
    private int take() throws IOException {
        int c = peek();
        if (c != END) {
            position++;
        }
        if (c == '\r' && peek() == '\n') {
            position++;
        }
        if (c == '\r' || c == '\n') {
            line++;
        }
        return c;
    }

    private int peek() throws IOException {
        if (position == limit) {
            position = 0;
            limit = Math.max(0, text.read(buffer));
        }
        return position < limit ? buffer[position] : END;
    }
}
