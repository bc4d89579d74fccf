package io.tailrace.jobs.internal.shuffle;

import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableKeys;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.output.partition.ValueRouter;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Which of a shuffle's files each row goes to.
 *
 * @param written the schema in which the rows are written
 * @param laneOfFile each file's partition in the exchange
 */
record ShuffleRouting(
        ShuffleProgram.Request job,
        TableKeys keys,
        TableKeys folderKeys,
        TableScan scan,
        RowSchema written,
        List<Integer> laneOfFile) {
    private static final long ASSUMED_ROW_BYTES = 100;

    /**
     * For one sender.
     *
     * @param share the splits that it reads
     * @param firstFile where it starts to deal rows that have no key
     */
    Partitioning partitioning(Worker worker, List<Split> share, long firstFile) {
        if (!folderKeys.columns().isEmpty() && job.keys().isEmpty()) {
            long rows = share.stream()
                    .mapToLong(split -> split.rows() > 0 ? split.rows() : split.bytes() / ASSUMED_ROW_BYTES)
                    .sum();
            return ValueRouter.sharingHotValues(folderKeys.fields(scan), laneOfFile, rows);
        }
        if (!folderKeys.columns().isEmpty() && job.partitions().isEmpty()) {
            return wholeFolders();
        }
        if (job.keys().isEmpty()) {
            return roundRobin(firstFile);
        }
        if (job.hash() != HashFunction.TAILRACE) {
            return ExternalBuckets.partitioning(job.hash(), keys, scan, laneOfFile, worker);
        }
        Schema schema = scan.rowSchema().schema();
        List<NormalizedKeyPartitioner.Key> values = keys.columns().stream()
                .map(scan::keyField)
                .map(column -> new NormalizedKeyPartitioner.Key(
                        column, written.schema().getFields().get(column)))
                .toList();
        if (values.stream().allMatch(key -> key.isNormalized(schema))) {
            return Partitioning.bucket(keys.fields(scan), laneOfFile);
        }
        // An exchange cannot see into a function, so a hash exchange is built only to validate the key types.
        Partitioning hash = Partitioning.hash(keys.fields(scan));
        var unused =
                JobExchanges.build(worker.exchanges().allToAll("keys", schema).partitioning(hash));
        return Partitioning.custom(
                hash.toString(),
                new NormalizedKeyPartitioner(
                        values, laneOfFile, worker.context().allocator()));
    }

    /** Assigns single rows, not batches, so that a small input is spread evenly too. */
    private Partitioning roundRobin(long firstFile) {
        int[] targets = laneOfFile.stream().mapToInt(Integer::intValue).toArray();
        AtomicLong assigned = new AtomicLong(firstFile);
        return Partitioning.custom("even", (batch, dictionaries, partitions, out) -> {
            int rows = batch.getRowCount();
            int file = (int) (assigned.getAndAdd(rows) % targets.length);
            for (int row = 0; row < rows; row++) {
                out[row] = targets[file];
                file = file + 1 == targets.length ? 0 : file + 1;
            }
        });
    }

    Partitioning wholeFolders() {
        return ValueRouter.keepingValuesWhole(folderKeys.fields(scan), laneOfFile);
    }
}
