package io.tailrace.jobs.internal.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.output.PieceWriter;
import io.tailrace.jobs.internal.output.WrittenFile;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * What a task commits beside its rows.
 *
 * @param notes for the job's summary
 * @param manifest its pieces of the result, if it wrote any
 * @param files the result's files that it assembled
 */
record TaskRecord(List<String> notes, PieceWriter.Manifest manifest, List<WrittenFile> files) {
    private static final int MAX_BYTES = 1 << 20;

    /** As gzipped JSON. */
    byte[] encode() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes)) {
            out.write(CheckpointJson.write(this).getBytes(UTF_8));
        }
        if (bytes.size() > MAX_BYTES) {
            throw JobException.refused(
                    "A task would write more files than a checkpoint can record: give --partition-by columns with fewer values, or a larger --max-file-size.");
        }
        return bytes.toByteArray();
    }

    static TaskRecord decode(byte[] payload) {
        try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(payload))) {
            return CheckpointJson.read(new String(in.readAllBytes(), UTF_8), TaskRecord.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
