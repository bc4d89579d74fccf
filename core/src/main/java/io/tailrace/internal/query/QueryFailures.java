package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import java.nio.ByteBuffer;
import org.apache.arrow.memory.OutOfMemoryException;

/** Turns whatever was thrown into the query's failure, and into the message that tells the other members. */
final class QueryFailures {
    private static final int MAX_TEXT_CHARS = 4000;

    private QueryFailures() {}

    static ExchangeException explain(Throwable thrown, String query, Address self, QueryMemory memory) {
        Throwable cause = Rethrow.unwrap(thrown);
        if (cause instanceof ExchangeException known) {
            return known;
        } else if (cause instanceof OutOfMemoryException full) {
            return memory.hasRefused(full)
                    ? memory.exhausted(cause)
                    : new ExchangeException(Kind.MEMORY, failedOn(query, self, cause), cause);
        } else if (cause instanceof InterruptedException) {
            return new ExchangeException(
                    Kind.CANCELLED, "Query '" + query + "' was interrupted on " + self + ".", cause);
        }
        return new ExchangeException(Kind.FAILED, failedOn(query, self, cause), cause);
    }

    private static String failedOn(String query, Address self, Throwable cause) {
        return "Query '" + query + "' failed on " + self + ": "
                + (cause.getMessage() == null ? cause : cause.getMessage());
    }

    /** The failure as one that began on this member, whatever it says: it may have come from another query. */
    static ExchangeException beganAt(int rank, ExchangeException failure) {
        ExchangeException placed = Rethrow.copy(failure, rank);
        placed.setStackTrace(failure.getStackTrace());
        return placed;
    }

    /** What the other members are told of a failure that began here. */
    static Message.Fail report(ExchangeException failure, Address self) {
        String text = cut(String.valueOf(failure.getMessage()));
        return new Message.Fail(
                failure.kind(),
                text.contains(self.toString()) ? text : "On " + self + ": " + text,
                failure.originRank().orElseThrow(),
                failure.causes().stream().map(QueryFailures::cut).toList(),
                failure.code().orElse(""),
                ByteBuffer.wrap(failure.payload()));
    }

    private static String cut(String text) {
        return text.length() > MAX_TEXT_CHARS ? text.substring(0, MAX_TEXT_CHARS) + "..." : text;
    }

    /** A failure that another member has reported. */
    static ExchangeException reported(Message.Fail report) {
        Throwable cause = null;
        for (int i = report.causes().size() - 1; i >= 0; i--) {
            cause = new RemoteCause(report.causes().get(i), cause);
        }
        byte[] payload = new byte[report.payload().remaining()];
        report.payload().duplicate().get(payload);
        return new ExchangeException(report.kind(), report.text(), cause, report.origin(), report.code(), payload);
    }
}
