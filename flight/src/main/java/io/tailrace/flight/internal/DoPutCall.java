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
final class DoPutCall extends StreamCall<InputStream, PutResult> {
    /** A message that has been written begins to arrive at once. After this long, the sender has none yet. */
    private static final long QUIET_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    /** How long a sender waits for memory before it checks for a deadlock. */
    private static final long RECHECK_NANOS = TimeUnit.SECONDS.toNanos(2);

    private record SenderSlot(HostedExchange exchange, int sender) {}

    private final InboundMessageTracer tracer;

    @GuardedBy("this")
    private @Nullable InputStream pending;

    @GuardedBy("this")
    private boolean served;

    private volatile @Nullable SenderSlot slot;

    private long putRows;
    private long putBytes;

    DoPutCall(ServerCall<InputStream, PutResult> call, GatewayServices services) {
        super(call, services);
        tracer = InboundMessageTracer.current(this::wake, this::refuse);
    }

    @Override
    protected void serve() throws InterruptedException {
        try (BufferAllocator memory = services.incoming().allocator().newChildAllocator("put", 0, Long.MAX_VALUE)) {
            Schema schema = readSchema(memory);
            SenderSlot own = requireNonNull(slot);
            RunningExchange running = own.exchange().start(own.sender(), schema);
            try (IncomingMemory.Claim claim = services.incoming().new Claim(own.exchange(), this::wake);
                    BatchDecoder decoder = new BatchDecoder(schema, running.exchange(), memory)) {
                Sink sink = running.openSink(own.sender());
                while (awaitMemoryAndMessage(claim, memory)) {
                    forward(decoder, sink, claim, memory);
                    own.exchange().touch();
                }
                claim.hold(0);
                sink.finish();
            }
            own.exchange().rows.senderFinished(own.sender(), putRows, putBytes);
            own.exchange().senderDone(own.sender());
        } catch (InterruptedException | RuntimeException | Error e) {
            throw failExchange(GrpcStatuses.of(e)).asRuntimeException();
        } finally {
            discardFromNowOn();
        }
    }

    /** Claims the sender's slot, and returns its schema. The descriptor and the schema may be separate messages. */
    private Schema readSchema(BufferAllocator memory) throws InterruptedException {
        awaitFirstMessage(this::hasMessage);
        while (awaitMessage()) {
            try (FlightMessage data = open(memory)) {
                if (slot == null) {
                    slot = claim(data.descriptor());
                }
                if (data.header() != null) {
                    return SenderSchemas.read(data.header());
                }
            }
            call.request(1);
        }
        throw GrpcStatuses.invalid("The stream has no schema. A sender with no rows still sends one.");
    }

    private SenderSlot claim(@Nullable FlightDescriptor descriptor) {
        List<String> path = descriptor == null ? List.of() : descriptor.getPathList();
        if (path.size() != 2) {
            throw GrpcStatuses.invalid(
                    "DoPut takes a path of the exchange's name and the sender's number, such as [\"x\", \"0\"].");
        }
        HostedExchange exchange = services.catalog().find(path.get(0));
        int sender = exchange.claimSender(path.get(1));
        stopWith(exchange);
        return new SenderSlot(exchange, sender);
    }

    /** Returns false at the stream's end. */
    private boolean awaitMemoryAndMessage(IncomingMemory.Claim claim, BufferAllocator memory)
            throws InterruptedException {
        long expectedBytes = putRows > 0 ? memory.getPeakMemoryAllocation() : services.incoming().messageBytes;
        claim.hold(0);
        while (!await(() -> isHalfClosed() || claim.tryTake(expectedBytes), RECHECK_NANOS)) {
            if (isNeeded(claim)) {
                claim.hold(expectedBytes);
                break;
            }
        }
        call.request(1);
        if (!await(this::isArriving, QUIET_NANOS)) {
            // A quiet sender must not keep the others waiting: one thread may be writing to them all.
            claim.hold(0);
            await(this::isArriving);
            claim.hold(expectedBytes);
        }
        for (long seenBytes = -1; !await(() -> isHalfClosed() || hasMessage(), RECHECK_NANOS); ) {
            // Nor must one that has frozen in the middle of a message.
            long arrivedBytes = tracer.bytes();
            claim.hold(arrivedBytes == seenBytes ? 0 : expectedBytes);
            seenBytes = arrivedBytes;
        }
        return hasMessage();
    }

    /**
     * Waiting costs nothing while another sender has rows for the same exchange. But those that hold the memory may belong
     * to a stalled exchange, or to a merge that cannot take their rows until it has seen this sender's.
     */
    private boolean isNeeded(IncomingMemory.Claim claim) {
        HostedExchange exchange = requireNonNull(slot).exchange();
        boolean merges = !exchange.request.merge().isEmpty();
        return !claim.isHeldForItsExchange() || (merges && exchange.idleNanos() > RECHECK_NANOS);
    }

    private boolean isArriving() {
        return isHalfClosed() || hasMessage() || tracer.hasBegun();
    }

    private boolean awaitMessage() throws InterruptedException {
        await(() -> isHalfClosed() || hasMessage());
        return hasMessage();
    }

    private void forward(BatchDecoder decoder, Sink sink, IncomingMemory.Claim claim, BufferAllocator memory)
            throws InterruptedException {
        try (FlightMessage data = open(memory)) {
            if (!decoder.load(data)) {
                return;
            }
        }
        putRows += decoder.root().getRowCount();
        putBytes += memory.getAllocatedMemory();
        claim.hold(memory.getAllocatedMemory());
        sink.write(decoder.root(), decoder.dictionaries());
        services.counters().rowsPut().add(decoder.root().getRowCount());
        decoder.root().clear();
    }

    private FlightMessage open(BufferAllocator memory) {
        InputStream message;
        synchronized (this) {
            message = requireNonNull(pending);
            pending = null;
        }
        tracer.release();
        return FlightMessage.open(message, memory);
    }

    private synchronized boolean hasMessage() {
        return pending != null;
    }

    /** Returns what to tell this sender. */
    private Status failExchange(Status cause) {
        SenderSlot own = slot;
        if (own == null) {
            return cause;
        }
        own.exchange().senderFailed(own.sender(), cause);
        return own.exchange().failure.getNow(cause);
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
