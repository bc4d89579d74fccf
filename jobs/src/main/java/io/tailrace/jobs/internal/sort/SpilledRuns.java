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
    private static final int MAX_MERGED_AT_ONCE = 32;
    private static final long BYTES_PER_MERGED_RUN = 8 << 20;

    private final Worker worker;
    private final WorkerContext context;
    private final Schema schema;
    private final List<SortKey> keys;
    private final Deque<Path> files = new ArrayDeque<>();
    private long bytesOnDisk;
    private int made;
    private int merges;

    /** Borrows sorted rows. */
    @FunctionalInterface
    interface Reading {
        void read(ArrowReader sorted) throws Exception;
    }

    SpilledRuns(Worker worker, Schema schema, List<SortKey> keys) {
        this.worker = worker;
        this.context = worker.context();
        this.schema = schema;
        this.keys = keys;
    }

    boolean isEmpty() {
        return files.isEmpty();
    }

    /** Borrows the reader. */
    void add(ArrowReader sorted) throws IOException {
        Path file = context.temp().resolve("run-" + made++);
        try (IpcWriter writer =
                new IpcWriter(file, Format.ARROWS, "none", schema, context.allocator(), this::cannotSpill)) {
            while (sorted.loadNextBatch()) {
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

    void merge(Reading reading) throws IOException {
        int atOnce = (int)
                Math.max(2, Math.min(MAX_MERGED_AT_ONCE, context.resources().exchangeBytes() / BYTES_PER_MERGED_RUN));
        while (files.size() > atOnce) {
            merge(Math.min(atOnce, files.size() - atOnce + 1), this::add);
        }
        merge(files.size(), reading);
    }

    private void merge(int count, Reading reading) throws IOException {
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
                reading.read(sorted);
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
