package io.tailrace.jobs.internal.input.csv;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The first pass over a CSV table's bytes, which settles how quotes are escaped and cuts large plain files at records. */
final class CsvSplitFinder {
    private static final Pattern SPARK_PART = Pattern.compile("part-\\d+-[^/]*[-.]c\\d{3}\\.[^/]+$");

    private final TableSource source;
    private final WorkerContext context;
    private final Function<InputFile, CsvFile> files;

    /** What one worker found in a whole file, or else in a range of one. */
    private record Found(CsvFile.@Nullable Content whole, CsvRanges.@Nullable Counted range) {}

    CsvSplitFinder(TableSource source, Function<InputFile, CsvFile> files) {
        this.source = source;
        this.context = source.context();
        this.files = files;
    }

    /** A collective step. A split has the rows that were counted, which holds for a file that needs no copy. */
    List<Split> find(Worker worker) throws Exception {
        ByteRanges cutter = new ByteRanges(source);
        List<Split> ranges = source.input().files().stream()
                .flatMap(file ->
                        (files.apply(file).needsCopy() ? List.of(Split.of(file, 0)) : cutter.cut(file)).stream())
                .toList();
        Map<InputFile, CsvFile.Content> contents = new HashMap<>();
        Map<InputFile, List<CsvRanges.Counted>> counted = new LinkedHashMap<>();
        Iterator<Split> next = ranges.iterator();
        for (Found found : inspect(worker, ranges)) {
            InputFile file = next.next().file();
            if (found.whole != null) {
                contents.put(file, found.whole);
            } else {
                counted.computeIfAbsent(file, none -> new ArrayList<>()).add(requireNonNull(found.range));
            }
        }

        Map<InputFile, List<Split>> cut = new HashMap<>();
        List<Split> doubtful = new ArrayList<>();
        counted.forEach((file, counts) -> {
            files.apply(file).chain(counts).ifPresent(splits -> cut.put(file, splits));
            Optional<EscapeStyle> escapes = source.csv().escape().map(EscapeStyle::of);
            if (!cut.containsKey(file)
                    || (escapes.isEmpty() && counts.stream().anyMatch(CsvRanges.Counted::sawBackslash))) {
                doubtful.add(Split.of(file, 0));
            } else {
                contents.put(file, new CsvFile.Content(file.bytes(), 0, escapes.orElse(EscapeStyle.DOUBLED), false));
            }
        });
        if (!doubtful.isEmpty()) {
            Iterator<Found> found = inspect(worker, doubtful).iterator();
            doubtful.forEach(split -> contents.put(split.file(), requireNonNull(found.next().whole)));
        }
        resolveEscapes(source.input().files().stream()
                .map(file -> requireNonNull(contents.get(file)))
                .toList());

        List<Split> splits = new ArrayList<>();
        for (InputFile file : source.input().files()) {
            CsvFile.Content content = requireNonNull(contents.get(file));
            if (content.hasLongRecord()) {
                files.apply(file).requireCopy();
            }
            List<Split> pieces = files.apply(file).needsCopy() ? null : cut.get(file);
            splits.addAll(
                    pieces != null
                            ? pieces
                            : List.of(new Split(file, 0, content.rows(), file.bytes(), content.textBytes(), true)));
        }
        return splits;
    }

    private List<Found> inspect(Worker worker, List<Split> ranges) throws Exception {
        return ChunkedGather.concat(
                worker,
                "csv-content",
                Found.class,
                () -> Concurrently.map(
                        Split.share(ranges, context.rank(), context.workers()),
                        source.readerThreads(),
                        range -> range.isAllOfFile()
                                ? new Found(files.apply(range.file()).inspect(), null)
                                : new Found(null, files.apply(range.file()).count(range))));
    }

    /**
     * A file that is valid in both escape styles is RFC 4180, as Tailrace's own output is, unless there is a sign of
     * Spark: the file's name, or another file that needs backslash escapes. With one sign it is refused, and with both it
     * is read as Spark's.
     */
    private void resolveEscapes(List<CsvFile.Content> contents) {
        boolean anyBackslash = contents.stream().anyMatch(content -> content.escapes() == EscapeStyle.BACKSLASH);
        Iterator<CsvFile.Content> next = contents.iterator();
        for (InputFile file : source.input().files()) {
            EscapeStyle escapes = next.next().escapes();
            boolean ambiguous = escapes == EscapeStyle.AMBIGUOUS;
            if (ambiguous && anyBackslash != SPARK_PART.matcher(file.location()).find()) {
                throw JobException.refused(
                        file
                                + " has backslashes in quoted fields, which may be escapes or text:"
                                + " give --escape '\\' if they are escapes, as Spark writes by default, or --escape '\"' if not.");
            }
            if (escapes == EscapeStyle.BACKSLASH || (ambiguous && anyBackslash)) {
                files.apply(file).useBackslashEscapes();
            }
        }
        if (source.csv().escape().isEmpty() && anyBackslash) {
            context.note("Backslashes in quoted CSV fields were read as escapes; --escape can change that.");
        } else if (contents.stream().anyMatch(content -> content.escapes() == EscapeStyle.AMBIGUOUS)) {
            context.note("Backslashes in quoted CSV fields were kept as text; --escape can change that.");
        }
    }
}
