package io.tailrace.bench.files;

import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.InputSize;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.ProcessCandidate;
import io.tailrace.bench.tpch.TpchData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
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
        List<Candidate> systems = new ArrayList<>();
        systems.add(new ProcessCandidate("tailrace", this::tailrace, this::verify));
        systems.add(new ProcessCandidate("duckdb", peer(JvmLauncher.PLAIN, DuckDbFiles.class.getName()), this::verify));
        if (this == SHUFFLE) {
            systems.add(new ProcessCandidate("polars", this::polars, this::verify));
        }
        systems.add(new ProcessCandidate(
                "spark", peer(JvmLauncher.SPARK, "io.tailrace.bench.spark.SparkFiles"), this::verify));
        return new Case(
                "file-" + verb(), "lineitem at scale 1, Parquet to Parquet, by " + keys + ", whole process", systems);
    }

    private String verb() {
        return name().toLowerCase(Locale.ROOT);
    }

    private List<String> tailrace(LaunchSettings settings, Path out) throws Exception {
        String script = LaunchSettings.tailraceCommand().toString();
        // The script builds its jar on the first call, which must not be the timed one.
        JvmLauncher.output(List.of(script, "--help"));
        String in = lineitem(settings).toString();
        return List.of(script, verb(), in, "--by", keys, "--partitions", "" + partitions, "--out", "" + out, "--quiet");
    }

    /** PYTHON may name an interpreter that has Polars. Otherwise it is installed from conda-forge, once. */
    private List<String> polars(LaunchSettings settings, Path out) throws Exception {
        String python = System.getenv("PYTHON");
        if (python == null) {
            Path environment = settings.data().resolve("polars");
            python = environment.resolve("bin/python").toString();
            if (!Files.exists(Path.of(python))) {
                JvmLauncher.output(List.of(
                        "micromamba",
                        "create",
                        "--yes",
                        "--quiet",
                        "--override-channels",
                        "--channel=conda-forge",
                        "--prefix=" + environment,
                        "polars=1.44"));
            }
        }
        String script = LaunchSettings.home().resolve("polars-shuffle.py").toString();
        return List.of(python, script, "" + lineitem(settings), keys, "" + partitions, "" + out);
    }

    private ProcessCandidate.Command peer(JvmLauncher jvm, String mainClass) {
        return (settings, out) ->
                jvm.command(settings, mainClass, verb(), "" + lineitem(settings), keys, "" + partitions, "" + out);
    }

    private InputSize verify(LaunchSettings settings, Path out) throws IOException, SQLException {
        Path in = lineitem(settings);
        try (ParquetResult result = new ParquetResult(out)) {
            long rows = result.requireRowsOf(in);
            if (this == SHUFFLE) {
                result.requirePartitionedBy(keys, partitions);
            } else {
                result.requireSortedBy(keys);
            }
            return new InputSize(rows, Files.size(in));
        }
    }

    private static Path lineitem(LaunchSettings settings) throws IOException, SQLException {
        Path folder = settings.data().resolve("tpch-sf1");
        TpchData.writeMissing(1, folder);
        return folder.resolve("lineitem.parquet");
    }
}
