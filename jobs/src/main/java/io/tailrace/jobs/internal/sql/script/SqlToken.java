package io.tailrace.jobs.internal.sql.script;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A token of SQL text. The lexer does only enough to find the ends of statements and the comments, because
 * DuckDB's parser drops comments.
 *
 * @param start the offset of its first character in the text
 */
record SqlToken(Kind kind, String text, int start, int line) {
    private static final Pattern WORD = Pattern.compile("[\\w[^\\p{ASCII}]][\\w$[^\\p{ASCII}]]*");
    private static final Pattern DOLLAR_QUOTE = Pattern.compile("\\$(?:[\\p{L}_][\\p{L}\\d_]*)?\\$");

    enum Kind {
        WORD,
        QUOTED_NAME,
        STRING,
        LINE_COMMENT,
        BLOCK_COMMENT,
        SYMBOL
    }

    /** Splits a text, and refuses it if a quote or a comment is never closed. */
    static List<SqlToken> split(String text, SourceLocation first) {
        List<SqlToken> tokens = new ArrayList<>();
        int line = first.line();
        for (int at = 0; at < text.length(); ) {
            char next = text.charAt(at);
            if (Character.isWhitespace(next) || Character.isSpaceChar(next) || next == '\uFEFF') {
                line += next == '\n' ? 1 : 0;
                at++;
                continue;
            }
            SqlToken token = read(text, at, new SourceLocation(first.file(), line));
            tokens.add(token);
            at = token.end();
            line = token.lastLine();
        }
        return tokens;
    }

    private static SqlToken read(String text, int at, SourceLocation location) {
        Matcher dollars = DOLLAR_QUOTE.matcher(text).region(at, text.length());
        Matcher word = WORD.matcher(text).region(at, text.length());
        Kind kind = Kind.STRING;
        int end = at + 1;
        if (text.startsWith("--", at)) {
            kind = Kind.LINE_COMMENT;
            while (end < text.length() && text.charAt(end) != '\n' && text.charAt(end) != '\r') {
                end++;
            }
        } else if (text.startsWith("/*", at)) {
            kind = Kind.BLOCK_COMMENT;
            end = endOfBlockComment(text, at, location);
        } else if (text.charAt(at) == '"') {
            kind = Kind.QUOTED_NAME;
            end = endOfQuote(text, at, false, location);
        } else if (text.charAt(at) == '\'') {
            end = endOfQuote(text, at, false, location);
        } else if (text.regionMatches(true, at, "e'", 0, 2)) {
            end = endOfQuote(text, at + 1, true, location);
        } else if (dollars.lookingAt()) {
            int closing = text.indexOf(dollars.group(), dollars.end());
            if (closing < 0) {
                throw location.refusal("The quote " + dollars.group() + " is never closed.");
            }
            end = closing + dollars.group().length();
        } else if (word.lookingAt()) {
            kind = Kind.WORD;
            end = word.end();
        } else {
            kind = Kind.SYMBOL;
        }
        return new SqlToken(kind, text.substring(at, end), at, location.line());
    }

    private static int endOfQuote(String text, int opening, boolean backslashEscapes, SourceLocation location) {
        char quote = text.charAt(opening);
        int at = opening + 1;
        while (at < text.length()) {
            char next = text.charAt(at++);
            boolean doubled = next == quote && at < text.length() && text.charAt(at) == quote;
            if (doubled || (backslashEscapes && next == '\\')) {
                at++;
            } else if (next == quote) {
                return at;
            }
        }
        throw location.refusal("The quote " + quote + " is never closed.");
    }

    private static int endOfBlockComment(String text, int opening, SourceLocation location) {
        int depth = 0;
        int at = opening;
        while (at < text.length()) {
            int fragment = text.startsWith("/*", at) ? 1 : text.startsWith("*/", at) ? -1 : 0;
            depth += fragment;
            at += fragment == 0 ? 1 : 2;
            if (depth == 0) {
                return at;
            }
        }
        throw location.refusal("The comment /* is never closed.");
    }

    int end() {
        return start + text.length();
    }

    int lastLine() {
        return line + (int) text.chars().filter(c -> c == '\n').count();
    }

    /** Whether this is the given keyword or symbol. */
    boolean is(String keyword) {
        return (kind == Kind.WORD || kind == Kind.SYMBOL) && text.equalsIgnoreCase(keyword);
    }

    boolean isComment() {
        return kind == Kind.LINE_COMMENT || kind == Kind.BLOCK_COMMENT;
    }

    boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED_NAME;
    }

    /** The text without a name's quotes. */
    String name() {
        return kind == Kind.QUOTED_NAME ? text.substring(1, text.length() - 1).replace("\"\"", "\"") : text;
    }

    String lowerCase() {
        return text.toLowerCase(Locale.ROOT);
    }
}
