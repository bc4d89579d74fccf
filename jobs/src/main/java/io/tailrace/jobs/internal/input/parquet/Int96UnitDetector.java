package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Picks the unit for INT96 timestamps. Spark and Hive write them for any year, and Impala and old Arrow to the
 * nanosecond, while 64 bits hold either but not both. So the values decide.
 */
final class Int96UnitDetector {
    private static final String MICROS = "timestamp";
    private static final String NANOS = "timestamp_ns";

    private Int96UnitDetector() {}

    /** A collective step, which returns DuckDB's name for the unit. */
    static String settle(Worker worker, InputFiles input, Function<InputFile, ParquetColumns> columns)
            throws Exception {
        WorkerContext context = worker.context();
        List<Split> files =
                input.files().stream().map(file -> Split.of(file, 0)).toList();
        List<String[]> found = worker.collectives().allGather("int96", String[].class, () -> {
            String fine = "";
            String far = "";
            try (DuckDbSession session = context.duckDb().session()) {
                for (Split split : Split.share(files, context.rank(), context.workers())) {
                    ParquetColumns stored = columns.apply(split.file());
                    for (int column : stored.int96()) {
                        String name = "'" + stored.names().get(column) + "' of "
                                + split.file().path();
                        boolean nested = !stored.types().get(column).equals("TIMESTAMP");
                        String value = "#" + (column + 1);
                        String text = "CAST(" + value + " AS VARCHAR)";
                        if (any(
                                session,
                                split,
                                MICROS,
                                nested
                                        ? "regexp_matches(" + text
                                                + ", '\\b(0\\d{3}|1[0-5]\\d\\d|16[0-6]\\d|167[0-7]|226[2-9]|22[7-9]\\d|2[3-9]\\d\\d|[3-9]\\d{3})-\\d\\d-\\d\\d ')"
                                        : "year(" + value + ") NOT BETWEEN 1678 AND 2261")) {
                            far = name;
                        }
                        if (any(
                                session,
                                split,
                                NANOS,
                                nested
                                        ? "regexp_matches(" + text + ", ':\\d\\d\\.\\d{7}')"
                                        : "isfinite(" + value + ") AND epoch_ns(" + value + ") % 1000 <> 0")) {
                            fine = name;
                        }
                    }
                }
            }
            return new String[] {fine, far};
        });
        Optional<String> fine = first(found, 0);
        Optional<String> far = first(found, 1);
        if (fine.isPresent() && far.isPresent()) {
            throw JobException.refused(
                    "The INT96 timestamps cannot be kept, because column " + fine.get() + " has nanoseconds and column "
                            + far.get() + " has years outside 1678 to 2261: save them in microseconds.");
        }
        return fine.isPresent() ? NANOS : MICROS;
    }

    private static boolean any(DuckDbSession session, Split split, String unit, String condition) {
        return !session.rows("SELECT 1 FROM read_parquet("
                        + SqlText.files(List.of(split.file().path())) + ", hive_partitioning = false, int96_as = '"
                        + unit
                        + "') WHERE " + condition + " LIMIT 1")
                .isEmpty();
    }

    private static Optional<String> first(List<String[]> found, int which) {
        return found.stream()
                .map(names -> names[which])
                .filter(name -> !name.isEmpty())
                .findFirst();
    }
}
