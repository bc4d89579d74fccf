package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.EOFException;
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
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/** One CSV file, which DuckDB reads in place if it is plain UTF-8 with nothing above its header, and otherwise as a tidy copy. Thread-safe. */
public final class CsvFile {
    private static final int SAMPLE_BYTES = 1 << 20;
    private static final long USUAL_LINE_BYTES = 2 << 20;

    private final Path path;
    private final WorkerContext context;
    private final TextFile text;
    private final CsvDialect dialect;

    @GuardedBy("this")
    private boolean untidy;

    @GuardedBy("this")
    private @Nullable Arguments copy;

    /**
     * What to give DuckDB's {@code read_csv}, for it to yield each field as text.
     *
     * @param path the file or its copy
     * @param options the other arguments
     */
    public record Arguments(Path path, String options) {}

    public CsvFile(Path path, WorkerContext context) {
        this.path = path;
        this.context = context;
        try {
            text = new TextFile(path);
            Charset encoding = encoding(SAMPLE_BYTES);
            try (InputStream in = text.bytes()) {
                byte[] sample = in.readNBytes(SAMPLE_BYTES);
                dialect = CsvDialect.of(
                        path,
                        new String(sample, encoding),
                        sample.length < SAMPLE_BYTES,
                        context.options().csv());
            }
            untidy = !encoding.equals(UTF_8) || dialect.skipLines() > 0;
        } catch (IOException e) {
            throw InputFile.unreadable(path, e);
        }
    }

    public List<String> names() {
        return dialect.names();
    }

    public char delimiter() {
        return dialect.delimiter();
    }

    public synchronized boolean isUntidy() {
        return untidy;
    }

    /** Says that DuckDB cannot read the file as it is. */
    public synchronized void markUntidy() {
        untidy = true;
    }

    public synchronized Arguments arguments() {
        if (!untidy) {
            return new Arguments(
                    path, options(dialect.delimiter(), dialect.header(), text.isGzipped(), USUAL_LINE_BYTES));
        }
        if (copy == null) {
            copy = tidy();
        }
        return copy;
    }

    private Charset encoding(long limit) throws IOException {
        Optional<Charset> given = context.options().csv().encoding();
        return given.isPresent() ? given.get() : text.encoding(limit);
    }

    private Arguments tidy() {
        Path target = context.temp().resolve(LockedFolder.newId() + ".csv");
        Charset encoding = UTF_8;
        try {
            encoding = encoding(Long.MAX_VALUE);
            if (encoding.equals(TextFile.WINDOWS_1252)
                    && context.options().csv().encoding().isEmpty()) {
                context.note(path + " is not UTF-8, and was read as Windows-1252; --encoding names another.");
            }
            if (dialect.skipLines() > 0 && context.options().csv().skipLines().isEmpty()) {
                context.note("The header of " + path + " was found on line " + (dialect.skipLines() + 1)
                        + "; --skip names another.");
            }
            try (Reader in = new InputStreamReader(text.bytes(), encoding.newDecoder());
                    Writer out = Files.newBufferedWriter(target)) {
                long longestLine = new CsvNormalizer(path, dialect, out).write(in, context.duckDb()::checkNotCancelled);
                return new Arguments(target, options(',', false, false, Math.max(USUAL_LINE_BYTES, longestLine)));
            }
        } catch (CharacterCodingException e) {
            throw JobException.refused(
                    path + " has bytes that are not " + encoding + ": name its encoding with --encoding.", e);
        } catch (EOFException | ZipException e) {
            throw InputFile.unreadable(path, e);
        } catch (IOException e) {
            throw JobException.failed(
                    "Cannot copy " + path + " to " + context.options().temp() + " (" + JobErrors.reason(e)
                            + "): make room there or choose another --temp.",
                    e);
        }
    }

    private String options(char delimiter, boolean header, boolean gzipped, long lineBytes) {
        String columns = IntStream.range(0, names().size())
                .mapToObj(i -> SqlText.positional(i) + ": 'VARCHAR'")
                .collect(joining(", "));
        return "auto_detect = false, hive_partitioning = false, strict_mode = true, quote = '\"', escape = '\"', allow_quoted_nulls = false"
                + ", delim = " + SqlText.literal(String.valueOf(delimiter)) + ", header = " + header
                + ", compression = " + (gzipped ? "'gzip'" : "'none'") + ", max_line_size = " + lineBytes
                + ", buffer_size = " + 2 * lineBytes + ", columns = {" + columns + "}";
    }
}
