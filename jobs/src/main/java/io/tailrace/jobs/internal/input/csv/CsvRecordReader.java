package io.tailrace.jobs.internal.input.csv;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import java.io.BufferedReader;
import java.io.FilterReader;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads CSV records with FastCSV, to detect a file's dialect and to normalize a file that DuckDB rejects. */
final class CsvRecordReader {
    static final int MAX_RECORD_CHARS = 32 << 20;

    private final long skippedLines;
    private final Source source;
    private final RowBuilder current = new RowBuilder();
    private final Iterator<Row> rows;

    /** Why a record cannot be parsed. */
    enum Defect {
        NONE,
        /** A quote is not closed, or text follows the closing one. */
        BAD_QUOTES,
        TOO_LONG
    }

    /**
     * One record.
     *
     * @param line the line on which it starts
     * @param fields null where a field is empty and not quoted
     */
    record Row(long line, List<@Nullable String> fields, Defect defect) {
        boolean isValid() {
            return defect == Defect.NONE;
        }

        boolean isBlankLine() {
            return isValid() && fields.size() == 1 && filled() == 0;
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

    CsvRecordReader(Reader text, char delimiter, long skippedLines, EscapeStyle escapes) throws IOException {
        this.skippedLines = skippedLines;
        Reader body = skipLines(text, skippedLines);
        source = new Source(escapes == EscapeStyle.BACKSLASH ? new BackslashEscapeReader(body, delimiter) : body);
        rows = CsvReader.builder()
                .fieldSeparator(delimiter)
                .trimWhitespacesAroundQuotes(true)
                .skipEmptyLines(false)
                .allowExtraFields(true)
                .allowMissingFields(true)
                .maxBufferSize(MAX_RECORD_CHARS)
                .build(current, source)
                .iterator();
    }

    /** Returns the text after a byte-order mark and that many lines. */
    static Reader skipLines(Reader text, long count) throws IOException {
        BufferedReader lines = new BufferedReader(text);
        lines.mark(1);
        if (lines.read() != '\uFEFF') {
            lines.reset();
        }
        long skipped = 0;
        while (skipped < count && lines.readLine() != null) {
            skipped++;
        }
        return lines;
    }

    /** Returns null at the end of the text. Must not be called again after a record that is not valid. */
    @Nullable
    Row next() throws IOException {
        try {
            return rows.hasNext() ? rows.next() : null;
        } catch (UncheckedIOException e) {
            throw e.getCause();
        } catch (CsvParseException e) {
            // FastCSV wraps whatever is thrown while it parses, such as a cancellation.
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            if (e.getCause() instanceof RuntimeException other && !(other instanceof CsvParseException)) {
                throw other;
            }
            return current.row(source.recordChars >= MAX_RECORD_CHARS / 2 ? Defect.TOO_LONG : Defect.BAD_QUOTES);
        }
    }

    /** Whether the last record ran to the end of the text. */
    boolean atEnd() {
        return source.ended;
    }

    /** Unlike FastCSV's own handlers, this one tells an empty string from a null. */
    private final class RowBuilder extends AbstractBaseCsvCallbackHandler<Row> {
        private List<@Nullable String> fields = new ArrayList<>();

        @Override
        protected void handleBegin(long line) {
            fields = new ArrayList<>(fields.size());
            source.recordChars = 0;
        }

        @Override
        protected void handleField(int index, char[] chars, int offset, int length, boolean quoted) {
            fields.add(quoted || length > 0 ? new String(chars, offset, length) : null);
        }

        @Override
        protected void handleEmpty() {
            fields.add(null);
        }

        @Override
        protected Row buildRecord() {
            return row(source.ended ? Defect.BAD_QUOTES : Defect.NONE);
        }

        Row row(Defect defect) {
            return new Row(skippedLines + getStartingLineNumber(), fields, defect);
        }
    }

    /**
     * Does what FastCSV 4.1 does not: it limits the length of a whole record, and reveals a quote that is never closed.
     * The text is made to end in a line feed, so only a record with an open quote reads past its end.
     */
    private static final class Source extends FilterReader {
        private char last = '\n';
        private long recordChars;
        private boolean ended;

        Source(Reader text) {
            super(text);
        }

        @Override
        public int read(char[] buffer, int offset, int length) throws IOException {
            if (recordChars > MAX_RECORD_CHARS) {
                throw new CsvParseException("The record is too long.");
            }
            int count = in.read(buffer, offset, length);
            if (count < 0 && last != '\n') {
                buffer[offset] = '\n';
                count = 1;
            }
            if (count > 0) {
                last = buffer[offset + count - 1];
                recordChars += count;
            }
            ended = count < 0;
            return count;
        }
    }
}
