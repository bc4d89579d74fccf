package io.tailrace.jobs.internal.sql.script;

import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts values in the place of a job's {@code $NAME}s. DuckDB binds no parameter in a view, so each becomes a literal. */
public final class SqlParameters {
    private static final Pattern NAME = Pattern.compile("[A-Za-z_]\\w*");

    private static final Pattern FRACTION =
            Pattern.compile("[-+]?((\\d+\\.\\d*|\\.\\d+)([eE][-+]?\\d+)?|\\d+[eE]-\\d+)");
    private static final Pattern TIMESTAMP = Pattern.compile(
            "\\d{4}-\\d\\d-\\d\\d[ T]\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,6}(\\d{1,3})?)?)?(Z|[-+]\\d\\d(?::?\\d\\d)?)?");

    private SqlParameters() {}

    /** Throws {@link IllegalArgumentException} unless a job's text can name this parameter, and hold its value. */
    public static void check(String name, String value) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException(
                    "A parameter's name has letters, digits and underscores, and starts with no digit: '" + name
                            + "' is not one.");
        } else if (value.indexOf('\0') >= 0) {
            throw new IllegalArgumentException(
                    "The value of parameter " + name + " has a NUL character, which SQL cannot hold.");
        }
    }

    /**
     * The text with the same lines. A name within a string, a quoted name or a comment is left alone.
     *
     * @param values by their names in any letter case
     */
    public static String bind(String file, String text, Map<String, String> values) {
        List<SqlToken> tokens = SqlToken.split(text, new SourceLocation(file, 1));
        // A prepared statement has parameters of its own.
        boolean prepares = tokens.stream().anyMatch(token -> token.is("prepare"));
        StringBuilder bound = new StringBuilder();
        int copied = 0;
        for (int i = 0; i + 1 < tokens.size(); i++) {
            SqlToken dollar = tokens.get(i);
            SqlToken name = tokens.get(i + 1);
            if (!dollar.is("$")
                    || name.start() != dollar.end()
                    || !NAME.matcher(name.text()).matches()) {
                continue;
            }
            String value = values.get(name.text());
            if (value != null) {
                boolean isCast = (i + 2 < tokens.size() && tokens.get(i + 2).is(":"))
                        || (i >= 2
                                && (tokens.get(i - 2).is("cast")
                                        || tokens.get(i - 2).is("try_cast")));
                bound.append(text, copied, dollar.start())
                        .append(' ')
                        .append(isCast ? text(value) : literal(value))
                        .append(' ');
                copied = name.end();
            } else if (!prepares) {
                throw new SourceLocation(file, name.line())
                        .refusal("$" + name.text() + " has no value: give --param " + name.text() + "=VALUE.");
            }
        }
        return bound.append(text, copied, text.length()).toString();
    }

    /** A quoted literal takes the type of what it is compared with, which would round a fraction or drop a time of day. */
    private static String literal(String value) {
        Matcher timestamp = TIMESTAMP.matcher(value);
        if (timestamp.matches()) {
            String type = (timestamp.group(2) == null ? "TIMESTAMP" : "TIMESTAMPTZ")
                    + (timestamp.group(1) == null ? "" : "_NS");
            return "CAST(" + text(value) + " AS " + type + ")";
        }
        return FRACTION.matcher(value).matches() ? "(" + value + ")" : text(value);
    }

    private static String text(String value) {
        return value.contains("\n")
                ? "e" + SqlText.literal(value.replace("\\", "\\\\").replace("\n", "\\n"))
                : SqlText.literal(value);
    }
}
