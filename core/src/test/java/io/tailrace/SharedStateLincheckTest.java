package io.tailrace;

import static org.jetbrains.lincheck.datastructures.ManagedStrategyGuaranteeKt.forClasses;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.transport.Transport;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jetbrains.lincheck.datastructures.ModelCheckingOptions;
import org.jetbrains.lincheck.datastructures.Operation;
import org.jetbrains.lincheck.datastructures.StressOptions;
import org.jetbrains.lincheck.datastructures.Validate;
import org.jetbrains.lincheck.datastructures.verifier.EpsilonVerifier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Lincheck interleaves the steps of a real sender's two drivers, a real receiver's two drivers, and a thread that closes
 * or cancels. Afterwards each driver goes on only if it has been woken, and no timer ever fires, so a lost wake-up leaves
 * it unfinished. Every run must end with all rows or an error, and with no memory held.
 */
@Tag("lincheck")
@Timeout(1800)
class SharedStateLincheckTest {
    private static final int SCALE = Integer.getInteger("seeds", 1);

    @Test
    @EnabledIfSystemProperty(
            named = "modelCheck",
            matches = "true",
            disabledReason = "it takes a minute, so CI runs it")
    void noInterleavingLosesARowAWakeUpOrABuffer() {
        new ModelCheckingOptions()
                .addGuarantee(forClasses(SharedStateLincheckTest::holdsNoSharedState)
                        .allMethods()
                        .ignore())
                .loopBound(1000)
                .threads(3)
                .actorsBefore(2)
                .actorsPerThread(2)
                .actorsAfter(0)
                .iterations(4 * SCALE)
                .invocationsPerIteration(30)
                .invocationTimeout$lincheck(150_000) // The first run also rewrites every class that it meets.
                .minimizeFailedScenario(false)
                .verifier(EpsilonVerifier.class)
                .check(Drivers.class);
    }

    @Test
    void norDoRealThreads() {
        new StressOptions()
                .threads(3)
                .actorsBefore(2)
                .actorsPerThread(3)
                .actorsAfter(0)
                .iterations(10 * SCALE)
                .invocationsPerIteration(100)
                .minimizeFailedScenario(false)
                .verifier(EpsilonVerifier.class)
                .check(Drivers.class);
    }

    /** The splitter and its stager are left out of this, because they call back into the sender. */
    private static boolean holdsNoSharedState(String type) {
        return type.matches(
                        "org\\.apache\\.arrow\\..*|io\\.tailrace\\.(spec|data|profile|testing|internal\\.(meter|memory|wire))\\..*")
                || (type.startsWith("io.tailrace.internal.column.") && !type.matches(".*\\.(Splitter|Stager)"));
    }

    /** One node with buffers so small that its writers must wait for its readers. */
    public static final class Drivers {
        private static final int ROWS = 300;

        private final BufferAllocator allocator = new RootAllocator();
        private final StoppedClock clock = new StoppedClock();
        private final Node node = Node.builder().allocator(allocator).start(clock, (unused, meters) -> new Unplugged());
        private final Query query = node.openQuery("q", List.of(node.address()));
        private final Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                .partitioning(Partitioning.broadcast())
                .senders(query.members())
                .receivers(query.members())
                .driversPerReceiver(2)
                .driverLevel(true)
                .batchRows(100)
                .receiverBufferBytes(4096)
                .sinkBufferBytes(4096)
                .build();
        private final Receiver receiver = query.openReceiver(exchange, 0);
        private final List<Writing> writers =
                query.openSinks(exchange, 0, 2).stream().map(Writing::new).toList();
        private final List<Reading> readers = List.of(new Reading(receiver.source(0)), new Reading(receiver.source(1)));

        private volatile boolean laneClosed;
        private volatile boolean cancelled;

        private abstract static class Driver {
            CompletableFuture<?> woken = CompletableFuture.completedFuture(null);
            RuntimeException failure;
            boolean done;

            abstract void act();

            /** Returns whether it could act. */
            final boolean step() {
                if (done || !woken.isDone()) {
                    return false;
                }
                try {
                    act();
                } catch (RuntimeException e) {
                    failure = e;
                    done = true;
                }
                return true;
            }
        }

        private final class Writing extends Driver {
            private final Sink sink;
            private int stage;

            Writing(Sink sink) {
                this.sink = sink;
            }

            @Override
            void act() {
                switch (stage++) {
                    case 0 -> sink.offer(Columns.batch(Columns.longs(allocator, "k", new long[ROWS])));
                    case 1 -> woken = sink.finishAsync();
                    default -> {
                        done = true;
                        sink.flush();
                    }
                }
            }
        }

        private static final class Reading extends Driver {
            private final Source source;
            private int rows;

            Reading(Source source) {
                this.source = source;
            }

            @Override
            void act() {
                try (Batch batch = source.poll()) {
                    rows += batch == null ? 0 : batch.rowCount();
                }
                done = source.isFinished();
                woken = source.ready();
            }
        }

        @Operation(nonParallelGroup = "first writer")
        public void writeFirst() {
            writers.get(0).step();
        }

        @Operation(nonParallelGroup = "second writer")
        public void writeSecond() {
            writers.get(1).step();
        }

        @Operation(nonParallelGroup = "first reader")
        public void readFirst() {
            readers.get(0).step();
        }

        @Operation(nonParallelGroup = "second reader")
        public void readSecond() {
            readers.get(1).step();
        }

        @Operation
        public void runBackground() {
            clock.runOne();
        }

        @Operation(runOnce = true)
        public void closeSecondLane() {
            laneClosed = true;
            receiver.source(1).close();
        }

        @Operation(runOnce = true)
        public void cancel() {
            cancelled = true;
            query.cancel("enough");
        }

        @Validate
        public void everyDriverEndsWithAllItsRowsOrAnError() {
            List<Driver> drivers = List.of(writers.get(0), writers.get(1), readers.get(0), readers.get(1));
            for (boolean moved = true; moved; ) {
                moved = clock.runOne();
                for (Driver driver : drivers) {
                    moved |= driver.step();
                }
            }
            for (Driver driver : drivers) {
                require(driver.done, "A driver was never woken.");
                if (driver.failure != null && !(cancelled && driver.failure instanceof ExchangeException)) {
                    throw driver.failure;
                }
            }
            for (Reading reader : readers.subList(0, laneClosed ? 1 : 2)) {
                require(reader.failure != null || reader.rows == 2 * ROWS, "A wrong result looks complete.");
            }
            node.close();
            allocator.close();
        }

        /** Lincheck cannot trace AssertJ's objects. */
        private static void require(boolean addToLedgers, String breach) {
            if (!addToLedgers) {
                throw new AssertionError(breach);
            }
        }
    }

    private static final class StoppedClock implements Clock {
        private final ConcurrentLinkedQueue<Runnable> offloaded = new ConcurrentLinkedQueue<>();

        boolean runOne() {
            Runnable task = offloaded.poll();
            if (task != null) {
                task.run();
            }
            return task != null;
        }

        @Override
        public long nanoTime() {
            return 0;
        }

        @Override
        public Timer schedule(Runnable task, long delayNanos) {
            return () -> {};
        }

        @Override
        public void offload(Runnable task) {
            offloaded.add(task);
        }

        @Override
        public void await(CompletableFuture<?> future, long limitNanos) {
            future.join();
        }

        @Override
        public void close() {}
    }

    private static final class Unplugged implements Transport {
        @Override
        public Address listen(Address address, Supplier<Connection.Listener> listeners) {
            return address;
        }

        @Override
        public void connect(Address address, Connection.Listener listener) {
            throw new AssertionError("Rows that stay on their node need no connection.");
        }

        @Override
        public void close() {}
    }
}
