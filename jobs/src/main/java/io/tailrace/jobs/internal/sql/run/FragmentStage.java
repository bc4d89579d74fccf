package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.checkpoint.StoredStage;
import io.tailrace.jobs.internal.checkpoint.TaskAttempt;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.checkpoint.TaskStage;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.sql.plan.SqlFragment;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.sql.plan.StageGraph;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.stored.PartitionSizes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.arrow.util.AutoCloseables;

/**
 * A fragment as tasks. The job has been checked to give the same answer on any number of workers, so each task takes the
 * place of one worker: it reads its share of each table, the same range of each partitioned input, and all of each
 * broadcast. What is gathered goes to task 0, and a fragment that worker 0 would run alone has only that task.
 */
abstract class FragmentStage implements TaskStage {
    /** A task may build several hash tables. */
    private static final long BYTES_PER_SLOT = 256 << 20;

    private final SqlFragment fragment;
    private final StageGraph graph;
    private final TableCatalog tables;
    private final WorkerContext context;
    private final long taskBytes;
    private final List<StageExchange> exchanges;
    private final List<Integer> inputs;

    /** The tables that it scans, by the names that it uses. */
    private final List<String> scanned;

    /** Those that no earlier stage scans, so that each row is counted once. */
    private final List<String> counted;

    FragmentStage(SqlFragment fragment, SqlTasks plan) {
        this.fragment = fragment;
        this.graph = plan.graph();
        this.tables = plan.tables();
        this.context = plan.context();
        this.taskBytes = plan.taskBytes();
        exchanges = graph.inputs(fragment);
        inputs = exchanges.stream().map(plan::numberOf).toList();
        scanned = fragment.scans().keySet().stream()
                .filter(name -> tables.table(name).isPresent())
                .sorted()
                .toList();
        counted = scanned.stream().filter(plan::isFirstScan).toList();
    }

    @Override
    public String name() {
        return fragment.name();
    }

    @Override
    public List<Integer> inputs() {
        return inputs;
    }

    @Override
    public int slots() {
        return (int) Math.max(
                1, Math.min(context.resources().threads(), context.resources().duckDbBytes() / BYTES_PER_SLOT));
    }

    /** A task beyond the ranges gets no partition. */
    @Override
    public List<Range> tasks(List<StoredStage> stored) throws IOException {
        List<StoredStage> partitioned = IntStream.range(0, stored.size())
                .filter(input -> !exchanges.get(input).isWhole())
                .mapToObj(stored::get)
                .toList();
        List<Range> tasks = new ArrayList<>();
        if (!partitioned.isEmpty()) {
            int partitions = partitioned.get(0).exchange().partitions();
            long[] bytes = new long[partitions];
            for (StoredStage input : partitioned) {
                PartitionSizes sizes = input.sizes();
                // Rows that go to every partition are in each one's size, but a task reads them once.
                long replicated = sizes.bytes(0, 1) + sizes.bytes(1, partitions) - sizes.bytes(0, partitions);
                Arrays.setAll(
                        bytes, partition -> bytes[partition] + sizes.bytes(partition, partition + 1) - replicated);
            }
            tasks.addAll(TaskSizes.runs(
                    partitions, partition -> bytes[partition], TaskSizes.readerBytes(taskBytes, partitioned)));
        }
        int shares = scanned.stream()
                .filter(this::isShared)
                .mapToInt(name -> Math.min(
                        tables.splits(name).size(),
                        TaskSizes.count(tables.uncompressedBytes(name), TaskSizes.SCAN_FACTOR * taskBytes)))
                .max()
                .orElse(1);
        while (tasks.size() < Math.max(1, shares)) {
            tasks.add(Range.of(0, 0));
        }
        return tasks;
    }

    private boolean isShared(String table) {
        return !fragment.singleNode() && !tables.isReadWhole(table);
    }

    /** Runs the task's part of the fragment. */
    final void execute(TaskAttempt attempt, Work work) throws Exception {
        TableCatalog.Share share = new TableCatalog.Share(attempt.task(), attempt.tasks());
        List<StoredInput> opened = new ArrayList<>();
        try (AutoCloseable copies = () -> tables.release(share);
                AutoCloseable tablesOfInputs = () -> AutoCloseables.close(opened)) {
            for (int i = 0; i < exchanges.size(); i++) {
                StageExchange exchange = exchanges.get(i);
                StoredStage input = attempt.inputs().get(i);
                Range range =
                        exchange.isWhole() ? Range.of(0, exchange.reaches(attempt.task()) ? 1 : 0) : attempt.range();
                if (range.from() < range.to()) {
                    opened.add(new StoredInput(
                            exchange,
                            fragment,
                            () -> attempt.read(input, input.outputs(), range.from(), range.to()),
                            context));
                }
            }
            opened.forEach(StoredInput::load);
            FragmentExecution execution = new FragmentExecution(fragment, graph, tables, opened, share, context);
            var unused =
                    execution.run(CompletableFuture.completedFuture(null), session -> work.run(execution, session));
        }
        for (String table : counted) {
            List<Split> splits = isShared(table)
                    ? Split.share(tables.splits(table), share.index(), share.count())
                    : attempt.task() == 0 ? tables.splits(table) : List.of();
            attempt.addRowsRead(tables.rowsIn(table, splits));
        }
    }

    /** What is done with the fragment's query. */
    @FunctionalInterface
    interface Work {
        void run(FragmentExecution execution, DuckDbSession session) throws Exception;
    }
}
