package io.tailrace.jobs.internal.output;

import io.tailrace.data.Batch;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.arrow.BatchSlicer;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/**
 * Parquet, CSV or JSON Lines files that are joined from segments. DuckDB writes only whole local files, and tells their
 * size only afterwards. So it writes a row group's worth of rows at a time into the temporary folder, and that segment is
 * measured and then appended. One that would overfill the file is written again with fewer rows. A file's size is thus
 * bounded however its rows compress, and the disk holds one segment however large the file.
 */
final class SegmentedFileSeries implements FileSeries {
    /** DuckDB's row group. */
    private static final int MAX_SEGMENT_ROWS = 122_880;

    /** A file is complete from this share of the limit on, and never passes the next. */
    static final double FULL = 0.85;

    static final double OVERFULL = 1.15;

    private final Shared shared;
    private final Target target;
    private final Deque<Batch> pending = new ArrayDeque<>();
    private long pendingRows;
    private long pendingBytes;
    private @Nullable SegmentJoiner file;
    private boolean anyFile;

    /** What the series that one thread writes in turn have in common. */
    static final class Shared {
        private final WorkerContext context;
        private final CopyStatement copy;
        private final BatchSlicer slicer;
        private final RowGroupSizer rowGroups;
        private final Format format;
        private final long maxFileBytes;

        /** From the last segment that was large enough to tell. Until then, a guess that is too low. */
        private double bytesPerRow = 1;

        Shared(
                WorkerContext context,
                OutputFolder destination,
                CopyStatement copy,
                BatchSlicer slicer,
                RowGroupSizer rowGroups) {
            this.context = context;
            this.copy = copy;
            this.slicer = slicer;
            this.rowGroups = rowGroups;
            this.format = destination.format();
            this.maxFileBytes = destination.maxFileBytes();
        }
    }

    SegmentedFileSeries(Shared shared, Target target) {
        this.shared = shared;
        this.target = target;
    }

    @Override
    public void write(VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, int count) throws IOException {
        long maxBytes = shared.rowGroups.segmentBytes();
        for (int done = 0; done < count; ) {
            Batch slice = shared.slicer.slice(batch, dictionaries, from + done, count - done, maxBytes / 2);
            done += slice.rowCount();
            pending.add(slice);
            pendingRows += slice.rowCount();
            pendingBytes += BatchSlicer.bytesOf(slice);
            while (pendingRows >= rowsThatFit() || pendingBytes >= maxBytes) {
                writeSegment();
            }
        }
    }

    private long fileBytes() {
        return file == null ? 0 : file.bytesIfFinished();
    }

    private int rowsThatFit() {
        return (int) Math.max(1, Math.min(MAX_SEGMENT_ROWS, (shared.maxFileBytes - fileBytes()) / shared.bytesPerRow));
    }

    /** Takes some of the pending rows, or else learns that fewer fit, or ends the file. */
    private void writeSegment() throws IOException {
        int rows = (int) Math.min(pendingRows, rowsThatFit());
        Path segment = shared.context.temp().resolve("segment-" + shared.context.nextTempId());
        long bytes = copy(rows, segment);
        boolean overfills = fileBytes() + bytes > OVERFULL * shared.maxFileBytes;
        if (rows > 0 && (overfills || bytes > shared.maxFileBytes / 4)) {
            shared.bytesPerRow = (double) bytes / rows;
        } else if (rows > 0) {
            shared.bytesPerRow = Math.min(shared.bytesPerRow, (double) bytes / rows);
        }
        if (!overfills || (rows <= 1 && file == null)) {
            if (file == null) {
                file = new SegmentJoiner(target.next(), shared.format, shared.context::keepAlive);
                anyFile = true;
            }
            file.append(segment, rows);
            drop(rows);
        }
        Files.delete(segment);
        if (fileBytes() >= FULL * shared.maxFileBytes || (overfills && rows <= 1)) {
            endFile();
        }
    }

    /** Writes the first pending rows, which stay pending, and returns the segment's size. */
    private long copy(int rows, Path segment) {
        List<Batch> batches = new ArrayList<>();
        int left = rows;
        Iterator<Batch> next = pending.iterator();
        Batch part = null;
        try {
            while (left > 0) {
                Batch batch = next.next();
                if (batch.rowCount() > left) {
                    part = range(batch, 0, left);
                    batch = part;
                }
                batches.add(batch);
                left -= batch.rowCount();
            }
            return shared.copy.writeSegment(
                    shared.slicer.read(batches), rows, segment, file == null && target.hasHeader());
        } finally {
            if (part != null) {
                part.close();
            }
        }
    }

    private void drop(int rows) {
        for (int left = rows; left > 0; ) {
            try (Batch first = pending.remove()) {
                pendingBytes -= BatchSlicer.bytesOf(first);
                if (first.rowCount() > left) {
                    pending.addFirst(range(first, left, first.rowCount() - left));
                    pendingBytes += BatchSlicer.bytesOf(pending.getFirst());
                }
                left -= first.rowCount();
            }
        }
        pendingRows -= rows;
    }

    private Batch range(Batch batch, int from, int count) {
        return shared.slicer.slice(batch.root(), batch.dictionaries(), from, count, Long.MAX_VALUE / 2);
    }

    private void endFile() throws IOException {
        SegmentJoiner ended = file;
        file = null;
        if (ended != null) {
            long bytes = ended.finish();
            target.finished(ended.rows(), bytes);
        }
    }

    @Override
    public void finish() throws IOException {
        while (pendingRows > 0 || !anyFile) {
            writeSegment();
        }
        endFile();
    }

    @Override
    public void close() {
        pending.forEach(Batch::close);
        pending.clear();
    }
}
