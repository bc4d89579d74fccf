package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.SqlJob;
import io.tailrace.profile.Counter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How rows move, stop and fail. A buffer that leaks fails its job, when the worker's allocator closes. */
class FlowTest {
    private static final String ENDLESS = """
            -- exchange: hash(i)
            CREATE VIEW a AS SELECT i, s FROM range(1000000000000) t(i), (SELECT s FROM l WHERE s = 's1');
            -- exchange: gather
            CREATE VIEW b AS SELECT i + 1 AS i FROM a;
            """;

    private static Samples samples;
    private static Path temp;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        temp = folder;
        samples = Samples.leftAndRight(folder).with("big", "SELECT i, hash(i) AS h FROM range(1500000) t(i)");
    }

    @AfterEach
    void nothingIsLeft() throws IOException {
        try (Stream<Path> files = Files.list(temp)) {
            assertThat(files.map(file -> file.getFileName().toString())).containsOnly("l", "r", "big");
        }
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().startsWith("tailrace-worker"));
    }

    @Test
    void aLimitStopsTheStagesUpstream() throws Exception {
        assertThat(samples.run(ENDLESS + "FROM b LIMIT 5", samples.on(3).threads(6))
                        .csv())
                .hasLineCount(6);
    }

    @Test
    void aStageThatHasYieldedNothingIsStoppedToo() throws Exception {
        assertThat(samples.run(ENDLESS + """
                        -- exchange: gather
                        -- partial
                        CREATE VIEW c AS SELECT count(*) AS n FROM a;
                        SELECT n FROM c WHERE false""", samples.on(2)).csv()).isEqualTo("n\n");
    }

    @Test
    void aReaderThatReturnsEarlyStopsTheJob() throws Exception {
        JobResult result = samples.job(ENDLESS + "FROM b")
                .readWith(rows -> assertThat(rows.loadNextBatch()).isTrue())
                .build()
                .run(samples.on(2).build());

        assertThat(count(result, "b", Counter.ROWS_RECEIVED)).isPositive();
    }

    @Test
    void aFilterKeepsMostProbeRowsOffTheNetwork() throws Exception {
        Samples.Run run = samples.checked("""
                -- exchange: hash(i)
                CREATE VIEW few AS SELECT i FROM big WHERE h % 100 = 0;
                -- exchange: hash(i)
                -- filter: i in few.i
                CREATE VIEW many AS FROM big;
                -- exchange: gather
                CREATE VIEW joined AS SELECT h FROM many JOIN few USING (i);
                SELECT count(*) FROM joined""");

        assertThat(count(run.result(), "many", Counter.ROWS_FILTERED_AT_SINK)).isGreaterThan(1_400_000);
        assertThat(count(run.result(), "many", Counter.ROWS_RECEIVED)).isLessThan(100_000);
    }

    @Test
    void stagesThatFilterEachOtherDoNotWaitForEachOther() throws Exception {
        Samples.Run run = samples.checked("""
                -- exchange: hash(k)
                -- filter: k in b.k
                CREATE VIEW a AS FROM l;
                -- exchange: hash(k)
                -- filter: k in a.k
                CREATE VIEW b AS FROM r;
                SELECT count(*) > 0 AS some FROM a JOIN b USING (k)""");

        assertThat(run.csv()).isEqualTo("some\ntrue\n");
    }

    @Test
    void aJoinWhoseSidesComeFromOneStageEndsInLittleMemory() throws Exception {
        Samples.Run run = samples.run("""
                -- exchange: round-robin
                CREATE VIEW a AS FROM big;
                -- exchange: hash(i)
                CREATE VIEW b AS SELECT i, h FROM a;
                -- exchange: hash(j)
                CREATE VIEW c AS SELECT i + 1 AS j FROM a;
                -- exchange: gather
                -- partial
                CREATE VIEW d AS SELECT count(*) AS n FROM b JOIN c ON i = j;
                SELECT sum(n) AS n FROM d""", samples.on(2).memoryBytes(256 << 20));

        assertThat(run.csv()).isEqualTo("n\n1499999\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1 | SELECT if(i = 1400000, error('boom'), i) FROM a
            1 | SELECT sum(if(i = 1400000, error('boom'), i)) FROM a
            1 | SELECT error('boom') FROM a WHERE i >= 0
            4 | SELECT sum(if(i = 1400000, error('boom'), i)) FROM a
            4 | SELECT if(i >= 0, error('boom'), i) FROM a
            """)
    void anErrorOnOneWorkerEndsThemAllWithItsMessage(int threads, String select) {
        String job =
                "-- exchange: hash(i)\nCREATE VIEW a AS FROM big;\n-- exchange: gather\n-- partial\nCREATE VIEW b AS "
                        + select + ";\nFROM b";

        assertThatThrownBy(() -> samples.run(job, samples.on(2).threads(2 * threads)))
                .isInstanceOfSatisfying(
                        JobException.class, e -> assertThat(e.isRefusal()).isFalse())
                .hasMessage("job.sql, line 5: Stage 'b' failed: Invalid Input Error: boom.");
    }

    @Test
    void twoHundredCancelsInMidScanLeaveNothing() {
        long seed = Long.getLong("sql.seed", 1);
        Random random = new Random(seed);
        Thread caller = Thread.currentThread();
        for (int run = 0; run < 200; run++) {
            int batches = random.nextInt(4);
            SqlJob job = samples.job(ENDLESS + "FROM b")
                    .readWith(rows -> {
                        for (int batch = 0; rows.loadNextBatch(); batch++) {
                            if (batch == batches) {
                                caller.interrupt();
                            }
                        }
                    })
                    .build();
            int threads = 2 + 2 * random.nextInt(2);

            assertThatThrownBy(() -> job.run(samples.on(2).threads(threads).build()), "seed %d, run %d", seed, run)
                    .isInstanceOf(InterruptedException.class)
                    .hasNoSuppressedExceptions();
        }
    }

    private static long count(JobResult result, String exchange, Counter counter) {
        return result.profile().exchange(exchange).total().get(counter);
    }
}
