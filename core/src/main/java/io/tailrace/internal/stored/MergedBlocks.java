package io.tailrace.internal.stored;

import static java.util.Objects.requireNonNull;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** One section after another, each the merge of the tasks that have rows in it. A task's chunks serve all its sections. */
final class MergedBlocks implements StoredBlocks {
    private final List<SpanScanner> tasks;
    private final Exchange exchange;
    private final IntFunction<BlockMerger> mergers;
    private final List<SpanScanner> inputs = new ArrayList<>();
    private @Nullable BlockMerger merger;
    private int section = -1;

    /** Takes ownership of the scanners. {@code mergers} makes one for a number of inputs. */
    MergedBlocks(List<SpanScanner> tasks, Exchange exchange, IntFunction<BlockMerger> mergers) {
        this.tasks = tasks;
        this.exchange = exchange;
        this.mergers = mergers;
    }

    @Override
    public @Nullable Block next() throws IOException {
        while (true) {
            if (merger == null || merger.isFinished()) {
                if (!findNextSection()) {
                    return null;
                }
                closeMerger();
                merger = mergers.apply(inputs.size());
            }
            Block merged = merger.poll();
            if (merged != null) {
                return merged;
            }
            if (!merger.isFinished()) {
                supply(merger);
            }
        }
    }

    private boolean findNextSection() throws IOException {
        inputs.clear();
        section = SpanScanner.nextSection(tasks);
        for (SpanScanner task : tasks) {
            if (task.peekSection() == section) {
                inputs.add(task);
            }
        }
        return section != SpanScanner.END;
    }

    @Override
    public int section() {
        return section;
    }

    private void supply(BlockMerger wanting) throws IOException {
        SpanScanner task = inputs.get(wanting.wanted());
        if (task.peekSection() > section) {
            wanting.end();
            return;
        }
        Block block = requireNonNull(task.next());
        try {
            wanting.offer(block, false);
        } catch (ExchangeException e) {
            if (e.kind() == ExchangeException.Kind.UNSORTED) {
                throw new ExchangeException(
                        e.kind(),
                        "Task " + task.object().record.task() + " of stored exchange '" + exchange.name()
                                + "' did not write its rows in the order of " + exchange.mergeKeys() + ".",
                        e);
            }
            throw task.blame(e);
        }
    }

    private void closeMerger() {
        if (merger != null) {
            merger.close();
            merger = null;
        }
    }

    @Override
    public void close() {
        closeMerger();
        tasks.forEach(SpanScanner::close);
    }
}
