package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Queries of many shapes over inputs distributed in every way. {@code -Dsql.jobs=100000} tries every combination. */
class SoundnessTest {
    private static final int DEFAULT_JOBS = 60;
    private static final List<String> EXCHANGES =
            List.of("", "hash(k)", "hash(v)", "hash(k, v)", "broadcast", "gather", "round-robin");

    private static final List<String> SHAPES = """
            SELECT a.*, b.v AS w FROM a JOIN b USING (k)
            SELECT a.*, b.s AS t FROM a JOIN b USING (k, v)
            SELECT a.*, b.s AS t FROM a JOIN b ON a.k = b.v AND a.v = b.k
            SELECT a.*, b.s AS t FROM a, b WHERE a.k = b.k AND a.v < b.v
            SELECT a.*, b.s AS t FROM a JOIN b ON a.k = b.k OR a.v = b.v
            SELECT a.*, b.s AS t FROM a JOIN b ON a.k + 1 = b.k
            SELECT a.*, b.s AS t FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k
            SELECT a.*, b.s AS t FROM a JOIN b ON (a.k / 2)::INT = b.k
            SELECT a.*, b.s AS t FROM a LEFT JOIN b USING (k)
            SELECT a.*, b.s AS t FROM a LEFT JOIN b ON a.k = b.k AND a.v > 3
            SELECT a.*, b.s AS t FROM a RIGHT JOIN b USING (k)
            SELECT k, a.v, b.s FROM a FULL JOIN b USING (k)
            SELECT a.*, b.s AS t FROM a LEFT JOIN b ON false
            SELECT a.*, b.s AS t FROM a FULL JOIN b ON false
            SELECT a.*, b.s AS t FROM a RIGHT JOIN (FROM b WHERE false) b USING (k)
            SELECT a.k, b.s FROM (FROM a WHERE false) a FULL JOIN b USING (k)
            SELECT a.k, b.v FROM a CROSS JOIN b
            SELECT a.k, b.v FROM (FROM a WHERE v IS NOT NULL) a ASOF JOIN b ON a.k = b.k AND a.v >= b.v
            SELECT a.k, b.v FROM a ASOF LEFT JOIN b ON a.v >= b.v
            FROM a SEMI JOIN b USING (k)
            FROM a ANTI JOIN b USING (k)
            FROM a WHERE k IN (SELECT k FROM b)
            FROM a WHERE k NOT IN (SELECT k FROM b)
            FROM a WHERE k NOT IN (SELECT k FROM b WHERE k IS NOT NULL)
            FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k = a.k)
            FROM a WHERE (k, v) IN (SELECT k, v FROM b)
            FROM a WHERE k IN (SELECT k FROM b) OR v = 2
            SELECT k, k IN (SELECT k FROM b) AS found FROM a
            SELECT k, k > ALL (SELECT v FROM b WHERE v > 0) AS above FROM a
            FROM a WHERE EXISTS (FROM b WHERE b.k = a.k)
            FROM a WHERE EXISTS (FROM b WHERE b.k = 30)
            FROM a WHERE NOT EXISTS (FROM b WHERE b.k = a.k AND b.v <> a.v)
            FROM a WHERE EXISTS (FROM b WHERE b.k > a.k + 15)
            FROM a WHERE v > (SELECT avg(v) FROM b)
            FROM a WHERE v > (SELECT avg(v) FROM b WHERE b.k = a.k)
            SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k) AS n FROM a
            SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k AND b.v IN (SELECT v FROM a c WHERE c.k = b.k)) AS n FROM a
            SELECT k, (SELECT v FROM b WHERE b.k = a.k ORDER BY v LIMIT 1) AS least FROM a
            SELECT a.k, x.n FROM a, LATERAL (SELECT sum(b.v + a.v) AS n FROM b WHERE b.k = a.k) x
            SELECT a.k, x.v FROM a LEFT JOIN LATERAL (SELECT DISTINCT v FROM b WHERE b.k = a.k) x ON true
            SELECT a.k, count(*) AS n FROM a JOIN b USING (k) GROUP BY a.k
            SELECT b.k, count(*) AS n FROM a JOIN b USING (k) GROUP BY b.k
            SELECT b.k, count(*) AS n FROM a LEFT JOIN b USING (k) GROUP BY b.k
            SELECT k, count(*) AS n FROM a FULL JOIN b USING (k) GROUP BY k
            SELECT a.k, c.v FROM a LEFT JOIN b USING (k) JOIN b c ON b.k IS NOT DISTINCT FROM c.k
            SELECT a.k, c.v FROM a JOIN b USING (v) JOIN a c ON c.k = a.k
            SELECT a.k, n FROM a JOIN (SELECT k, count(*) AS n FROM b GROUP BY k) USING (k)
            FROM a UNION ALL FROM b
            FROM a UNION FROM b
            SELECT k, v FROM a UNION SELECT v, k FROM b
            SELECT k, v FROM a UNION BY NAME SELECT v, k FROM b
            SELECT k, count(*) AS n FROM (FROM a UNION ALL FROM b) GROUP BY k
            SELECT k FROM a INTERSECT SELECT k FROM b
            SELECT k FROM a INTERSECT ALL SELECT k FROM b
            SELECT k FROM a EXCEPT SELECT k FROM b
            SELECT k FROM a EXCEPT ALL SELECT k FROM b
            WITH both_ AS (SELECT k, a.v FROM a JOIN b USING (k)) SELECT x.k, y.v FROM both_ x JOIN both_ y USING (k)
            SELECT k, count(*) AS n, count(DISTINCT v) AS m, sum(DISTINCT v) AS t FROM a GROUP BY k
            SELECT count(DISTINCT k) AS n, count(DISTINCT v) AS m, count(*) AS t FROM a
            SELECT k % 2 AS odd, count(*) AS n FROM a GROUP BY odd
            SELECT v AS k, count(*) AS n FROM a GROUP BY 1
            SELECT k, v, count(*) AS n FROM a GROUP BY ROLLUP (k, v)
            SELECT k, v, count(*) AS n FROM a GROUP BY GROUPING SETS ((k), (k, v))
            SELECT k, s, sum(v) AS n FROM a GROUP BY CUBE (k, s)
            SELECT count(*) AS n FROM a
            SELECT count(*) AS n FROM a WHERE false
            SELECT 1 AS one FROM a HAVING count(*) > 50
            SELECT k, list(v ORDER BY v) AS vs FROM a GROUP BY k
            SELECT DISTINCT k FROM a
            SELECT DISTINCT ON (k) k, v FROM a ORDER BY k, v
            SELECT k, v, sum(v) OVER (PARTITION BY k) AS t FROM a
            SELECT k, v, count(*) OVER () AS n FROM a
            SELECT k, v, rank() OVER (PARTITION BY v, k ORDER BY s) AS n FROM a
            SELECT k, v FROM a QUALIFY count(*) OVER (PARTITION BY k) > 4
            SELECT k, v FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY v) = 1
            SELECT k FROM a ORDER BY k LIMIT 7
            SELECT k FROM a ORDER BY k OFFSET 7
            SELECT k, v FROM a WHERE v = (SELECT max(v) FROM a c WHERE c.k = a.k)
            SELECT k FROM a UNION ALL SELECT 1
            SELECT k, i FROM a, range(2) t(i)
            SELECT k, i FROM range(30) t(i) LEFT JOIN a ON k = i
            SELECT k, i FROM a, range(a.v) t(i)
            SELECT i, count(*) AS n FROM (SELECT unnest([k, v]) AS i FROM a) GROUP BY i
            FROM a PIVOT (sum(v) FOR s IN ('s1', 's2') GROUP BY k)
            FROM a UNPIVOT (n FOR name IN (k, v))
            WITH RECURSIVE up(k) AS (SELECT k FROM a UNION SELECT k + 1 FROM up WHERE k < 30) FROM up
            SELECT a.k, x.k AS j FROM (FROM a ORDER BY k) a POSITIONAL JOIN range(3) x(k)
            """.lines().toList();

    @Test
    void aJobIsRefusedOrGivesTheAnswerOfOneDuckDb(@TempDir Path folder) throws Exception {
        Samples samples = Samples.leftAndRight(folder);
        long seed = Long.getLong("sql.seed", 1);
        List<String> tried = jobs(new Random(seed))
                .skip(Integer.getInteger("sql.skip", 0))
                .limit(Integer.getInteger("sql.jobs", DEFAULT_JOBS))
                .toList();
        List<String> wrong = new ArrayList<>();
        int distributed = 0;
        int refused = 0;
        for (String job : tried) {
            try {
                JobResult result = samples.checked(job).result();
                // A stage that worker 0 runs alone is right whatever the checker makes of it.
                if (result.profile().stages().stream()
                        .anyMatch(stage ->
                                stage.name().equals("x") && stage.drivers().size() > 1)) {
                    distributed++;
                }
            } catch (JobException e) {
                if (e.isRefusal() && e.getMessage().matches("job.sql, line \\d+: Stage 'x' .*")) {
                    refused++;
                } else {
                    wrong.add(job + "\n" + e.getMessage());
                }
            }
        }
        assertThat(wrong).as("seed %d", seed).isEmpty();
        assertThat(refused).as("refused with seed %d", seed).isGreaterThanOrEqualTo(tried.size() / 5);
        // A long run uses up the likely combinations, and most of the rest are unsound.
        assertThat(distributed)
                .as("accepted and run on every worker with seed %d", seed)
                .isGreaterThanOrEqualTo(Math.min(tried.size(), DEFAULT_JOBS) * 55 / 100);
    }

    /** Every combination once, in a random order in which those that are likely to be accepted tend to come first. */
    private static Stream<String> jobs(Random random) {
        List<String> weighted = new ArrayList<>();
        for (String shape : SHAPES) {

            for (String left : EXCHANGES) {
                for (String right : joins(shape) ? EXCHANGES : List.of("")) {
                    String job = view("a", left, "FROM l") + view("b", right, "FROM r") + view("x", "gather", shape);
                    weighted.addAll(Collections.nCopies(weight(shape, left, right), job + "FROM x"));
                }
            }
        }
        Collections.shuffle(weighted, random);
        return weighted.stream().distinct();
    }

    private static int weight(String shape, String left, String right) {
        if (left.equals("hash(k)") && right.matches(joins(shape) ? "hash\\(k\\)" : "")) {
            return 100;
        }
        boolean broadcastJoin = right.equals("broadcast") && !left.matches("broadcast|gather");
        return broadcastJoin && !shape.matches(".*(FULL|RIGHT|UNION|GROUP BY).*") ? 60 : 1;
    }

    private static boolean joins(String shape) {
        return shape.matches(".*\\bb\\b.*");
    }

    private static String view(String name, String exchange, String select) {
        return (exchange.isEmpty() ? "" : "-- exchange: " + exchange + "\n") + "CREATE VIEW " + name + " AS " + select
                + ";\n";
    }
}
