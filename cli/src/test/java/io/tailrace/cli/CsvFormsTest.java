package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** CSV as it is really saved gives the same result as a clean file, or a message with the flag that settles it. */
class CsvFormsTest {
    private static final String CLEAN = """
            id,name,price,day
            2,Zoë,1.50,2024-02-01
            10,"two
            lines",1234.25,2024-01-13
            1,,0.75,2023-12-31
            """;
    private static final List<String> ROWS =
            List.of("1|null|0.75|2023-12-31", "2|Zoë|1.50|2024-02-01", "10|two\nlines|1234.25|2024-01-13");
    private static final String SEMICOLONS = CLEAN.replace(',', ';');

    @TempDir
    Path folder;

    private static Arguments form(String name, String text, String... flags) {
        return form(name, text.getBytes(UTF_8), flags);
    }

    private static Arguments form(String name, byte[] bytes, String... flags) {
        return Arguments.argumentSet(name, bytes, List.of(flags));
    }

    static Stream<Arguments> forms() throws IOException {
        ByteArrayOutputStream gzipped = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(gzipped)) {
            out.write(CLEAN.getBytes(UTF_8));
        }
        String crlf = CLEAN.replace("\n", "\r\n").replace("two\r\n", "two\n");
        return Stream.of(
                form("commas", CLEAN),
                form("semicolons", SEMICOLONS),
                form("tabs", CLEAN.replace(',', '\t')),
                form("bars", CLEAN.replace(',', '|')),
                form("another delimiter", CLEAN.replace(',', '~'), "--delimiter", "~"),
                form("gzip", gzipped.toByteArray()),
                form("byte-order mark", "\uFEFF" + CLEAN),
                form("UTF-16", ("\uFEFF" + crlf).getBytes(StandardCharsets.UTF_16LE)),
                form("UTF-16 with no mark", CLEAN.getBytes(StandardCharsets.UTF_16BE)),
                form("Windows-1252", CLEAN.getBytes(Charset.forName("windows-1252"))),
                form("a named encoding", CLEAN.getBytes(Charset.forName("IBM437")), "--encoding", "cp437"),
                form("CRLF", crlf),
                form("mixed line ends", CLEAN.replace("day\n", "day\r\n")),
                form("no last line end", CLEAN.strip()),
                form("blank rows", "\n" + CLEAN.replace("01\n", "01\n\n\n") + "\n"),
                form("a title", "Sales report\n\n" + CLEAN),
                form("a title padded by a spreadsheet", "Sales report;;;\n;;;\n" + SEMICOLONS),
                form("lines to skip", "a,b,c,d\n" + CLEAN, "--skip", "1"),
                form("a spreadsheet's hint", "sep=;\n" + SEMICOLONS),
                form("decimal commas", SEMICOLONS.replace('.', ',').replace("1234", "1.234")),
                form("thousands", CLEAN.replace("1234.25", "\"1,234.25\"")),
                form("the day first", CLEAN.replaceAll("(\\d{4})-(\\d\\d)-(\\d\\d)", "$3/$2/$1")),
                form("the month first", CLEAN.replaceAll("(\\d{4})-(\\d\\d)-(\\d\\d)", "$2/$3/$1")),
                form(
                        "a date format",
                        CLEAN.replaceAll("20(\\d\\d)-(\\d\\d)-(\\d\\d)", "$3/$2/$1"),
                        "--date-format",
                        "%d/%m/%y"),
                form("a word for null", CLEAN.replace("1,,", "1,NA,"), "--null", "NA"));
    }

    /** Each of the three commands, as it would write the input to Parquet. */
    private List<Outcome> runAll(byte[] csv, String key, List<String> flags) throws IOException {
        Path input = Files.write(folder.resolve("in"), csv);
        Path job = Files.writeString(folder.resolve("job.sql"), "SELECT * FROM t ORDER BY " + key + ";");
        return Stream.<List<Object>>of(
                        List.of("shuffle", input, "--by", key, "--partitions", 2),
                        List.of("sort", input, "--by", key),
                        List.of("sql", job, "--table", "t=" + input))
                .map(command -> tailrace(
                        command,
                        flags,
                        "--format",
                        "parquet",
                        "--overwrite",
                        "--out",
                        folder.resolve(command.get(0).toString())))
                .toList();
    }

    private void assertAllGive(String csv, String key, List<String> flags, List<String> rows) throws IOException {
        assertAllGive(csv.getBytes(UTF_8), key, flags, rows);
    }

    private void assertAllGive(byte[] csv, String key, List<String> flags, List<String> rows) throws IOException {
        runAll(csv, key, flags).forEach(Outcome::succeeds);
        assertThat(Duck.result(folder.resolve("shuffle")).stream().sorted().toList())
                .isEqualTo(rows.stream().sorted().toList());
        assertThat(Duck.result(folder.resolve("sort"))).isEqualTo(rows);
        assertThat(Duck.result(folder.resolve("sql"))).isEqualTo(rows);
    }

    private void assertAllRefuse(String csv, String... phrases) throws IOException {
        runAll(csv.getBytes(UTF_8), "k", List.of()).forEach(outcome -> outcome.isRefused(phrases));
    }

    @ParameterizedTest
    @MethodSource("forms")
    void eachFormGivesTheCleanResult(byte[] csv, List<String> flags) throws IOException {
        assertAllGive(csv, "id", flags, ROWS);
    }

    @Test
    void aTypeThatChangesLateIsThatOfTheWholeColumn() throws IOException {
        StringBuilder csv = new StringBuilder("k,amount,code\n");
        List<String> rows = new ArrayList<>();
        for (int i = 0; i < 110_000; i++) {
            csv.append(i).append(",3,4\n");
            rows.add(i + "|3.0|4");
        }
        rows.add("110000|0.5|4b");
        assertAllGive(csv + "110000,0.5,4b\n", "k", List.of(), rows);
    }

    @Test
    void aFirstRowThatMayBeDataIsNotGuessed() throws IOException {
        assertAllRefuse("2,b\n1,a\n", "--no-header");
        assertAllGive("2,b\n1,a\n", "column0", List.of("--no-header"), List.of("1|a", "2|b"));
    }

    @Test
    void dayAndMonthAreNotGuessed() throws IOException {
        String csv = "k,v\n01/02/2024,a\n02/01/2024,b\n";
        assertAllRefuse(csv, "'k'", "--date-format");
        assertAllGive(csv, "k", List.of("--date-format", "%d/%m/%Y"), List.of("2024-01-02|b", "2024-02-01|a"));
    }

    @Test
    void thousandsAndFractionsAreNotGuessed() throws IOException {
        assertAllRefuse("k;v\n1,234;a\n", "--decimal-separator");
        assertAllGive("k;v\n1,234;a\n", "k", List.of("--decimal-separator", ","), List.of("1.234|a"));
    }

    @Test
    void aDelimiterOrAnEncodingInDoubtIsNotGuessed() throws IOException {
        assertAllRefuse("k,a;b\nx,y;z\n", "--delimiter");
        runAll("k,v\nПривет,1\n".getBytes(Charset.forName("windows-1251")), "k", List.of())
                .forEach(outcome -> outcome.isRefused("--encoding"));
    }

    @Test
    void aRowThatDoesNotFitIsNamedAndNotDropped() throws IOException {
        assertAllRefuse("k,v\na,1\nb,2,3\nc,4\n", "Line 3", "3 fields");
        assertAllRefuse("k,v\na,1\nb,\"2\nc,4\n", "Line 3", "quote");
    }

    @Test
    void givenTypesReplaceTheInferredOnes() throws IOException {
        assertAllGive(
                "k,v\n9,1\n10,2\n", "k", List.of("--types", "k=VARCHAR,v=DECIMAL(4,1)"), List.of("10|2.0", "9|1.0"));
        for (String misfit : List.of("2.5", "many")) {
            runAll(("k,v\n1," + misfit).getBytes(UTF_8), "k", List.of("--types", "v=INTEGER"))
                    .forEach(outcome -> outcome.isRefused("'v' of " + folder.resolve("in"), misfit));
        }
    }

    @Test
    void csvWrittenAsCsvKeepsEachFieldAsTyped() throws IOException {
        List<String> lines = List.of(
                "-1,007,\"\"", "1.50,1e3,", "2,01/02/2024, padded ", "1234567890123456789012345,TRUE,\"a,\"\"b\"\"\"");
        Path input = Files.write(
                folder.resolve("in.csv"), List.of("k,v,v", lines.get(2), lines.get(3), lines.get(1), lines.get(0)));
        tailrace("sort", input, "--by", "k", "--workers", 2, "--out", folder.resolve("sort"))
                .succeeds();
        assertThat(folder.resolve("sort/part-00000.csv")).hasContent("k,v,v\n" + String.join("\n", lines));

        tailrace("shuffle", input, "--by", "k", "--partitions", 9, "--workers", 2, "--out", folder.resolve("shuffle"))
                .succeeds();
        List<String> shuffled = new ArrayList<>();
        for (Path part : Duck.parts(folder.resolve("shuffle"))) {
            List<String> own = Files.readAllLines(part);
            assertThat(own).startsWith("k,v,v");
            shuffled.addAll(own.subList(1, own.size()));
        }
        assertThat(shuffled).containsExactlyInAnyOrderElementsOf(lines);
    }
}
