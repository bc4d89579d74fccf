package io.tailrace.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code tailrace shuffle --hash}, whose files are checked by Spark and by Iceberg's transform. */
class BucketedShuffleTest {
    private static final int BUCKETS = 7;
    private static final int ROWS = 500;

    @TempDir
    private Path folder;

    private record Outcome(int status, String messages) {}

    private Outcome run(String input, String output, String flags) {
        List<String> arguments = new ArrayList<>(List.of("shuffle", path(input), "--out", path(output)));
        arguments.addAll(List.of(("--memory 256M --threads 2 --partitions " + BUCKETS + " " + flags).split(" ")));
        StringWriter messages = new StringWriter();
        PrintWriter writer = new PrintWriter(messages);
        int status = io.tailrace.cli.Main.run(writer, writer, arguments.toArray(String[]::new));
        return new Outcome(status, messages.toString());
    }

    private void shuffle(String input, String output, String flags) {
        Outcome outcome = run(input, output, flags);
        assertThat(outcome.status()).as(outcome.messages()).isZero();
    }

    private String path(String name) {
        return folder.resolve(name).toString();
    }

    @Test
    void sparkFindsEveryRowInItsBucketWhateverFormatItCameFrom() throws IOException {
        try (SparkSession spark = SparkSession.builder()
                .master("local[1]")
                .config("spark.ui.enabled", "false")
                .config("spark.driver.host", "127.0.0.1")
                .config("spark.sql.warehouse.dir", path("warehouse"))
                .config("spark.sql.codegen.wholeStage", "false")
                .getOrCreate()) {
            Dataset<Row> table = spark.range(-ROWS / 2, ROWS / 2)
                    .selectExpr(
                            "nullif(hash(id), hash(0L)) AS i",
                            "id AS l",
                            "CAST(id % 100 AS TINYINT) AS b",
                            "id % 2 = 0 AS flag",
                            "CAST(id / 7 AS FLOAT) AS f",
                            "id / 7 AS d",
                            "CAST(id / 7 AS DECIMAL(9, 2)) AS small",
                            "CAST(id / 7 AS DECIMAL(20, 4)) AS wide",
                            "concat('é', id) AS s",
                            "unhex(hex(id)) AS bytes",
                            "date_from_unix_date(CAST(id AS INT)) AS day",
                            "timestamp_micros(id * 1234567891) AS instant",
                            "CAST(timestamp_micros(id * 1234567891) AS TIMESTAMP_NTZ) AS local",
                            "array(CAST(id AS SMALLINT), NULL) AS list",
                            "named_struct('a', CAST(id AS INT), 'b', id) AS pair");
            table.write().parquet(path("in"));
            String all = String.join(",", table.columns());

            shuffle("in", "parquet", "--hash spark --workers 2 --by " + all);
            assertSparksBuckets(spark, "parquet", all);

            shuffle("in", "arrow", "--format arrow");
            shuffle("arrow", "from-arrow", "--format parquet --hash spark --by " + all);
            assertSparksBuckets(spark, "from-arrow", all);

            shuffle("in", "csv", "--format csv");
            shuffle("csv", "from-csv", "--format parquet --hash spark --by i,l,s --types i=INTEGER");
            assertThat(spark.read()
                            .parquet(path("from-csv"))
                            .schema()
                            .apply("i")
                            .dataType()
                            .sql())
                    .isEqualTo("INT");
            assertSparksBuckets(spark, "from-csv", "i,l,s");
        }
    }

    private void assertSparksBuckets(SparkSession spark, String output, String keys) {
        List<Row> rows = spark.read()
                .parquet(path(output))
                .selectExpr("_metadata.file_name", "pmod(hash(" + keys + "), " + BUCKETS + ")")
                .collectAsList();
        assertThat(rows)
                .hasSize(ROWS)
                .allSatisfy(row -> assertThat(row.getString(0)).isEqualTo("part-%05d.parquet", row.getInt(1)));
    }

    @Test
    void icebergFindsEveryRowInItsBucket() throws IOException {
        Random random = new Random(1);
        List<String> lines = new ArrayList<>(List.of("id,uuid,price,day", ",,,"));
        while (lines.size() <= ROWS) {
            lines.add(random.nextInt() + "," + new UUID(random.nextLong(), random.nextLong()) + ","
                    + BigDecimal.valueOf(random.nextInt(), 2) + "," + LocalDate.ofEpochDay(random.nextInt(20_000)));
        }
        Files.write(folder.resolve("in.csv"), lines);
        shuffle("in.csv", "typed", "--format parquet --types uuid=UUID");

        assertIcebergsBuckets("in.csv", "--by id", 0, Types.IntegerType.get(), Integer::valueOf);
        assertIcebergsBuckets("in.csv", "--by uuid --types uuid=UUID", 1, Types.UUIDType.get(), UUID::fromString);
        assertIcebergsBuckets("typed", "--by uuid", 1, Types.UUIDType.get(), UUID::fromString);
        assertIcebergsBuckets(
                "in.csv",
                "--by price --types price=DECIMAL(12,3)",
                2,
                Types.DecimalType.of(12, 3),
                text -> new BigDecimal(text).setScale(3));
        assertIcebergsBuckets("typed", "--by day", 3, Types.DateType.get(), text ->
                (int) LocalDate.parse(text).toEpochDay());

        assertThat(run("in.csv", "inferred", "--hash spark --by id").messages())
                .contains("The type of key id was inferred");
        assertRefused("typed", "--hash spark --by uuid", "Column 'uuid' holds UUIDs");
        assertRefused(
                "in.csv", "--hash iceberg --by price --types price=DOUBLE", "Column 'price' holds the type Float");
        assertRefused("in.csv", "--hash iceberg --by id,day", "one column");
    }

    private void assertIcebergsBuckets(
            String input, String flags, int column, Type type, Function<String, Object> parser) throws IOException {
        shuffle(input, "out", flags + " --hash iceberg --format csv --overwrite");
        Function<Object, Integer> iceberg = Transforms.bucket(BUCKETS).bind(type);
        int rows = 0;
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            List<String> lines = Files.readAllLines(folder.resolve("out/part-%05d.csv".formatted(bucket)));
            for (String line : lines.subList(1, lines.size())) {
                String key = line.split(",", -1)[column];
                assertThat(key.isEmpty() ? 0 : iceberg.apply(parser.apply(key)))
                        .as(line)
                        .isEqualTo(bucket);
                rows++;
            }
        }
        assertThat(rows).isEqualTo(ROWS);
    }

    private void assertRefused(String input, String flags, String words) {
        Outcome outcome = run(input, "never", flags);
        assertThat(outcome.messages()).contains(words);
        assertThat(outcome.status()).isEqualTo(2);
        assertThat(folder.resolve("never")).doesNotExist();
    }
}
