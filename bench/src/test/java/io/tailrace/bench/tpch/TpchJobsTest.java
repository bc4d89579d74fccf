package io.tailrace.bench.tpch;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** TPC-H as plain SQL and as the job files in {@code examples/tpch}, at the scale for which the TPC-H library has answers. */
class TpchJobsTest {
    @TempDir
    static Path data;

    /** Each table becomes a folder of three files, so that every worker has a share of even the smallest. */
    @BeforeAll
    static void generate(@TempDir Path whole) throws Exception {
        TpchData.writeMissing(0.01, whole);
        try (Connection duckDb = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = duckDb.createStatement()) {
            for (String table : TpchData.TABLES) {
                Path folder = Files.createDirectory(TpchData.file(data, table));
                for (int i = 0; i < 3; i++) {
                    statement.execute("COPY (FROM '%s' WHERE file_row_number %% 3 = %d) TO '%s'"
                            .formatted(TpchData.file(whole, table), i, folder.resolve(i + ".parquet")));
                }
            }
        }
    }

    static IntStream queries() {
        return IntStream.rangeClosed(1, QuerySuite.TPCH.queries().size());
    }

    @ParameterizedTest
    @MethodSource("queries")
    void aQueryPassesItsCheckAndGivesThePublishedAnswer(int query) throws Exception {
        QueryResult published = published(query);
        Path file = Path.of(String.format(Locale.ROOT, "../examples/tpch/q%02d.sql", query));
        for (int workers = 1; workers <= 3; workers++) {
            JobOptions options =
                    JobOptions.builder().workers(Workers.inProcess(workers)).build();
            QueryResult answer = new QueryResult(TailraceQueries.run(
                    TailraceQueries.job(Files.readString(file), data).check(), options));
            assertThat(answer).as("%d workers", workers).matches(published::isCloseTo, published.toString());
        }
    }

    private static QueryResult published(int query) {
        return new QueryResult(
                QuerySuite.tpchResource("q" + query + ".result").lines().skip(1).toList());
    }

    @ParameterizedTest
    @MethodSource("queries")
    void theStandardTextIsSpreadAndGivesThePublishedAnswer(int query) throws Exception {
        String sql = QuerySuite.TPCH.queries().getOrDefault("q" + query, "");
        try {
            for (int workers = 2; workers <= 3; workers++) {
                // With two workers, the smallest tables are read whole, as they are at any scale.
                System.setProperty(PlannerLimits.SMALL_ROWS_PROPERTY, workers == 2 ? "1000" : "0");
                JobOptions options = TailraceQueries.options(String.valueOf(workers));
                SqlJob.Builder job = TailraceQueries.job(sql, data);
                List<String> rows = new ArrayList<>();
                JobResult result = TailraceQueries.run(job, options, rows);
                assertThat(new QueryResult(rows)).as("%d workers", workers).matches(published(query)::isCloseTo);
                assertThat(result.profile().exchanges())
                        .as(result.notes().toString())
                        .isNotEmpty();
            }
        } finally {
            System.clearProperty(PlannerLimits.SMALL_ROWS_PROPERTY);
        }
    }

    /** An outer join, a NOT IN, and joins of many stages. {@code -Dtpch.all=true} runs the other queries too. */
    static IntStream queriesAsTasks() {
        return Boolean.getBoolean("tpch.all") ? queries() : IntStream.of(13, 16, 18, 21);
    }

    @ParameterizedTest
    @MethodSource("queriesAsTasks")
    void theStandardTextGivesThePublishedAnswerAsTasks(int query, @TempDir Path checkpoint) throws Exception {
        String sql = QuerySuite.TPCH.queries().getOrDefault("q" + query, "");
        System.setProperty(PlannerLimits.SMALL_ROWS_PROPERTY, "0");
        System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "100000");
        try {
            JobOptions options =
                    JobOptions.builder().checkpoint(checkpoint.toString()).build();
            List<String> rows = new ArrayList<>();
            JobResult result = TailraceQueries.run(TailraceQueries.job(sql, data), options, rows);
            assertThat(new QueryResult(rows)).matches(published(query)::isCloseTo);
            assertThat(result.tasks()).as(result.notes().toString()).anyMatch(stage -> stage.total() > 1);
        } finally {
            System.clearProperty(PlannerLimits.SMALL_ROWS_PROPERTY);
            System.clearProperty(TaskSizes.TASK_BYTES_PROPERTY);
        }
    }

    @Test
    void answersMayDifferOnlyInTheDigitsThatOneLeavesOut() {
        QueryResult answer = new QueryResult(List.of("A|25.575|7"));

        assertThat(answer.isCloseTo(new QueryResult(List.of("A|25.57|7.00|")))).isTrue();
        for (String other : List.of("B|25.575|7", "A|25.56|7", "A|25.575|8", "A|25.575")) {
            assertThat(answer.isCloseTo(new QueryResult(List.of(other))))
                    .as(other)
                    .isFalse();
        }
        assertThat(answer.isCloseTo(new QueryResult(List.of()))).isFalse();
    }
}
