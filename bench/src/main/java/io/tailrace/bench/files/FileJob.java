package io.tailrace.bench.files;

import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.Jvm;
import io.tailrace.bench.harness.Settings;
import io.tailrace.bench.harness.WholeProcess;
import io.tailrace.bench.harness.Work;
import io.tailrace.bench.tpch.TpchData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/** What the file cases do to TPC-H's lineitem at scale 1. Every system writes Parquet with Snappy. */
public enum FileJob {
    /** Into 8 files, by a hash of the order's key. */
    SHUFFLE("l_orderkey", 8),
    /** Into one file, in an order that the input does not have. */
    SORT("l_shipdate,l_orderkey", 1);

    private final String keys;
    private final int partitions;

    FileJob(String keys, int partitions) {
        this.keys = keys;
        this.partitions = partitions;
    }

    public Case asCase() {
        return Case.of(
                "file-" + verb(),
                "lineitem at scale 1, Parquet to Parquet, by " + keys + ", whole process",
                new WholeProcess("tailrace", this::tailrace, this::verify),
                new WholeProcess("duckdb", peer(Jvm.PLAIN, DuckDbFiles.class.getName()), this::verify),
                new WholeProcess("spark", peer(Jvm.SPARK, "io.tailrace.bench.spark.SparkFiles"), this::verify));
    }

    private String verb() {
        return name().toLowerCase(Locale.ROOT);
    }

    private List<String> tailrace(Settings settings, Path out) throws Exception {
        String script = Settings.tailraceCommand().toString();
        // The script builds its jar on the first call, which must not be the timed one.
        Jvm.output(List.of(script, "--help"));
        String in = lineitem(settings).toString();
        return List.of(script, verb(), in, "--by", keys, "--partitions", "" + partitions, "--out", "" + out, "--quiet");
    }

    private WholeProcess.Command peer(Jvm jvm, String mainClass) {
        return (settings, out) ->
                jvm.command(settings, mainClass, verb(), "" + lineitem(settings), keys, "" + partitions, "" + out);
    }

    private Work verify(Settings settings, Path out) throws IOException, SQLException {
        Path in = lineitem(settings);
        try (ParquetResult result = new ParquetResult(out)) {
            long rows = result.requireRowsOf(in);
            if (this == SHUFFLE) {
                result.requirePartitionedBy(keys, partitions);
            } else {
                result.requireSortedBy(keys);
            }
            return new Work(rows, Files.size(in));
        }
    }

    private static Path lineitem(Settings settings) throws IOException, SQLException {
        Path folder = settings.data().resolve("tpch-sf1");
        TpchData.writeMissing(1, folder);
        return folder.resolve("lineitem.parquet");
    }
}
