package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that must not run, and what their authors are told. */
class RefusalTest {
    private static Samples samples;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        samples = Samples.leftAndRight(folder);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            round-robin | round-robin | SELECT 1 FROM l JOIN r USING (k)          | '-- exchange: hash(k)' and '-- exchange: hash(k)'
            hash(k)     | hash(k)     | SELECT 1 FROM a JOIN b USING (v)          | hash(v)
            hash(k)     | hash(k, v)  | SELECT 1 FROM a JOIN b USING (k, v)       | different workers
            hash(k, v)  | hash(v, k)  | SELECT 1 FROM a JOIN b USING (k, v)       | different workers
            hash(s)     | hash(k)     | SELECT 1 FROM a JOIN b ON a.s = b.k::TEXT | different workers
            hash(s)     | hash(s)     | SELECT 1 FROM a JOIN b ON a.s COLLATE nocase = b.s | different workers
            broadcast   | hash(k)     | SELECT 1 FROM a LEFT JOIN b USING (k)     | left join that preserves 'a' (broadcast)
            hash(k)     | broadcast   | SELECT 1 FROM a FULL JOIN b USING (k)     | preserves 'b' (broadcast)
            broadcast   | hash(k)     | FROM a SEMI JOIN b USING (k)              | preserves 'a'
            broadcast   | hash(k)     | FROM a ANTI JOIN b USING (k)              | preserves 'a'
            hash(k)     | hash(k)     | FROM a WHERE k NOT IN (SELECT k FROM b)   | '-- exchange: broadcast'
            hash(k)     | hash(k)     | SELECT rank() OVER (PARTITION BY v ORDER BY k) FROM a | has a window over
            hash(k)     | hash(k)     | SELECT v, count(*) FROM a GROUP BY v      | '-- partial'
            hash(k)     | hash(k)     | SELECT DISTINCT v FROM a                  | removes duplicates
            hash(k)     | hash(k)     | FROM a LIMIT 3                            | limits the rows
            hash(k)     | broadcast   | FROM a UNION ALL FROM b                   | its own copy
            hash(k)     | hash(v)     | SELECT k FROM a EXCEPT SELECT k FROM b    | an EXCEPT
            hash(k)     | broadcast   | SELECT 1 FROM a JOIN (FROM b LIMIT 2) USING (k) | applies LIMIT
            hash(k)     | broadcast   | SELECT 1 FROM a JOIN (FROM b WHERE random() < 0.5) USING (k) | applies random()
            hash(k)     | hash(k)     | SELECT k, txid_current() FROM a           | calls txid_current
            hash(k)     | hash(k)     | SELECT s COLLATE nocase FROM a            | collation
            hash(k)     | hash(k)     | SELECT 1 FROM a POSITIONAL JOIN b         | cannot be analysed
            """)
    void aStageThatNeedsRowsFromOtherWorkersIsRefusedWithAdvice(
            String left, String right, String select, String expected) {
        assertRefused("""
                -- exchange: %s
                CREATE VIEW a AS FROM l;
                -- exchange: %s
                CREATE VIEW b AS FROM r;
                -- exchange: gather
                CREATE VIEW x AS %s;
                FROM x""".formatted(left, right, select), 6, "Stage 'x' ", expected);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT 1 FROM l JOIN r USING (k)", "SELECT rank() OVER (ORDER BY k) FROM l", "FROM l OFFSET 3"})
    void partialExcusesNoJoinWindowOrOffset(String select) {
        assertRefused("-- exchange: gather\n-- partial\nCREATE VIEW x AS " + select, 3, "Stage 'x' ");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -- exchange: gather~CREATE VIEW x AS SELECT %s FROM l        | 2
            -- exchange: gather~CREATE VIEW x AS FROM l;~SELECT %s FROM x | 3
            SELECT %s FROM l                                             | 1
            """)
    void anExpressionPastALimitIsRefusedWithThatLimit(String lines, int line) {
        String job = lines.replace('~', '\n');
        assertRefused(job.formatted("k" + " + k".repeat(8000)), line, "1000");
        assertRefused(job.formatted("abs(".repeat(8000) + "k" + ")".repeat(8000)), line, "1000");
        assertRefused(job.formatted("k IN (0" + ", 0".repeat(125_000) + ")"), line, "250000 tokens");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET max_expression_depth TO 99999",
                "PRAGMA max_expression_depth = 99999",
                "RESET async_threads",
                "EXPLAIN ANALYZE SET async_threads = 4"
            })
    void aSettingThatProtectsTheProcessCannotBeChanged(String statement) {
        assertRefused(statement + ";\nFROM l", 1, "A job cannot change");
    }

    @Test
    void aViewOrMacroHidesNothing() {
        String stage = "-- exchange: gather\nCREATE VIEW x AS ";
        assertRefused("CREATE VIEW n AS SELECT count(*) FROM l;\n" + stage + "FROM n", 3, "aggregates");
        assertRefused("CREATE MACRO total(x) AS sum(x);\n" + stage + "SELECT total(k) FROM l", 3, "aggregates");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "-- exchnage: hash(k)",
                "-- exchange hash(k)",
                "-- exchange: hsah(k)",
                "-- exchange: hash k",
                "-- exchange: hash()",
                "-- exchange:",
                "-- exchange = gather",
                "-- hash(k)",
                "-- shuffle: hash(k)",
                "-- exchange: hash(k desc)",
                "-- exchange: gather please",
                "/* exchange: gather */",
                "-- filtre: k in a.k",
                "-- filter k in a.k",
                "-- filter: k in a",
                "-- partail",
                "-- partial: true",
                "-- parital."
            })
    void aMisspeltDirectiveIsNoComment(String comment) {
        assertRefused("\n" + comment + "\nCREATE VIEW x AS FROM l;\nFROM x", 2);
    }

    @Test
    void proseAndQuotedTextAreNoDirectives() throws Exception {
        assertThat(samples.checked("""
                        -- Exchange rates are partial here; filter them later.
                        -- partial sums come first
                        --EXCHANGE : Hash( "K" )\r
                        CREATE VIEW x AS SELECT k, '; -- exchange: no' AS a, $$
                        -- partial$$ AS b FROM l /* ; */;
                        SELECT count(*) AS n FROM x""").csv()).isEqualTo("n\n90\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            -- exchange: gather~FROM l                                              | 1 | above a CREATE VIEW
            -- partial~CREATE VIEW x AS FROM l;~FROM x                              | 1 | not a stage
            -- exchange: gather~-- exchange: broadcast~CREATE VIEW x AS FROM l      | 2 | already has an exchange
            CREATE VIEW x AS~-- exchange: gather~FROM l;~FROM x                     | 2 | a line of its own
            CREATE VIEW x AS FROM l                                                 | 1 | ends with a SELECT or with a stage
            -- exchange: gather~CREATE VIEW x AS FROM l;~CREATE TABLE t AS FROM x;~FROM t | 3 | holds only
            -- exchange: gather~CREATE VIEW l AS FROM l                             | 2 | name of a table
            -- exchange: hash(id)~CREATE VIEW x AS FROM l                           | 1 | no column 'id'. It has k, v, s.
            -- exchange: hash(i)~CREATE VIEW x AS SELECT to_days(k) AS i FROM l     | 1 | Cannot hash 'i'
            -- exchange: merge(k)~CREATE VIEW x AS FROM l ORDER BY k DESC           | 1 | merge(k desc)
            -- exchange: gather~CREATE VIEW x AS SELECT k FROM l ORDER BY v;~FROM x | 2 | cannot keep
            -- exchange: merge(k)~CREATE VIEW x AS SELECT k FROM l ORDER BY v       | 2 | cannot keep
            -- exchange: gather~CREATE VIEW x AS WITH t AS (FROM l ORDER BY v) SELECT k FROM t | 2 | cannot keep
            -- exchange: merge(v)~-- partial~CREATE VIEW x AS FROM l ORDER BY v DESC LIMIT 5 | 1 | merge(v desc)
            -- exchange: hash(k)~CREATE VIEW x AS FROM l ORDER BY v;~-- exchange: gather~CREATE VIEW y AS FROM x | 4 | would lose the order
            -- exchange: gather~CREATE VIEW x AS~SELECT k,~kk FROM l                | 4 | "kk" not found
            -- exchange: gather~CREATE VIEW x AS~SELECT k~FROM FROM l               | 4 | Parser Error
            -- exchange: gather~CREATE VIEW x AS FROM l;~SELECT~nope FROM x         | 4 | "nope" not found
            -- exchange: gather~CREATE VIEW x AS~FROM orders                        | 3 | --table orders=INPUT
            ~SELECT~nope FROM l                                                     | 3 | "nope" not found
            ~SELECT 'open FROM l                                                    | 2 | never closed
            """)
    void aMistakeIsRefusedWithItsLine(String lines, int line, String expected) {
        assertRefused(lines.replace('~', '\n'), line, expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            k in b.k | FROM a                                          | 6 | without an inner or semi join
            k in b.k | FROM a LEFT JOIN b USING (k)                    | 6 | without an inner or semi join
            k in b.k | FROM a ANTI JOIN b USING (k)                    | 6 | without an inner or semi join
            k in b.k | FROM a JOIN b USING (v)                         | 6 | without an inner or semi join
            k in b.k | FROM (FROM a LIMIT 5) JOIN b USING (k)          | 6 | without an inner or semi join
            k in b.k | SELECT (SELECT count(*) FROM a) FROM a JOIN b USING (k) | 6 | without an inner or semi join
            k in r.k | FROM a JOIN r USING (k)                         | 4 | another stage
            k in b.x | FROM a JOIN b USING (k)                         | 4 | no column 'x'
            k in b.s | FROM a JOIN b USING (k)                         | 4 | INTEGER with VARCHAR
            """)
    void aFilterThatCouldChangeTheAnswerIsRefused(String filter, String select, int line, String expected) {
        assertRefused("""
                -- exchange: hash(k)
                CREATE VIEW b AS FROM r;
                -- exchange: hash(k)
                -- filter: %s
                CREATE VIEW a AS FROM l;
                %s""".formatted(filter, select), line, expected);
    }

    private static void assertRefused(String job, int line, String... expected) {
        assertThatThrownBy(() -> samples.run(job, samples.on(1)))
                .isInstanceOfSatisfying(JobException.class, e -> assertThat(e).matches(JobException::isRefusal))
                .hasMessageStartingWith("job.sql, line " + line + ": ")
                .satisfies(e -> assertThat(expected)
                        .allSatisfy(part -> assertThat(e.getMessage()).contains(part)));
    }
}
