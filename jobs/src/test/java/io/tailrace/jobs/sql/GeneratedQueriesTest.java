package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;

import de.siegmar.fastcsv.reader.CsvReader;
import de.siegmar.fastcsv.reader.CsvRecord;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Random plain queries, spread over two or three workers, beside a DuckDB that knows nothing of Tailrace. {@code -Dqueries=N}
 * runs more of them, and {@code -Dseed=N} starts from that one. Every eleventh runs as tasks with a checkpoint, and
 * with {@code -DcheckpointEvery=1} all do.
 */
class GeneratedQueriesTest {
    private static final int QUERIES = Integer.getInteger("queries", 200);
    private static final long FIRST_SEED = Long.getLong("seed", 1);
    private static final int CHECKPOINT_EVERY = Integer.getInteger("checkpointEvery", 11);
    private static final int MAX_ROWS = 20_000;
    private static final int MAX_ORACLE_SECONDS = 5;
    private static final int REPORT_EVERY = 500;
    private static final double MIN_SPREAD = 0.75;

    @TempDir
    Path folder;

    private record Answer(List<String> names, List<List<String>> rows) {
        Answer canonical(boolean ordered) {
            Stream<List<String>> same = rows.stream()
                    .map(row -> row.stream()
                            .map(value -> value.replaceAll("-0\\.0\\b", "0.0"))
                            .toList());
            return new Answer(names, (ordered ? same : same.sorted(Comparator.comparing(Object::toString))).toList());
        }
    }

    /** Each job has its own stall timeout, so a long run needs no shorter limit. */
    @Test
    @Timeout(value = 4, unit = TimeUnit.HOURS)
    void theWorkersAgreeWithOneDuckDbAndMostQueriesAreSpread() throws Exception {
        Samples samples = new Samples(folder);
        Map<String, Integer> outcomes = new TreeMap<>();
        List<Long> failures = new ArrayList<>();
        try (Connection oracle = DriverManager.getConnection("jdbc:duckdb:");
                Statement statement = oracle.createStatement()) {
            // A few queries in ten thousand multiply their rows without end, and are skipped.
            statement.execute("SET threads = 1; SET memory_limit = '128MB'; SET temp_directory = ''");
            for (Map.Entry<String, String> table : QueryGenerator.TABLES.entrySet()) {
                samples.with(table.getKey(), table.getValue());
                statement.execute("CREATE TABLE " + table.getKey() + " AS FROM '" + folder.resolve(table.getKey())
                        + "/*.parquet'");
            }
            for (long seed = FIRST_SEED; seed < FIRST_SEED + QUERIES && failures.size() < 10; seed++) {
                QueryGenerator.Generated query = new QueryGenerator(seed).next();
                try {
                    Optional<Answer> expected = expected(oracle, query.sql());
                    outcomes.merge(
                            expected.isPresent() ? compare(samples, seed, query, expected.get()) : "skipped",
                            1,
                            Integer::sum);
                } catch (JobException | AssertionError e) {
                    failures.add(seed);
                    System.out.println("-Dseed=" + seed + ": " + query.sql() + "\n" + e.getMessage());
                }
                if (seed % REPORT_EVERY == 0) {
                    System.out.println("Up to seed " + seed + ", " + outcomes.get("spread") + " were spread.");
                }
            }
        }
        outcomes.forEach((outcome, count) -> System.out.println(count + " generated queries: " + outcome));
        assertThat(failures).as("the seeds that fail").isEmpty();
        assertThat(outcomes.getOrDefault("spread", 0)).as(outcomes.toString()).isGreaterThanOrEqualTo((int)
                (QUERIES * MIN_SPREAD));
    }

    /** Returns how the query ran. The limits differ by seed, so that a join's sides are hashed, broadcast or read whole. */
    private static String compare(Samples samples, long seed, QueryGenerator.Generated query, Answer expected)
            throws InterruptedException {
        long smallRows = List.of(0, 0, 20, 40).get((int) (seed % 4));
        long broadcastBytes = List.of(0, 700, 1 << 20).get((int) (seed / 4 % 3));
        Samples.Run run;
        try (Limits lowered = new Limits(smallRows, broadcastBytes)) {
            System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "100");
            int workers = seed % 5 == 0 ? 3 : 2;
            run = samples.run(
                    query.sql(),
                    seed % CHECKPOINT_EVERY == 0 ? samples.withCheckpoint(workers - 1) : samples.on(workers));
        } finally {
            System.clearProperty(TaskSizes.TASK_BYTES_PROPERTY);
        }
        List<List<String>> lines =
                CsvReader.builder().skipEmptyLines(false).ofCsvRecord(run.csv().replace("\"\"", "<empty>")).stream()
                        .map(CsvRecord::getFields)
                        .toList();
        Answer actual = new Answer(lines.get(0), lines.subList(1, lines.size())).canonical(query.ordered());
        Answer wanted = expected.canonical(query.ordered());
        if (!actual.equals(wanted)) {
            throw new AssertionError("The workers give " + difference(actual, wanted) + ", but one DuckDB gives "
                    + difference(wanted, actual) + ". " + run.result().notes());
        }
        String outcome = run.result().notes().stream()
                .filter(note -> note.contains("worker 0 alone") || note.contains("ran as one task"))
                .findFirst()
                .orElse("spread");
        // DuckDB may move a volatile filter to a side that every worker has, which the check rightly refuses.
        if (outcome.contains("applies random()")) {
            return "a volatile filter is not spread";
        } else if (outcome.contains("The MARK condition requires conjunction execution semantics")) {
            return "DuckDB has no SQL for some correlated INs";
        }
        assertThat(outcome).doesNotContain("cannot show its plan", "does not pass the check", "unknown kind");
        return outcome;
    }

    private static String difference(Answer one, Answer other) {
        int same = (int) IntStream.range(
                        0, Math.min(one.rows().size(), other.rows().size()))
                .takeWhile(row -> one.rows().get(row).equals(other.rows().get(row)))
                .count();
        return one.rows().size() + " rows of " + one.names() + " with "
                + one.rows().stream().skip(same).limit(2).toList();
    }

    /** Nothing for a query that DuckDB cannot run, or whose result is too large to be quick. */
    private static Optional<Answer> expected(Connection oracle, String query) {
        try (Statement statement = oracle.createStatement()) {
            statement.setQueryTimeout(MAX_ORACLE_SECONDS);
            ResultSet result = statement.executeQuery("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + query + ")");
            List<String> names = new ArrayList<>();
            for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
                names.add("c" + names.size());
            }
            List<List<String>> rows = new ArrayList<>();
            while (result.next() && rows.size() <= MAX_ROWS) {
                List<String> row = new ArrayList<>();
                while (row.size() < names.size()) {
                    String value = result.getString(row.size() + 1);
                    row.add(value == null ? "" : value.isEmpty() ? "<empty>" : value);
                }
                rows.add(row);
            }
            return Optional.of(new Answer(names, rows)).filter(answer -> rows.size() <= MAX_ROWS);
        } catch (SQLException e) {
            return Optional.empty();
        }
    }
}
