package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.Optional;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.jspecify.annotations.Nullable;

/**
 * Charges the message that gRPC is assembling for a DoPut, as its bytes come. What is thrown here, gRPC ends the call
 * with. Thread-safe.
 */
final class Arrival extends ServerStreamTracer {
    private static final Context.Key<Arrival> OF_CALL = Context.key("tailrace-arrival");
    private static final long REQUEST_BYTES = 256 << 10;

    private final Intake intake;

    private volatile Runnable onBegin = () -> {};

    @GuardedBy("this")
    private boolean begun;

    @GuardedBy("this")
    private long chargedBytes;

    @GuardedBy("this")
    private @Nullable Status refusal;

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

    /** That of the call which is starting on this thread. */
    static Arrival current(Runnable onBegin) {
        Arrival arrival = requireNonNull(OF_CALL.get());
        arrival.onBegin = onBegin;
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
    public synchronized void inboundWireSize(long bytes) {
        chargedBytes += bytes;
        boolean fits = intake.allocator().forceAllocate(bytes);
        if (chargedBytes > intake.messageBytes()) {
            refusal = Status.RESOURCE_EXHAUSTED.withDescription("A batch is larger than " + intake.messageBytes()
                    + " bytes, the most that the gateway's memory allows: send smaller batches (in pyarrow, "
                    + "write_table takes max_chunksize), or give it more.");
        } else if (!fits) {
            refusal = Intake.FULL;
        }
        if (refusal != null) {
            throw refusal.asRuntimeException();
        }
    }

    @Override
    public void streamClosed(Status status) {
        release();
    }

    synchronized boolean hasBegun() {
        return begun;
    }

    /** Why the call was ended here, if it was. */
    synchronized Optional<Status> refusal() {
        return Optional.ofNullable(refusal);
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
