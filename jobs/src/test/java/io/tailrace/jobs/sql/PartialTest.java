package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a job's author is told about pieces that cannot be combined. */
class PartialTest {
    private static final String HASHED = "-- exchange: hash(k)\nCREATE VIEW a AS FROM l;\n";

    private static Samples samples;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        samples = Samples.leftAndRight(folder);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT s, count(DISTINCT v) FROM a GROUP BY s                    | count(DISTINCT ...)
            SELECT sum(DISTINCT k % 3) FROM a                                | sum(DISTINCT ...)
            SELECT s, avg(v), count(k) FROM a GROUP BY s                     | avg() on each worker
            SELECT s, median(v) FROM a GROUP BY s                            | cannot be combined
            SELECT stddev(v) FROM a                                          | cannot be combined
            SELECT arg_max(s, v) FROM a                                      | cannot choose
            SELECT s, sum(v) / count(v) FROM a GROUP BY s                    | divides one aggregate
            SELECT s FROM a GROUP BY s HAVING count(*) > 5                   | HAVING
            FROM (SELECT s, 2 * sum(v) AS n FROM a GROUP BY s) WHERE n > 5   | HAVING
            SELECT s, sum(v) AS n FROM a GROUP BY s ORDER BY n DESC LIMIT 2  | LIMIT over aggregates
            SELECT s, sum(v) FROM a GROUP BY s LIMIT 2                       | LIMIT over aggregates
            SELECT count(*) FROM (SELECT DISTINCT s FROM a)                  | already grouped or limited
            SELECT sum(v) FROM (FROM a LIMIT 5)                              | already grouped or limited
            FROM (FROM a ORDER BY k LIMIT 5) WHERE v > 2                     | its own LIMIT
            FROM (SELECT s, sum(v) AS n FROM a GROUP BY s) JOIN range(9) ON n > range | HAVING
            """)
    void piecesThatCannotBeCombinedGetAWarningAndNoSuggestion(String select, String warning) throws Exception {
        assertThat(samples.explain(job("-- partial\n", select))).contains("  warning   Partial stage 'p' ", warning);
        assertThatThrownBy(() -> samples.explain(job("", select)))
                .hasMessageContaining("may be on different workers")
                .hasMessageNotContaining("partial");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT s, count(*), sum(v), min(v), max(DISTINCT v), list(DISTINCT v), 2 * sum(k) FROM a GROUP BY s",
                "SELECT s, count(DISTINCT k) FROM a GROUP BY s",
                "SELECT s, avg(v), count(v), arg_max(k, v), max(v) FROM a GROUP BY s",
                "SELECT s, count(*) FROM a GROUP BY s HAVING s <> 's1'",
                "SELECT s, count(*) FROM a GROUP BY s ORDER BY s LIMIT 2",
                "SELECT k, median(v) AS m FROM a GROUP BY k HAVING count(*) > 1 ORDER BY m LIMIT 3",
                "SELECT sum(n) FROM (SELECT s, count(*) AS n FROM a GROUP BY s)",
                "SELECT DISTINCT s FROM a"
            })
    void piecesThatCanBeCombinedGetTheSuggestionAndNoWarning(String select) throws Exception {
        assertThat(samples.explain(job("-- partial\n", select))).doesNotContain("warning");
        assertThatThrownBy(() -> samples.explain(job("", select))).hasMessageContaining("'-- partial'");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "FROM p WHERE n > 1 ORDER BY s", "-- exchange: gather\nCREATE VIEW q AS FROM p; FROM q"})
    void aJobThatEndsWithThePiecesSaysSoInItsSummary(String ending) throws Exception {
        String job = "-- exchange: hash(s)\n-- partial\nCREATE VIEW p AS SELECT s, count(*) AS n FROM l GROUP BY s;\n";

        assertThat(samples.run(job + ending, samples.on(2)).result().notes())
                .singleElement()
                .asString()
                .startsWith("Warning: job.sql, line 3: Partial stage 'p' ")
                .contains("ends without combining them");
    }

    @Test
    void partialIsNotSuggestedForTheLastStage() {
        assertThatThrownBy(() -> samples.explain("-- exchange: gather\nCREATE VIEW p AS SELECT count(*) FROM l"))
                .hasMessageContaining("may be on different workers")
                .hasMessageNotContaining("partial");
    }

    private static String job(String directive, String select) {
        return HASHED + "-- exchange: gather\n" + directive + "CREATE VIEW p AS " + select
                + ";\nSELECT count(*) FROM p";
    }
}
