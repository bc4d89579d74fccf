package io.tailrace.jobs.internal.sql.distribute;

import io.tailrace.jobs.internal.sql.algebra.RelNode;

/**
 * The sizes at which the planner changes its mind. Tests lower them through system properties, to spread small inputs.
 *
 * @param smallRows fewer rows than this are not worth an exchange
 * @param broadcastBytes the most that one broadcast may take on each worker
 */
public record PlannerLimits(int workers, long smallRows, long broadcastBytes) {
    public static final String SMALL_ROWS_PROPERTY = "tailrace.sql.smallRows";
    public static final String BROADCAST_BYTES_PROPERTY = "tailrace.sql.broadcastBytes";

    private static final long SMALL_ROWS = 100_000;
    private static final long MAX_BROADCAST_BYTES = 256 << 20;

    /** A hash table takes a few times its rows' size, and a query may build several at once. */
    private static final int BROADCASTS_IN_MEMORY = 12;

    public static PlannerLimits of(int workers, long duckDbBytes) {
        return new PlannerLimits(
                workers,
                Long.getLong(SMALL_ROWS_PROPERTY, SMALL_ROWS),
                Long.getLong(
                        BROADCAST_BYTES_PROPERTY, Math.min(MAX_BROADCAST_BYTES, duckDbBytes / BROADCASTS_IN_MEMORY)));
    }

    /** Whether every worker may read all of the table. */
    boolean isSmall(RelNode.Table table) {
        return table.rows() < smallRows && table.bytes() <= broadcastBytes;
    }
}
