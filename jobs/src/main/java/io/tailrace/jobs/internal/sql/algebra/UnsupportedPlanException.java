package io.tailrace.jobs.internal.sql.algebra;

/** A query cannot be spread, and so runs on worker 0. The message is a clause, to follow "because". */
public final class UnsupportedPlanException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public UnsupportedPlanException(String reason) {
        super(reason);
    }

    static UnsupportedPlanException uses(String what) {
        return new UnsupportedPlanException("it uses " + what);
    }

    static UnsupportedPlanException unknown(String what) {
        return new UnsupportedPlanException("DuckDB's plan has an unknown kind of " + what);
    }
}
