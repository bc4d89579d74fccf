package io.tailrace.internal.meter;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;

/**
 * Events for Java Flight Recorder. Each is recorded as it ends, often on another thread than it began on, so its length
 * is a field. No event class is loaded until a recording has been made, and none in a runtime without the module.
 */
public final class JfrEvents {
    private static final boolean AVAILABLE =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    /** Shorter waits are the normal working of flow control, and would flood a recording. */
    private static final long MIN_WAIT_NANOS = 10_000_000;

    private JfrEvents() {}

    private static boolean isRecording() {
        return AVAILABLE && FlightRecorder.isInitialized();
    }

    public static void queryClosed(String query, int rank, String outcome, long nanos) {
        if (isRecording()) {
            new QueryEvent(query, rank, outcome, nanos).commit();
        }
    }

    public static void waited(String query, String endpoint, long nanos) {
        if (nanos >= MIN_WAIT_NANOS && isRecording()) {
            new WaitEvent(query, endpoint, nanos).commit();
        }
    }

    public static void spilled(String query, String receiver, long bytes, long nanos) {
        if (isRecording()) {
            new SpillEvent(query, receiver, bytes, nanos).commit();
        }
    }

    public static void reconnected(String peer) {
        if (isRecording()) {
            new ReconnectEvent(peer).commit();
        }
    }

    @Name("io.tailrace.Query")
    @Label("Query")
    @Category("Tailrace")
    @StackTrace(false)
    static final class QueryEvent extends Event {
        String query;
        int rank;
        String outcome;

        @Timespan
        long elapsed;

        QueryEvent(String query, int rank, String outcome, long elapsed) {
            this.query = query;
            this.rank = rank;
            this.outcome = outcome;
            this.elapsed = elapsed;
        }
    }

    @Name("io.tailrace.Wait")
    @Label("Wait")
    @Category("Tailrace")
    @StackTrace(false)
    static final class WaitEvent extends Event {
        String query;
        String endpoint;

        @Timespan
        long elapsed;

        WaitEvent(String query, String endpoint, long elapsed) {
            this.query = query;
            this.endpoint = endpoint;
            this.elapsed = elapsed;
        }
    }

    @Name("io.tailrace.Spill")
    @Label("Spill")
    @Category("Tailrace")
    @StackTrace(false)
    static final class SpillEvent extends Event {
        String query;
        String endpoint;

        @DataAmount
        long bytes;

        @Timespan
        long elapsed;

        SpillEvent(String query, String endpoint, long bytes, long elapsed) {
            this.query = query;
            this.endpoint = endpoint;
            this.bytes = bytes;
            this.elapsed = elapsed;
        }
    }

    @Name("io.tailrace.Reconnect")
    @Label("Reconnect")
    @Category("Tailrace")
    @StackTrace(false)
    static final class ReconnectEvent extends Event {
        String peer;

        ReconnectEvent(String peer) {
            this.peer = peer;
        }
    }
}
