package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.BufferedInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.CRC32C;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;

/**
 * One file of a job's input.
 *
 * @param path where it is, as the user would write it
 * @param bytes its size
 * @param format what its content says that it is
 * @param gzipped whether it is compressed with gzip
 * @param checksum of its first and last few kilobytes, by which workers tell files of one name and size apart
 * @param version its size, times and file key, from before it was first read
 */
public record InputFile(
        Path path, long bytes, Format format, boolean gzipped, long checksum, Map<String, Object> version) {
    private static final int END_BYTES = 4096;
    private static final Map<String, String> OTHER_FORMATS = Map.of(
            "PK\3\4", "a zip archive or a spreadsheet",
            "\320\317\21\340", "a spreadsheet",
            "(\265/\375", "compressed with Zstandard",
            "\3757zXZ", "compressed with xz",
            "Obj\1", "Avro",
            "PARE", "encrypted Parquet",
            "{\"", "JSON",
            "[{", "JSON");

    static InputFile examine(Path path) {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "r")) {
            Map<String, Object> version = versionOf(path);
            long bytes = file.length();
            byte[] head = new byte[(int) Math.min(bytes, END_BYTES)];
            byte[] tail = new byte[head.length];
            file.readFully(head);
            file.seek(bytes - tail.length);
            file.readFully(tail);
            CRC32C checksum = new CRC32C();
            checksum.update(head);
            checksum.update(tail);
            String start = new String(head, ISO_8859_1);
            Format format = isLegacyIpcStream(head, bytes)
                    ? Format.ARROWS
                    : formatOf(path, start, new String(tail, ISO_8859_1));
            return new InputFile(path, bytes, format, start.startsWith("\37\213"), checksum.getValue(), version);
        } catch (IOException e) {
            throw unreadable(path, e);
        }
    }

    /** Where it is, as the user would write it: a path or a URI. */
    public String location() {
        return path.toString();
    }

    /** Whether it is in an object store, and so has no {@link #path}. */
    public boolean isRemote() {
        return false;
    }

    /** The change time reveals a rewrite that restores the modification time, as {@code cp -p} does. */
    private static Map<String, Object> versionOf(Path path) throws IOException {
        return Files.readAttributes(path, "unix:size,lastModifiedTime,ctime,fileKey");
    }

    /** Throws if the file has been replaced, rewritten or removed since it was found. */
    void checkUnchanged() {
        String change = " changed while the job was reading it: run the job again when nothing is changing the file.";
        try {
            // NFS refreshes its cached attributes when a file is opened.
            new FileInputStream(path.toFile()).close();
            if (!versionOf(path).equals(version)) {
                throw JobException.failed(path + change);
            }
        } catch (IOException e) {
            throw path.toFile().exists() ? unreadable(path, e) : JobException.failed(path + change, e);
        }
    }

    /** The decompressed bytes. The JDK's gzip reader is not used, because it ignores a damaged member after the first. */
    public InputStream open() throws IOException {
        InputStream in = new FileInputStream(path.toFile());
        try {
            return gzipped
                    ? GzipCompressorInputStream.builder()
                            .setInputStream(new BufferedInputStream(in, 1 << 16))
                            .setDecompressConcatenated(true)
                            .get()
                    : in;
        } catch (IOException e) {
            in.close();
            throw e;
        }
    }

    /** Whether it has no bytes, or decompresses to none. */
    boolean isEmpty() {
        if (!gzipped) {
            return bytes == 0;
        }
        try (InputStream in = open()) {
            return in.read() < 0;
        } catch (IOException e) {
            throw unreadable(path, e);
        }
    }

    /** Before Arrow 0.15, a stream had no marker: it starts with the length of a padded flatbuffer, and its root offset. */
    private static boolean isLegacyIpcStream(byte[] head, long bytes) {
        if (head.length < 8) {
            return false;
        }
        ByteBuffer words = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN);
        int length = words.getInt();
        int root = words.getInt();
        return length % 4 == 0 && length <= bytes - 4 && root % 4 == 0 && root >= 4 && root < Math.min(length, 256);
    }

    /** The refusal of a file that cannot be read or is damaged. */
    public static JobException unreadable(Path path, Throwable cause) {
        return JobException.refused(
                "Cannot read " + path + " (" + JobErrors.reason(cause) + "): check the file, or copy it again.", cause);
    }

    private static Format formatOf(Path path, String head, String tail) {
        // A CSV file's first column may be named PAR1.
        if (head.startsWith("PAR1") && (head.length() == 4 || head.chars().anyMatch(c -> c < '\t'))) {
            return whole(path, Format.PARQUET, head.length() >= 12 && tail.endsWith("PAR1"));
        }
        if (head.startsWith("ARROW1\0")) {
            return whole(path, Format.ARROW, head.length() >= 18 && tail.endsWith("ARROW1"));
        }
        if (head.startsWith("\377\377\377\377")) {
            return Format.ARROWS;
        }
        OTHER_FORMATS.forEach((magic, what) -> {
            if (head.startsWith(magic)) {
                throw JobException.refused(path + " is " + what + ": save it as Parquet, CSV or Arrow IPC.");
            }
        });
        return Format.CSV;
    }

    private static Format whole(Path path, Format format, boolean hasFooter) {
        if (!hasFooter) {
            throw JobException.refused(
                    path + " is truncated, for it starts as " + format + " but has no footer: copy it again.");
        }
        return format;
    }
}
