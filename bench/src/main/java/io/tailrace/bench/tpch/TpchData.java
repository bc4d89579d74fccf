package io.tailrace.bench.tpch;

import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.duckdb.DuckDBConnection;

/** Writes TPC-H's tables as Parquet files, with the specification's decimals and dates. */
public final class TpchData {
    /** The names of the eight tables. */
    public static final List<String> TABLES =
            TpchTable.getTables().stream().map(TpchTable::getTableName).toList();

    private TpchData() {}

    /** Takes a scale, a folder, and the tables to write if not all are wanted. */
    public static void main(String[] arguments) throws IOException, SQLException {
        List<String> named = List.of(arguments).subList(Math.min(2, arguments.length), arguments.length);
        if (arguments.length < 2
                || !arguments[0].matches("\\d*\\.?\\d+")
                || Double.parseDouble(arguments[0]) == 0
                || !TABLES.containsAll(named)) {
            System.err.println("Usage: generate SCALE DIR [TABLE...], with a scale above 0 and tables from " + TABLES);
            System.exit(2);
        }
        for (String table : named.isEmpty() ? TABLES : named) {
            System.err.println(write(table, Double.parseDouble(arguments[0]), Path.of(arguments[1])));
        }
    }

    /** Where a table is within a folder of TPC-H data. */
    public static Path file(Path folder, String table) {
        return folder.resolve(table + ".parquet");
    }

    /** Writes the tables that the folder does not have yet. */
    public static void writeMissing(double scale, Path folder) throws IOException, SQLException {
        for (String table : TABLES) {
            if (!Files.exists(file(folder, table))) {
                write(table, scale, folder);
            }
        }
    }

    /** Writes one table, which gets its name only when it is whole. */
    private static Path write(String table, double scale, Path folder) throws IOException, SQLException {
        Path unfinished = Files.createDirectories(folder).resolve("." + table + ".unfinished");
        try (BufferAllocator allocator = new RootAllocator();
                ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator);
                DuckDBConnection duckDb = (DuckDBConnection) DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            Data.exportArrayStream(allocator, new GeneratedRows<>(allocator, TpchTable.getTable(table), scale), stream);
            duckDb.registerArrowStream("generated", stream);
            statement.execute("COPY generated TO '%s' (FORMAT parquet)"
                    .formatted(unfinished.toString().replace("'", "''")));
        }
        return Files.move(unfinished, file(folder, table), StandardCopyOption.ATOMIC_MOVE);
    }
}
