package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.IOException;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * Has each row group verified just before DuckDB may read it. A split that is only read needs few checks. A relation
 * needs more, since DuckDB uses statistics to answer a query over it.
 *
 * @param files finds a split's file
 * @param queried gives the leaves of a file that a query may filter, sort or aggregate
 */
record VerifyingParquetScan(
        TableScan scan, Worker worker, Function<InputFile, ParquetFile> files, Function<InputFile, BitSet> queried)
        implements TableScan {
    @Override
    public RowSchema rowSchema() {
        return scan.rowSchema();
    }

    @Override
    public int keyField(int column) {
        return scan.keyField(column);
    }

    @Override
    public List<Split> splits() {
        return scan.splits();
    }

    @Override
    public ArrowReader open(Split split) throws IOException {
        ParquetFile file = files.apply(split.file());
        file.rowGroupsOf(split).forEach(group -> file.verify(group, new BitSet()));
        return scan.open(split);
    }

    @Override
    public void createView(String name, List<Split> splits) throws IOException {
        verifyForQueries(splits);
        scan.createView(name, splits);
    }

    @Override
    public String select(String name, List<Split> splits) throws IOException {
        verifyForQueries(splits);
        return scan.select(name, splits);
    }

    private void verifyForQueries(List<Split> splits) {
        Queue<Runnable> checks = new ConcurrentLinkedQueue<>();
        for (Split split : Split.joined(splits, Long.MAX_VALUE)) {
            ParquetFile file = files.apply(split.file());
            BitSet leaves = queried.apply(split.file());
            file.rowGroupsOf(split).forEach(group -> checks.add(() -> file.verify(group, leaves)));
        }
        Task drain = () -> {
            for (Runnable check = checks.poll(); check != null; check = checks.poll()) {
                check.run();
            }
        };
        int threads = Math.min(checks.size(), worker.context().resources().threads());
        worker.tasks().runAll(Collections.nCopies(threads, drain));
    }
}
