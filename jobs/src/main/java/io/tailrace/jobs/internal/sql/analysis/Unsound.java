package io.tailrace.jobs.internal.sql.analysis;

/** A statement could give another answer on several workers. The message goes on from the statement's name. */
public final class Unsound extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Unsound(String problem) {
        super(problem);
    }

    static Unsound cannotAnalyse(String what) {
        return new Unsound("cannot be analysed, because it uses " + what
                + ". Move that into the closing SELECT, or into a stage that reads only stages with "
                + "'-- exchange: gather' or '-- exchange: broadcast'.");
    }
}
