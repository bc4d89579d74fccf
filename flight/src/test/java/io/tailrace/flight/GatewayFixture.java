package io.tailrace.flight;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.apache.arrow.flight.Action;
import org.apache.arrow.flight.AsyncPutListener;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightRuntimeException;
import org.apache.arrow.flight.FlightStatusCode;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.Ticket;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;

/** A gateway on loopback, and Arrow's own Java client. Closing either fails if a buffer has leaked. */
abstract class GatewayFixture {
    static final Schema NUMBERS = new Schema(List.of(Field.nullable("k", new ArrowType.Int(64, true))));

    final BufferAllocator allocator = new RootAllocator();
    final ExecutorService threads = Executors.newCachedThreadPool();

    Gateway gateway;
    FlightClient client;

    final void start() {
        start(Gateway.builder());
    }

    final void start(Gateway.Builder settings) {
        gateway = settings.start();
        client = FlightClient.builder(
                        allocator,
                        Location.forGrpcInsecure("127.0.0.1", gateway.address().port()))
                .build();
    }

    @AfterEach
    final void stop() throws InterruptedException {
        threads.shutdownNow();
        if (gateway != null) {
            client.close();
            gateway.close();
        }
        allocator.close();
    }

    /** Takes JSON with single quotes. */
    final void create(String json) {
        act("create", json.replace('\'', '"'));
    }

    final void act(String action, String body) {
        client.doAction(new Action(action, body.getBytes(UTF_8))).forEachRemaining(result -> {});
    }

    final void put(String name, int sender, LongStream values) {
        try (Sender writer = new Sender(name, sender)) {
            writer.write(values);
            writer.finish();
        }
    }

    final List<Long> get(String ticket) throws Exception {
        List<Long> values = new ArrayList<>();
        try (FlightStream stream = open(ticket)) {
            while (stream.next()) {
                BigIntVector column = (BigIntVector) stream.getRoot().getVector(0);
                for (int row = 0; row < column.getValueCount(); row++) {
                    values.add(column.get(row));
                }
            }
        }
        return values;
    }

    final FlightStream open(String ticket) {
        return client.getStream(new Ticket(ticket.getBytes(UTF_8)));
    }

    static List<Long> range(long from, long to) {
        return LongStream.range(from, to).boxed().toList();
    }

    static void assertFails(FlightStatusCode code, String words, ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOfSatisfying(FlightRuntimeException.class, failure -> {
            assertThat(failure).hasMessageContaining(words);
            assertThat(failure.status().code()).isEqualTo(code);
        });
    }

    static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            assertThat(Thread.interrupted()).as("timed out").isFalse();
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** One DoPut. */
    final class Sender implements AutoCloseable {
        final VectorSchemaRoot root;
        final FlightClient.ClientStreamListener stream;

        Sender(String name, int sender) {
            this(name, sender, NUMBERS);
        }

        Sender(String name, int sender, Schema schema) {
            root = VectorSchemaRoot.create(schema, allocator);
            stream = client.startPut(FlightDescriptor.path(name, String.valueOf(sender)), root, new AsyncPutListener());
        }

        void write(LongStream values) {
            long[] all = values.toArray();
            BigIntVector column = (BigIntVector) root.getVector(0);
            column.allocateNew(all.length);
            for (int row = 0; row < all.length; row++) {
                column.set(row, all[row]);
            }
            root.setRowCount(all.length);
            stream.putNext();
        }

        void finish() {
            stream.completed();
            stream.getResult();
        }

        @Override
        public void close() {
            root.close();
        }
    }
}
