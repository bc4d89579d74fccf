package io.tailrace.jobs.internal.worker;

import io.tailrace.Query;
import io.tailrace.profile.Counter;
import io.tailrace.profile.StageProfile;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Puts a stage into the profile. The time that its threads did not spend waiting on an exchange counts as work. */
public final class StageTimer {
    private final String name;
    private final Queue<Long> wallNanos = new ConcurrentLinkedQueue<>();

    public StageTimer(String name) {
        this.name = name;
    }

    /** The task as one of the stage's drivers. */
    public Task driver(Task task) {
        return () -> {
            long startNanos = System.nanoTime();
            task.run();
            endDriver(startNanos);
        };
    }

    /** Records a driver that has just ended. */
    public void endDriver(long startNanos) {
        wallNanos.add(System.nanoTime() - startNanos);
    }

    /** Reports the drivers that have ended as the writers of an exchange. */
    public void reportWriting(Query query, String exchange) {
        long blocked = query.profile().exchange(exchange).total().get(Counter.BLOCKED_NANOS);
        report(query, List.of(), List.of(exchange), blocked, 0);
    }

    /** Reports the drivers that have ended as the readers of an exchange. */
    public void reportReading(Query query, String exchange) {
        reportReading(
                query, exchange, query.profile().exchange(exchange).total().get(Counter.WAIT_NANOS));
    }

    /** For drivers that read several lanes each, and so have timed their own waits. */
    public void reportReading(Query query, String exchange, long starvedNanos) {
        report(query, List.of(exchange), List.of(), 0, starvedNanos);
    }

    /** Reports the drivers that have ended as a stage with no exchange. */
    public void reportAlone(Query query) {
        report(query, List.of(), List.of(), 0, 0);
    }

    private void report(Query query, List<String> inputs, List<String> outputs, long blockedNanos, long starvedNanos) {
        List<StageProfile.DriverProfile> drivers = new ArrayList<>();
        for (long wall : wallNanos) {
            long blocked = Math.min(wall, blockedNanos / wallNanos.size());
            long starved = Math.min(wall, starvedNanos / wallNanos.size());
            drivers.add(new StageProfile.DriverProfile(
                    query.rank(), drivers.size(), wall - blocked - starved, blocked, starved, 0));
        }
        if (!drivers.isEmpty()) {
            query.reportStage(new StageProfile(name, inputs, outputs, drivers));
        }
    }
}
