package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.ObjIntConsumer;
import org.apache.arrow.vector.DurationVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One value goes to one file, whichever format holds it. Each input has a key k and its row's number i. */
class KeyFormatsTest {
    private static final int ROWS = 20;
    private static final int FILES = 7;
    private static final Field NUMBER = Field.nullable("i", new ArrowType.Int(32, true));
    private static final Field UUID = new Field(
            "k",
            new FieldType(true, new ArrowType.FixedSizeBinary(16), null, Map.of("ARROW:extension:name", "arrow.uuid")),
            null);
    /** Row 0 has a null. */
    private static final String UUID_OF_ROW = "('fedcba98-7654-3210-abcd-' || lpad(nullif(i, 0)::TEXT, 12, '0'))::UUID";

    @TempDir
    Path folder;

    @Test
    void aUuidIsHashedAsItsText() throws IOException {
        Path parquet = Duck.parquet(folder.resolve("in.parquet"), select(UUID_OF_ROW));
        Path arrow = arrow(UUID, (vector, row) -> setUuid(vector, row, row));
        Path text = Duck.parquet(folder.resolve("text.parquet"), select(UUID_OF_ROW + "::TEXT"));
        List<String> expected = partitions(text);

        assertThat(partitions(parquet)).isEqualTo(expected);
        assertThat(partitions(arrow)).isEqualTo(expected);
        assertThat(partitions(csv(UUID_OF_ROW + "::TEXT"))).isEqualTo(expected);
        assertThat(partitions(csv("upper(" + UUID_OF_ROW + "::TEXT)"), "--types", "k=UUID"))
                .isEqualTo(expected);

        tailrace("shuffle", arrow, "--by", "k", "--partitions", FILES, "--out", folder.resolve("arrows"))
                .succeeds();
        List<Path> parts = Duck.parts(folder.resolve("arrows"));
        for (int file = 0; file < FILES; file++) {
            String suffix = "|" + file;
            ArrowFiles.Contents part = ArrowFiles.read(parts.get(file));
            assertThat(part.schema()).isEqualTo(new Schema(List.of(UUID, NUMBER)));
            assertThat(part.rows()).allMatch(row -> expected.contains(row.replaceFirst(".*\\|", "") + suffix));
        }
    }

    @Test
    void aStageSendsAUuidWhereAShuffleDoes() throws IOException {
        Path parquet = Duck.parquet(folder.resolve("in.parquet"), select(UUID_OF_ROW));
        Path job = Files.writeString(folder.resolve("job.sql"), "-- exchange: hash(k)\nCREATE VIEW v AS FROM t;");
        List<Object> flags = List.of("--format", "parquet", "--out", folder.resolve("out"), "--overwrite");
        tailrace("shuffle", parquet, "--by", "k", "--partitions", 3, flags).succeeds();
        List<String> expected = placesInOut();

        for (Path input : List.of(parquet, arrow(UUID, (vector, row) -> setUuid(vector, row, row)))) {
            tailrace("sql", job, "--table", "t=" + input, "--workers", 3, flags).succeeds();
            assertThat(placesInOut()).isEqualTo(expected);
        }
    }

    @Test
    void aUuidWithinAKeyIsHashedAsItsText() throws IOException {
        Field list = new Field("k", FieldType.nullable(ArrowType.List.INSTANCE), List.of(UUID));
        Path arrow = arrow(list, (vector, row) -> {
            ListVector lists = (ListVector) vector;
            setUuid(lists.getDataVector(), lists.startNewValue(row), row);
            lists.endValue(row, 1);
        });

        assertThat(partitions(arrow))
                .isEqualTo(partitions(Duck.parquet(folder.resolve("in.parquet"), select("[" + UUID_OF_ROW + "]"))));
    }

    @Test
    void aDurationIsHashedAsALengthOfTime() throws IOException {
        Field millis = Field.nullable("k", new ArrowType.Duration(TimeUnit.MILLISECOND));
        Path parquet = withArrowSchema(millis, "in.parquet");
        List<String> expected = partitions(csv("(i * 1500) || ' ms'"), "--types", "k=INTERVAL");

        assertThat(partitions(parquet)).isEqualTo(expected);
        assertThat(partitions(arrow(millis, (vector, row) -> ((DurationVector) vector).setSafe(row, row * 1500L))))
                .isEqualTo(expected);
    }

    @Test
    void filesThatDisagreeOnADurationAreRefused() throws IOException {
        Path millis = withArrowSchema(Field.nullable("k", new ArrowType.Duration(TimeUnit.MILLISECOND)), "ms.parquet");
        Path seconds = withArrowSchema(Field.nullable("k", new ArrowType.Duration(TimeUnit.SECOND)), "s.parquet");
        Path plain = folder.resolve("plain.parquet");
        Duck.rows("COPY (%s) TO %s", select("i"), plain);

        for (Path other : List.of(seconds, plain)) {
            tailrace("shuffle", millis, other, "--by", "k", "--partitions", 2, "--out", folder.resolve("out"))
                    .isRefused("'k'", "Duration(MILLISECOND)");
        }
    }

    private Path withArrowSchema(Field key, String name) {
        Path parquet = folder.resolve(name);
        Duck.rows(
                "COPY (%s) TO %s (KV_METADATA {'ARROW:schema': '%s'})",
                select("i * 1500::BIGINT"),
                parquet,
                Base64.getEncoder().encodeToString(new Schema(List.of(key, NUMBER)).serializeAsMessage()));
        return parquet;
    }

    @Test
    void aTypeThatWouldHashUnlikeItsEqualsCannotBeGiven() throws IOException {
        tailrace(
                        "shuffle",
                        csv("i"),
                        "--by",
                        "k",
                        "--types",
                        "k=BIGNUM",
                        "--partitions",
                        2,
                        "--out",
                        folder.resolve("out"))
                .isRefused("'k'", "BIGNUM");
    }

    private static String select(String key) {
        return "SELECT " + key + " AS k, i FROM range(" + ROWS + ") t(i)";
    }

    private static void setUuid(FieldVector vector, int index, int row) {
        if (row > 0) {
            ((FixedSizeBinaryVector) vector)
                    .setSafe(index, HexFormat.of().parseHex("fedcba9876543210abcd%012d".formatted(row)));
        }
    }

    private Path csv(String key) {
        Duck.rows("COPY (%s) TO %s", select(key), folder.resolve("in.csv"));
        return folder.resolve("in.csv");
    }

    private Path arrow(Field key, ObjIntConsumer<FieldVector> setKey) throws IOException {
        return ArrowFiles.writeStream(
                folder.resolve("in.arrows"), new Schema(List.of(key, NUMBER)), 1, (batch, root, dictionaries) -> {
                    for (int row = 0; row < ROWS; row++) {
                        setKey.accept(root.getVector(0), row);
                        ((IntVector) root.getVector(1)).setSafe(row, row);
                    }
                    root.setRowCount(ROWS);
                });
    }

    /** Shuffles to CSV, which can hold a duration. */
    private List<String> partitions(Path input, Object... flags) throws IOException {
        List<Object> output = List.of("--format", "csv", "--out", folder.resolve("out"), "--overwrite");
        tailrace("shuffle", input, "--by", "k", "--partitions", FILES, "--workers", 2, output, List.of(flags))
                .succeeds();
        return placesInOut();
    }

    /** Each row's number and its file's. */
    private List<String> placesInOut() throws IOException {
        List<Path> parts = Duck.parts(folder.resolve("out"));
        List<String> partitions = new ArrayList<>();
        for (int file = 0; file < parts.size(); file++) {
            partitions.addAll(Duck.rows("SELECT i, %s FROM %s", file, parts.get(file)));
        }
        assertThat(partitions).hasSize(ROWS);
        return partitions.stream().sorted().toList();
    }
}
