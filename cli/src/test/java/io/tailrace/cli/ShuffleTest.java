package io.tailrace.cli;

import static io.tailrace.cli.Outcome.converted;
import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShuffleTest {
    private static final String ROWS =
            "SELECT CASE WHEN i % 97 > 0 THEN i % 1000 END AS k, i, 'text ' || i AS s FROM range(20000) t(i)";

    @TempDir
    Path folder;

    private Path input;
    private Path out;

    @BeforeEach
    void makeInput() {
        input = Duck.parquet(folder.resolve("in.parquet"), ROWS);
        out = folder.resolve("out");
    }

    /** Replaces the last result. */
    private Outcome shuffle(Object... arguments) {
        return tailrace("shuffle", List.of(arguments), "--out", out, "--overwrite");
    }

    @Test
    void aKeysFileDependsOnNeitherTheWorkersNorTheFormat() throws IOException {
        shuffle(input, "--by", "k", "--partitions", 5).succeeds();
        Duck.assertSameRows(input, out);
        List<String> expected = filesOfKeys(out);
        assertThat(expected).hasSize(1001);

        Path csv = folder.resolve("in.csv");
        Duck.rows("COPY (SELECT k::DECIMAL(9, 2) AS k, i FROM %s) TO %s", input, csv);
        Path arrow = converted(input, "arrow", "none", 2, folder.resolve("arrow"));
        List<List<Object>> others = List.of(
                List.of(input, "--workers", 3),
                List.of(input, "--workers", 2, "--no-pass-through", "--wire-compression", "zstd"),
                List.of(input, "--workers", 7),
                List.of(csv, "--workers", 2),
                List.of(arrow, "--workers", 2));
        for (List<Object> flags : others) {
            shuffle(flags, "--by", "K", "--partitions", 5, "--format", "parquet")
                    .succeeds();
            assertThat(filesOfKeys(out)).as("%s", flags).isEqualTo(expected);
        }
    }

    private static List<String> filesOfKeys(Path result) {
        return Duck.rows(
                "SELECT k::INTEGER, parse_filename(filename), count(*) FROM %s GROUP BY ALL ORDER BY ALL",
                result.resolve("*.parquet"));
    }

    @Test
    void anEmptyPartitionIsAFileWithTheSchema() throws IOException {
        Path one = Duck.parquet(folder.resolve("one.parquet"), "SELECT 1 AS k, 'a' AS s");
        shuffle(one, "--by", "k", "--partitions", 3, "--workers", 2).succeeds();
        assertThat(Duck.names(out))
                .containsExactly("_SUCCESS", "part-00000.parquet", "part-00001.parquet", "part-00002.parquet");
        for (Path part : Duck.parts(out)) {
            assertThat(Duck.rows("SELECT column_name, column_type FROM (DESCRIBE FROM %s)", part))
                    .containsExactly("k|INTEGER", "s|VARCHAR");
        }
    }

    @Test
    void rowsWithNoKeyAreSpreadEvenly() throws IOException {
        shuffle(input, "--partitions", 7, "--workers", 2).succeeds();
        Duck.assertSameRows(input, out);
        assertThat(Duck.parts(out))
                .hasSize(7)
                .allSatisfy(part -> assertThat(Duck.texts(part)).hasSizeBetween(2856, 2859));
    }

    @Test
    void moreFilesThanFitInMemoryAreWrittenInTurns() throws IOException {
        Path large = Duck.parquet(
                folder.resolve("large.parquet"), "SELECT i AS k, repeat('x', 100) AS s FROM range(300000) t(i)");
        Path temp = folder.resolve("temp");
        List<Object> job = List.of(large, "--by", "k", "--partitions", 40, "--memory", "64M", "--temp", temp);
        shuffle(job, "--profile", folder.resolve("p.json")).succeeds();
        Duck.assertSameRows(large, out);
        assertThat(Duck.parts(out)).hasSize(40);
        assertThat(profile().get("spilledBytes").asLong()).isPositive();
        assertThat(temp).isEmptyDirectory();

        tailrace("shuffle", job, "--spill-quota", "1M", "--stall-timeout", "2s", "--out", folder.resolve("none"))
                .fails("--spill-quota");
        assertThat(folder.resolve("none")).doesNotExist();
        assertThat(temp).isEmptyDirectory();
    }

    @Test
    void theProfileSumsAllTheWorkers() throws IOException {
        shuffle(input, "--by", "k", "--partitions", 4, "--workers", 2, "--profile", folder.resolve("p.json"))
                .succeeds();
        JsonNode exchange = profile();
        assertThat(exchange.get("rowsSent").asLong()).isEqualTo(20_000);
        assertThat(exchange.get("rowsReceived").asLong()).isEqualTo(20_000);
        assertThat(exchange.get("networkBytes").asLong()).isPositive();
        assertThat(exchange.get("passThroughBytes").asLong()).isPositive();

        shuffle(input, "--partitions", 4, "--no-pass-through", "--profile", folder.resolve("p.json"))
                .succeeds();
        assertThat(profile().get("passThroughBytes").asLong()).isZero();
        shuffle(input, "--partitions", 4, "--profile", folder.resolve("p.html")).succeeds();
        assertThat(folder.resolve("p.html")).content().contains("<svg", "shuffle");
    }

    private JsonNode profile() throws IOException {
        return new ObjectMapper()
                .readTree(folder.resolve("p.json").toFile())
                .get("exchanges")
                .get(0);
    }

    @ParameterizedTest
    @CsvSource({"parquet,zstd", "parquet,none", "csv,gzip", "arrow,lz4", "arrows,zstd"})
    void compressedOutputCanBeReadAgain(String format, String codec) {
        Path packed = converted(input, format, codec, 2, folder.resolve("packed"));

        Duck.assertSameRows(input, converted(packed, "parquet", "snappy", 1, out));
    }

    @Test
    void theSummaryNamesEachKeysTypeUnlessQuiet() {
        Outcome loud = shuffle(input, "--by", "k,s", "--partitions", 2).succeeds();
        assertThat(loud.err()).contains("Key k is BIGINT", "Key s is VARCHAR", "20,000 rows", "2 files");
        assertThat(loud.out()).isEmpty();
        assertThat(shuffle(input, "--partitions", 2, "--quiet").succeeds().err())
                .isEmpty();
    }
}
