package io.tailrace.jobs.internal.sql.algebra;

/** DuckDB's kinds of join. It builds its hash table from the right side of each. */
public enum JoinType {
    INNER,
    LEFT,
    RIGHT,
    FULL,
    SEMI,
    ANTI,
    /** The right rows that have a match. */
    RIGHT_SEMI,
    RIGHT_ANTI,
    /** Adds a column that says whether a left row has a match, or is null where IN would be. */
    MARK,
    /** A left join that fails on a second match. */
    SINGLE;

    /** Whether what becomes of a left row depends on all of its matches at once, so that it must be on one worker. */
    public boolean preservesLeft() {
        return this != INNER && this != RIGHT && outputsLeft();
    }

    public boolean preservesRight() {
        return this == RIGHT || this == FULL || !outputsLeft();
    }

    public boolean outputsLeft() {
        return this != RIGHT_SEMI && this != RIGHT_ANTI;
    }

    public boolean outputsRight() {
        return this != SEMI && this != ANTI && this != MARK;
    }

    public String keyword() {
        return outputsLeft() && this != MARK && this != SINGLE ? name() + " JOIN" : "JOIN BY (TYPE " + name() + ")";
    }
}
