package io.tailrace.jobs.internal.input.json;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.DuckDbScan;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.TableColumns;
import io.tailrace.jobs.internal.input.TableScan;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.TextReads;
import io.tailrace.jobs.internal.input.TypeOverride;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * JSON Lines files, split at line ends. Any line may add a column, so the workers read them all as the table is opened.
 * DuckDB then reads the rows in the types that were found, from a rewritten copy where it would not be exact.
 */
public final class JsonLinesTable implements InputTable {
    /** DuckDB allocates buffers of twice its longest line. */
    private static final long MIN_LINE_LIMIT_BYTES = 1 << 20;

    /** A copy may quote a value's quotes, and spell out a number's exponent. */
    private static final int COPY_LINE_FACTOR = 12;

    private final TableSource source;
    private final WorkerContext context;
    private final JsonLinesContent content;
    private final TableColumns columns;
    private final Map<Integer, TypeOverride> givenTypes;

    /** A collective step. */
    public JsonLinesTable(TableSource source) {
        this.source = source;
        this.context = source.context();
        content = context.withPeers(
                Map.of(
                        "the input",
                        source.identity(),
                        "the CSV options",
                        source.csv().toString()),
                worker -> new JsonLinesContent(source, worker));
        columns = new TableColumns(source, content::names, false);
        givenTypes = TypeOverride.of(source, columns);
    }

    @Override
    public TableSource source() {
        return source;
    }

    @Override
    public TableColumns columns() {
        return columns;
    }

    @Override
    public TableScan scan(Worker worker, TableScan.Needs needs) throws Exception {
        List<JsonType> types = storedTypes();
        List<Split> splits = ByteRanges.fitToDisk(content.splits(), needs, worker, source.copies());
        Reads reads = new Reads(types, splits);
        List<TypeOverride.Check> checks = new TreeMap<>(givenTypes)
                .entrySet().stream()
                        .filter(given -> !given.getValue().isText())
                        .map(given -> new TypeOverride.Check(
                                given.getKey(),
                                columns.names().get(given.getKey()),
                                given.getValue(),
                                given.getValue().rejects(givenText(given.getKey()))))
                        .toList();
        if (!checks.isEmpty()) {
            List<Split> share = Split.share(splits, context.rank(), context.workers());
            worker.collectives().runOnAll("types", () -> TypeOverride.checkFit(checks, share, reads, context.duckDb()));
        }
        List<String> read = new ArrayList<>(types.stream().map(JsonType::read).toList());
        for (int folder = 0; read.size() < columns.names().size(); folder++) {
            read.add(
                    givenTypes.containsKey(read.size())
                            ? "VARCHAR"
                            : columns.folders().type(folder).name());
        }
        IntFunction<String> typed = column -> {
            TypeOverride given = givenTypes.get(column);
            if (given != null) {
                return "CAST(" + givenText(column) + " AS " + given.name() + ")";
            }
            String value = SqlText.positional(column);
            boolean hasTimes =
                    column < types.size() && !types.get(column).typed().equals(read.get(column));
            return hasTimes ? "CAST(" + value + " AS " + types.get(column).typed() + ")" : value;
        };
        IntFunction<String> shown = column ->
                needs.keepText() && !givenTypes.containsKey(column) ? SqlText.positional(column) : typed.apply(column);
        return new DuckDbScan(context, splits, reads, columns.project(read, needs.keys(), shown, typed, typed));
    }

    /** SQL for the text of a column that is given a type, or null if it stands for a missing value. */
    private String givenText(int column) {
        String text = SqlText.positional(column);
        for (String missing : source.csv().nullTexts()) {
            text = "nullif(" + text + ", " + SqlText.literal(missing) + ")";
        }
        return text;
    }

    private List<JsonType> storedTypes() {
        JsonType.Context inference = new JsonType.Context(content::describe, context::note);
        List<String> keys = SqlText.distinctNames(columns.stored());
        return IntStream.range(0, keys.size())
                .mapToObj(column -> {
                    String name = columns.stored().get(column);
                    return givenTypes.containsKey(column)
                            ? JsonType.text(keys.get(column))
                            : JsonType.of(content.shape(name), keys.get(column), name, inference);
                })
                .toList();
    }

    private final class Reads extends TextReads {
        private final Map<String, JsonType> types = new HashMap<>();
        private final boolean typesNeedCopy;
        private final String declared;
        private final long lineBytes;

        Reads(List<JsonType> stored, List<Split> splits) {
            super(source, splits);
            for (int column = 0; column < stored.size(); column++) {
                types.put(ColumnNames.fold(columns.stored().get(column)), stored.get(column));
            }
            typesNeedCopy = stored.stream().anyMatch(JsonType::needsCopy);
            // DuckDB needs a column, even if the job has only those of the folders.
            declared = stored.isEmpty()
                    ? "\"tailrace none\": 'VARCHAR'"
                    : stored.stream()
                            .map(type -> SqlText.identifier(type.key()) + ": " + SqlText.literal(type.read()))
                            .collect(joining(", "));
            lineBytes = source.input().files().stream()
                            .mapToLong(file -> content.of(file).maxLineBytes)
                            .max()
                            .orElse(0)
                    + "\r\n".length();
        }

        private boolean rewrites(InputFile file) {
            return typesNeedCopy || content.of(file).hasByteOrderMark;
        }

        @Override
        protected Optional<LocalCopies.Request> copy(Split split) {
            InputFile file = split.file();
            if (!rewrites(file)) {
                return rawCopy(split, () -> "");
            }
            return Optional.of(new LocalCopies.Request(
                    split, file.location(), split.uncompressedBytes() / 4 * 5, target -> {
                        try (JsonLineReader lines = new JsonLineReader(file.open(split), context::keepAlive)) {
                            JsonRewriter.rewrite(lines, types, target);
                        }
                    }));
        }

        @Override
        protected Read read(Split split, LocalCopies.@Nullable Lease copy) {
            InputFile file = split.file();
            List<String> values = new ArrayList<>(IntStream.rangeClosed(1, types.size())
                    .mapToObj(n -> "#" + n)
                    .toList());
            for (int folder = 0; values.size() < columns.names().size(); folder++) {
                values.add(columns.folders()
                        .literals(file, givenTypes.containsKey(values.size()))
                        .get(folder));
            }
            String before = "SELECT " + SqlText.positionally(values) + " FROM read_json(";
            String after =
                    ", auto_detect = false, hive_partitioning = false, format = 'newline_delimited', records = true"
                            + ", compression = " + (file.gzipped() && !rewrites(file) ? "'gzip'" : "'uncompressed'")
                            + ", maximum_object_size = "
                            + Math.max(MIN_LINE_LIMIT_BYTES, lineBytes * (rewrites(file) ? COPY_LINE_FACTOR : 1))
                            + ", columns = {" + declared + "})";
            return copy == null ? new Read(file, file.path(), before, after) : new Read(file, copy, before, after);
        }
    }
}
