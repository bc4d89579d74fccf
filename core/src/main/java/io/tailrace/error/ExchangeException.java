package io.tailrace.error;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A query failed, or a node refused to start or open something. The message names the cause. */
public sealed class ExchangeException extends RuntimeException permits TaskOutputException {
    /** The longest {@link #code()}. */
    public static final int MAX_CODE_CHARS = 256;

    /** The largest {@link #payload()}. */
    public static final int MAX_PAYLOAD_BYTES = 64 << 10;

    private static final int MAX_CAUSES = 16;
    private static final long serialVersionUID = 1L;

    /** Why. Later releases may add kinds. */
    public enum Kind {
        /** A member cancelled the query, or closed it with work still open. */
        CANCELLED,
        /** A member's own code failed, and it failed the query with that cause. */
        FAILED,
        /** A member died, froze, restarted or left too early. */
        PEER_LOST,
        /** A member or a receiver did not come in time, or the query passed its deadline. */
        TIMED_OUT,
        /** Members waited on each other and none made progress. */
        STALLED,
        /** Members describe the query or an exchange differently. */
        MISMATCH,
        /** A memory limit, or the limit on a row's size, is too small. */
        MEMORY,
        /** Bytes from a peer or from a spill file break the format, or a stored task's output is missing or damaged. */
        CORRUPT,
        /** A sender into a merging receiver wrote rows out of order. */
        UNSORTED,
        /** A spill file could not be written or read. */
        SPILL,
        /** A peer's secret, certificate or protocol version was not accepted, or a stored format is too new. */
        REFUSED,
        /** The node cannot start as it was set up. */
        CONFIGURATION
    }

    private final Kind kind;
    private final int originRank;
    private final String code;
    private final byte[] payload;

    public ExchangeException(Kind kind, String message) {
        this(kind, message, null);
    }

    public ExchangeException(Kind kind, String message, @Nullable Throwable cause) {
        this(kind, message, cause, -1, "", new byte[0]);
    }

    /**
     * With every detail. An engine need not make one: see {@code Query.fail}.
     *
     * @param originRank negative for none
     * @param code empty for none
     */
    public ExchangeException(
            Kind kind, String message, @Nullable Throwable cause, int originRank, String code, byte[] payload) {
        super(message, cause);
        if (code.length() > MAX_CODE_CHARS || payload.length > MAX_PAYLOAD_BYTES) {
            throw new IllegalArgumentException("A failure takes a code of up to " + MAX_CODE_CHARS
                    + " characters and a payload of up to " + MAX_PAYLOAD_BYTES + " bytes, not " + code.length()
                    + " and "
                    + payload.length + ".");
        }
        this.kind = kind;
        this.originRank = originRank;
        this.code = code;
        this.payload = payload.clone();
    }

    public Kind kind() {
        return kind;
    }

    /** The rank of the member where the query's failure began. It is empty for a refusal that failed no query. */
    public OptionalInt originRank() {
        return originRank < 0 ? OptionalInt.empty() : OptionalInt.of(originRank);
    }

    /** The code that the engine gave to {@code Query.fail}. */
    public Optional<String> code() {
        return code.isEmpty() ? Optional.empty() : Optional.of(code);
    }

    /** A copy of the bytes that the engine gave to {@code Query.fail}, which are none by default. */
    public byte[] payload() {
        return payload.clone();
    }

    /**
     * The class and message of each of the first 16 causes, outermost first. Only the member where the failure began has
     * the exceptions themselves. On the others {@link #getCause} leads to stand-ins that hold this text.
     */
    public List<String> causes() {
        return Stream.iterate(getCause(), Objects::nonNull, Throwable::getCause)
                .limit(MAX_CAUSES)
                .map(Throwable::toString)
                .toList();
    }
}
