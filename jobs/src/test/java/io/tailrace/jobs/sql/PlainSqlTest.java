package io.tailrace.jobs.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.SqlJob;
import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Queries with no stages, over tables that are large enough to be spread with the planner's usual limits. */
class PlainSqlTest {
    private static final String JOIN = "SELECT count(*), sum(facts.v + other.v) FROM facts JOIN other USING (k)";

    @TempDir
    static Path folder;

    private static Samples samples;

    @BeforeAll
    static void writeTables() throws Exception {
        samples = new Samples(folder)
                .with(
                        "facts",
                        "SELECT i AS id, i * 7 % 150000 AS k, i % 100 AS v, 'name ' || i % 1000 AS s FROM range(240000) t(i)")
                .with(
                        "other",
                        "SELECT i::INT AS k, i % 10 AS v, 1 AS a, 2 AS b, repeat('x', 60) || i AS pad FROM range(180000) t(i)")
                .with(
                        "skewed",
                        "SELECT CASE WHEN i < 120000 THEN 7 WHEN i < 180000 THEN NULL ELSE i END AS k, i AS v FROM range(300000) t(i)")
                .with("tiny", "SELECT i AS v, 'label ' || i AS label FROM range(100) t(i)");
    }

    private static List<String> exchanges(Samples.Run run) {
        return run.result().profile().exchanges().stream()
                .map(ExchangeProfile::name)
                .toList();
    }

    private static LongSummaryStatistics received(Samples.Run run, String exchange) {
        return run.result().profile().exchange(exchange).receivers().stream()
                .mapToLong(receiver -> receiver.drivers().get(0).get(Counter.ROWS_RECEIVED))
                .summaryStatistics();
    }

    @Test
    void viewsAndMacrosAreSpreadAndASmallTableNeedsNoExchange() throws Exception {
        String sql = """
                SET default_null_order = 'nulls_first';
                CREATE MACRO twice(x) AS x * 2;
                CREATE VIEW labelled AS SELECT nullif(label, 'label 3') AS label, id FROM facts JOIN tiny USING (v);
                SELECT label, twice(avg(id)), now() > TIMESTAMPTZ '2020-01-01' FROM labelled GROUP BY label ORDER BY label""";

        Samples.Run run = samples.checked(sql);

        assertThat(run.csv().lines().skip(1).findFirst()).contains(",239906.0,true");
        assertThat(exchanges(run)).containsExactly("partial_aggregate_facts");
        assertThat(samples.job(sql).build().explain(samples.on(3).build()))
                .contains(
                        "stage partial_aggregate_facts: runs on every worker",
                        "table tiny (whole)",
                        "table facts (its share)",
                        "rows      about 300",
                        "reason    to combine the workers' pieces");
    }

    @Test
    void eachWorkerReadsItsShareAndASelectiveSideFiltersTheOther() throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.run(JOIN + " WHERE other.v = 3", samples.on(3));
        }

        assertThat(run.result().rowsReadByWorker()).containsExactly(140_000L, 140_000L, 140_000L);
        assertThat(run.csv()).contains("\n24000,");
        assertThat(received(run, "scan_facts").getSum()).isBetween(24_000L, 48_000L);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "skewed LEFT JOIN other USING (k)",
                "facts JOIN skewed ON facts.id + 1 = skewed.k",
                "skewed ASOF LEFT JOIN other ON skewed.k = other.k AND skewed.v >= other.v",
                "(FROM skewed UNION ALL SELECT k, v FROM facts WHERE v = 1) LEFT JOIN other USING (k)"
            })
    void theRowsOfHotAndNullKeysAreDealtOut(String join) throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.checked("SELECT count(*), sum(hash(COLUMNS(*))) FROM " + join);
        }

        LongSummaryStatistics rows = received(run, join.contains("UNION") ? "union_all_skewed" : "scan_skewed");
        assertThat(rows.getSum()).isGreaterThanOrEqualTo(240_000);
        assertThat((double) rows.getMax()).isLessThan(1.25 * rows.getAverage());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        partial_distinct_skewed | other SEMI JOIN skewed USING (k)
        partial_distinct_skewed | other ANTI JOIN skewed USING (k)
        partial_distinct_skewed | other WHERE (k IN (SELECT k FROM skewed)) IS NULL
        scan_skewed             | other LEFT JOIN (SELECT nullif(k, 7) AS k FROM skewed) USING (k)
        """)
    void aHotKeyIsNotSentWhereItsRepeatsCannotMatter(String exchange, String rows) throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.checked("SELECT count(*), sum(k) FROM " + rows);
        }

        assertThat(received(run, exchange).getMax()).isBetween(38_000L, 42_000L);
    }

    @Test
    void twoJoinsOnOneHotColumnAreBothDealtOut() throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.checked("SELECT sum(v) FROM (SELECT other.v FROM skewed LEFT JOIN other USING (k)"
                    + " UNION ALL SELECT facts.v FROM skewed LEFT JOIN facts ON skewed.k = facts.id)");
        }

        assertThat(exchanges(run))
                .filteredOn(name -> name.startsWith("scan_skewed"))
                .map(name -> received(run, name))
                .hasSize(2)
                .allMatch(rows -> rows.getMax() < 1.25 * rows.getAverage());
    }

    @Test
    void aVolatileFilterIsNotAppliedToTheCopiedMatchesOfAHotKey() throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.run(
                    "SELECT count(*) FROM (SELECT other.v FROM skewed JOIN other USING (k)) WHERE random() < 2",
                    samples.on(3));
        }

        assertThat(run.csv()).endsWith("\n120000\n");
        assertThat(run.result().notes())
                .anyMatch(note -> note.contains("applies random() to rows of which every worker"));
    }

    @Test
    void aSelectiveSideThatIsHashedAlreadyStillFiltersTheOther() throws Exception {
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.checked(
                    "SELECT count(*) FROM facts WHERE id IN (SELECT k FROM skewed GROUP BY k HAVING sum(v) > 999999)");
        }

        assertThat(run.csv()).endsWith("\n1\n");
        assertThat(received(run, "scan_facts").getSum()).isLessThan(24_000);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) FROM facts GROUP BY GROUPING SETS ((), ())",
                "SELECT sum(v), count(*) FROM facts WHERE v < 0 GROUP BY GROUPING SETS ((), (), ())",
                "PIVOT facts ON v IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21) USING sum(id) GROUP BY s"
            })
    void rareFormsOfGroupingAreSpread(String sql) throws Exception {
        Samples.Run run = samples.checked(sql);

        assertThat(exchanges(run)).as(run.result().notes().toString()).isNotEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        v                 | 300     | gather
        upper(s)          | 3,000   | gather
        id // 24          | 240,000 | hash
        v, s              | 240,000 | hash
        v + random()      | 240,000 | hash
        """)
    void dictionariesShowWhichGroupsAreFewEnoughToGather(String keys, String rows, String exchange) throws Exception {
        String stages = samples.job("SELECT count(*) FROM facts GROUP BY " + keys)
                .build()
                .explain(samples.on(3).build());

        assertThat(stages).containsPattern("about " + rows + "\\s+exchange  " + exchange);
    }

    @Test
    void rowGroupsWithOtherBoundsAreTakenToHaveOtherValues() throws Exception {
        // Each of the three files has 10,000 values of its own.
        samples.with("clustered", "SELECT i % 30000 AS k FROM range(240000) t(i)");

        assertThat(samples.job("SELECT count(*) FROM clustered GROUP BY k")
                        .build()
                        .explain(samples.on(3).build()))
                .containsPattern("about 90,000\\s+exchange  hash");
    }

    @Test
    void aSelectiveSideOfWideRowsFiltersAWholeTableOfNarrowOnes() throws Exception {
        // With fewer columns, DuckDB builds on the selective side of its own accord.
        samples.with("wide", "SELECT i::INT AS k, i % 100 AS v" + ", 'x'".repeat(24) + " FROM range(120000) t(i)");
        Samples.Run run;
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            run = samples.checked(
                    "SELECT count(*), max(COLUMNS(wide.*)) FROM other JOIN wide ON other.k = wide.k WHERE wide.v = 77");
        }

        assertThat(run.csv()).contains("\n1200,");
        assertThat(received(run, "scan_other").getSum()).isBetween(1_200L, 18_000L);
    }

    @Test
    void aSideThatIsGroupedBeforeAJoinDoesNotWaitForTheOther() throws Exception {
        String sql = "SELECT max(v) FROM (%s) SEMI JOIN (FROM other WHERE v = 0) USING (k)";
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            assertThat(samples.job(sql.formatted("FROM facts"))
                            .build()
                            .explain(samples.on(3).build()))
                    .contains("after     scan_other");
            assertThat(samples.job(sql.formatted("SELECT k, sum(v) AS v FROM facts GROUP BY k"))
                            .build()
                            .explain(samples.on(3).build()))
                    .contains("stage partial_aggregate_facts")
                    .doesNotContain("after     scan_other");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id, row_number() OVER (PARTITION BY v ORDER BY s DESC, id) FROM facts QUALIFY id < 500",
                "SELECT v, md5(string_agg(s ORDER BY s)) FROM facts GROUP BY v",
                "SELECT DISTINCT v, first_value(id ORDER BY s, id) OVER (PARTITION BY v) FROM facts"
            })
    void windowsAndAggregatesThatAreOrderedByTextAreSpread(String sql) throws Exception {
        Samples.Run run = samples.checked(sql);

        assertThat(exchanges(run)).as(run.result().notes().toString()).contains("scan_facts");
    }

    @ParameterizedTest
    @CsvSource({"7, 240000", "-1, 0"})
    void anExistsOverAUnionIsSpread(int key, int rows) throws Exception {
        Samples.Run run = samples.checked(
                "SELECT count(*) FROM facts WHERE EXISTS (FROM (SELECT k FROM other UNION ALL SELECT k FROM skewed) WHERE k = "
                        + key + ")");

        assertThat(run.csv()).endsWith("\n" + rows + "\n");
        assertThat(exchanges(run)).as(run.result().notes().toString()).contains("partial_aggregate_facts");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        240000 | SELECT count(*) FROM facts WHERE EXISTS (SELECT k FROM other UNION ALL SELECT k FROM skewed)
        7      | SELECT sum(k) FROM (SELECT k FROM other WHERE k % 90000 = 0 UNION ALL SELECT k FROM skewed LIMIT 1 OFFSET 2)
        90021  | SELECT sum(k) FROM (FROM (SELECT k FROM other WHERE k % 90000 = 0 UNION ALL SELECT k FROM skewed) LIMIT 5)
        """)
    void eachWorkerSendsOnlyItsFirstRowsOfALimitedUnion(String answer, String sql) throws Exception {
        Samples.Run run = samples.run(sql, samples.on(3));

        assertThat(run.csv()).endsWith("\n" + answer + "\n");
        assertThat(exchanges(run))
                .as(run.result().notes().toString())
                .anyMatch(name -> name.contains("skewed"))
                .allMatch(name -> received(run, name).getSum() <= 15);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT rank() OVER (PARTITION BY v ORDER BY t COLLATE nocase) AS r FROM mixed",
                "SELECT rank() OVER (PARTITION BY v ORDER BY t) AS r FROM collated",
                "SELECT string_agg(t ORDER BY t COLLATE nocase, id) AS r FROM mixed GROUP BY v",
                "SELECT string_agg(t ORDER BY t, id) AS r FROM collated GROUP BY v"
            })
    void windowsAndAggregatesKeepTheCollationOfTheirOrder(String rows) throws Exception {
        String sql = """
                CREATE VIEW mixed AS SELECT id, v, CASE WHEN id % 3 = 0 THEN upper(s) ELSE s END AS t FROM facts;
                CREATE VIEW collated AS SELECT id, v, t COLLATE nocase AS t FROM mixed;
                SELECT sum(hash(r::VARCHAR)) AS digest FROM (""" + rows + ")";

        assertThat(samples.checked(sql).csv())
                .isNotEqualTo(
                        samples.checked(sql.replace(" COLLATE nocase", "")).csv());
    }

    @Test
    void aNamedFileThatIsMissingIsRefused() {
        String sql = "SELECT count(*) FROM '" + folder + "/fcts/*.parquet'";

        assertThatThrownBy(() -> samples.run(sql, samples.on(2)))
                .hasMessageContaining("No files found")
                .matches(failure -> ((JobException) failure).isRefusal());
    }

    @Test
    void aColumnIsComputedOnlyForTheRowsThatALimitKeeps() throws Exception {
        Samples.Run run = samples.run(
                "SELECT (CASE WHEN id < 3 THEN id::TEXT ELSE s END)::INT AS n FROM facts ORDER BY id LIMIT 3",
                samples.on(3));

        assertThat(run.csv()).isEqualTo("n\n0\n1\n2\n");
        assertThat(exchanges(run)).containsExactly("partial_top_facts");
    }

    @Test
    void aBroadcastThatIsAHundredTimesItsEstimateIsGivenUp() throws Exception {
        String sql = "SELECT count(*), max(pad || s) FROM facts JOIN other USING (k) WHERE abs(a) = 1 AND abs(b) = 2";
        JobOptions.Builder small = samples.on(2).memoryBytes(160 << 20);
        assertThat(samples.job(sql).build().explain(small.build())).contains("about 1,800", "broadcast");

        Samples.Run run = samples.run(sql, small);

        assertThat(run.csv()).isEqualTo(samples.run(sql, samples.on(1)).csv()).contains("\n240000,");
        assertThat(run.result().notes()).anyMatch(note -> note.contains("scan_other proved too large to broadcast"));
        assertThat(received(run, "scan_other").getMax()).isLessThan(120_000);
    }

    @Test
    void aLargeNotInIsHashedAndSeesANullOnAnyWorker() throws Exception {
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            String sql = "SELECT count(*) FROM facts WHERE id NOT IN (SELECT %s FROM other)";

            assertThat(samples.checked(sql.formatted("k")).csv()).endsWith("\n60000\n");
            Samples.Run withNull = samples.checked(sql.formatted("nullif(k, 5)"));
            assertThat(withNull.csv()).endsWith("\n0\n");
            assertThat(received(withNull, "scan_other").getSum()).isBetween(180_000L, 180_010L);
        }
    }

    @Test
    void whatCannotBeSpreadRunsOnWorkerZeroAndTheSummarySaysWhy() throws Exception {
        assertThat(samples.checked("SELECT median(id) FROM facts").result().notes())
                .contains("Rows from facts were gathered on worker 0 for an aggregate (median) of all the rows.");
        Map<String, String> reasons = Map.of(
                "SELECT count(*) FROM tiny", "its tables have under 100,000 rows",
                "CREATE TABLE t AS FROM facts; SELECT count(*) FROM t", "the statement on line 1 does more",
                "WITH RECURSIVE r(n) AS (SELECT max(v) FROM facts UNION ALL SELECT n + 1 FROM r WHERE n < 101) FROM r",
                        "it uses a recursive CTE",
                "PIVOT (FROM facts WHERE v < 2) ON v USING count(*) GROUP BY s ORDER BY s", "the columns of a PIVOT");
        for (Map.Entry<String, String> query : reasons.entrySet()) {
            Samples.Run run = samples.run(query.getKey(), samples.on(2));

            assertThat(run.csv())
                    .isEqualTo(samples.run(query.getKey(), samples.on(1)).csv());
            assertThat(run.result().notes())
                    .anyMatch(note -> note.startsWith("The query ran on worker 0 alone, because " + query.getValue()));
        }
    }

    @Test
    void everyTypeComesThroughATableAndAnExchangeUnchanged(@TempDir Path other) throws Exception {
        Samples typed = Samples.leftAndRight(other).with("typed", """
                SELECT i::INT AS k, TIME '01:00' + to_minutes(i) AS t, md5(i::TEXT)::UUID AS u, encode('b' || i) AS b,
                    {'a': i, 'l': [i]} AS nested, MAP {i: 'x'} AS m, json_object('k', i) AS j, to_timestamp(i) AS instant,
                    make_timestamp_ns(i) AS nanos, i::FLOAT AS f, i::UTINYINT AS small, i > 3 AS flag
                FROM range(30) r(i)""");
        List<String> queries = new ArrayList<>(List.of(
                "SELECT *, nested.a, j->>'k' FROM typed JOIN l USING (k) WHERE t >= TIME '01:03' AND b <> 'b7'::BLOB",
                "SELECT u, nested, count(*), max(t) FROM typed WHERE t <> TIME '01:03' GROUP BY ALL ORDER BY u"));
        queries.add(AnswerTest.VALUES.stream()
                .filter(value -> !value.matches(".*(chr.0|UNION|VARIANT|GEOMETRY).*"))
                .collect(joining(", ", "SELECT ", " FROM l")));
        try (Limits lowered = new Limits(0, 0)) {
            for (String sql : queries) {
                Samples.Run run = typed.checked(sql);

                assertThat(exchanges(run)).as(run.result().notes().toString()).isNotEmpty();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id, v / (SELECT sum(v) FROM facts) FROM (FROM facts ORDER BY v DESC, id)",
                "SELECT id, label FROM (FROM facts ORDER BY v DESC, id) LEFT JOIN tiny USING (v) LIMIT 10",
                "SELECT id, row_number() OVER () FROM facts WHERE k NOT IN (SELECT k FROM other WHERE v = 0)",
                "SELECT CASE WHEN id % 3 = 0 THEN 1 ELSE s::INT END FROM facts LIMIT 5"
            })
    void rowsComeInTheOrderOfOneDuckDb(String sql) throws Exception {
        try (Limits lowered = new Limits(1000, 1 << 24)) {
            assertThat(samples.run(sql, samples.on(3).threads(3))
                            .csv()
                            .equals(samples.run(sql, samples.on(1).threads(1)).csv()))
                    .isTrue();
        }
    }

    @Test
    void anErrorPointsAtTheUsersText() throws Exception {
        assertThatThrownBy(() -> samples.run("SELECT s,\n  sum(nope) FROM facts GROUP BY s", samples.on(2)))
                .isInstanceOfSatisfying(
                        JobException.class, e -> assertThat(e.isRefusal()).isTrue())
                .hasMessageStartingWith("job.sql, line 2: Binder Error")
                .hasMessageContaining("nope");
        assertThatThrownBy(() -> samples.explain("\nSELECT nope FROM facts"))
                .hasMessageStartingWith("job.sql, line 2: Binder Error");
        assertThatThrownBy(() -> samples.explain("\nPIVOT facts ON v IN (1, 2) USING sum(nope)"))
                .hasMessageStartingWith("job.sql, line 2: Binder Error");
        assertThat(samples.explain("PIVOT facts ON v USING sum(id)")).contains("runs once, on worker 0");
        assertThatThrownBy(() -> samples.run("\n\nSELECT v, sum(s::INT) FROM facts GROUP BY v", samples.on(2)))
                .hasMessageContaining("job.sql, line 3: The SELECT failed: Conversion Error");
    }

    @Test
    void aParameterIsAValueAndNeverSql() throws Exception {
        StringWriter out = new StringWriter();
        String hostile = "x'); DROP TABLE facts; --\n\\n$min";

        var unused = samples.job(
                        "CREATE VIEW few AS FROM facts WHERE v < $min; SELECT $Text AS t, '$min' AS q, count(*) AS n FROM few -- $other")
                .param("min", "2")
                .param("text", hostile)
                .printTo(out)
                .build()
                .run(samples.on(2).build());

        assertThat(out).hasToString("t,q,n\n\"" + hostile + "\",$min,4800\n");
        assertThatThrownBy(() -> samples.run("SELECT 1,\n$x", samples.on(1)))
                .hasMessage("job.sql, line 2: $x has no value: give --param x=VALUE.");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*), sum(id) FROM '%s/*.parquet'",
                "CREATE VIEW v AS SELECT 'é', * FROM read_parquet(\n['%1$s/0.parquet', '%1$s/1.parquet', '%1$s/2.parquet']) f(a, b) WHERE f.a >= 0; SELECT count(*), sum(a) FROM v"
            })
    void filesThatTheQueryNamesAreSharedOut(String query) throws Exception {
        StringWriter out = new StringWriter();

        JobResult result = SqlJob.builder("job.sql", query.formatted(folder.resolve("facts")))
                .printTo(out)
                .build()
                .run(samples.on(3).build());

        assertThat(out.toString()).endsWith("\n240000,28799880000\n");
        assertThat(result.rowsReadByWorker()).containsExactly(80_000L, 80_000L, 80_000L);
    }

    @Test
    void aParameterAfterFromNamesFilesThatAreSharedOut() throws Exception {
        JobResult result = SqlJob.builder("job.sql", "SELECT sum(id) FROM $t")
                .param("t", folder.resolve("facts") + "/*.parquet")
                .printTo(new StringWriter())
                .build()
                .run(samples.on(3).build());

        assertThat(result.rowsReadByWorker()).containsExactly(80_000L, 80_000L, 80_000L);
    }

    @Test
    void aParameterIsNotRoundedToTheTypeThatItIsComparedWith() throws Exception {
        StringWriter out = new StringWriter();

        var unused = samples.job(
                        "SELECT 6 > $f AS a, DATE '2024-01-31' < $t AS b, $f::VARCHAR AS c, $z AS d, 7 = $z AS e")
                .param("f", "5.50")
                .param("t", "2024-01-31 12:00")
                .param("z", "007")
                .printTo(out)
                .build()
                .run(samples.on(1).build());

        assertThat(out).hasToString("a,b,c,d,e\ntrue,true,5.50,007,true\n");
    }

    @Test
    void aNamedFileKeepsItsAliasAndDuckDbsOwnColumns() throws Exception {
        Path file = folder.resolve("facts/1.parquet");
        for (String query : List.of(
                "SELECT max(\"1\".id) FROM '%s'",
                "SELECT max(file_row_number) FROM '%s'",
                "SELECT count(*), (SELECT count(*) FROM '%1$s') FROM read_parquet(['%1$s', '" + folder
                        + "/facts/2.parquet'])")) {
            String sql = query.formatted(file);

            assertThat(samples.run(sql, samples.on(2)).csv().lines().skip(1)).isEqualTo(Samples.queryDuckDb(sql));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        7 | SELECT id, s FROM facts ORDER BY v DESC, id
        4 | SELECT id, s FROM facts WHERE v < 50
        2 | SELECT id, s FROM facts ORDER BY s, id
        5 | SELECT v AS id, label FROM tiny ORDER BY label
        """)
    void partitionsHoldTheResultInOrderAndInEvenParts(int files, String sql, @TempDir Path parent) throws Exception {
        Path out = parent.resolve("out");

        JobResult result = samples.job(sql)
                .output(Output.to(out))
                .partitions(files)
                .check()
                .build()
                .run(samples.on(3).build());

        assertThat(result.parts()).hasSize(files).allMatch(part -> part.rows() > 0.6 * result.rows() / files);
        String overFiles = sql.replaceAll("FROM (\\w+)", "FROM '" + folder + "/$1/*.parquet'");
        assertThat(Samples.queryDuckDb("FROM '" + out + "/*.parquet'")).isEqualTo(Samples.queryDuckDb(overFiles));
    }

    @Test
    void aStageHandsItsRowsToTheExchangeOnSeveralThreads() throws Exception {
        try (Limits noBroadcast = new Limits(100_000, 0)) {
            assertThat(samples.run(JOIN, samples.on(2).threads(6).memoryBytes(1 << 30))
                            .csv())
                    .isEqualTo(samples.run(JOIN, samples.on(1)).csv());
        }
    }
}
