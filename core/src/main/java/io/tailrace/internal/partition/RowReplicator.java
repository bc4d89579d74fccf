package io.tailrace.internal.partition;

import io.tailrace.internal.column.ColumnView;
import org.jspecify.annotations.Nullable;

/**
 * Routes rows of which some go to every lane, by listing each of those once for each lane. So a lane's rows keep their
 * order, and nothing after this knows of replication. The list is bounded, and a chunk may need several.
 */
final class RowReplicator {
    private final RowRouter router;
    private final int lanes;
    private final int[] routes;
    private final int[] listedRows;
    private final int[] listedLanes;

    // The routes that have not been listed yet. A router has state, so no row may be routed twice.
    private int next;
    private int end;

    RowReplicator(RowRouter router, int lanes, int chunkRows) {
        this.router = router;
        this.lanes = lanes;
        routes = new int[chunkRows];
        listedRows = new int[chunkRows + lanes];
        listedLanes = new int[listedRows.length];
    }

    /** Fills an empty queue from the start of the picked rows. Returns how many it took; the next call goes on there. */
    int fill(RowsByLane queue, int @Nullable [] rows, int from, int count) {
        if (next == end) {
            next = 0;
            end = Math.min(count, routes.length);
            router.route(rows, from, end, routes);
        }
        int taken = 0;
        int listed = 0;
        while (next < end && listed < routes.length) {
            int row = ColumnView.row(rows, from + taken++);
            int route = routes[next++];
            boolean everywhere = route == RowRouter.EVERY_PARTITION;
            for (int lane = everywhere ? 0 : route, last = everywhere ? lanes - 1 : route; lane <= last; lane++) {
                listedRows[listed] = row;
                listedLanes[listed++] = lane;
            }
        }
        queue.fill(listedLanes, listedRows, 0, listed);
        return taken;
    }
}
