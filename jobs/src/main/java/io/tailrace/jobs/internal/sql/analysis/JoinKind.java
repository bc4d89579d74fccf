package io.tailrace.jobs.internal.sql.analysis;

/** How a join treats the rows of its two sides. */
enum JoinKind {
    INNER("a join"),
    LEFT("a left join"),
    RIGHT("a right join"),
    FULL("a full join"),
    SEMI("a semi join, IN or EXISTS"),
    ANTI("an anti join or NOT EXISTS"),
    /** Adds a column that says whether a left row has a match, or is null where IN would be. */
    MARK("an IN, NOT IN or EXISTS"),
    SINGLE("a subquery"),
    ASOF("an ASOF join"),
    INTERSECT("an INTERSECT"),
    EXCEPT("an EXCEPT");

    private final String phrase;

    JoinKind(String phrase) {
        this.phrase = phrase;
    }

    String phrase() {
        return phrase;
    }

    /** Whether what becomes of a left row depends on all of its matches at once. */
    boolean preservesLeft() {
        return this != INNER && this != RIGHT;
    }

    /** Whether right rows with no match are kept, beside nulls. */
    boolean preservesRight() {
        return this == RIGHT || this == FULL;
    }

    boolean outputsRightColumns() {
        return switch (this) {
            case INNER, LEFT, RIGHT, FULL, SINGLE, ASOF -> true;
            case SEMI, ANTI, MARK, INTERSECT, EXCEPT -> false;
        };
    }
}
