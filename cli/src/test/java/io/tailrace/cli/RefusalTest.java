package io.tailrace.cli;

import static io.tailrace.cli.Outcome.converted;
import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.cli.internal.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each wrong call gives one sentence and status 2, and leaves nothing behind. */
class RefusalTest {
    @TempDir
    Path folder;

    private Path input;

    @BeforeEach
    void makeInput() {
        input = Duck.parquet(
                folder.resolve("in.parquet"), "SELECT i AS customer_id, MAP {1: i} AS tags FROM range(50000) t(i)");
    }

    @AfterEach
    void nothingIsLeft() throws IOException {
        assertThat(Duck.names(folder)).noneMatch(name -> name.equals("out") || name.startsWith("."));
    }

    private Outcome shuffle(Object... arguments) {
        return tailrace(
                "shuffle", List.of(arguments), "--partitions", 2, "--workers", 2, "--out", folder.resolve("out"));
    }

    @Test
    void aMissingFileIsNamed() {
        shuffle(folder.resolve("gone.csv")).isRefused("gone.csv");
        shuffle(folder.resolve("*.csv")).isRefused("no input files");
        shuffle("gs://bucket/key").isRefused("local or shared file system");
    }

    @Test
    void aMisspeltColumnGetsASuggestion() {
        shuffle(input, "--by", "custmer_id").isRefused("'custmer_id'", "did you mean 'customer_id'?");
        shuffle(input, "--by", "zzz").isRefused("customer_id, tags");
    }

    @Test
    void aColumnThatCannotBeAKeyIsNamed() {
        shuffle(input, "--by", "tags").isRefused("'tags' cannot be a hash key");
        tailrace("sort", input, "--by", "tags", "--out", folder.resolve("out"))
                .isRefused("'tags' cannot be a sort key");
    }

    @Test
    void inputsWhoseColumnsDifferAreNamed() throws IOException {
        shuffle(input, Duck.parquet(folder.resolve("few.parquet"), "SELECT 1::BIGINT AS customer_id"))
                .isRefused("'tags'", "few.parquet");
        shuffle(
                        input,
                        Duck.parquet(
                                folder.resolve("text.parquet"),
                                "SELECT 'a' AS customer_id, MAP {1: 1::BIGINT} AS tags"))
                .isRefused("'customer_id' is BIGINT", "VARCHAR");
        shuffle(input, Files.writeString(folder.resolve("a.csv"), "customer_id,tags\n"))
                .isRefused("one format");
    }

    @ParameterizedTest
    @CsvSource({"parquet,snappy", "arrow,none", "arrows,none", "csv,gzip"})
    void aTruncatedFileIsNamed(String format, String codec) throws IOException {
        Path result = converted(input, format, codec, 1, folder.resolve("whole"));
        byte[] whole = Files.readAllBytes(Duck.parts(result).get(0));
        for (int length : new int[] {20, whole.length / 2, whole.length - 3}) {
            shuffle(Files.write(folder.resolve("cut"), Arrays.copyOf(whole, length)))
                    .isRefused(folder.resolve("cut").toString());
        }
    }

    @Test
    void aDamagedParquetPageIsNamed() throws IOException {
        byte[] bytes = Files.readAllBytes(input);
        Arrays.fill(bytes, bytes.length / 4, bytes.length / 2, (byte) 0xff);
        Files.write(input, bytes);
        shuffle(input).isRefused("in.parquet");
        tailrace("sort", input, "--by", "customer_id", "--out", folder.resolve("out"))
                .isRefused("in.parquet");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--memory lots|512M or 2G", "--memory 1M|--memory 128M", "--format orc|orc",
                        "--output-compression xz|snappy, none",
                "--profile p.txt|.json or .html", "--rank 1|need --peers", "--peers 127.0.0.1:1|not both",
                        "--tls-cert a.pem|--tls-key",
                "--secret-file gone|secret file", "--partition 3|did you mean --partition-by or --partitions",
                        "--types id|COL=TYPE", "--start-timeout soon|30s"
            })
    void aWrongFlagIsNamed(String flags, String advice) {
        shuffle(input, List.of(flags.split(" ", -1))).isRefused(advice);
    }

    @Test
    void aWrongCommandIsNamed() {
        tailrace().isRefused("--help");
        tailrace("shufle").isRefused("shuffle");
        tailrace("shuffle", input, "--partitions", 0, "--out", folder.resolve("out"))
                .isRefused("from 1 to");
        tailrace("sort", input, "--out", folder.resolve("out")).isRefused("--by");
    }

    @Test
    void aStackTraceComesOnlyWithVerbose() {
        assertThat(shuffle(folder.resolve("gone"), "--verbose").err()).contains("\tat io.tailrace");
    }

    @Test
    void everyCommandsHelpHasAnExample() {
        for (String command : Commands.commandLine().getSubcommands().keySet()) {
            assertThat(tailrace(command, "--help").succeeds().out())
                    .containsPattern("Examples?:\\s+.*tailrace " + command);
        }
    }
}
