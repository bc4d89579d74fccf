package io.tailrace.error;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A task's output in a stored exchange is missing, damaged or discarded. Pass it to {@code ExchangeStore.discard}, and
 * run the task again. Its kind is {@link Kind#CORRUPT}.
 */
public final class TaskOutputException extends ExchangeException {
    private static final long serialVersionUID = 1L;

    private static final String CODE = "tailrace.task-output";
    private static final int MAX_DEPTH = 64;

    /** As the payload has them, which takes them to the other members of a query. */
    private static final Pattern FIELDS = Pattern.compile("([^/]+)/([0-9]{1,9})/([^/]*)");

    private final String exchange;
    private final int task;
    private final String attemptId;

    /** The attempt's id is empty if it is not known. */
    public TaskOutputException(String exchange, int task, String attemptId, String message, @Nullable Throwable cause) {
        super(Kind.CORRUPT, message, cause, -1, CODE, (exchange + "/" + task + "/" + attemptId).getBytes(UTF_8));
        this.exchange = exchange;
        this.task = task;
        this.attemptId = attemptId;
    }

    /** Finds one in a failure or its causes, also where it failed a query on another member. */
    public static Optional<TaskOutputException> find(Throwable failure) {
        Throwable next = failure;
        for (int depth = 0; next != null && depth < MAX_DEPTH; depth++, next = next.getCause()) {
            if (next instanceof TaskOutputException found) {
                return Optional.of(found);
            }
            if (next instanceof ExchangeException relayed && relayed.code().equals(Optional.of(CODE))) {
                Matcher fields = FIELDS.matcher(new String(relayed.payload(), UTF_8));
                if (fields.matches()) {
                    return Optional.of(new TaskOutputException(
                            fields.group(1),
                            Integer.parseInt(fields.group(2)),
                            fields.group(3),
                            String.valueOf(relayed.getMessage()),
                            relayed));
                }
            }
        }
        return Optional.empty();
    }

    /** The name of the stored exchange. */
    public String exchange() {
        return exchange;
    }

    public int task() {
        return task;
    }

    /** Empty if the task has no committed attempt, or its commit record cannot be read. */
    public Optional<String> attemptId() {
        return attemptId.isEmpty() ? Optional.empty() : Optional.of(attemptId);
    }
}
