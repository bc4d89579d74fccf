package io.tailrace.jobs.internal.output;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.BatchSlicer;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.arrow.ProjectedReader;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.ScanFootprint;
import io.tailrace.jobs.internal.output.partition.FolderNames;
import io.tailrace.jobs.internal.output.partition.PartitionColumns;
import io.tailrace.jobs.internal.output.partition.ValueRouter;
import io.tailrace.jobs.internal.spill.ExternalSorter;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Writes a result's partitions where they wait for the commit. Thread-safe: different ones may be written side by side.
 *
 * <p>For a {@linkplain OutputFolder#isPlain plain} output, a partition is one file, which is written in place. Otherwise
 * its rows are grouped by folder, keeping their order, and each group becomes a {@link FileSeries}.
 */
public final class PartFileWriter {
    private static final int MAX_FILES = 100_000;

    /** A query's result has no estimate, so this stands in for one when hot values are told from others. */
    private static final long ASSUMED_SHARE_ROWS = 1 << 20;

    /** DuckDB's types that do not survive its export to Arrow. */
    private static final Pattern TRAVELS_AS_TEXT = Pattern.compile("TIME WITH TIME ZONE|BIT|BIGNUM|U?HUGEINT|INTERVAL");

    private final Worker worker;
    private final WorkerContext context;
    private final OutputFolder destination;
    private final FileSink sink;
    private final boolean inPlace;
    private final RowSchema rowSchema;
    private final PartitionColumns columns;
    private final FolderNames folders;
    private final int files;
    private final boolean takesShares;
    private final RowGroupSizer rowGroups;
    private final @Nullable CopyStatement copy;
    private final Queue<WrittenFile> written = new ConcurrentLinkedQueue<>();
    private final AtomicInteger filesStarted = new AtomicInteger();
    private final AtomicInteger partitionsWritten = new AtomicInteger();
    private volatile ExternalSorter.Budget grouping;

    /** For {@code takesShares}, see {@link OutputCommitter#beginShares}. */
    PartFileWriter(
            Worker worker,
            OutputFolder destination,
            FileSink sink,
            RowSchema rowSchema,
            IntUnaryOperator valueField,
            int files,
            boolean takesShares)
            throws IOException {
        this.worker = worker;
        this.context = worker.context();
        this.destination = destination;
        this.sink = sink;
        this.inPlace = destination.isPlain() && sink.stagingFolder().isPresent();
        this.rowSchema = rowSchema;
        this.columns = new PartitionColumns(destination.partitionBy(), rowSchema, valueField);
        this.folders = new FolderNames(!columns.isEmpty() && sink.foldsCase(), context::note);
        this.files = files;
        this.takesShares = takesShares;
        this.rowGroups = new RowGroupSizer(context);
        // Until a job grants more, this is half of what neither the node nor DuckDB may use.
        this.grouping = new ExternalSorter.Budget(
                context.resources().duckDbBytes() / 12, ScanFootprint.of(rowSchema.schema(), List.of()), 1);
        this.copy = destination.format().isArrow()
                ? null
                : new CopyStatement(
                        destination, columns.stored(), context, inPlace && LockedFolder.supportsLocks(stagingFolder()));
    }

    public static void checkCount(int files) {
        if (files < 1 || files > MAX_FILES) {
            throw new IllegalArgumentException(
                    "The number of partitions must be from 1 to " + MAX_FILES + ", not " + files + ".");
        }
    }

    public RowGroupSizer rowGroups() {
        return rowGroups;
    }

    /** Sets what each call of {@link #write} may use to group its rows by folder. */
    public void groupWithin(ExternalSorter.Budget budget) {
        grouping = budget;
    }

    /** Writes a partition from rows in the result's layout, and closes the reader. */
    public void write(int file, ArrowReader rows) throws IOException {
        if (!inPlace) {
            try (ProjectedReader projected = new ProjectedReader(rows, columns.projection(), context.allocator())) {
                if (takesShares && context.workers() > 1 && (destination.isStream() || !columns.isEmpty())) {
                    exchangeAndWrite(projected);
                } else {
                    groupAndWrite(file, projected, projected.messageSchema());
                }
            }
        } else if (copy == null) {
            try (rows;
                    IpcWriter writer = openIpc(file)) {
                while (rows.loadNextBatch()) {
                    writer.write(rows.getVectorSchemaRoot(), rows);
                }
                writer.finish();
            }
        } else {
            ArrowReader counted = ForwardingReader.counting(rows, context.allocator(), context.progress()::wrote);
            try (DuckDbSession session = context.duckDb().session()) {
                copy(copy, file, session, session.register(counted, columns.stored()));
            }
        }
    }

    /** Like {@link #write(int, ArrowReader)}, for rows that are sorted by their folders' values. */
    public void writeGrouped(int file, ArrowReader rows) throws IOException {
        try (ProjectedReader projected = new ProjectedReader(rows, columns.projection(), context.allocator())) {
            writeGroups(file, projected, projected.messageSchema());
        }
    }

    /** Writes a partition from a SELECT that has the result's layout, and returns how many rows that gave. */
    @CanIgnoreReturnValue
    public long write(int file, DuckDbSession session, String select) throws IOException {
        return write(file, session, select, (query, schema) -> session.query(query));
    }

    /** Like {@link #write(int, DuckDbSession, String)}. If the rows are needed as batches, {@code open} runs the query. */
    @CanIgnoreReturnValue
    public long write(int file, DuckDbSession session, String select, BiFunction<String, RowSchema, ArrowReader> open)
            throws IOException {
        if (copy != null && inPlace) {
            boolean parquet = destination.format() == Format.PARQUET;
            long rows = copy(copy, file, session, parquet ? ParquetCopyOptions.withoutStatistics(select) : select);
            context.progress().wrote(rows);
            return rows;
        }
        String query = copy == null ? select : exportable(select);
        AtomicLong rows = new AtomicLong();
        ArrowReader batches = open.apply(query, session.describe(query));
        write(file, ForwardingReader.counting(batches, context.allocator(), rows::addAndGet));
        return rows.get();
    }

    /** The rows in types that survive Arrow. They are cast back when they return to DuckDB. */
    private String exportable(String select) {
        List<String> values = new ArrayList<>();
        for (String name : rowSchema.visible().sqlTypes()) {
            DuckDbType type = DuckDbType.parse(name);
            String value = "#" + (values.size() + 1);
            values.add(asText(type).equals(type) ? value : "CAST(" + value + " AS " + asText(type) + ")");
        }
        return "SELECT " + SqlText.positionally(values) + " FROM (" + select + "\n)";
    }

    private static DuckDbType asText(DuckDbType type) {
        return new DuckDbType(
                TRAVELS_AS_TEXT.matcher(type.name()).matches() ? "VARCHAR" : type.name(),
                type.labels(),
                type.children().stream().map(PartFileWriter::asText).toList());
    }

    /** A collective step, which brings each value's rows together, or all the rows of a stream to worker 0. */
    private void exchangeAndWrite(ProjectedReader rows) throws IOException {
        Schema schema = rows.messageSchema();
        Exchange.Builder builder = worker.exchanges().allToAll("result files", schema);
        if (destination.isStream()) {
            builder.partitioning(Partitioning.gather())
                    .receivers(worker.query().members().subList(0, 1));
        } else {
            List<Integer> ranks = IntStream.range(0, files).boxed().toList();
            builder.partitioning(ValueRouter.sharingHotValues(columns.projectedValues(), ranks, ASSUMED_SHARE_ROWS));
        }
        Exchange exchange = JobExchanges.build(builder);
        List<Task> tasks = new ArrayList<>();
        if (context.rank() < files) {
            Source source =
                    worker.query().openReceiver(exchange, context.rank()).source(0);
            tasks.add(() -> {
                try (ArrowReader received = source.asReader()) {
                    groupAndWrite(context.rank(), received, schema);
                }
            });
        }
        Sink sink = worker.query().openSink(exchange, context.rank());
        tasks.add(() -> JobExchanges.send(rows, sink));
        worker.tasks().runAll(tasks);
    }

    private void groupAndWrite(int file, ArrowReader projected, Schema schema) throws IOException {
        if (columns.isEmpty()) {
            writeGroups(file, projected, schema);
            return;
        }
        List<SortKey> keys =
                columns.projectedValues().stream().map(SortKey::ascending).toList();
        try (ExternalSorter sorter = new ExternalSorter(worker, schema, keys, grouping, Long.MAX_VALUE)) {
            sorter.addAll(projected);
            sorter.drain(sorted -> writeGroups(file, sorted, schema));
        } catch (Exception e) {
            throw JobErrors.explain(e);
        }
    }

    /** Borrows rows of the projection, in which those of one folder follow each other. */
    private void writeGroups(int file, ArrowReader rows, Schema schema) throws IOException {
        List<Integer> stored =
                IntStream.range(0, columns.stored().names().size()).boxed().toList();
        Function<FileSeries.Target, FileSeries> newSeries =
                seriesOf(new Schema(schema.getFields().subList(0, stored.size())));
        String folder = "";
        FileSeries series = columns.isEmpty() ? newSeries.apply(new SeriesTarget(folder, file)) : null;
        try {
            while (rows.loadNextBatch()) {
                VectorSchemaRoot batch = rows.getVectorSchemaRoot();
                for (int from = 0; from < batch.getRowCount(); ) {
                    String next = columns.folderOf(batch, rows, from, folders);
                    if (series == null || !next.equals(folder)) {
                        finish(series);
                        folder = next;
                        series = newSeries.apply(new SeriesTarget(folder, file));
                    }
                    int end = endOfGroup(batch, rows, from, folder);
                    write(series, ProjectedReader.project(batch, stored), rows, from, end - from);
                    from = end;
                }
                context.progress().wrote(batch.getRowCount());
            }
            finish(series);
            partitionsWritten.incrementAndGet();
        } finally {
            if (series != null) {
                series.close();
            }
        }
    }

    private int endOfGroup(VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, String folder) {
        int inside = from;
        int outside = batch.getRowCount();
        while (outside - inside > 1) {
            int middle = (inside + outside) >>> 1;
            if (columns.folderOf(batch, dictionaries, middle, folders).equals(folder)) {
                inside = middle;
            } else {
                outside = middle;
            }
        }
        return outside;
    }

    private void write(
            FileSeries series, VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, int count) {
        try {
            series.write(batch, dictionaries, from, count);
        } catch (IOException | InvalidPathException e) {
            throw destination.cannotWrite(e);
        }
    }

    private void finish(@Nullable FileSeries series) {
        try (series) {
            if (series != null) {
                series.finish();
            }
        } catch (IOException | InvalidPathException e) {
            throw destination.cannotWrite(e);
        }
    }

    private Function<FileSeries.Target, FileSeries> seriesOf(Schema stored) {
        BatchSlicer slicer = new BatchSlicer(stored, context.allocator());
        if (copy == null) {
            return target -> new IpcFileSeries(
                    target, slicer, out -> ipcWriter(out, destination::cannotWrite), destination.maxFileBytes());
        }
        SegmentedFileSeries.Shared shared =
                new SegmentedFileSeries.Shared(context, destination, copy, slicer, rowGroups);
        return target -> new SegmentedFileSeries(shared, target);
    }

    /** Names the files of a series, and records them. */
    private final class SeriesTarget implements FileSeries.Target {
        private final String folder;
        private final int file;
        private int sequence;

        SeriesTarget(String folder, int file) {
            this.folder = folder;
            this.file = file;
        }

        private String name() {
            return folder + destination.fileName(file, files, sequence);
        }

        @Override
        public WritableByteChannel next() throws IOException {
            if (filesStarted.incrementAndGet() > MAX_FILES) {
                throw JobException.refused("A worker would write over " + MAX_FILES
                        + " files: give --partition-by columns with fewer values, or a larger --max-file-size.");
            }
            return sink.create(name());
        }

        @Override
        public boolean hasHeader() {
            return !sink.takesPieces();
        }

        @Override
        public void finished(long rows, long bytes) throws IOException {
            sink.finish(name());
            written.add(new WrittenFile(name(), rows, bytes));
            sequence++;
            if (bytes > 1.2 * destination.maxFileBytes()) {
                context.note(
                        "Some files are larger than --max-file-size, since one row and the schema do not fit in it.");
            }
        }
    }

    /** Starts a file of a plain Arrow result, for a caller that pushes batches. It counts once it is finished. */
    public IpcWriter openIpc(int file) {
        WritableByteChannel out;
        try {
            out = sink.create(destination.fileName(file, files, 0));
        } catch (IOException e) {
            throw destination.cannotWrite(e);
        }
        return ipcWriter(out, new IpcWriter.Listener() {
            @Override
            public void wrote(int rows) {
                context.progress().wrote(rows);
            }

            @Override
            public void finished(long rows, long bytes) {
                wrotePlainFile(file, rows, bytes);
            }

            @Override
            public JobException failed(IOException cause) {
                return destination.cannotWrite(cause);
            }
        });
    }

    private IpcWriter ipcWriter(WritableByteChannel out, IpcWriter.Listener listener) {
        return new IpcWriter(
                out,
                destination.format(),
                destination.codec(),
                columns.stored().schema(),
                context.allocator(),
                listener);
    }

    /** Where a file of a plain result is until the commit. Any worker may read it once its writer has finished. */
    public Path stagedPath(int file) {
        return stagingFolder().resolve(destination.fileName(file, files, 0));
    }

    private Path stagingFolder() {
        return sink.stagingFolder().orElseThrow();
    }

    @CanIgnoreReturnValue
    private long copy(CopyStatement statement, int file, DuckDbSession session, String select) {
        CopyStatement.Result result = statement.run(session, select, stagedPath(file), rowGroups.copyOption());
        wrotePlainFile(file, result.rows(), result.bytes());
        return result.rows();
    }

    private void wrotePlainFile(int file, long rows, long bytes) {
        written.add(new WrittenFile(destination.fileName(file, files, 0), rows, bytes));
        partitionsWritten.incrementAndGet();
    }

    /** What a file has before the pieces that it is joined from. */
    byte[] header() throws IOException {
        if (copy == null || destination.format() != Format.CSV || !sink.takesPieces()) {
            return new byte[0];
        }
        Path file = context.temp().resolve("header-" + context.nextTempId());
        var unused = copy.writeSegment(
                new BatchReader(columns.stored().schema(), context.allocator(), () -> null), 0, file, true);
        byte[] header = Files.readAllBytes(file);
        Files.delete(file);
        return header;
    }

    List<WrittenFile> written() {
        return List.copyOf(written);
    }

    int partitionsWritten() {
        return partitionsWritten.get();
    }
}
