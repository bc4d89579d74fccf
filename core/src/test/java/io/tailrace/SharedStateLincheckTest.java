package io.tailrace;

import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import io.tailrace.data.Batch;
import org.apache.arrow.memory.BufferAllocator;
import java.util.concurrent.Callable;
import io.tailrace.internal.transport.Clock;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.Columns;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import io.tailrace.internal.transport.Connection;
import io.tailrace.spec.Exchange;
import io.tailrace.error.ExchangeException;
import java.util.concurrent.Executors;
import io.tailrace.error.ExchangeException.Kind;
import java.util.List;
import io.tailrace.spec.Partitioning;
import org.apache.arrow.memory.RootAllocator;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import io.tailrace.internal.transport.Transport;
import static io.tailrace.testing.Cluster.await;

import org.jetbrains.lincheck.Lincheck;
import org.junit.jupiter.api.Tag;

/**
 * A real sink and receiver, on threads whose interleavings Lincheck explores. No timer ever fires, so a lost wake-up is
 * a deadlock, which Lincheck reports. Every run must also end with no memory held.
 */
@Tag("lincheck")
class SharedStateLincheckTest {
    private static final int INTERLEAVINGS = 150 * Integer.getInteger("seeds", 1);
    private static final int ROWS = 200;

    /** One node with buffers so small that its writers must wait for its readers. */
    private static final class Rig {
        final BufferAllocator allocator = new RootAllocator();
        final Node node = Node.builder().allocator(allocator).start(new StoppedClock(), (clock, meters) -> new Unplugged());
        final Query query = node.openQuery("q", List.of(node.address()));
        final Receiver receiver;
        final List<Sink> sinks;
        final AtomicLong rowsRead = new AtomicLong();
        final ConcurrentLinkedQueue<Throwable> failures = new ConcurrentLinkedQueue<>();

        Rig(Partitioning partitioning, int writers, int drivers) {
            Exchange exchange = Exchange.builder("x", Cluster.KEYS)
                    .partitioning(partitioning)
                    .senders(query.members())
                    .receivers(query.members())
                    .driversPerReceiver(drivers)
                    .driverLevel(partitioning instanceof Partitioning.Broadcast)
                    .batchRows(100)
                    .receiverBufferBytes(4096)
                    .sinkBufferBytes(4096)
                    .build();
            receiver = query.openReceiver(exchange, 0);
            sinks = query.openSinks(exchange, 0, writers);
        }

        Void write(int writer, int rows) throws InterruptedException {
            sinks.get(writer).write(Columns.batch(Columns.longs(allocator, "k", rows, row -> row)));
            sinks.get(writer).finish();
            return null;
        }

        Void read(int driver) throws InterruptedException {
            for (Batch next = receiver.source(driver).take(); next != null; next = receiver.source(driver).take()) {
                rowsRead.addAndGet(next.rowCount());
                next.close();
            }
            return null;
        }

        /** Runs each part on its own thread, and then checks for leaks. */
        void race(Callable<?>... parts) {
            List<Thread> threads = new ArrayList<>();
            for (Callable<?> part : parts) {
                threads.add(new Thread(() -> {
                    try {
                        part.call();
                    } catch (Exception e) {
                        failures.add(e);
                    }
                }));
            }
            threads.forEach(Thread::start);
            try {
                for (Thread thread : threads) {
                    thread.join();
                }
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
            node.close();
            allocator.close();
        }
    }

    @Test
    void twoWritersAndAReaderLoseNoRowAndNoWakeUp() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Rig rig = new Rig(Partitioning.gather(), 2, 1);
            rig.race(() -> rig.write(0, 3 * ROWS), () -> rig.write(1, ROWS), () -> rig.read(0));
            require(rig.failures.isEmpty() && rig.rowsRead.get() == 4 * ROWS, rig);
        });
    }

    @Test
    void twoDriversShareALaneAndBothSeeItsEnd() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Rig rig = new Rig(Partitioning.gather(), 1, 2);
            rig.race(() -> rig.write(0, ROWS), () -> rig.read(0), () -> rig.read(1));
            require(rig.failures.isEmpty() && rig.rowsRead.get() == ROWS, rig);
        });
    }

    @Test
    void aLaneThatClosesAsBatchesArriveLeavesTheOtherWhole() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Rig rig = new Rig(Partitioning.broadcast(), 1, 2);
            rig.race(() -> rig.write(0, 3 * ROWS), () -> rig.read(0), Executors.callable(rig.receiver.source(1)::close));
            require(rig.failures.isEmpty() && rig.rowsRead.get() == 3 * ROWS, rig);
        });
    }

    @Test
    void closingTheQueryAtAnyPointLeavesEveryRowOrAnError() {
        Lincheck.runConcurrentTest(INTERLEAVINGS, () -> {
            Rig rig = new Rig(Partitioning.gather(), 1, 1);
            AtomicBoolean readToEnd = new AtomicBoolean();
            rig.race(
                    () -> rig.write(0, ROWS),
                    () -> {
                        rig.read(0);
                        return readToEnd.getAndSet(true);
                    },
                    Executors.callable(rig.query::close));
            require(!readToEnd.get() || rig.rowsRead.get() == ROWS, rig);
            require(rig.failures.stream().allMatch(e -> e instanceof ExchangeException known && known.kind() == Kind.CANCELLED), rig);
        });
    }

    private static void require(boolean promise, Rig rig) {
        if (!promise) {
            throw new AssertionError(rig.rowsRead + " rows were read, with the failures " + rig.failures);
        }
    }

    private static final class StoppedClock implements Clock {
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
            // A blocking writer leaves nothing that needs the background.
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
