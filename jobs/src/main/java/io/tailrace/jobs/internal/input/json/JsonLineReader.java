package io.tailrace.jobs.internal.input.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Steps through the lines of JSON Lines that are not blank, with a parser for each, so that no value can span two. */
final class JsonLineReader implements Closeable {
    static final int MAX_LINE_BYTES = 32 << 20;

    /** Python writes NaN and Infinity, and DuckDB reads them. */
    static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxStringLength(MAX_LINE_BYTES)
                    .build())
            .build();

    private final InputStream in;
    private final Runnable keepAlive;
    private byte[] buffer = new byte[1 << 16];
    private int position;
    private int limit;
    private boolean ended;
    private long lines;
    private long bytes;
    private int maxLineBytes;
    private boolean sawByteOrderMark;

    /** A line that cannot be a row. The message follows the line's number and file. */
    static final class BadLineException extends IOException {
        private static final long serialVersionUID = 1L;

        BadLineException(String problem) {
            super(problem);
        }
    }

    /** Takes ownership of the stream. */
    JsonLineReader(InputStream in, Runnable keepAlive) {
        this.in = in;
        this.keepAlive = keepAlive;
    }

    /** A parser at the start of the next line's object, which the caller closes before the next call; or null at the end. */
    @Nullable
    JsonParser next() throws IOException {
        while (position < limit || fill()) {
            lines++;
            int end = endOfLine();
            int start = position;
            position = Math.min(limit, end + 1);
            maxLineBytes = Math.max(maxLineBytes, end - start);
            if (end - start >= 3
                    && buffer[start] == (byte) 0xEF
                    && buffer[start + 1] == (byte) 0xBB
                    && buffer[start + 2] == (byte) 0xBF) {
                sawByteOrderMark = true;
                start += 3;
            }
            while (start < end && (buffer[start] == ' ' || buffer[start] == '\t' || buffer[start] == '\r')) {
                start++;
            }
            if (start < end) {
                // Jackson would take a NUL in second place for a sign of UTF-16.
                if (buffer[start] != '{' || (start + 1 < end && buffer[start + 1] == 0)) {
                    throw new BadLineException("is not a JSON object: write one object on each line");
                }
                JsonParser parser = JSON.createParser(buffer, start, end - start);
                parser.nextToken();
                return parser;
            }
        }
        return null;
    }

    private int endOfLine() throws IOException {
        for (int length = 0; ; ) {
            for (; position + length < limit; length++) {
                if (buffer[position + length] == '\n') {
                    return position + length;
                }
            }
            if (length > MAX_LINE_BYTES) {
                throw new BadLineException("is over the limit of " + (MAX_LINE_BYTES >> 20)
                        + " MiB: write one object on each line, or use Parquet");
            }
            if (!fill()) {
                return limit;
            }
        }
    }

    /** Reads more after what is left, which moves to the buffer's start. */
    private boolean fill() throws IOException {
        if (ended) {
            return false;
        }
        keepAlive.run();
        limit -= position;
        byte[] next = limit == buffer.length ? new byte[Math.min(MAX_LINE_BYTES + 1, 2 * limit)] : buffer;
        System.arraycopy(buffer, position, next, 0, limit);
        buffer = next;
        position = 0;
        int count = in.readNBytes(buffer, limit, buffer.length - limit);
        limit += count;
        bytes += count;
        ended = count == 0;
        return !ended;
    }

    /** How many lines have been begun, blank ones included. */
    long lines() {
        return lines;
    }

    long bytes() {
        return bytes;
    }

    int maxLineBytes() {
        return maxLineBytes;
    }

    boolean sawByteOrderMark() {
        return sawByteOrderMark;
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
