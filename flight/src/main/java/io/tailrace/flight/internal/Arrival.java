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
final class Arrival extends ServerStreamTracer {
    private static final Context.Key<Arrival> OF_CALL = Context.key("tailrace-arrival");
    private static final long REQUEST_BYTES = 256 << 10;

    private final Intake intake;

    private volatile Runnable onBegin = () -> {};
    private volatile Consumer<Status> onRefusal = status -> {};

    @GuardedBy("this")
    private boolean begun;

    @GuardedBy("this")
    private long chargedBytes;

    private Arrival(Intake intake) {
        this.intake = intake;
    }

    static ServerStreamTracer.Factory factory(Intake intake) {
        String put = FlightServiceGrpc.getDoPutMethod().getFullMethodName();
        return new ServerStreamTracer.Factory() {
            @Override
            public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
                return method.equals(put) ? new Arrival(intake) : new SmallRequest();
            }
        };
    }

    /** The tracer of the call that is starting on this thread. */
    static Arrival current(Runnable onBegin, Consumer<Status> onRefusal) {
        Arrival arrival = requireNonNull(OF_CALL.get());
        arrival.onBegin = onBegin;
        arrival.onRefusal = onRefusal;
        return arrival;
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
        boolean fits = intake.allocator().forceAllocate(bytes);
        if (chargedBytes > intake.messageBytes()) {
            return Optional.of(Status.RESOURCE_EXHAUSTED.withDescription("A batch is larger than "
                    + intake.messageBytes()
                    + " bytes, the most that the gateway's memory allows: send smaller batches (in pyarrow, "
                    + "write_table takes max_chunksize), or give it more."));
        }
        return fits ? Optional.empty() : Optional.of(Intake.FULL);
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
            intake.allocator().releaseBytes(chargedBytes);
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
            if (receivedBytes > REQUEST_BYTES) {
                throw Statuses.error(
                        Status.RESOURCE_EXHAUSTED, "The request is larger than " + REQUEST_BYTES + " bytes.");
            }
        }
    }
}
