package io.tailrace.jobs.internal.input.csv;

/** How a CSV file writes a quote inside a quoted field. */
enum EscapeStyle {
    /** As {@code ""}, which is RFC 4180 and what Tailrace writes. */
    DOUBLED,
    /** As {@code \"}, with a backslash as {@code \\}, which is Spark's default. */
    BACKSLASH,
    /** The file is valid in both styles, and they give different values. Unless that is resolved, it is read as doubled. */
    AMBIGUOUS;

    static EscapeStyle of(char escape) {
        return escape == '\\' ? BACKSLASH : DOUBLED;
    }
}
