package io.tailrace.bench.tpch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.tailrace.bench.stored.LineitemShuffle;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A set of queries, and their data. Each text is one line with no stages. */
enum QuerySuite {
    TPCH("lineitem") {
        @Override
        Map<String, String> queries() {
            Map<String, String> queries = new LinkedHashMap<>();
            for (int query = 1; query <= 22; query++) {
                queries.put(
                        "q" + query,
                        oneLine(tpchResource("q" + query + ".sql"))
                                .replaceAll("(?i)decimal '(.*?)'", "$1")
                                .replace("REPLACE VIEW", "REPLACE TEMP VIEW"));
            }
            return queries;
        }

        @Override
        void writeMissing(double scale, Path folder) throws IOException, SQLException {
            TpchData.writeMissing(scale, folder);
        }
    },

    /** The texts are those of Spark's tests, in which four queries have two parts. */
    TPCDS("store_sales") {
        @Override
        Map<String, String> queries() {
            Map<String, String> queries = new LinkedHashMap<>();
            for (int query = 1; query <= 99; query++) {
                for (String part : Set.of(14, 23, 24, 39).contains(query) ? List.of("a", "b") : List.of("")) {
                    String text = resource(QuerySuite.class, "/tpcds/q" + query + part + ".sql");
                    // AT is a keyword in DuckDB.
                    queries.put(
                            "q" + query + part, oneLine(text).replace('`', '"').replace(") at,", ") \"at\","));
                }
            }
            return queries;
        }

        @Override
        void writeMissing(double scale, Path folder) throws IOException, SQLException {
            TpcdsData.writeMissing(scale, folder);
        }
    },

    /** One shuffle of TPC-H's largest table. Its checksum is Spark's hash, which DuckDB does not have. */
    SHUFFLE("lineitem") {
        @Override
        Map<String, String> queries() {
            return Map.of("shuffle", LineitemShuffle.SPARK_SQL);
        }

        @Override
        void writeMissing(double scale, Path folder) throws IOException, SQLException {
            TPCH.writeMissing(scale, folder);
        }

        @Override
        Path data(Path root, String scale) throws IOException, SQLException {
            return TPCH.data(root, scale);
        }

        @Override
        List<String> answer(String sql, Path data, DuckDbQueries duckDb) throws Exception {
            try (LineitemShuffle shuffle = new LineitemShuffle(data)) {
                return List.of(shuffle.run(LineitemShuffle.ShuffleMode.DIRECT));
            }
        }
    };

    private final String largestTable;

    QuerySuite(String largestTable) {
        this.largestTable = largestTable;
    }

    /** The texts by name, in order. */
    abstract Map<String, String> queries();

    abstract void writeMissing(double scale, Path folder) throws IOException, SQLException;

    /** The rows that every system must give. */
    List<String> answer(String sql, Path data, DuckDbQueries duckDb) throws Exception {
        return duckDb.run(sql);
    }

    /** The table whose rows stand for the size of the work. */
    String largestTable() {
        return largestTable;
    }

    /** The folder of the tables at that scale, which are generated first if they are not there. */
    Path data(Path root, String scale) throws IOException, SQLException {
        Path folder = root.resolve(name().toLowerCase(Locale.ROOT) + "-sf" + scale);
        writeMissing(Double.parseDouble(scale), folder);
        return folder;
    }

    /** The names of the tables in such a folder. */
    static List<String> tables(Path data) throws IOException {
        try (Stream<Path> files = Files.list(data)) {
            return files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".parquet"))
                    .map(name -> name.replace(".parquet", ""))
                    .toList();
        }
    }

    private static String oneLine(String sql) {
        return sql.replaceAll("--.*", "").replaceAll("\\s+", " ").strip();
    }

    static String tpchResource(String name) {
        return resource(TpchTable.class, "queries/" + name);
    }

    private static String resource(Class<?> beside, String name) {
        try (InputStream text = requireNonNull(beside.getResourceAsStream(name), name)) {
            return new String(text.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new IllegalStateException("The library's " + name + " cannot be read.", e);
        }
    }
}
