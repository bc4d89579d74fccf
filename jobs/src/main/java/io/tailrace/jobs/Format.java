package io.tailrace.jobs;

import java.util.Locale;

/** A format of files. Later releases may add others. */
public enum Format {
    PARQUET,
    CSV,
    /** An Arrow IPC file. */
    ARROW,
    /** An Arrow IPC stream. */
    ARROWS,
    /** JSON Lines: an object on each line. */
    JSONL;

    /** Whether this is Arrow IPC, as a file or a stream. */
    public boolean isArrow() {
        return this == ARROW || this == ARROWS;
    }

    /** Whether this is CSV or JSON Lines, which keep no types. */
    public boolean isText() {
        return this == CSV || this == JSONL;
    }

    /** The format's name in lower case, which is also its files' extension. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
