package io.tailrace.jobs.internal.sort;

import io.tailrace.Query;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.sort.LocalSort.RowConsumer;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Sorted runs in a worker's temporary folder, which a merging exchange within that worker joins into one. */
final class SpilledRuns {
    private static final int MAX_FAN_IN = 32;
    private static final long BYTES_PER_MERGED_RUN = 8 << 20;
    private static final long BYTES_PER_MERGED_COLUMN = 16 << 10;

    private final Worker worker;
    private final WorkerContext context;
    private final Schema schema;
    private final List<SortKey> keys;
    private final int fanIn;
    private final Deque<Path> files = new ArrayDeque<>();
    private long bytesOnDisk;
    private int runsWritten;
    private int merges;

    SpilledRuns(Worker worker, TableScan scan, List<SortKey> keys) {
        this.worker = worker;
        this.context = worker.context();
        this.schema = scan.rowSchema().schema();
        ScanFootprint footprint = scan.footprint();
        long bytesPerRun =
                BYTES_PER_MERGED_RUN + footprint.columns() * BYTES_PER_MERGED_COLUMN + 8 * footprint.rowBytes();
        fanIn = (int) Math.max(2, Math.min(MAX_FAN_IN, context.resources().exchangeBytes() / bytesPerRun));
        this.keys = keys;
    }

    boolean isEmpty() {
        return files.isEmpty();
    }

    /** Borrows the reader, and stops after the batch that reaches {@code wanted} rows. */
    void add(ArrowReader sorted, long wanted) throws IOException {
        Path file = context.temp().resolve("run-" + runsWritten++);
        try (IpcWriter writer =
                new IpcWriter(file, Format.ARROWS, "none", schema, context.allocator(), this::cannotSpill)) {
            for (long rows = 0; rows < wanted && sorted.loadNextBatch(); ) {
                rows += sorted.getVectorSchemaRoot().getRowCount();
                writer.write(sorted.getVectorSchemaRoot(), sorted);
                if (bytesOnDisk + Files.size(file)
                        > context.resources().spillBytes().orElse(Long.MAX_VALUE)) {
                    throw JobException.failed("The sort has no room left to spill: raise --spill-quota or --memory.");
                }
            }
            writer.finish();
        }
        bytesOnDisk += Files.size(file);
        files.add(file);
    }

    void merge(long wanted, RowConsumer consumer) throws IOException {
        while (files.size() > fanIn) {
            merge(Math.min(fanIn, files.size() - fanIn + 1), sorted -> add(sorted, wanted));
        }
        merge(files.size(), consumer);
    }

    private void merge(int count, RowConsumer consumer) throws IOException {
        List<Path> runs = Stream.generate(files::remove).limit(count).toList();
        Query query = worker.query();
        Address own = query.members().get(query.rank());
        long bufferBytes = context.resources().exchangeBytes() / 8;
        Exchange exchange = Exchange.builder("runs-" + query.rank() + "-" + merges++, schema)
                .partitioning(Partitioning.gather())
                .senders(Collections.nCopies(count, own))
                .receivers(List.of(own))
                .mergeBy(keys)
                .receiverBufferBytes(bufferBytes)
                .sinkBufferBytes(bufferBytes / count)
                .build();
        Source merged = query.openReceiver(exchange, 0).source(0);
        List<Task> tasks = new ArrayList<>();
        for (Path run : runs) {
            Sink sink = query.openSink(exchange, tasks.size());
            tasks.add(() -> {
                try (ArrowReader rows = new IpcReader(new IpcFile(run, Format.ARROWS), schema, context.allocator())) {
                    SortProgram.send(rows, sink);
                }
            });
        }
        tasks.add(() -> {
            try (ArrowReader sorted = merged.asReader()) {
                consumer.accept(sorted);
            }
        });
        worker.tasks().runAll(tasks);
        for (Path run : runs) {
            bytesOnDisk -= Files.size(run);
            Files.delete(run);
        }
    }

    private JobException cannotSpill(IOException cause) {
        return JobException.failed(
                "Cannot spill to " + context.options().temp() + " (" + JobErrors.reason(cause)
                        + "): make room there or choose another --temp.",
                cause);
    }
}
