package io.tailrace.jobs.internal.input.json;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** What the workers found in every line of a table: the shape of its rows, each file's columns, and its splits. */
final class JsonLinesContent {
    private final JsonShape rows = new JsonShape();
    private final List<Split> splits = new ArrayList<>();
    private final Map<InputFile, FileContent> files = new HashMap<>();

    /** For each range, its file and how many of that file's lines come before it. */
    private final List<Map.Entry<InputFile, Long>> rangeStarts = new ArrayList<>();

    /** What one file holds. */
    static final class FileContent {
        private final Set<String> columns = new HashSet<>();
        private long lines;
        private long rows;
        int maxLineBytes;
        boolean hasByteOrderMark;
    }

    /** A collective step, which refuses the first line that cannot be a row. */
    JsonLinesContent(TableSource source, Worker worker) throws Exception {
        WorkerContext context = source.context();
        context.progress().enter("checking the JSON Lines");
        ByteRanges cutter = new ByteRanges(source);
        List<Split> ranges = source.input().files().stream()
                .flatMap(file -> cutter.cut(file).stream())
                .toList();
        Set<String> untyped =
                source.csv().types().keySet().stream().map(ColumnNames::fold).collect(Collectors.toSet());
        List<JsonShapeCollector.Collected> runs = ChunkedGather.concat(
                worker,
                "json",
                JsonShapeCollector.Collected.class,
                () -> Concurrently.mapRuns(
                        Split.share(ranges, context.rank(), context.workers()),
                        source.readerThreads(),
                        run -> new JsonShapeCollector(untyped, context::keepAlive)
                                .collect(run, ranges.indexOf(run.get(0)))));
        List<String> columns = List.of();
        for (JsonShapeCollector.Collected run : runs) {
            for (JsonShapeCollector.Range range : run.ranges()) {
                columns = Objects.requireNonNullElse(range.columns(), columns);
                add(ranges.get(rangeStarts.size()).file(), range, columns);
            }
            rows.add(run.rows());
        }
        if (rows.fields.isEmpty()) {
            throw JobException.refused(source.input().first() + " has no columns: all its objects are empty.");
        }
        if (rows.countFields() > JsonShapeCollector.MAX_FIELDS) {
            throw JobException.refused("The rows of " + source.input().first() + " and the other inputs have over "
                    + JsonShapeCollector.MAX_FIELDS + " keys, which is the limit: " + JsonShapeCollector.KEEP_AS_TEXT
                    + ".");
        }
    }

    private void add(InputFile file, JsonShapeCollector.Range range, List<String> columns) {
        FileContent content = files.computeIfAbsent(file, none -> new FileContent());
        rangeStarts.add(Map.entry(file, content.lines));
        content.lines += range.lines();
        if (range.problem() != null) {
            throw JobException.refused("Line " + content.lines + " of " + file + " " + range.problem() + ".");
        }
        content.columns.addAll(columns);
        content.maxLineBytes = Math.max(content.maxLineBytes, range.maxLineBytes());
        content.hasByteOrderMark |= range.hasByteOrderMark();
        if (file.gzipped()) {
            splits.add(new Split(file, 0, range.rows(), file.bytes(), range.textBytes(), true));
        } else if (range.end() > range.start()) {
            splits.add(Split.ofBytes(file, range.start(), range.end(), content.rows, range.rows()));
        }
        content.rows += range.rows();
    }

    List<Split> splits() {
        return splits;
    }

    FileContent of(InputFile file) {
        return requireNonNull(files.get(file));
    }

    /** The file's columns, in the table's order and spelling. */
    List<String> names(InputFile file) {
        return rows.fields.entrySet().stream()
                .filter(column -> of(file).columns.contains(column.getKey()))
                .map(column -> column.getValue().name)
                .toList();
    }

    JsonShape shape(String column) {
        return requireNonNull(rows.fields.get(ColumnNames.fold(column)));
    }

    String describe(JsonShape.Place place) {
        Map.Entry<InputFile, Long> start = rangeStarts.get(place.range());
        return "line " + (start.getValue() + place.line()) + " of " + start.getKey();
    }
}
