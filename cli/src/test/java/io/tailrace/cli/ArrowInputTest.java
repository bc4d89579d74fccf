package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.arrow.vector.Decimal256Vector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.TinyIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArrowInputTest {
    private static final ArrowType.Int BYTE = new ArrowType.Int(8, true);
    private static final Field WORD = new Field(
            "word",
            new FieldType(
                    true, ArrowType.Utf8.INSTANCE, new DictionaryEncoding(7, false, BYTE), Map.of("unit", "none")),
            null);
    private static final Field WORDS = new Field(
            "words",
            new FieldType(true, ArrowType.List.INSTANCE, new DictionaryEncoding(3, false, BYTE)),
            List.of(new Field(
                    "item",
                    new FieldType(true, ArrowType.Utf8.INSTANCE, new DictionaryEncoding(9, false, BYTE)),
                    null)));
    private static final Field WIDE = Field.notNullable("wide", new ArrowType.Decimal(60, 0, 256));

    @TempDir
    Path folder;

    /** Each batch has ten rows, and new dictionaries in which five of the words are the last batch's. */
    private Path input(String name, int batches, Field... fields) throws IOException {
        return ArrowFiles.writeStream(
                folder.resolve(name),
                new Schema(List.of(fields), Map.of("origin", "test")),
                batches,
                (batch, root, dictionaries) -> {
                    for (int row = 0; row < 10; row++) {
                        for (long id : dictionaries.getDictionaryIds()) {
                            FieldVector values = dictionaries.lookup(id).getVector();
                            if (values instanceof ListVector list) {
                                ((TinyIntVector) list.getDataVector()).setSafe(list.startNewValue(row), 9 - row);
                                list.endValue(row, 1);
                            } else {
                                ((VarCharVector) values).setSafe(row, ("w" + (100 + batch * 5 + row)).getBytes(UTF_8));
                            }
                            values.setValueCount(row + 1);
                        }
                        for (FieldVector vector : root.getFieldVectors()) {
                            if (vector instanceof Decimal256Vector wide) {
                                wide.setSafe(row, BigDecimal.TEN.pow(50).add(BigDecimal.valueOf(batch * 10L + row)));
                            } else {
                                ((TinyIntVector) vector).setSafe(row, row);
                            }
                        }
                    }
                    root.setRowCount(10);
                });
    }

    @ParameterizedTest
    @CsvSource({"shuffle,arrow", "shuffle,arrows", "sort,arrow", "sort,arrows"})
    void theSchemaAndTheRowsAreKeptThoughTheDictionariesChange(String command, String format) throws IOException {
        Path input = input("in.arrows", 6, WORD, WORDS, WIDE);
        ArrowFiles.Contents given = ArrowFiles.read(input);
        tailrace(
                        command,
                        input,
                        "--by",
                        "word,wide",
                        "--partitions",
                        5,
                        "--workers",
                        2,
                        "--format",
                        format,
                        "--out",
                        folder.resolve("out"))
                .succeeds();
        List<String> rows = new ArrayList<>();
        for (Path part : Duck.parts(folder.resolve("out"))) {
            assertThat(ArrowFiles.read(part).schema()).isEqualTo(given.schema());
            rows.addAll(ArrowFiles.read(part).rows());
        }
        assertThat(rows).containsExactlyInAnyOrderElementsOf(given.rows());
        if (command.equals("sort")) {
            assertThat(rows).map(row -> row.substring(0, 4)).isSorted();
        }
    }

    @Test
    void columnsAreMatchedByNameAndFoldersKeepTheirs() throws IOException {
        Files.createDirectories(folder.resolve("t/n=1"));
        Files.createDirectories(folder.resolve("t/n=2"));
        Field otherId = new Field(
                "WORD", new FieldType(true, ArrowType.Utf8.INSTANCE, new DictionaryEncoding(0, false, BYTE)), null);
        List<String> rows =
                ArrowFiles.read(input("t/n=1/a.arrows", 1, WORD, WIDE)).rows();
        var unused = input("t/n=2/b.arrows", 1, WIDE, otherId);
        tailrace("sort", folder.resolve("t"), "--by", "n,word", "--out", folder.resolve("out"))
                .succeeds();
        assertThat(ArrowFiles.read(folder.resolve("out/part-00000.arrows")).rows())
                .isEqualTo(Stream.of("|1", "|2")
                        .flatMap(n -> rows.stream().map(row -> row + n))
                        .toList());
    }

    @Test
    void whatCannotBeKeptIsRefusedByColumn() throws IOException {
        Path input = input("in.arrows", 30, WORD, WIDE);
        tailrace("shuffle", input, "--partitions", 1, "--format", "parquet", "--out", folder.resolve("out"))
                .isRefused("'wide'", "--format arrow");
        tailrace("shuffle", input, "--partitions", 1, "--format", "arrow", "--out", folder.resolve("out"))
                .isRefused("'word'", "--format arrows");
        assertThat(Duck.names(folder)).containsExactly("in.arrows");
    }

    @Test
    void anIndexOutsideItsDictionaryIsRefused() throws IOException {
        Path input = ArrowFiles.writeStream(
                folder.resolve("in.arrows"), new Schema(List.of(WORD)), 1, (batch, root, dictionaries) -> {
                    ((TinyIntVector) root.getVector(0)).setSafe(0, 100);
                    root.setRowCount(1);
                });
        Path job = Files.writeString(folder.resolve("job.sql"), "FROM t;");
        for (String format : List.of("arrow", "csv")) {
            tailrace("shuffle", input, "--partitions", 1, "--format", format, "--out", folder.resolve("out"))
                    .isRefused("'word'", "damaged");
        }
        tailrace("sql", job, "--table", "t=" + input).isRefused("'word'", "damaged");
    }

    @Test
    void aNullListOfFixedSizeIsWrittenToParquetAsAList() throws IOException {
        Field pair = new Field(
                "pair", FieldType.nullable(new ArrowType.FixedSizeList(2)), List.of(Field.nullable("item", BYTE)));
        Path input = ArrowFiles.writeStream(
                folder.resolve("in.arrows"),
                new Schema(List.of(pair)),
                1,
                (batch, root, dictionaries) -> root.setRowCount(1));
        tailrace("shuffle", input, "--partitions", 1, "--format", "parquet", "--out", folder.resolve("out"))
                .succeeds();
        assertThat(Duck.rows("SELECT num_values FROM parquet_metadata(%s)", folder.resolve("out/part-00000.parquet")))
                .containsExactly("1");
    }
}
