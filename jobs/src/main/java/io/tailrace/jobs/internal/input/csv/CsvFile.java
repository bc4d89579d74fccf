package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.SplitReads;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One CSV file. DuckDB reads it in place if it is RFC 4180 in UTF-8, and otherwise reads a normalized copy. Thread-safe. */
final class CsvFile {
    private static final int MIN_SAMPLE_BYTES = 1 << 20;
    private static final long DEFAULT_MAX_LINE_BYTES = 2 << 20;
    private static final long MAX_RECORD_BYTES = DEFAULT_MAX_LINE_BYTES - "\r\n".length();

    private final InputFile file;
    private final WorkerContext context;
    private final CsvOptions options;
    private final TextFile text;
    private final Charset sampleEncoding;
    private final CsvDialect dialect;

    @GuardedBy("this")
    private boolean needsCopy;

    @GuardedBy("this")
    private EscapeStyle escapes = EscapeStyle.DOUBLED;

    @GuardedBy("this")
    private @Nullable Copy copy;

    private record Copy(Path path, long maxLineBytes, long rows) {}

    /** What a pass over all of the file's bytes found. */
    record Content(long textBytes, long rows, EscapeStyle escapes, boolean hasLongRecord) {}

    CsvFile(InputFile file, CsvOptions options, WorkerContext context) {
        this.file = file;
        this.context = context;
        this.options = options;
        this.text = new TextFile(file, context::keepAlive);
        Charset encoding = UTF_8;
        Optional<CsvDialect> detected = Optional.empty();
        for (int size = MIN_SAMPLE_BYTES; detected.isEmpty(); size *= 4) {
            try (InputStream in = text.open()) {
                byte[] sample = in.readNBytes(size);
                encoding = options.encoding().isPresent() ? options.encoding().get() : text.encoding(sample);
                boolean complete = sample.length < size || size > CsvRecordReader.MAX_RECORD_CHARS;
                detected = new CsvSniffer(file.location(), new String(sample, encoding), complete, options).detect();
            } catch (IOException e) {
                throw InputFile.unreadable(file, e);
            }
        }
        sampleEncoding = encoding;
        dialect = detected.get();
        needsCopy = !encoding.equals(UTF_8) || dialect.skipLines() > 0;
    }

    List<String> names() {
        return dialect.names();
    }

    char delimiter() {
        return dialect.delimiter();
    }

    synchronized boolean needsCopy() {
        return needsCopy;
    }

    /** Records that DuckDB cannot read the file as it is. */
    synchronized void requireCopy() {
        needsCopy = true;
    }

    synchronized void useBackslashEscapes() {
        if (escapes != EscapeStyle.BACKSLASH) {
            escapes = EscapeStyle.BACKSLASH;
            needsCopy = true;
            copy = null;
        }
    }

    /** Reads the whole file. That also verifies gzip's checksums and lengths, which DuckDB ignores. */
    Content inspect() {
        try (InputStream in = text.open()) {
            CsvRecordCounter counter = new CsvRecordCounter(dialect);
            byte[] buffer = new byte[TextFile.BUFFER_BYTES];
            for (int count; (count = in.read(buffer)) >= 0; ) {
                counter.add(buffer, count);
            }
            EscapeStyle style = options.escape().isPresent()
                    ? EscapeStyle.of(options.escape().get())
                    : counter.sawBackslash() ? detectEscapes() : EscapeStyle.DOUBLED;
            return new Content(
                    counter.bytes(),
                    counter.records() - (dialect.header() ? 1 : 0),
                    style,
                    counter.maxRecordBytes() > MAX_RECORD_BYTES);
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
    }

    CsvRanges.Counted count(Split range) {
        return CsvRanges.count(range, dialect, context::keepAlive);
    }

    Optional<List<Split>> chain(List<CsvRanges.Counted> ranges) {
        return CsvRanges.chain(file, dialect, ranges, MAX_RECORD_BYTES);
    }

    /**
     * What goes before a split's records in a copy: a header, unless the split starts the file. So DuckDB takes nothing in
     * the first record for a byte-order mark, and finds the file's own line ends.
     */
    String prefix(Split split) {
        if (split.offset() == 0) {
            return "";
        }
        try (InputStream in = file.open(Split.ofBytes(file, Math.max(0, split.offset() - 2), split.offset(), 0, 0))) {
            String before = new String(in.readAllBytes(), ISO_8859_1);
            return String.join(String.valueOf(dialect.delimiter()), Collections.nCopies(names().size(), "h"))
                    + (before.equals("\r\n") ? before : before.substring(before.length() - 1));
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
    }

    /** Throws unless DuckDB has read as many rows as were counted in the split, or as the copy holds. */
    synchronized void checkRowCount(Split split, long rows) {
        long expectedRows = copy == null ? split.rows() : copy.rows();
        if (rows != expectedRows) {
            throw JobException.failed("DuckDB read " + rows + " of the " + expectedRows + " rows of " + file + ".");
        }
    }

    private EscapeStyle detectEscapes() throws IOException {
        try (Reader in = new InputStreamReader(text.open(), sampleEncoding)) {
            Reader body = CsvRecordReader.skipLines(in, dialect.skipLines());
            if (!new BackslashEscapeReader(body, dialect.delimiter()).findsOnlyBackslashEscapes()) {
                return EscapeStyle.DOUBLED;
            }
        }
        boolean doubled = parsesAs(EscapeStyle.DOUBLED);
        if (!parsesAs(EscapeStyle.BACKSLASH)) {
            return EscapeStyle.DOUBLED;
        }
        return doubled ? EscapeStyle.AMBIGUOUS : EscapeStyle.BACKSLASH;
    }

    private boolean parsesAs(EscapeStyle style) throws IOException {
        try (Reader in = new InputStreamReader(text.open(), sampleEncoding)) {
            var unused = new CsvNormalizer(file, dialect, style).write(in, Writer.nullWriter());
            return true;
        } catch (JobException badLine) {
            context.keepAlive();
            return false;
        }
    }

    /**
     * A SELECT of these values, which are expressions over the file's fields as text.
     *
     * @param range a copy of the split's bytes after its {@link #prefix}, unless DuckDB reads the file or its normalized copy
     */
    synchronized SplitReads.Read read(String values, Split split, LocalCopies.@Nullable Lease range) {
        String select = "SELECT " + values + " FROM read_csv(";
        if (!needsCopy) {
            String rest = readOptions(
                    dialect.delimiter(),
                    dialect.header() || split.offset() > 0,
                    file.gzipped(),
                    DEFAULT_MAX_LINE_BYTES);
            return range == null
                    ? new SplitReads.Read(file, file.path(), select, rest)
                    : new SplitReads.Read(file, range, select, rest);
        }
        if (copy == null) {
            copy = normalize();
        }
        return new SplitReads.Read(file, copy.path(), select, readOptions(',', false, false, copy.maxLineBytes()));
    }

    @GuardedBy("this")
    private Copy normalize() {
        String path = file.location();
        Path target = context.temp().resolve(LockedFolder.newId() + ".csv");
        Charset encoding = sampleEncoding;
        try {
            if (options.encoding().isEmpty()) {
                encoding = text.encoding();
                if (encoding.equals(TextFile.WINDOWS_1252)) {
                    context.note(path + " is not UTF-8, and was read as Windows-1252; --encoding names another.");
                }
            }
            if (dialect.skipLines() > 0 && options.skipLines().isEmpty()) {
                context.note("The header of " + path + " was found on line " + (dialect.skipLines() + 1)
                        + "; --skip names another.");
            }
            try (Reader in = new InputStreamReader(text.open(), encoding.newDecoder());
                    Writer out = Files.newBufferedWriter(target)) {
                CsvNormalizer.Written written = new CsvNormalizer(path, dialect, escapes).write(in, out);
                return new Copy(target, Math.max(DEFAULT_MAX_LINE_BYTES, written.maxLineBytes() + 1), written.rows());
            }
        } catch (CharacterCodingException e) {
            throw JobException.refused(
                    path + " has bytes that are not " + encoding + ": name its encoding with --encoding.", e);
        } catch (IOException e) {
            // The file has been read to its end before, so the copy is what failed.
            throw JobException.failed(
                    "Cannot copy " + path + " to " + context.options().temp() + " (" + JobErrors.reason(e)
                            + "): make room there or choose another --temp.",
                    e);
        }
    }

    private String readOptions(char delimiter, boolean header, boolean gzipped, long maxLineBytes) {
        String columns = IntStream.range(0, names().size())
                .mapToObj(i -> SqlText.positional(i) + ": 'VARCHAR'")
                .collect(joining(", "));
        return ", auto_detect = false, hive_partitioning = false, strict_mode = true, quote = '\"', escape = '\"', allow_quoted_nulls = false"
                + ", delim = " + SqlText.literal(String.valueOf(delimiter)) + ", header = " + header
                + ", compression = " + (gzipped ? "'gzip'" : "'none'") + ", max_line_size = " + maxLineBytes
                + ", buffer_size = " + 2 * maxLineBytes + ", columns = {" + columns + "})";
    }
}
