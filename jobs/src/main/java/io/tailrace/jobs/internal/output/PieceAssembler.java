package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.arrow.IpcFile;
import io.tailrace.jobs.internal.arrow.IpcReader;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import io.tailrace.jobs.internal.arrow.ReopeningFileChannel;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;

/**
 * Makes some of a result's files from the pieces that tasks wrote, in the place where they wait for the commit. Only
 * Arrow pieces are decoded. The same pieces always give the same bytes. Not thread-safe.
 */
public final class PieceAssembler implements AutoCloseable {
    private final WorkerContext context;
    private final OutputFolder destination;
    private final CommitProtocol protocol;
    private final boolean ownsProtocol;
    private final byte[] header;
    private final Map<List<Integer>, OpenFile> byPiece = new HashMap<>();
    private final List<WrittenFile> written = new ArrayList<>();
    private boolean synced;

    /** A piece, by the task that wrote it and its number there. */
    public record Piece(int task, int number, long rows, long bytes) {}

    /** A file of the result, with its pieces in order. */
    public record Layout(String name, List<Piece> pieces) {
        public long bytes() {
            return pieces.stream().mapToLong(Piece::bytes).sum();
        }
    }

    /** The result's files, in the order of their first pieces. The manifests are in the order of the tasks. */
    public static List<Layout> layOut(OutputFolder destination, List<PieceWriter.Manifest> manifests) {
        long limit = destination.maxFileBytes();
        List<Layout> files = new ArrayList<>();
        Map<String, Series> byPartition = new HashMap<>();
        for (int task = 0; task < manifests.size(); task++) {
            List<WrittenFile> pieces = manifests.get(task).pieces();
            for (int number = 0; number < pieces.size(); number++) {
                WrittenFile piece = pieces.get(number);
                Series series = byPartition.computeIfAbsent(destination.sibling(piece.name(), 0), name -> new Series());
                if (series.files == 0
                        || limit < PieceWriter.MIN_JOINED_FILE_BYTES
                        || series.bytes >= SegmentedFileSeries.FULL * limit
                        || series.bytes + piece.bytes() > SegmentedFileSeries.OVERFULL * limit) {
                    series.pieces = new ArrayList<>();
                    series.bytes = 0;
                    files.add(new Layout(destination.sibling(piece.name(), series.files++), series.pieces));
                }
                series.pieces.add(new Piece(task, number, piece.rows(), piece.bytes()));
                series.bytes += piece.bytes();
            }
        }
        return files;
    }

    /** The last file so far of a partition in a folder. */
    private static final class Series {
        List<Piece> pieces = List.of();
        long bytes;
        int files;
    }

    /** For a task, in any process. */
    public static PieceAssembler joining(
            Worker worker, OutputFolder destination, OutputCommitter.Staging staging, List<Layout> files, String header)
            throws IOException {
        CommitProtocol protocol = OutputCommitter.protocolOf(worker, destination, staging.id());
        protocol.join(staging.prepared());
        return new PieceAssembler(worker.context(), destination, protocol, true, files, header);
    }

    /** For the process that commits, which alone has a result's stream. */
    public static PieceAssembler within(
            OutputCommitter output,
            WorkerContext context,
            OutputFolder destination,
            List<Layout> files,
            String header) {
        return new PieceAssembler(context, destination, output.protocol(), false, files, header);
    }

    private PieceAssembler(
            WorkerContext context,
            OutputFolder destination,
            CommitProtocol protocol,
            boolean ownsProtocol,
            List<Layout> files,
            String header) {
        this.context = context;
        this.destination = destination;
        this.protocol = protocol;
        this.ownsProtocol = ownsProtocol;
        this.header = Base64.getDecoder().decode(header);
        for (Layout layout : files) {
            OpenFile file = new OpenFile(layout);
            layout.pieces().forEach(piece -> byPiece.put(List.of(piece.task(), piece.number()), file));
        }
    }

    /** Takes a task's pieces, and skips those of other files. The tasks must come in order. */
    public PieceWriter.Bytes from(int task) {
        return new PieceWriter.Bytes() {
            @Override
            public void append(int piece, ByteBuffer bytes) {
                OpenFile file = byPiece.get(List.of(task, piece));
                try {
                    if (file != null) {
                        file.append(piece, bytes);
                    }
                } catch (IOException | InvalidPathException e) {
                    throw destination.cannotWrite(e);
                }
            }

            @Override
            public void end(int piece) {
                OpenFile file = byPiece.get(List.of(task, piece));
                try {
                    if (file != null) {
                        file.endPiece(task, piece);
                        byPiece.remove(List.of(task, piece));
                    }
                } catch (IOException | InvalidPathException e) {
                    throw destination.cannotWrite(e);
                }
            }
        };
    }

    /** Makes the files durable, and returns them for {@link OutputCommitter#adopt}. */
    public List<WrittenFile> finish() {
        if (!byPiece.isEmpty()) {
            throw new IllegalStateException("The tasks' outputs lack " + byPiece.size() + " pieces.");
        }
        try {
            List<WrittenFile> durable = protocol.sync(written);
            synced = true;
            return durable;
        } catch (IOException e) {
            throw destination.cannotWrite(e);
        }
    }

    /** Aborts unfinished uploads. What is in a staging folder goes with that folder. */
    @Override
    public void close() {
        byPiece.values().forEach(OpenFile::release);
        if (ownsProtocol && !synced && protocol instanceof ObjectStoreCommit) {
            protocol.cleanUp(List.of());
        }
    }

    private final class OpenFile {
        private final Layout layout;

        /** Whether each piece has an end of its own, and so waits in the temporary folder until it is whole. */
        private final boolean spools;

        private @Nullable WritableByteChannel out;
        private @Nullable ReopeningFileChannel spool;
        private @Nullable SegmentJoiner parquet;
        private @Nullable IpcWriter arrow;
        private int ended;
        private long bytes;

        OpenFile(Layout layout) {
            this.layout = layout;
            spools = layout.pieces().size() > 1 && !destination.format().isText();
        }

        void append(int piece, ByteBuffer chunk) throws IOException {
            if (layout.pieces().get(ended).number() != piece) {
                throw new IllegalStateException("The pieces of " + layout.name() + " are out of order.");
            }
            WritableByteChannel target = spools ? spool() : out();
            bytes += chunk.remaining();
            while (chunk.hasRemaining()) {
                target.write(chunk);
            }
        }

        private WritableByteChannel out() throws IOException {
            if (out == null) {
                out = protocol.create(layout.name());
                for (ByteBuffer start = ByteBuffer.wrap(header); start.hasRemaining(); ) {
                    bytes += out.write(start);
                }
            }
            return out;
        }

        private ReopeningFileChannel spool() throws IOException {
            if (spool == null) {
                spool = new ReopeningFileChannel(context.temp().resolve("piece-" + context.nextTempId()));
            }
            return spool;
        }

        void endPiece(int task, int number) throws IOException {
            Piece piece = layout.pieces().get(ended++);
            if (piece.task() != task || piece.number() != number) {
                throw new IllegalStateException("The pieces of " + layout.name() + " are out of order.");
            }
            if (spools) {
                Path file = spool().path();
                spool().close();
                spool = null;
                join(file, piece);
                Files.delete(file);
            }
            out().close();
            if (ended == layout.pieces().size()) {
                finishFile();
            }
        }

        private void join(Path file, Piece piece) throws IOException {
            if (destination.format() == Format.PARQUET) {
                if (parquet == null) {
                    parquet = new SegmentJoiner(out(), Format.PARQUET, context::keepAlive);
                }
                parquet.append(file, piece.rows());
                return;
            }
            IpcFile ipc = new IpcFile(file, destination.format());
            try (ArrowReader rows = new IpcReader(ipc, ipc.schema(), context.allocator())) {
                if (arrow == null) {
                    arrow = new IpcWriter(
                            out(),
                            destination.format(),
                            destination.codec(),
                            ipc.schema(),
                            context.allocator(),
                            destination::cannotWrite);
                }
                while (rows.loadNextBatch()) {
                    context.keepAlive();
                    arrow.write(rows.getVectorSchemaRoot(), rows);
                }
            }
        }

        private void finishFile() throws IOException {
            if (parquet != null) {
                bytes = parquet.finish();
            } else if (arrow != null) {
                arrow.finish();
                bytes = arrow.bytes();
            }
            release();
            protocol.finish(layout.name());
            written.add(new WrittenFile(
                    layout.name(),
                    layout.pieces().stream().mapToLong(Piece::rows).sum(),
                    bytes));
        }

        void release() {
            try (IpcWriter writer = arrow;
                    WritableByteChannel file = out;
                    WritableByteChannel piece = spool) {
                arrow = null;
                parquet = null;
            } catch (IOException e) {
                throw destination.cannotWrite(e);
            }
        }
    }
}
