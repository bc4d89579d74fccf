package io.tailrace.cli;

import static io.tailrace.cli.Outcome.converted;
import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ParquetInputTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"shuffle", "sort"})
    void everyTypeComesThroughUnchanged(String command) throws IOException {
        Path input = Duck.parquet(folder.resolve("in.parquet"), """
                SELECT i, TIMESTAMP_NS '2024-01-02 03:04:05.123456789' AS nanos, TIMESTAMPTZ '2024-01-02 03:04:05+09' AS instant,
                       18446744073709551615::UBIGINT AS unsigned, 255::UTINYINT AS tiny, '-0.0'::DOUBLE AS zero,
                       '9999999999999999999999999999.0000000001'::DECIMAL(38, 10) AS wide, md5(i::VARCHAR)::UUID AS id,
                       '{"a": 1.50}'::JSON AS doc, '\\x00\\xFF'::BLOB AS bytes, INTERVAL 3 MONTH AS span, TIME '01:02:03.5' AS clock,
                       [{'on': i % 2 = 0, 'id': md5('a')::UUID}, NULL] AS nested, MAP {'k': [1, NULL]} AS pairs
                FROM range(100) t(i)""");
        Path out = folder.resolve("out");
        tailrace(command, input, "--by", "id", "--partitions", 2, "--workers", 2, "--out", out)
                .succeeds();
        assertThat(Duck.result(out)).containsExactlyInAnyOrderElementsOf(Duck.texts(input));
        assertThat(Duck.rows("DESCRIBE FROM %s", Duck.parts(out).get(0)))
                .isEqualTo(Duck.rows("DESCRIBE FROM %s", input));
    }

    @Test
    void columnsAreMatchedByNameAndFoldersKeepTheirs() throws IOException {
        Path table = folder.resolve("table");
        Duck.parquet(
                Files.createDirectories(table.resolve("year=2023/city=New%20York"))
                        .resolve("a.parquet"),
                "SELECT 1 AS id, 'a' AS name");
        Duck.parquet(
                Files.createDirectories(table.resolve("year=2024/city=Oslo")).resolve("b.parquet"),
                "SELECT 'b' AS NAME, 2 AS Id");
        Files.createFile(table.resolve("_SUCCESS"));
        Files.writeString(table.resolve(".a.parquet.crc"), "not data");
        tailrace("sort", table, "--by", "year:desc", "--workers", 2, "--format", "csv", "--out", folder.resolve("out"))
                .succeeds();
        assertThat(folder.resolve("out/part-00000.csv"))
                .hasContent("id,name,year,city\n2,b,2024,Oslo\n1,a,2023,New York");
    }

    @Test
    void aDurationAndAZoneInTheStoredArrowSchemaAreKept() throws IOException {
        ArrowType duration = new ArrowType.Duration(org.apache.arrow.vector.types.TimeUnit.NANOSECOND);
        ArrowType zoned = new ArrowType.Timestamp(org.apache.arrow.vector.types.TimeUnit.MICROSECOND, "Asia/Tokyo");
        Schema schema = new Schema(List.of(Field.nullable("wait", duration), Field.nullable("at", zoned)));
        Path input = folder.resolve("in.parquet");
        Duck.rows(
                "COPY (SELECT 5::BIGINT AS wait, now() AS \"at\") TO %s (KV_METADATA {'ARROW:schema': '%s'})",
                input, Base64.getEncoder().encodeToString(schema.serializeAsMessage()));
        Path parquet = converted(input, "parquet", "snappy", 1, folder.resolve("parquet"));
        Path arrow = converted(parquet, "arrow", "none", 1, folder.resolve("arrow"));

        assertThat(ArrowFiles.read(arrow.resolve("part-00000.arrow")).schema()).isEqualTo(schema);
    }
}
