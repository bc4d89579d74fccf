package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.tailrace.Sink;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * One sender's DoPut. It asks for a message only when the last is in the sink, so a full exchange closes the stream's
 * window and the client's write waits. Once the call has taken a sender's slot, any end but a clean one fails the
 * exchange.
 */
final class Put extends StreamCall<InputStream, PutResult> {
    /** A message that has been written begins to arrive at once. After this long, the sender has none yet. */
    private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    /** How long a sender waits for memory before it checks for a deadlock. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

    private record Place(HostedExchange exchange, int sender) {}

    private final Arrival arrival;

    @GuardedBy("this")
    private @Nullable InputStream pending;

    @GuardedBy("this")
    private boolean served;

    private volatile @Nullable Place place;

    private boolean sawRows;

    Put(ServerCall<InputStream, PutResult> call, Services services) {
        super(call, services);
        arrival = Arrival.current(this::wake, this::refuse);
    }

    @Override
    protected void serve() throws InterruptedException {
        try (BufferAllocator memory = services.intake().allocator().newChildAllocator("put", 0, Long.MAX_VALUE)) {
            Schema schema = readIntroduction(memory);
            Place own = requireNonNull(place);
            Lanes lanes = own.exchange().start(own.sender(), schema);
            try (Intake.Turn turn = services.intake().new Turn(own.exchange(), this::wake);
                    BatchDecoder decoder = new BatchDecoder(schema, lanes.exchange(), memory)) {
                Sink sink = lanes.openSink(own.sender());
                while (awaitTurnAndMessage(turn, memory)) {
                    forward(decoder, sink, turn, memory);
                    own.exchange().touch();
                }
                turn.hold(0);
                sink.finish();
            }
            own.exchange().senderDone(own.sender());
        } catch (InterruptedException | RuntimeException | Error e) {
            throw failExchange(Statuses.of(e)).asRuntimeException();
        } finally {
            discardFromNowOn();
        }
    }

    /** Claims the sender's slot, and returns its schema. The descriptor and the schema may be separate messages. */
    private Schema readIntroduction(BufferAllocator memory) throws InterruptedException {
        awaitFirstMessage(this::hasMessage);
        while (awaitMessage()) {
            try (Envelope envelope = open(memory)) {
                if (place == null) {
                    place = claim(envelope.descriptor());
                }
                if (envelope.header() != null) {
                    return Schemas.read(envelope.header());
                }
            }
            call.request(1);
        }
        throw Statuses.invalid("The stream has no schema. A sender with no rows still sends one.");
    }

    private Place claim(@Nullable FlightDescriptor descriptor) {
        List<String> path = descriptor == null ? List.of() : descriptor.getPathList();
        if (path.size() != 2) {
            throw Statuses.invalid(
                    "DoPut takes a path of the exchange's name and the sender's number, such as [\"x\", \"0\"].");
        }
        HostedExchange exchange = services.catalog().find(path.get(0));
        int sender = exchange.claimSender(path.get(1));
        stopWith(exchange);
        return new Place(exchange, sender);
    }

    /** Returns false at the stream's end. */
    private boolean awaitTurnAndMessage(Intake.Turn turn, BufferAllocator memory) throws InterruptedException {
        long expectedBytes =
                sawRows ? memory.getPeakMemoryAllocation() : services.intake().messageBytes();
        turn.hold(0);
        while (!await(() -> isHalfClosed() || turn.tryTake(expectedBytes), PATIENCE_NANOS)) {
            if (isNeeded(turn)) {
                turn.hold(expectedBytes);
                break;
            }
        }
        call.request(1);
        if (!await(this::isArriving, QUIET_NANOS)) {
            // A quiet sender must not keep the others waiting: one thread may be writing to them all.
            turn.hold(0);
            await(this::isArriving);
            turn.hold(expectedBytes);
        }
        for (long seenBytes = -1; !await(() -> isHalfClosed() || hasMessage(), PATIENCE_NANOS); ) {
            // Nor must one that has frozen in the middle of a message.
            long arrivedBytes = arrival.bytes();
            turn.hold(arrivedBytes == seenBytes ? 0 : expectedBytes);
            seenBytes = arrivedBytes;
        }
        return hasMessage();
    }

    /**
     * Waiting costs nothing while another sender has rows for the same exchange. But those that hold the memory may belong
     * to a stalled exchange, or to a merge that cannot take their rows until it has seen this sender's.
     */
    private boolean isNeeded(Intake.Turn turn) {
        HostedExchange exchange = requireNonNull(place).exchange();
        boolean merges = !exchange.description().merge().isEmpty();
        return !turn.isHeldForItsExchange() || (merges && exchange.idleNanos() > PATIENCE_NANOS);
    }

    private boolean isArriving() {
        return isHalfClosed() || hasMessage() || arrival.hasBegun();
    }

    private boolean awaitMessage() throws InterruptedException {
        await(() -> isHalfClosed() || hasMessage());
        return hasMessage();
    }

    private void forward(BatchDecoder decoder, Sink sink, Intake.Turn turn, BufferAllocator memory)
            throws InterruptedException {
        try (Envelope envelope = open(memory)) {
            if (!decoder.load(envelope)) {
                return;
            }
        }
        sawRows |= decoder.root().getRowCount() > 0;
        turn.hold(memory.getAllocatedMemory());
        sink.write(decoder.root(), decoder.dictionaries());
        services.totals().rowsPut().add(decoder.root().getRowCount());
        decoder.root().clear();
    }

    private Envelope open(BufferAllocator memory) {
        InputStream message;
        synchronized (this) {
            message = requireNonNull(pending);
            pending = null;
        }
        arrival.release();
        return Envelope.open(message, memory);
    }

    private synchronized boolean hasMessage() {
        return pending != null;
    }

    /** Returns what to tell this sender. */
    private Status failExchange(Status cause) {
        Place own = place;
        if (own == null) {
            return cause;
        }
        own.exchange().senderFailed(own.sender(), cause);
        return own.exchange().failure().getNow(cause);
    }

    /** On the event loop, so that the call is closed before more than a window of the message can follow. */
    private void refuse(Status reason) {
        close(failExchange(reason));
        stop(reason);
    }

    private synchronized void discardFromNowOn() {
        served = true;
        if (pending != null) {
            try {
                pending.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            pending = null;
        }
    }

    @Override
    public void onMessage(InputStream message) {
        synchronized (this) {
            pending = message;
            if (served) {
                discardFromNowOn();
            }
        }
        wake();
    }

    /** After a clean end all the rows are here, whether or not the client stays for the response. */
    @Override
    public void onCancel() {
        super.onCancel();
        if (!isHalfClosed()) {
            // The call's own thread may be waiting in the sink.
            var unused = failExchange(Status.CANCELLED);
        }
    }
}
