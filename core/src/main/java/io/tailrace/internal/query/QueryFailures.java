package io.tailrace.internal.query;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.error.Rethrow;
import io.tailrace.internal.memory.QueryMemory;
import io.tailrace.internal.wire.Message;
import io.tailrace.spec.Address;
import org.apache.arrow.memory.OutOfMemoryException;

/** Turns whatever was thrown into the query's failure, and into the message that tells the other members. */
final class QueryFailures {
    private static final int MAX_TEXT_CHARS = 4000;

    private QueryFailures() {}

    static ExchangeException explain(Throwable thrown, String query, Address self, QueryMemory memory) {
        Throwable cause = Rethrow.unwrap(thrown);
        if (cause instanceof ExchangeException known) {
            return known;
        } else if (cause instanceof OutOfMemoryException) {
            return memory.exhausted(cause);
        } else if (cause instanceof InterruptedException) {
            return new ExchangeException(
                    Kind.CANCELLED, "Query '" + query + "' was interrupted on " + self + ".", cause);
        }
        String reason = cause.getMessage() == null ? cause.toString() : cause.getMessage();
        return new ExchangeException(Kind.FAILED, "Query '" + query + "' failed on " + self + ": " + reason, cause);
    }

    /** What the other members are told of a failure that began here. */
    static Message.Fail report(ExchangeException failure, Address self) {
        String text = String.valueOf(failure.getMessage());
        if (text.length() > MAX_TEXT_CHARS) {
            text = text.substring(0, MAX_TEXT_CHARS) + "...";
        }
        boolean saysWhere = text.contains(self.toString());
        return new Message.Fail(failure.kind(), saysWhere ? text : "On " + self + ": " + text);
    }
}
