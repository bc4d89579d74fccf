package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.regex.Pattern;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.function.IOSupplier;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.BoundedInputStream;

/**
 * A text file's decompressed bytes, and their encoding. Statistical detectors such as ICU's always guess, whereas a file
 * that is not clearly Unicode or Windows-1252 must be refused, so the two tests for that are written here.
 *
 * @param keepAlive runs for each buffer that is read
 */
record TextFile(InputFile file, Runnable keepAlive) {
    static final Charset WINDOWS_1252 = Charset.forName("windows-1252");
    static final int BUFFER_BYTES = 1 << 16;

    /** Western languages have at most three accented letters in a row. A longer run is another script. */
    private static final Pattern OTHER_SCRIPT = Pattern.compile("[\\x80-\\xff]{4}");

    InputStream open() throws IOException {
        return BoundedInputStream.builder()
                .setInputStream(file.open())
                .setAfterRead(count -> keepAlive.run())
                .get();
    }

    /** The encoding of the whole file. */
    Charset encoding() throws IOException {
        return encoding(this::open);
    }

    /** The encoding of the file's first bytes, which may end inside a character. */
    Charset encoding(byte[] sample) throws IOException {
        int end = sample.length;
        while (end > 0 && sample[end - 1] < 0) {
            end--;
        }
        int length = end;
        return encoding(() -> new ByteArrayInputStream(sample, 0, length));
    }

    private Charset encoding(IOSupplier<InputStream> bytes) throws IOException {
        try (BOMInputStream in = BOMInputStream.builder()
                .setInputStream(bytes.get())
                .setByteOrderMarks(
                        ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE, ByteOrderMark.UTF_32LE, ByteOrderMark.UTF_32BE)
                .get()) {
            if (in.hasBOM()) {
                return Charset.forName(in.getBOMCharsetName());
            }
            byte[] head = in.readNBytes(1024);
            int[] zeros = new int[2];
            for (int i = 0; i < head.length; i++) {
                zeros[i % 2] += head[i] == 0 ? 1 : 0;
            }
            int most = Math.max(zeros[0], zeros[1]);
            if (most > head.length / 4 && Math.min(zeros[0], zeros[1]) <= most / 16) {
                return most == zeros[0] ? UTF_16BE : UTF_16LE;
            }
            if (zeros[0] + zeros[1] > Math.max(2, head.length / 100)) {
                throw JobException.refused(
                        file + " is not Parquet, CSV, JSON Lines or Arrow IPC: save it as one of those.");
            }
        }
        try (Reader in = new InputStreamReader(bytes.get(), UTF_8.newDecoder())) {
            in.transferTo(Writer.nullWriter());
            return UTF_8;
        } catch (CharacterCodingException notUtf8) {
            checkWestern(bytes);
            return WINDOWS_1252;
        }
    }

    private void checkWestern(IOSupplier<InputStream> bytes) throws IOException {
        boolean otherScript = false;
        long balance = 0;
        try (InputStream in = bytes.get()) {
            for (byte[] chunk = in.readNBytes(BUFFER_BYTES);
                    !otherScript && chunk.length > 0;
                    chunk = in.readNBytes(BUFFER_BYTES)) {
                otherScript =
                        OTHER_SCRIPT.matcher(new String(chunk, ISO_8859_1)).find();
                // Two Western letters can happen to be valid UTF-8, but not once for every 20 that are invalid.
                balance += new String(chunk, UTF_8)
                        .chars()
                        .map(c -> c == 0xFFFD ? 1 : c < 0x80 ? 0 : -20)
                        .sum();
            }
        }
        if (otherScript || balance < 0) {
            throw JobException.refused(
                    file + " is not all UTF-8 and does not look like Windows-1252: name its encoding with --encoding.");
        }
    }
}
