package io.tailrace.jobs.internal.spill;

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
import io.tailrace.jobs.internal.worker.JobExchanges;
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
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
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
    private final long mergeBytes;

    /** In the order of their rows, which a merge keeps for equal ones. */
    private final List<Path> files = new ArrayList<>();

    SpilledRuns(Worker worker, Schema schema, List<SortKey> keys, ExternalSorter.Budget budget) {
        this.worker = worker;
        this.context = worker.context();
        this.schema = schema;
        ScanFootprint footprint = budget.footprint();
        long bytesPerRun =
                BYTES_PER_MERGED_RUN + footprint.columns() * BYTES_PER_MERGED_COLUMN + 8 * footprint.rowBytes();
        mergeBytes = context.resources().exchangeBytes() / budget.concurrentSorts();
        fanIn = (int) Math.max(2, Math.min(MAX_FAN_IN, mergeBytes / bytesPerRun));
        this.keys = keys;
    }

    boolean isEmpty() {
        return files.isEmpty();
    }

    /** Borrows the reader, and stops after the batch that reaches {@code wanted} rows. */
    void add(ArrowReader sorted, long wanted) throws IOException {
        files.add(write(sorted, wanted));
    }

    private Path write(ArrowReader sorted, long wanted) throws IOException {
        Path file = context.temp().resolve("run-" + context.nextTempId());
        try (IpcWriter writer =
                new IpcWriter(file, Format.ARROWS, "none", schema, context.allocator(), this::cannotSpill)) {
            long counted = 0;
            while (writer.rows() < wanted && sorted.loadNextBatch()) {
                writer.write(sorted.getVectorSchemaRoot(), sorted);
                if (context.addSpilledRunBytes(writer.bytes() - counted)
                        > context.resources().spillBytes().orElse(Long.MAX_VALUE)) {
                    throw JobException.failed("The sort has no room left to spill: raise --spill-quota or --memory.");
                }
                counted = writer.bytes();
            }
            writer.finish();
            context.addSpilledRunBytes(writer.bytes() - counted);
        }
        return file;
    }

    void merge(long wanted, ExternalSorter.SortedRows consumer) throws IOException {
        for (int next = 0; files.size() > fanIn; next++) {
            int count = Math.min(fanIn, files.size() - fanIn + 1);
            next = next + count > files.size() ? 0 : next;
            int place = next;
            merge(files.subList(place, place + count), sorted -> files.add(place, write(sorted, wanted)));
        }
        merge(files, consumer);
    }

    /** Removes the runs from their list before it calls the consumer. */
    private void merge(List<Path> chosen, ExternalSorter.SortedRows consumer) throws IOException {
        List<Path> runs = List.copyOf(chosen);
        chosen.clear();
        Query query = worker.query();
        Address own = query.members().get(query.rank());
        long bufferBytes = mergeBytes / 8;
        Exchange exchange = Exchange.builder("runs-" + query.rank() + "-" + context.nextTempId(), schema)
                .partitioning(Partitioning.gather())
                .senders(Collections.nCopies(runs.size(), own))
                .receivers(List.of(own))
                .mergeBy(keys)
                .receiverBufferBytes(bufferBytes)
                .sinkBufferBytes(bufferBytes / runs.size())
                .build();
        Source merged = query.openReceiver(exchange, 0).source(0);
        List<Task> tasks = new ArrayList<>();
        for (Path run : runs) {
            Sink sink = query.openSink(exchange, tasks.size());
            tasks.add(() -> {
                try (ArrowReader rows = new IpcReader(new IpcFile(run, Format.ARROWS), schema, context.allocator())) {
                    JobExchanges.send(rows, sink);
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
            context.addSpilledRunBytes(-Files.size(run));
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
