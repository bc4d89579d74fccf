package io.tailrace.jobs.internal.checkpoint;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.Timer;
import java.util.TimerTask;

/** Reports progress while a worker waits for something that has a time limit of its own. */
final class Heartbeat implements AutoCloseable {
    private static final long INTERVAL_MILLIS = 200;

    private final Timer timer = new Timer("tailrace-heartbeat", true);

    Heartbeat(WorkerContext context) {
        timer.schedule(
                new TimerTask() {
                    @Override
                    public void run() {
                        try {
                            context.keepAlive();
                        } catch (JobException cancelled) {
                            cancel();
                        }
                    }
                },
                0,
                INTERVAL_MILLIS);
    }

    @Override
    public void close() {
        timer.cancel();
    }
}
