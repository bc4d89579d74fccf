package io.tailrace.jobs;

import java.util.Locale;

/** A format of files. */
public enum Format {
    PARQUET,
    CSV,
    /** An Arrow IPC file. */
    ARROW,
    /** An Arrow IPC stream. */
    ARROWS;

    /** The format's name in lower case, which is also its files' extension. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
