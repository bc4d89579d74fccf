package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.SqlJob;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.DurationVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that are accepted give what one DuckDB gives. */
class AnswerTest {
    static final List<String> VALUES = """
            k > 9
            k::TINYINT
            k::UBIGINT + 18446744073709551000
            170141183460469231731687303715884105727 - k
            340282366920938463463374607431768211455::UHUGEINT - k::UHUGEINT
            (k / 7)::FLOAT
            CASE k WHEN 1 THEN 'nan' WHEN 2 THEN '-inf' WHEN 3 THEN '-0.0' ELSE k::TEXT END::DOUBLE
            (k / 7)::DECIMAL(4, 2)
            (k / 7)::DECIMAL(38, 30)
            repeat('é', k) || chr(0)
            encode(s)
            md5(s)::UUID
            json_object('k', k)
            CASE WHEN k = 1 THEN 'infinity'::DATE ELSE DATE '0001-01-01' - k END
            TIME '24:00:00' - to_microseconds(k - 1)
            '01:02:03.123456789'::TIME_NS
            ('01:02:03+0' || v)::TIMETZ
            CASE WHEN k = 1 THEN '-infinity'::TIMESTAMP ELSE make_timestamp(k) END
            make_timestamp_ns(k)
            make_timestamp(k * 1000000)::TIMESTAMP_S
            make_timestamp(k * 1000)::TIMESTAMP_MS
            to_timestamp(k)
            to_months(k) + to_days(-v) + to_hours(k * 1000000)
            k::BIT
            (k || repeat('0', 50))::BIGNUM
            s::ENUM('s4', 's3', 'it''s (odd)', 's2', 's1', 's0')
            NULL
            [k, NULL, v]
            [NULL]
            [k, v]::INT[2]
            {'a b': k, 'BIT': [md5(s)::UUID], 'c': {'d': k::BIT, 'e': s::ENUM('s0', 's1', 's2', 's3', 's4')}}
            (k, s)
            MAP {s: [k > 3]}
            CASE WHEN k > 9 THEN k::UNION(n INT, t TEXT) ELSE s::UNION(n INT, t TEXT) END
            CASE WHEN k > 9 THEN k::VARIANT ELSE {'s': s}::VARIANT END
            ('POINT (' || k || ' 1)')::GEOMETRY
            """.lines().toList();

    private static Samples samples;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        samples = Samples.leftAndRight(folder).with("big", "SELECT i, hash(i) % 1000 AS g FROM range(300000) t(i)");
    }

    @Test
    void everyTypeSurvivesTwoExchanges() throws Exception {
        String columns = IntStream.range(0, VALUES.size())
                .mapToObj(i -> VALUES.get(i) + " AS c" + i)
                .collect(Collectors.joining(",\n"));
        JobResult result = samples.checked("""
                -- exchange: hash(k)
                CREATE VIEW a AS SELECT k, %s FROM l;
                -- exchange: gather
                CREATE VIEW b AS FROM a;
                SELECT *, typeof(COLUMNS(*)) FROM b UNION ALL SELECT *, typeof(COLUMNS(*)) FROM b""".formatted(columns)).result();

        assertThat(result.notes()).contains("One DuckDB gives the same 180 rows.");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            hash(k)     | hash(k)     | SELECT k, a.v, b.s FROM a FULL JOIN b USING (k)
            hash(k)     | hash(k)     | SELECT a.k, count(*) FROM a JOIN b USING (k, v) GROUP BY a.k
            hash(k)     | hash(k)     | SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k) FROM a
            hash(k)     | hash(k)     | SELECT k FROM a EXCEPT SELECT k FROM b
            hash(k)     | hash(k)     | SELECT x.k, y.v FROM a x JOIN a y USING (k)
            hash(k)     | hash(k)     | SELECT k, rank() OVER (PARTITION BY k, s ORDER BY v) FROM a
            round-robin | broadcast   | FROM a WHERE v NOT IN (SELECT v FROM b WHERE v > 4)
            round-robin | broadcast   | SELECT a.k, b.v FROM a LEFT JOIN b ON a.k > b.k
            gather      | broadcast   | SELECT count(*), count(DISTINCT a.k) FROM b LEFT JOIN a USING (k)
            broadcast   | broadcast   | FROM a UNION ALL FROM b
            merge(k)    | broadcast   | SELECT k FROM a ORDER BY k LIMIT 5 OFFSET 3
            hash(k)     | hash(k)     | FROM range(5)
            hash(k)     | hash(k)     | SELECT a.k FROM a JOIN b USING (k) WHERE false
            hash(k)     | hash(k)     | SELECT a.k FROM a JOIN (FROM b WHERE v = 99) b USING (k)
            """)
    void aStageWhoseRowsAreTogetherIsAccepted(String left, String right, String select) throws Exception {
        JobResult result = samples.checked("""
                -- exchange: %s
                CREATE VIEW a AS FROM l;
                -- exchange: %s
                CREATE VIEW b AS FROM r;
                -- exchange: gather
                CREATE VIEW x AS %s;
                FROM x""".formatted(left, right, select)).result();

        assertThat(result.notes()).anyMatch(note -> note.startsWith("One DuckDB gives the same"));
    }

    @Test
    void aStageFeedsTwoOthersAndTheClosingSelect() throws Exception {
        Samples.Run run = samples.checked("""
                -- exchange: hash(g)
                CREATE VIEW a AS FROM big;
                -- exchange: gather
                CREATE VIEW groups AS SELECT g FROM a GROUP BY g;
                -- exchange: gather
                -- partial
                CREATE VIEW counts AS SELECT count(*) AS n FROM a;
                SELECT (SELECT count(*) FROM groups) AS g, (SELECT sum(n) FROM counts) AS n, (SELECT max(i) FROM a) AS i""");

        assertThat(run.csv()).isEqualTo("g,n,i\n1000,300000,299999\n");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) AS n FROM main.MIXED",
                "SELECT count(*) AS n FROM query_table('mixed')",
                "SELECT count AS n FROM (SUMMARIZE mixed) LIMIT 1",
                "SELECT count(*) AS n FROM (FROM range(1000) LIMIT (SELECT count(*) FROM mixed))",
                "SELECT count(*) AS mixed FROM L"
            })
    void aStageOrTableIsFoundHoweverItIsNamed(String closing) throws Exception {
        assertThat(samples.run("-- exchange: hash(K)\nCREATE VIEW \"Mixed\" AS FROM \"L\";\n" + closing, samples.on(2))
                        .csv())
                .endsWith("\n90\n");
    }

    @Test
    void aStageNamesItsColumnsAsAViewDoes() throws Exception {
        assertThat(samples.checked("""
                        -- exchange: gather
                        CREATE VIEW a(x) AS SELECT k, v, v, k + 1 FROM l;
                        CREATE VIEW b AS SELECT x, x, v_1 FROM a;
                        FROM a, b LIMIT 0""").csv()).isEqualTo("x,v,v_1,(k + 1),x,x_1,v_1\n");
    }

    @Test
    void theCommonestTypesTravelWithoutAskingDuckDbForTheirSchema() throws Exception {
        assertThat(samples.checked("""
                        -- exchange: hash(k)
                        CREATE VIEW a AS
                        SELECT k, k > 9, k::BIGINT, k / 7, DATE '2000-01-01' + k, s, (k / 7)::DECIMAL(4, 2) FROM l""").result().notes()).contains("One DuckDB gives the same 90 rows.");
    }

    @Test
    void anEmptyStageHasItsColumns() throws Exception {
        assertThat(samples.checked("-- exchange: hash(k)\nCREATE VIEW a AS FROM l WHERE false")
                        .csv())
                .isEqualTo("k,v,s\n");
        assertThat(samples.checked(
                                "-- exchange: broadcast\nCREATE VIEW a AS FROM l WHERE k > 99; SELECT count(*) AS n FROM a")
                        .csv())
                .isEqualTo("n\n0\n");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"merge(i desc)\nCREATE VIEW a AS FROM big", "gather\nCREATE VIEW a AS FROM big ORDER BY i DESC"})
    void theOrderOfAStageReachesTheResult(String stage) throws Exception {
        String csv = samples.run(
                        "-- exchange: " + stage + "; SELECT i FROM a",
                        samples.on(3).threads(9))
                .csv();

        assertThat(csv.lines().skip(1).mapToInt(Integer::parseInt).toArray())
                .isEqualTo(IntStream.range(0, 300000).map(i -> 299999 - i).toArray());
    }

    @Test
    void aFileWithNoCommentsMayHoldAnyStatements() throws Exception {
        assertThat(samples.checked("""
                        CREATE TABLE t AS FROM l;
                        INSERT INTO t FROM r;
                        SET VARIABLE least = 0;
                        SELECT count(*) AS n, '' AS n, NULL AS "a,b", 'say "x"' AS s FROM t WHERE coalesce(k, 1) > getvariable('least');""").csv()).isEqualTo("n,n,\"a,b\",s\n135,\"\",,\"say \"\"x\"\"\"\n");
    }

    @Test
    void settingsMacrosTypesAndPivotWorkWithStages() throws Exception {
        assertThat(samples.checked("""
                        SET TimeZone = 'Asia/Tokyo';
                        CREATE TYPE parity AS ENUM ('even', 'odd');
                        CREATE MACRO parity_of(n) AS if(n % 2 = 0, 'even', 'odd')::parity;
                        -- exchange: hash(p)
                        CREATE VIEW a AS SELECT parity_of(i) AS p, hour(to_timestamp(0)) AS h FROM big;
                        PIVOT a ON p USING count(*)""").csv()).isEqualTo("h,even,odd\n9,150000,150000\n");
    }

    @ParameterizedTest
    @CsvSource({"hash(g), 3", "round-robin, 3", "broadcast, 1", "merge(i), 1"})
    void eachWorkerWritesItsPartOfAClosingStage(String exchange, int filled, @TempDir Path folder) throws Exception {
        JobResult result = samples.job("-- exchange: " + exchange + "\nCREATE VIEW a AS FROM big")
                .output(Output.to(folder.resolve("out")))
                .check()
                .build()
                .run(samples.on(3).build());

        assertThat(result.parts())
                .hasSize(3)
                .filteredOn(part -> part.rows() > 0)
                .hasSize(filled);
        assertThat(Samples.queryDuckDb("SELECT count(*), count(DISTINCT i) FROM '" + folder + "/out/*.parquet'"))
                .containsExactly("300000,300000");
    }

    @ParameterizedTest
    @EnumSource(Format.class)
    void aClosingSelectIsWrittenAsOneFileInOrder(Format format, @TempDir Path folder) throws Exception {
        Path out = folder.resolve("out");
        JobResult result = samples.job(
                        "-- exchange: hash(g)\nCREATE VIEW a AS FROM big; SELECT g, sum(i) AS total FROM a GROUP BY g ORDER BY g DESC")
                .output(Output.to(out).withFormat(format))
                .build()
                .run(samples.on(2).threads(4).build());
        StringWriter written = new StringWriter();
        SqlJob.builder("read.sql", "SELECT g, total::BIGINT AS total FROM t")
                .table("t", out.toString())
                .printTo(written)
                .build()
                .run(samples.on(1).build());

        assertThat(result.parts()).hasSize(1);
        assertThat(written.toString().lines().skip(1))
                .containsExactlyElementsOf(Samples.queryDuckDb(
                        "SELECT hash(i) % 1000 AS g, sum(i) FROM range(300000) t(i) GROUP BY g ORDER BY g DESC"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT count(*) AS n FROM l | FROM a                 | the workers yield 3 rows, but one DuckDB yields 1
            SELECT count(*) AS n FROM l | SELECT max(n) AS n FROM a | the workers have n = 30, but one DuckDB has 90
            SELECT avg(k) AS n FROM l   | SELECT avg(n) AS n FROM a | the workers have n =
            """)
    void theCheckCatchesPiecesThatAreNotCombined(
            String partial, String closing, String expected, @TempDir Path folder) {
        SqlJob job = samples.job("-- exchange: gather\n-- partial\nCREATE VIEW a AS " + partial + ";" + closing)
                .output(Output.to(folder.resolve("out")))
                .check()
                .build();

        assertThatThrownBy(() -> job.run(samples.on(3).build())).hasMessageContaining(expected);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void theCheckCatchesAWrongOrder() {
        assertThatThrownBy(() -> samples.checked(
                        "-- exchange: gather\n-- partial\nCREATE VIEW a AS SELECT [k] AS ks FROM l ORDER BY ks"))
                .hasMessageContaining("in the order of the result, the workers have ks = ");
    }

    @Test
    void theCheckAllowsForTheOrderOfFloatingPointSums() throws Exception {
        assertThat(samples.checked("""
                        -- exchange: gather
                        -- partial
                        CREATE VIEW a AS SELECT g, sum(1 / (i + 1)) AS part FROM big GROUP BY g;
                        SELECT sum(part), [sum(part)] FROM a GROUP BY g""").result().notes()).contains("One DuckDB gives the same 1000 rows.");
    }

    @Test
    void aLongExpressionIsAnalysedAndGivesItsAnswer() throws Exception {
        String job = """
                -- exchange: gather
                -- partial
                CREATE VIEW a AS SELECT %1$s AS n FROM (SELECT count(*) AS n FROM l);
                SELECT sum(%1$s) AS n FROM a""";

        // DuckDB's optimizer takes cubic time in the number of terms, so the longest is only planned.
        assertThat(samples.explain(job.formatted("n" + " + n".repeat(899)))).contains("runs on every worker");
        assertThat(samples.checked(job.formatted("n" + " + n".repeat(99))).csv())
                .isEqualTo("n\n900000\n");
    }

    @Test
    void theJavaReaderGetsDurationsAndZones(@TempDir Path folder) throws Exception {
        Schema schema = new Schema(List.of(
                Field.nullable("took", new ArrowType.Duration(TimeUnit.MILLISECOND)),
                Field.nullable("seen", new ArrowType.Timestamp(TimeUnit.SECOND, "Europe/Paris"))));
        Path file = folder.resolve("in.arrows");
        try (BufferAllocator allocator = new RootAllocator();
                VectorSchemaRoot batch = VectorSchemaRoot.create(schema, allocator);
                ArrowStreamWriter writer = new ArrowStreamWriter(batch, null, Files.newOutputStream(file))) {
            ((DurationVector) batch.getVector(0)).setSafe(0, -1500);
            ((TimeStampVector) batch.getVector(1)).setSafe(0, 86_400);
            batch.setRowCount(1);
            writer.writeBatch();
        }
        List<Object> seen = new ArrayList<>();

        SqlJob.builder("job.sql", "-- exchange: gather\nCREATE VIEW a AS FROM t")
                .table("t", file.toString())
                .readWith(rows -> {
                    assertThat(rows.loadNextBatch()).isTrue();
                    seen.add(rows.getVectorSchemaRoot().getSchema());
                    rows.getVectorSchemaRoot().getFieldVectors().forEach(vector -> seen.add(vector.getObject(0)));
                })
                .build()
                .run(samples.on(2).build());

        assertThat(seen).containsExactly(schema, Duration.ofMillis(-1500), 86_400L);
    }

    @Test
    void explainShowsStagesAndExchangesAndRunsNothing() throws Exception {
        assertThat(samples.explain("""
                        -- exchange: hash(k)
                        CREATE VIEW b AS SELECT k FROM r WHERE error('ran');
                        -- exchange: hash(k)
                        -- filter: k in b.k
                        CREATE VIEW a AS SELECT k FROM l;
                        -- exchange: gather
                        -- partial
                        CREATE VIEW c AS SELECT count(*) AS n FROM a JOIN b USING (k);
                        SELECT sum(n) FROM c""")).isEqualTo("""
                        stage b, line 2: runs on every worker
                          reads     table r (its share)
                          yields    k BIGINT
                          exchange  hash(k) to every worker, for c
                        stage a, line 5: runs on every worker
                          reads     table l (its share)
                          after     b
                          filter    k in b.k
                          yields    k INTEGER
                          exchange  hash(k) to every worker, for c
                        partial stage c, line 8: runs on every worker
                          reads     a (streamed), b (streamed)
                          yields    n BIGINT
                          exchange  gather to worker 0, for closing SELECT
                        closing SELECT, line 9: runs once, on worker 0
                          reads     c (streamed)
                        """);
    }
}
