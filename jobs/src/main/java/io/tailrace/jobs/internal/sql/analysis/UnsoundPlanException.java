package io.tailrace.jobs.internal.sql.analysis;

/** A statement could give another answer on several workers. The message is a predicate, to follow the statement's name. */
public final class UnsoundPlanException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnsoundPlanException(String problem) {
        super(problem);
    }

    static UnsoundPlanException cannotAnalyse(String what) {
        return new UnsoundPlanException("cannot be analysed, because it uses " + what
                + ". Move that into the closing SELECT, or into a stage that reads only stages with "
                + "'-- exchange: gather' or '-- exchange: broadcast'.");
    }
}
