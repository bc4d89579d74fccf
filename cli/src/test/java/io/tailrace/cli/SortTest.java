package io.tailrace.cli;

import static io.tailrace.cli.Outcome.converted;
import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SortTest {
    @TempDir
    Path folder;

    /** The same rows as Parquet, which DuckDB sorts, or as Arrow, which the exchange's kernels do. */
    private Path input(String format, String select) {
        Path parquet = Duck.parquet(folder.resolve("in.parquet"), select);
        return format.equals("parquet") ? parquet : converted(parquet, format, "none", 3, folder.resolve("in"));
    }

    private Path sort(Path input, Object... flags) {
        tailrace("sort", input, List.of(flags), "--format", "parquet", "--out", folder.resolve("out"), "--overwrite")
                .succeeds();
        return folder.resolve("out");
    }

    private List<String> expected(String clauses) {
        return Duck.rows(
                "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (FROM %s ORDER BY %s)", folder.resolve("in.parquet"), clauses);
    }

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "arrow"})
    void theFilesAreInOrderForEveryShapeOfJob(String format) throws IOException {
        Path input = input(format, """
                SELECT i, ['é', 'z', 'Z', '', '\uFFFD', '😀', NULL][i % 7 + 1] AS s,
                       ['NaN', '-0.0', '0.0', 'inf', '-1.5', NULL][i % 11 + 1]::DOUBLE AS d
                FROM range(9000) t(i)""");
        for (int[] shape : new int[][] {{1, 1}, {1, 3}, {3, 1}, {3, 2}, {3, 7}}) {
            Path out =
                    sort(input, "--by", "s:desc,d:nulls-first,i:desc", "--workers", shape[0], "--partitions", shape[1]);
            assertThat(Duck.parts(out)).hasSize(shape[1]);
            assertThat(Duck.result(out)).isEqualTo(expected("s DESC NULLS LAST, d NULLS FIRST, i DESC"));
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "parquet|i",
                "parquet|CASE WHEN i % 2 = 0 THEN 5000 ELSE i END",
                "parquet|7",
                "arrow|CASE WHEN i % 2 = 0 THEN 5000 ELSE i END"
            })
    void theFilesAreEvenWhenTheInputIsSortedOrOneKeyIsFrequent(String format, String key) throws IOException {
        Path out = sort(
                input(format, "SELECT " + key + " AS k FROM range(26000) t(i)"),
                "--by",
                "k",
                "--workers",
                3,
                "--partitions",
                13);
        assertThat(Duck.result(out)).isEqualTo(expected("k"));
        assertThat(Duck.parts(out))
                .allSatisfy(part -> assertThat(Duck.texts(part)).hasSizeBetween(1700, 2300));
    }

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "arrows"})
    void aLimitAndAnOffsetCountAcrossTheWorkers(String format) throws IOException {
        Path input = input(format, "SELECT hash(i) AS k FROM range(20000) t(i)");
        assertThat(Duck.result(
                        sort(input, "--by", "k", "--workers", 2, "--offset", 5, "--limit", 11, "--partitions", 3)))
                .isEqualTo(expected("k LIMIT 11 OFFSET 5"));
        assertThat(Duck.result(sort(input, "--by", "k", "--workers", 2, "--offset", 19_990)))
                .isEqualTo(expected("k OFFSET 19990"));
        assertThat(Duck.result(sort(input, "--by", "k", "--workers", 2, "--limit", 0)))
                .isEmpty();
        assertThat(Duck.result(
                        sort(input, "--by", "k", "--offset", 30_000, "--limit", Long.MAX_VALUE, "--partitions", 2)))
                .isEmpty();
    }

    @Test
    void oneWorkerWritesOneFileWithNoExchangeAndNoHiddenKey() throws IOException {
        Path input = Files.writeString(folder.resolve("in.csv"), "k,v,v\n10,a,007\n9.50,b,\n");
        Path profile = folder.resolve("p.html");

        tailrace("sort", input, "--by", "k", "--out", folder.resolve("csv"), "--profile", profile)
                .succeeds();
        tailrace("sort", input, "--by", "k", "--out", folder.resolve("arrow"), "--format", "arrow")
                .succeeds();

        assertThat(folder.resolve("csv/part-00000.csv")).hasContent("k,v,v\n9.50,b,\n10,a,007");
        assertThat(ArrowFiles.read(folder.resolve("arrow/part-00000.arrow")).rows())
                .containsExactly("9.50|b|null", "10.00|a|007");
        assertThat(profile).content().contains("sort and write").doesNotContain("merge and write");
    }

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "arrow"})
    void noRowsGiveEmptyFiles(String format) throws IOException {
        Path out = sort(input(format, "SELECT 1 AS k WHERE false"), "--by", "k", "--workers", 2, "--partitions", 3);
        assertThat(Duck.parts(out)).hasSize(3);
        assertThat(Duck.result(out)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"parquet", "arrow"})
    void moreRowsThanFitInMemoryAreSpilledWithinTheQuota(String format) throws IOException {
        Path input = input(format, "SELECT hash(i) AS k, repeat(md5(i::VARCHAR), 6) AS s FROM range(400000) t(i)");
        Path temp = folder.resolve("temp");
        List<Object> flags = List.of("--by", "k", "--memory", "96M", "--temp", temp);
        Path out = sort(input, flags);
        Duck.assertSameRows(folder.resolve("in.parquet"), out);
        assertThat(Duck.rows(
                        "SELECT count(*) FROM (SELECT k < lag(k) OVER () AS falls FROM %s) WHERE falls",
                        Duck.parts(out).get(0)))
                .containsExactly("0");
        assertThat(temp).isEmptyDirectory();

        tailrace("sort", input, flags, "--spill-quota", "4M", "--out", folder.resolve("none"))
                .fails("--spill-quota");
        assertThat(Duck.names(folder)).noneMatch(name -> name.equals("none") || name.startsWith("."));
        assertThat(temp).isEmptyDirectory();
    }
}
