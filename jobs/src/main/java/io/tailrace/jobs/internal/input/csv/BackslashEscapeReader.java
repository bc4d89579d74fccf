package io.tailrace.jobs.internal.input.csv;

import java.io.IOException;
import java.io.Reader;
import java.nio.CharBuffer;

/**
 * Rewrites Spark's backslash escapes as RFC 4180, because FastCSV has no escape character. Spark escapes only inside
 * quotes, so a backslash in an unquoted field is kept.
 */
final class BackslashEscapeReader extends Reader {
    private enum State {
        FIELD_START,
        UNQUOTED,
        QUOTED,
        AFTER_BACKSLASH,
        AFTER_QUOTE
    }

    private final Reader in;
    private final char delimiter;
    private final char[] chunk = new char[8192];
    private final CharBuffer rewritten = CharBuffer.allocate(chunk.length + 1).flip();
    private State state = State.FIELD_START;
    private boolean sawEscape;
    private boolean sawOtherStyle;

    BackslashEscapeReader(Reader in, char delimiter) {
        this.in = in;
        this.delimiter = delimiter;
    }

    /** Reads on, and returns whether the text has escapes, and no doubled quote or lone backslash inside quotes. */
    boolean findsOnlyBackslashEscapes() throws IOException {
        boolean more = true;
        while (more && !sawOtherStyle) {
            more = fill();
        }
        return sawEscape && !sawOtherStyle;
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
        while (!rewritten.hasRemaining()) {
            if (!fill()) {
                return -1;
            }
        }
        int count = Math.min(length, rewritten.remaining());
        rewritten.get(buffer, offset, count);
        return count;
    }

    private boolean fill() throws IOException {
        int count = in.read(chunk);
        rewritten.clear();
        for (int i = 0; i < count; i++) {
            state = rewrite(chunk[i]);
        }
        rewritten.flip();
        return count >= 0;
    }

    private State rewrite(char c) {
        if (state == State.QUOTED && c == '\\') {
            return State.AFTER_BACKSLASH;
        }
        if (state == State.AFTER_BACKSLASH) {
            sawEscape = true;
            sawOtherStyle |= c != '"' && c != '\\';
            if (c != '\\') {
                rewritten.put(c == '"' ? '"' : '\\');
            }
            rewritten.put(c);
            return State.QUOTED;
        }
        rewritten.put(c);
        if (state == State.QUOTED) {
            return c == '"' ? State.AFTER_QUOTE : State.QUOTED;
        }
        if (c == delimiter || c == '\n' || c == '\r') {
            return State.FIELD_START;
        }
        if (c == '"' && state != State.UNQUOTED) {
            sawOtherStyle |= state == State.AFTER_QUOTE;
            return State.QUOTED;
        }
        return state == State.FIELD_START && c <= ' ' ? State.FIELD_START : State.UNQUOTED;
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
