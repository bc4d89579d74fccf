package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Drops a call's stream with all that is queued on it. Closing a call only queues its status behind the messages that the
 * client has not taken. gRPC lets a server do more in one way: it resets a stream whose context has timed out.
 */
final class StreamResetter extends ServerStreamTracer {
    static final ServerStreamTracer.Factory FACTORY = new ServerStreamTracer.Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
            return new StreamResetter();
        }
    };

    private static final Context.Key<StreamResetter> OF_CALL = Context.key("tailrace-reset");

    private volatile Context.@Nullable CancellableContext parent;

    /** The instance for the call that is starting on this thread. */
    static StreamResetter current() {
        return requireNonNull(OF_CALL.get());
    }

    @Override
    public Context filterContext(Context context) {
        Context.CancellableContext own = context.withValue(OF_CALL, this).withCancellation();
        parent = own;
        return own;
    }

    /** Any thread. */
    void run() {
        requireNonNull(parent).cancel(new TimeoutException("The client did not take the end of its call."));
    }
}
