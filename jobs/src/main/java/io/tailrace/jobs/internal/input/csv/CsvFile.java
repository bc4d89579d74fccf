package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.CsvOptions;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.InputFile;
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
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One CSV file. DuckDB reads it in place if it is RFC 4180 in UTF-8, and otherwise reads a normalized copy. Thread-safe. */
final class CsvFile {
    private static final int MIN_SAMPLE_BYTES = 1 << 20;
    private static final long DEFAULT_MAX_LINE_BYTES = 2 << 20;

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

    @GuardedBy("this")
    private long expectedRows;

    private record Copy(Path path, long maxLineBytes) {}

    /** What a pass over all of the file's bytes found. */
    record Content(long textBytes, EscapeStyle escapes) {}

    CsvFile(InputFile file, WorkerContext context) {
        this.file = file;
        this.context = context;
        this.options = context.options().csv();
        this.text = new TextFile(file, context::keepAlive);
        Charset encoding = UTF_8;
        Optional<CsvDialect> detected = Optional.empty();
        for (int size = MIN_SAMPLE_BYTES; detected.isEmpty(); size *= 4) {
            try (InputStream in = text.open()) {
                byte[] sample = in.readNBytes(size);
                encoding = options.encoding().isPresent() ? options.encoding().get() : text.encoding(sample);
                boolean complete = sample.length < size || size > CsvRecordReader.MAX_RECORD_CHARS;
                detected = new CsvSniffer(file.path(), new String(sample, encoding), complete, options).detect();
            } catch (IOException e) {
                throw InputFile.unreadable(file.path(), e);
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
    synchronized Content inspect() {
        try (InputStream in = text.open()) {
            CsvRecordCounter counter = new CsvRecordCounter(dialect);
            byte[] buffer = new byte[TextFile.BUFFER_BYTES];
            for (int count; (count = in.read(buffer)) >= 0; ) {
                counter.add(buffer, count);
            }
            needsCopy |= counter.maxRecordBytes() > DEFAULT_MAX_LINE_BYTES - "\r\n".length();
            if (copy == null) {
                expectedRows = counter.records() - (dialect.header() ? 1 : 0);
            }
            if (options.escape().isPresent()) {
                return new Content(
                        counter.bytes(), EscapeStyle.of(options.escape().get()));
            }
            return new Content(counter.bytes(), counter.sawBackslash() ? detectEscapes() : EscapeStyle.DOUBLED);
        } catch (IOException e) {
            throw InputFile.unreadable(file.path(), e);
        }
    }

    /** Throws unless DuckDB has read as many rows as {@link #inspect} counted, or as the copy holds. */
    synchronized void checkRowCount(long rows) {
        if (rows != expectedRows) {
            throw JobException.failed(
                    "DuckDB read " + rows + " of the " + expectedRows + " rows of " + file.path() + ".");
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
            var unused = new CsvNormalizer(file.path(), dialect, style).write(in, Writer.nullWriter());
            return true;
        } catch (JobException badLine) {
            context.keepAlive();
            return false;
        }
    }

    /** A SELECT of these values, which are expressions over the file's fields as text. */
    synchronized DuckDbScan.Read read(String values) {
        String select = "SELECT " + values + " FROM read_csv(";
        if (!needsCopy) {
            String rest = readOptions(dialect.delimiter(), dialect.header(), file.gzipped(), DEFAULT_MAX_LINE_BYTES);
            return new DuckDbScan.Read(file.path(), select, rest);
        }
        if (copy == null) {
            copy = normalize();
        }
        return new DuckDbScan.Read(copy.path(), select, readOptions(',', false, false, copy.maxLineBytes()));
    }

    @GuardedBy("this")
    private Copy normalize() {
        Path path = file.path();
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
                expectedRows = written.rows();
                return new Copy(target, Math.max(DEFAULT_MAX_LINE_BYTES, written.maxLineBytes() + 1));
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
