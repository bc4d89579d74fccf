package io.tailrace.bench.files;

import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.InputSize;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.harness.ProcessCandidate;
import io.tailrace.bench.tpch.TpchData;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** Writes lineitem at scale 1 into a folder for each of its 10,000 suppliers. Only Tailrace is held to a memory limit. */
public final class PartitionedWrite {
    private static final String COLUMN = "l_suppkey";

    private PartitionedWrite() {}

    public static Case asCase() {
        return Case.of(
                "file-partition",
                "lineitem at scale 1, Parquet to Parquet, into 10,000 folders by " + COLUMN + ", whole process",
                new ProcessCandidate("tailrace", PartitionedWrite::tailrace, PartitionedWrite::verify),
                peer("duckdb", JvmLauncher.PLAIN, PartitionedWrite.class.getName()),
                peer("spark", JvmLauncher.SPARK, "io.tailrace.bench.spark.SparkPartitionedWrite"));
    }

    /** The job as one statement of DuckDB. Takes the input, the column and the output folder. */
    public static void main(String[] arguments) throws SQLException {
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            statement.execute("SET preserve_insertion_order = false");
            statement.execute("COPY (FROM %s) TO %s (FORMAT parquet, PARTITION_BY %s)"
                    .formatted(DuckDbFiles.literal(arguments[0]), DuckDbFiles.literal(arguments[2]), arguments[1]));
        }
    }

    private static List<String> tailrace(LaunchSettings settings, Path out) throws Exception {
        String script = LaunchSettings.tailraceCommand().toString();
        // The script builds its jar on the first call, which must not be the timed one.
        JvmLauncher.output(List.of(script, "--help"));
        return List.of(
                script,
                "shuffle",
                "" + lineitem(settings),
                "--partition-by=" + COLUMN,
                "--max-file-size=1M",
                "--memory=1G",
                "--out=" + out,
                "--quiet");
    }

    private static ProcessCandidate peer(String system, JvmLauncher jvm, String mainClass) {
        return new ProcessCandidate(
                system,
                (settings, out) -> jvm.command(settings, mainClass, "" + lineitem(settings), COLUMN, "" + out),
                PartitionedWrite::verify);
    }

    /** Each row must be there once, with its supplier as its folder's name gives it. */
    private static InputSize verify(LaunchSettings settings, Path out) throws IOException, SQLException {
        Path in = lineitem(settings);
        String digest = "SELECT count(*), sum(hash(%1$s::BIGINT, *COLUMNS(* EXCLUDE (%1$s)))) FROM ".formatted(COLUMN);
        String written = "read_parquet(" + DuckDbFiles.literal(out + "/*/*.parquet") + ", hive_partitioning = true)";
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement();
                ResultSet same = statement.executeQuery(
                        digest + DuckDbFiles.literal("" + in) + " INTERSECT " + digest + written)) {
            if (!same.next()) {
                throw new IllegalStateException("The output does not have the input's rows.");
            }
            return new InputSize(same.getLong(1), Files.size(in));
        }
    }

    private static Path lineitem(LaunchSettings settings) throws IOException, SQLException {
        Path folder = settings.data().resolve("tpch-sf1");
        TpchData.writeMissing(1, folder);
        return folder.resolve("lineitem.parquet");
    }
}
