package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * Counts and measures the records in UTF-8 bytes, several times faster than parsing them. DuckDB can drop a line that is
 * longer than its buffer with no error, so what it reads is checked against this.
 */
final class CsvRecordCounter {
    private final byte delimiter;
    private final boolean countsEmptyLines;
    private long bytes;
    private long records;
    private long recordStart;
    private long firstStart;
    private long maxRecordBytes;
    private long lastCarriageReturn = -2;
    private boolean quoted;
    private boolean mayOpenQuote = true;
    private boolean sawBackslash;

    CsvRecordCounter(CsvDialect dialect) {
        byte[] encoded = String.valueOf(dialect.delimiter()).getBytes(UTF_8);
        delimiter = encoded[encoded.length - 1];
        countsEmptyLines = dialect.names().size() == 1;
    }

    /** For text that begins inside a quoted field. */
    static CsvRecordCounter insideQuotes(CsvDialect dialect) {
        CsvRecordCounter counter = new CsvRecordCounter(dialect);
        counter.quoted = true;
        counter.mayOpenQuote = false;
        counter.firstStart = -1;
        return counter;
    }

    void add(byte[] buffer, int length) {
        for (int i = 0; i < length; i++) {
            byte b = buffer[i];
            sawBackslash |= b == '\\';
            if (b == '"') {
                // A doubled quote closes the field and opens it again.
                boolean closes = quoted;
                quoted = !closes && mayOpenQuote;
                mayOpenQuote = closes;
            } else if ((b == '\n' || b == '\r') && !quoted) {
                endLine(bytes + i, b);
            } else {
                mayOpenQuote = b == delimiter || (mayOpenQuote && b == ' ');
            }
        }
        bytes += length;
    }

    private void endLine(long position, byte end) {
        if (firstStart < 0 || (firstStart == position && end == '\n' && lastCarriageReturn == position - 1)) {
            // This ends a record that started before the text.
            firstStart = position + 1;
        } else if (position > recordStart
                || (countsEmptyLines && (end == '\r' || lastCarriageReturn != position - 1))) {
            records++;
        }
        lastCarriageReturn = end == '\r' ? position : lastCarriageReturn;
        maxRecordBytes = Math.max(maxRecordBytes, position - recordStart);
        recordStart = position + 1;
        mayOpenQuote = true;
    }

    long bytes() {
        return bytes;
    }

    long records() {
        return records + (bytes > recordStart ? 1 : 0);
    }

    long maxRecordBytes() {
        return Math.max(maxRecordBytes, bytes - recordStart);
    }

    CsvRanges.Count count() {
        return new CsvRanges.Count(
                firstStart, firstStart < 0 ? 0 : records(), maxRecordBytes(), quoted ? bytes - recordStart : 0);
    }

    boolean sawBackslash() {
        return sawBackslash;
    }
}
