package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * One file of a job's input.
 *
 * @param path where it is, as the user would write it
 * @param bytes its size
 * @param format what its content says that it is
 * @param checksum of its first and last few kilobytes, by which workers tell files of one name and size apart
 */
public record InputFile(Path path, long bytes, Format format, long checksum) {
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
            long bytes = file.length();
            byte[] head = new byte[(int) Math.min(bytes, END_BYTES)];
            byte[] tail = new byte[head.length];
            file.readFully(head);
            file.seek(bytes - tail.length);
            file.readFully(tail);
            CRC32C checksum = new CRC32C();
            checksum.update(head);
            checksum.update(tail);
            Format format = formatOf(
                    path, new String(head, StandardCharsets.ISO_8859_1), new String(tail, StandardCharsets.ISO_8859_1));
            return new InputFile(path, bytes, format, checksum.getValue());
        } catch (IOException e) {
            throw unreadable(path, e);
        }
    }

    /** The refusal of a file whose bytes cannot be had, or make no sense. */
    public static JobException unreadable(Path path, Throwable cause) {
        return JobException.refused(
                "Cannot read " + path + " (" + JobErrors.reason(cause) + "): check the file, or copy it again.", cause);
    }

    private static Format formatOf(Path path, String head, String tail) {
        if (head.isEmpty()) {
            throw JobException.refused(path + " is empty, without even column names: leave it out, or copy it again.");
        }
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
