package io.tailrace.flight.internal;

import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.tailrace.error.ExchangeException;
import java.util.concurrent.CompletionException;
import org.apache.arrow.memory.OutOfMemoryException;

/** Turns failures into gRPC statuses for clients. */
final class GrpcStatuses {
    static final Status SHUTTING_DOWN = Status.UNAVAILABLE.withDescription("The gateway is shutting down.");

    /** A status travels in a header, and clients refuse large ones. */
    private static final int MAX_CHARS = 700;

    private GrpcStatuses() {}

    static StatusRuntimeException invalid(String sentence) {
        return error(Status.INVALID_ARGUMENT, sentence);
    }

    static StatusRuntimeException error(Status code, String sentence) {
        return with(code, sentence).asRuntimeException();
    }

    static Status with(Status code, String sentence) {
        return code.withDescription(
                sentence.length() > MAX_CHARS ? sentence.substring(0, MAX_CHARS) + "..." : sentence);
    }

    static Status of(Throwable failure) {
        String message = String.valueOf(failure.getMessage());
        if (failure instanceof CompletionException && failure.getCause() != null) {
            return of(failure.getCause());
        } else if (failure instanceof StatusRuntimeException known) {
            return known.getStatus();
        } else if (failure instanceof ExchangeException exchange) {
            return switch (exchange.kind()) {
                case MEMORY, SPILL -> with(Status.RESOURCE_EXHAUSTED, message);
                case UNSORTED -> with(Status.INVALID_ARGUMENT, message);
                default ->
                    exchange.getCause() instanceof IllegalArgumentException badRows
                            ? of(badRows)
                            : with(Status.ABORTED, message);
            };
        } else if (failure instanceof OutOfMemoryException) {
            return IncomingMemory.FULL;
        } else if (failure instanceof IllegalArgumentException) {
            return with(Status.INVALID_ARGUMENT, message);
        } else if (failure instanceof InterruptedException) {
            return SHUTTING_DOWN;
        }
        return with(Status.INTERNAL, failure.toString());
    }
}
