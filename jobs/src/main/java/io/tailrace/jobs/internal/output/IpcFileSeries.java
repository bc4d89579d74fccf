package io.tailrace.jobs.internal.output;

import io.tailrace.data.Batch;
import io.tailrace.jobs.internal.arrow.BatchSlicer;
import io.tailrace.jobs.internal.arrow.IpcWriter;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.util.function.Function;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.jspecify.annotations.Nullable;

/** Arrow files, in batches so small beside the size limit that a file can end close to it. */
final class IpcFileSeries implements FileSeries {
    private static final int MIN_BATCHES_PER_FILE = 10;

    private final Target target;
    private final BatchSlicer slicer;
    private final Function<WritableByteChannel, IpcWriter> writers;
    private final long maxFileBytes;
    private @Nullable IpcWriter file;

    IpcFileSeries(
            Target target, BatchSlicer slicer, Function<WritableByteChannel, IpcWriter> writers, long maxFileBytes) {
        this.target = target;
        this.slicer = slicer;
        this.writers = writers;
        this.maxFileBytes = maxFileBytes;
    }

    @Override
    public void write(VectorSchemaRoot batch, DictionaryProvider dictionaries, int from, int count) throws IOException {
        for (int done = 0; done < count; ) {
            try (Batch slice =
                    slicer.slice(batch, dictionaries, from + done, count - done, maxFileBytes / MIN_BATCHES_PER_FILE)) {
                if (file != null && file.bytesIfFinished() + BatchSlicer.bytesOf(slice) / 2 > maxFileBytes) {
                    finish();
                }
                file().write(slice.root(), slice.dictionaries());
                done += slice.rowCount();
            }
        }
    }

    private IpcWriter file() throws IOException {
        if (file == null) {
            file = writers.apply(target.next());
        }
        return file;
    }

    @Override
    public void finish() throws IOException {
        IpcWriter last = file();
        last.finish();
        close();
        target.finished(last.rows(), last.bytes());
    }

    @Override
    public void close() {
        try (IpcWriter closing = file) {
            file = null;
        }
    }
}
