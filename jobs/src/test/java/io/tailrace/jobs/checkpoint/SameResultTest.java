package io.tailrace.jobs.checkpoint;

import static io.tailrace.jobs.checkpoint.CheckpointFixture.ROWS;
import static io.tailrace.jobs.checkpoint.CheckpointFixture.rowsOf;
import static io.tailrace.jobs.sql.Samples.queryDuckDb;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.Job;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.ShuffleJob;
import io.tailrace.jobs.SortJob;
import io.tailrace.jobs.SqlJob;
import io.tailrace.jobs.internal.sql.distribute.PlannerLimits;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.SortKey;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.junit.jupiter.api.Test;

/** A job gives the same result with a checkpoint as without. */
class SameResultTest extends WithCheckpointFixture {

    private static final List<SortKey> BY_K = List.of(SortKey.ascending("k"), SortKey.ascending("id"));

    private static final String STAGED = """
            -- exchange: hash(k)
            CREATE VIEW hashed AS FROM t;
            """;

    private int runs;

    /** Compares each file's rows with those of one pipelined worker. */
    @CanIgnoreReturnValue
    private JobResult compare(Function<Output, Job> job, String extension, boolean ordered) throws Exception {
        Path wanted = folder.resolve("wanted" + runs);
        Path actual = folder.resolve("actual" + runs++);
        JobResult pipelined =
                job.apply(Output.to(wanted)).run(fixture.pipelined(1).build());
        JobResult stored = job.apply(Output.to(actual)).run(fixture.stored(1 + runs % 2));
        assertThat(stored.parts().stream().map(part -> actual.relativize(part.file()) + " " + part.rows()))
                .containsExactlyElementsOf(pipelined.parts().stream()
                        .map(part -> wanted.relativize(part.file()) + " " + part.rows())
                        .toList());
        assertThat(stored.parts()).allSatisfy(part -> assertThat(part.file()).hasSize(part.bytes()));
        assertThat(stored.columns()).isEqualTo(pipelined.columns());
        assertThat(arranged(rowsOf(actual, extension), ordered))
                .isEqualTo(arranged(rowsOf(wanted, extension), ordered));
        assertThat(fixture.checkpoint).isEmptyDirectory();
        return stored;
    }

    private static List<String> arranged(List<String> rows, boolean ordered) {
        return ordered ? rows : rows.stream().sorted().toList();
    }

    @Test
    void aShuffleJoinsSmallPartitionsAndSplitsAHotOne() throws Exception {
        JobResult many = compare(out -> new ShuffleJob(fixture.inputs(), List.of("k"), 40, out), "parquet", false);
        assertThat(many.tasks().get(1).total()).isBetween(5, 20);
        assertThat(many.rowsReadByWorker()).hasSize(2).allMatch(rows -> rows == ROWS / 2);
        JobResult one = compare(
                out -> new ShuffleJob(
                        fixture.inputs(),
                        List.of("k"),
                        1,
                        out.withFormat(Format.CSV).withCompression("gzip")),
                "csv.gz",
                false);
        assertThat(one.tasks().get(1).total()).isGreaterThan(3);
    }

    @Test
    void aShuffleKeepsItsOptions() throws Exception {
        compare(
                out -> new ShuffleJob(fixture.inputs(), List.of("k"), 5, out.withFormat(Format.JSONL))
                        .withHash(HashFunction.SPARK)
                        .withColumns(List.of("k", "id"))
                        .withWhere("g > 0"),
                "jsonl",
                false);

        compare(
                out -> new ShuffleJob(
                        fixture.inputs(),
                        List.of("k"),
                        out.withPartitionBy(List.of("g")).withFormat(Format.CSV)),
                "csv",
                false);
        compare(out -> new ShuffleJob(fixture.inputs(), List.of("k"), 3, out).withWhere("id < 0"), "parquet", false);
    }

    @Test
    void rowsWithNoKeyAreDealtEvenlyAcrossTasks() throws Exception {
        JobResult result =
                new ShuffleJob(fixture.inputs(), List.of(), 7, Output.to(fixture.out)).run(fixture.stored(2));
        assertThat(result.parts()).hasSize(7).allMatch(part -> Math.abs(part.rows() - ROWS / 7) <= 1);
        assertThat(queryDuckDb("SELECT count(*), count(DISTINCT id) FROM '" + fixture.out + "/*.parquet'"))
                .containsExactly(ROWS + "," + ROWS);
    }

    @Test
    void theRowsOfArrowFilesAreCountedBeforeTheFilter() throws Exception {
        Path arrow = folder.resolve("arrow");
        var unused = new ShuffleJob(
                        fixture.inputs(), List.of(), 2, Output.to(arrow).withFormat(Format.ARROW))
                .run(fixture.pipelined(1).build());
        Job shuffle =
                new ShuffleJob(List.of(arrow.toString()), List.of(), 1, Output.to(fixture.out)).withWhere("g = 0");
        Job query = SqlJob.builder("job.sql", "SELECT sum(id) FROM t WHERE g = 0")
                .table("t", arrow.toString())
                .printTo(new StringWriter())
                .build();
        for (Job job : List.of(shuffle, query)) {
            assertThat(job.run(fixture.stored(1)).rowsReadByWorker()).containsExactly((long) ROWS);
        }
    }

    @Test
    void aSortHasManyTasksHoweverFewItsFiles() throws Exception {
        JobResult one = compare(out -> new SortJob(fixture.inputs(), BY_K, out), "parquet", true);
        assertThat(one.tasks().get(1).total()).isGreaterThan(5);
        compare(out -> new SortJob(fixture.inputs(), BY_K, 7, out.withFormat(Format.CSV)), "csv", true);
        compare(out -> new SortJob(fixture.inputs(), BY_K, out.withPartitionBy(List.of("g"))), "parquet", true);
        compare(out -> new SortJob(fixture.inputs(), BY_K, 2, out.withPartitionBy(List.of("g"))), "parquet", true);
    }

    @Test
    void aSortKeepsItsOffsetAndItsLimit() throws Exception {
        compare(out -> new SortJob(fixture.inputs(), BY_K, 3, out).withOffset(9000), "parquet", true);
        compare(
                out -> new SortJob(fixture.inputs(), BY_K, 5, out)
                        .withOffset(100)
                        .withLimit(3),
                "parquet",
                true);
        compare(out -> new SortJob(fixture.inputs(), BY_K, 2, out).withOffset(ROWS), "parquet", true);
    }

    @Test
    void filesWithASizeLimitAreFullAcrossTasks() throws Exception {
        long limit = 256 << 10;
        JobResult result = new SortJob(
                        fixture.inputs(),
                        BY_K,
                        Output.to(fixture.out).withFormat(Format.CSV).withMaxFileBytes(limit))
                .run(fixture.stored(2));
        assertThat(result.parts().subList(0, result.parts().size() - 1))
                .hasSizeGreaterThan(2)
                .allMatch(part -> part.bytes() > 0.8 * limit && part.bytes() < 1.2 * limit);
        assertThat(queryDuckDb("SELECT id FROM '" + fixture.out + "/*.csv'"))
                .isEqualTo(queryDuckDb("SELECT id FROM '" + fixture.input + "/*.parquet' ORDER BY k, id"));
    }

    @Test
    void aStreamGetsOneWholeFile() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        var unused = new SortJob(fixture.inputs(), BY_K, Output.toStream(bytes).withFormat(Format.ARROWS))
                .run(fixture.stored(2));
        List<String> ids = new ArrayList<>();
        try (BufferAllocator allocator = new RootAllocator();
                ArrowReader rows = new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), allocator)) {
            while (rows.loadNextBatch()) {
                FieldVector column = rows.getVectorSchemaRoot().getVector("id");
                IntStream.range(0, column.getValueCount())
                        .forEach(row -> ids.add(column.getObject(row).toString()));
            }
        }
        assertThat(ids).isEqualTo(queryDuckDb("SELECT id FROM '" + fixture.input + "/*.parquet' ORDER BY k, id"));
    }

    private SqlJob.Builder sql(String text) {
        return SqlJob.builder("job.sql", text).table("t", fixture.input.toString());
    }

    @CanIgnoreReturnValue
    private JobResult checked(String text) throws InterruptedException {
        JobResult result = sql(text).printTo(new StringWriter()).check().build().run(fixture.stored(2));
        assertThat(result.notes()).anyMatch(note -> note.startsWith("One DuckDB gives the same"));
        return result;
    }

    @Test
    void aQueryKeepsItsOrderAcrossFiles() throws Exception {
        JobResult result = compare(
                out -> sql("SELECT k, count(*) AS n, min(s) AS s FROM t GROUP BY k ORDER BY k")
                        .output(out)
                        .partitions(3)
                        .build(),
                "parquet",
                true);
        assertThat(result.tasks().get(0).total()).isGreaterThan(1);
        compare(out -> sql("SELECT id FROM t WHERE k < 500").output(out).build(), "parquet", true);
    }

    @Test
    void handWrittenStagesKeepTheirMeaning() throws Exception {
        checked(STAGED + """
                -- exchange: broadcast
                CREATE VIEW few AS SELECT DISTINCT k FROM hashed WHERE k < 50;
                -- exchange: gather
                CREATE VIEW counts AS SELECT k, count(*) AS n FROM hashed JOIN few USING (k) GROUP BY k;
                SELECT *, (SELECT count(*) FROM hashed) AS total FROM counts ORDER BY k
                """);
        JobResult parts = sql(STAGED).output(Output.to(fixture.out)).build().run(fixture.stored(2));
        assertThat(parts.parts()).hasSizeGreaterThan(2);
        assertThat(queryDuckDb(
                        "SELECT count(DISTINCT id), count(*), count(DISTINCT (k, filename)) = count(DISTINCT [k]) FROM '"
                                + fixture.out + "/*.parquet'"))
                .containsExactly(ROWS + "," + ROWS + ",true");
    }

    @Test
    void theTasksOfAClosingStageMakeOneStream() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        var unused = sql(STAGED)
                .output(Output.toStream(bytes).withFormat(Format.CSV))
                .build()
                .run(fixture.stored(2));
        assertThat(bytes.toString(UTF_8).lines().toList())
                .hasSize(ROWS + 1)
                .doesNotHaveDuplicates()
                .startsWith("id,k,g,s");
    }

    @Test
    void hotKeysAndNullsReachEachTaskOnce() throws Exception {
        System.setProperty(PlannerLimits.BROADCAST_BYTES_PROPERTY, "0");
        checked("SELECT a.g, count(*), sum(b.id) FROM t a LEFT JOIN t b ON a.k = b.id GROUP BY ALL");
        checked("SELECT id NOT IN (SELECT k FROM t) AS absent, count(*) FROM t GROUP BY ALL");
    }

    @Test
    void aBroadcastThatProvesTooLargeIsHashedByEveryProcess() throws Exception {
        System.setProperty(PlannerLimits.BROADCAST_BYTES_PROPERTY, "100000");
        JobResult result = checked(
                "SELECT count(*), min(b.s) FROM t a JOIN (FROM t WHERE length(s) = 32 AND id // 100000 = 0) b ON a.id = b.id + 1");
        assertThat(result.notes()).anyMatch(note -> note.contains("too large to broadcast"));
    }
}
