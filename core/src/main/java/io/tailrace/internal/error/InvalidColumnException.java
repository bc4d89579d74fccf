package io.tailrace.internal.error;

/** A batch's column is not valid Arrow, or is not what the schema says. */
public final class InvalidColumnException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    public InvalidColumnException(String column, String problem) {
        super("Column '" + column + "' " + problem + ".");
    }
}
