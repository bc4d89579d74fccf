package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;

/** A text file's bytes, gzipped or not, and the encoding that they are in. */
final class TextFile {
    static final Charset WINDOWS_1252 = Charset.forName("windows-1252");

    /** Western languages have accented letters singly or in pairs. A longer run is another script. */
    private static final int LONGEST_WESTERN_RUN = 3;

    private static final int BUFFER_BYTES = 1 << 16;

    private final Path path;
    private final boolean gzipped;

    TextFile(Path path) throws IOException {
        this.path = path;
        try (InputStream in = new FileInputStream(path.toFile())) {
            gzipped = in.read() == 0x1f && in.read() == 0x8b;
        }
    }

    boolean isGzipped() {
        return gzipped;
    }

    InputStream bytes() throws IOException {
        InputStream in = new FileInputStream(path.toFile());
        try {
            return gzipped ? new GZIPInputStream(in, BUFFER_BYTES) : in;
        } catch (IOException e) {
            in.close();
            throw e;
        }
    }

    /** The encoding that the first {@code limit} bytes point to. */
    Charset encoding(long limit) throws IOException {
        byte[] head;
        try (InputStream in = bytes()) {
            head = in.readNBytes(1024);
        }
        String start = HexFormat.of().formatHex(head, 0, Math.min(4, head.length));
        int[] zeros = new int[2];
        for (int i = 0; i < head.length; i++) {
            zeros[i % 2] += head[i] == 0 ? 1 : 0;
        }
        if (start.equals("fffe0000") || start.equals("0000feff")) {
            return Charset.forName("UTF-32");
        }
        if (start.startsWith("fffe") || (zeros[1] > head.length / 4 && zeros[0] <= zeros[1] / 16)) {
            return StandardCharsets.UTF_16LE;
        }
        if (start.startsWith("feff") || (zeros[0] > head.length / 4 && zeros[1] <= zeros[0] / 16)) {
            return StandardCharsets.UTF_16BE;
        }
        if (zeros[0] + zeros[1] > Math.max(2, head.length / 100)) {
            throw JobException.refused(path + " is not Parquet, CSV or Arrow IPC: save it as one of those.");
        }
        return utf8OrWestern(limit);
    }

    private Charset utf8OrWestern(long limit) throws IOException {
        long characters = 0;
        long faults = 0;
        int expected = 0;
        int run = 0;
        int longestRun = 0;
        byte[] buffer = new byte[BUFFER_BYTES];
        try (InputStream in = bytes()) {
            long seen = 0;
            for (int count; seen < limit && (count = in.read(buffer)) > 0; seen += count) {
                for (int i = 0; i < count; i++) {
                    int b = buffer[i] & 0xff;
                    run = b < 0x80 ? 0 : run + 1;
                    longestRun = Math.max(longestRun, run);
                    if (expected > 0 && (b & 0xc0) == 0x80) {
                        characters += --expected == 0 ? 1 : 0;
                    } else if (expected > 0 || b >= 0x80) {
                        boolean lead = b >= 0xc2 && b <= 0xf4;
                        faults += expected > 0 || !lead ? 1 : 0;
                        expected = lead ? Integer.numberOfLeadingZeros(~b & 0xff) - 25 : 0;
                    }
                }
            }
            faults += seen < limit && expected > 0 ? 1 : 0;
        }
        if (faults == 0) {
            return UTF_8;
        }
        // Now and then, two Western letters happen to spell a character in UTF-8.
        if (characters * 20 > faults || longestRun > LONGEST_WESTERN_RUN) {
            throw JobException.refused(
                    path + " is not all UTF-8 and does not look like Windows-1252: name its encoding with --encoding.");
        }
        return WINDOWS_1252;
    }
}
