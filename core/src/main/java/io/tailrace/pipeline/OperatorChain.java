package io.tailrace.pipeline;

import io.tailrace.data.Batch;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One driver's operators, and the moving of batches between them. It knows nothing of threads or time.
 *
 * <pre>
 * closed ... closed | first -> ... -> obstacle -> ... -> sink
 * </pre>
 *
 * <p>Each step makes the move that is furthest downstream, so a batch leaves before the next comes in. The obstacle is
 * where the search for a move ended: an operator that takes no input, or else the first, which has no output.
 */
final class OperatorChain {
    private final String stage;
    private final List<Operator.Factory<?>> factories;
    private final DriverContext context;
    private final List<Operator> operators = new ArrayList<>();
    /** The future that each operator last gave, so that a long-lived one does not collect a callback for every wait. */
    private final @Nullable CompletableFuture<?>[] awaited;

    private int first;
    private int obstacle;
    private int emptyWaits;

    OperatorChain(String stage, List<Operator.Factory<?>> factories, DriverContext context) {
        this.stage = stage;
        this.factories = factories;
        this.context = context;
        awaited = new CompletableFuture<?>[factories.size()];
    }

    boolean isFinished() {
        return first == factories.size();
    }

    /** Makes one move, and returns false if there is none. */
    boolean step() throws Exception {
        while (operators.size() < factories.size()) {
            operators.add(factories.get(operators.size()).create(context));
        }
        boolean moved = retireFinished() || moveBatch();
        emptyWaits = moved ? 0 : emptyWaits;
        return moved;
    }

    /** The source is left to {@link #moveBatch}, which asks it only when it has no batch. */
    private boolean retireFinished() throws Exception {
        for (int i = operators.size() - 1; i >= Math.max(first, 1); i--) {
            if (operators.get(i).isFinished()) {
                retire(i);
                return true;
            }
        }
        return false;
    }

    private boolean moveBatch() throws Exception {
        for (obstacle = operators.size() - 1; obstacle > first; obstacle--) {
            SinkOperator taker = (SinkOperator) operators.get(obstacle);
            if (!taker.needsInput()) {
                return false;
            }
            SourceOperator giver = (SourceOperator) operators.get(obstacle - 1);
            Batch batch = giver.poll();
            if (batch != null) {
                if (batch.rowCount() == 0) {
                    batch.close();
                } else {
                    taker.push(batch);
                }
                return true;
            }
            if (giver.isFinished()) {
                retire(obstacle - 1);
                return true;
            }
        }
        return false;
    }

    /** Closes a finished operator and all before it, which is the short circuit. */
    private void retire(int last) throws Exception {
        while (first <= last) {
            operators.get(first++).close();
        }
        if (!isFinished()) {
            ((SinkOperator) operators.get(first)).finish();
        }
    }

    /**
     * After a step that made no move, has {@code wake} run when another may. Returns false if one may now.
     *
     * @throws IllegalStateException if nothing could ever wake the driver
     */
    @SuppressWarnings({"FutureReturnValueIgnored", "ReferenceEquality"})
    boolean await(Runnable wake) {
        for (int i = obstacle; i < operators.size(); i++) {
            CompletableFuture<?> ready = operators.get(i).ready();
            if (ready == null) {
                if (i == obstacle) {
                    checkNotStuck();
                    return false;
                }
            } else if (ready.isDone()) {
                ready.join();
                emptyWaits = 0;
                return false;
            } else if (ready != awaited[i]) {
                awaited[i] = ready;
                ready.whenComplete((ignored, failure) -> wake.run());
            }
        }
        emptyWaits = 0;
        return true;
    }

    /** Throws the failure of a future that was awaited, even if its operator would not return it again. */
    void checkAwaited() {
        for (int i = first; i < awaited.length; i++) {
            CompletableFuture<?> future = awaited[i];
            if (future != null && future.isCompletedExceptionally()) {
                future.join();
            }
        }
    }

    /** Once is allowed: what the operator waited for may have come between the step and the call of ready(). */
    private void checkNotStuck() {
        if (++emptyWaits > 1) {
            throw new IllegalStateException(
                    "Operator " + operators.get(obstacle).getClass().getName() + " of '" + stage
                            + "' is not finished, can make no progress, and gives no future to wait for from ready().");
        }
    }

    /** Whether the last step ended at the sink, rather than for lack of input. */
    boolean waitsForOutput() {
        return obstacle == factories.size() - 1;
    }

    /** Closes the operators that are still open, whatever they throw. */
    void close(Consumer<Throwable> onFailure) {
        while (first < operators.size()) {
            try {
                operators.get(first++).close();
            } catch (Throwable e) {
                onFailure.accept(e);
            }
        }
    }
}
