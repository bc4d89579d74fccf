package io.tailrace.jobs.sql;

import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;

/** Lowers the planner's limits until it is closed, so that small tables are spread as large ones would be. */
final class Limits implements AutoCloseable {
    Limits(long smallRows, long broadcastBytes) {
        System.setProperty(PlannerLimits.SMALL_ROWS_PROPERTY, String.valueOf(smallRows));
        System.setProperty(PlannerLimits.BROADCAST_BYTES_PROPERTY, String.valueOf(broadcastBytes));
    }

    @Override
    public void close() {
        System.clearProperty(PlannerLimits.SMALL_ROWS_PROPERTY);
        System.clearProperty(PlannerLimits.BROADCAST_BYTES_PROPERTY);
    }
}
