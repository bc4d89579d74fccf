package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/** Charges the message that gRPC is assembling for a DoPut, as its bytes come. Thread-safe. */
final class InboundMessageTracer extends ServerStreamTracer {
    private static final Context.Key<InboundMessageTracer> OF_CALL = Context.key("tailrace-arrival");
    private static final long MAX_REQUEST_BYTES = 256 << 10;

    private final IncomingMemory incoming;

    private volatile Runnable onBegin = () -> {};
    private volatile Consumer<Status> onRefusal = status -> {};

    @GuardedBy("this")
    private boolean begun;

    @GuardedBy("this")
    private long chargedBytes;

    private InboundMessageTracer(IncomingMemory incoming) {
        this.incoming = incoming;
    }

    static ServerStreamTracer.Factory factory(IncomingMemory incoming) {
        String put = FlightServiceGrpc.getDoPutMethod().getFullMethodName();
        return new ServerStreamTracer.Factory() {
            @Override
            public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                return method.equals(put) ? new InboundMessageTracer(incoming) : new SmallRequest();
            }
        };
    }

    /** The tracer of the call that is starting on this thread. */
    static InboundMessageTracer current(Runnable onBegin, Consumer<Status> onRefusal) {
        InboundMessageTracer tracer = requireNonNull(OF_CALL.get());
        tracer.onBegin = onBegin;
        tracer.onRefusal = onRefusal;
        return tracer;
    }

    @Override
    public Context filterContext(Context context) {
        return context.withValue(OF_CALL, this);
    }

    @Override
    public void inboundMessage(int number) {
        synchronized (this) {
            begun = true;
        }
        onBegin.run();
    }

    @Override
    public void inboundWireSize(long bytes) {
        charge(bytes).ifPresent(onRefusal);
    }

    private synchronized Optional<Status> charge(long bytes) {
        chargedBytes += bytes;
        boolean fits = incoming.allocator().forceAllocate(bytes);
        if (chargedBytes > incoming.messageBytes) {
            return Optional.of(Status.RESOURCE_EXHAUSTED.withDescription("A batch is larger than "
                    + incoming.messageBytes
                    + " bytes, the most that the gateway's memory allows: send smaller batches (in pyarrow, "
                    + "write_table takes max_chunksize), or give it more."));
        }
        return fits ? Optional.empty() : Optional.of(IncomingMemory.FULL);
    }

    @Override
    public void streamClosed(Status status) {
        release();
    }

    synchronized boolean hasBegun() {
        return begun;
    }

    /** How much of the present message has come. */
    synchronized long bytes() {
        return chargedBytes;
    }

    /** The message is leaving gRPC's memory. */
    synchronized void release() {
        if (chargedBytes > 0) {
            incoming.allocator().releaseBytes(chargedBytes);
        }
        chargedBytes = 0;
        begun = false;
    }

    /** The other calls carry no rows. They need no share of the memory, so a full gateway can still cancel. */
    private static final class SmallRequest extends ServerStreamTracer {
        private long receivedBytes;

        @Override
        public void inboundWireSize(long bytes) {
            receivedBytes += bytes;
            if (receivedBytes > MAX_REQUEST_BYTES) {
                throw GrpcStatuses.error(
                        Status.RESOURCE_EXHAUSTED, "The request is larger than " + MAX_REQUEST_BYTES + " bytes.");
            }
        }
    }
}
