package io.tailrace.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.spec.SortKey;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files from several producers keep their values, or are refused with the real cause. */
class DailyExportsTest {
    @TempDir
    Path folder;

    private JobOptions.Builder options() {
        return JobOptions.builder().memoryBytes(256L << 20).threads(1).temp(folder.resolve("temp"));
    }

    private void write(String name, String text) throws IOException {
        Path file = folder.resolve("in").resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }

    private SortJob sort(String input, ByteArrayOutputStream out) {
        return new SortJob(
                List.of(input),
                List.of(SortKey.ascending("i")),
                1,
                Output.toStream(out).withFormat(Format.JSONL));
    }

    /** The JSON of column v, in the order of column i. */
    private List<String> values() throws InterruptedException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        var unused = sort(folder.resolve("in").toString(), out).run(options().build());
        return out.toString(UTF_8)
                .lines()
                .map(line -> line.replaceFirst(".*\"v\":(.*)}", "$1"))
                .toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1.125      | 5,25       | --decimal-separator
            "1,125"    | 5,25       | --decimal-separator
            5.25       | 1,125      | --decimal-separator
            5.25       | 1.125      | --decimal-separator
            01/02/2024 | 13.02.2024 | --date-format
            """)
    void aFileDoesNotShowHowToReadOneWithAnotherDelimiter(String amongCommas, String amongSemicolons, String flag)
            throws IOException {
        write("a.csv", "i,v\n1," + amongCommas + "\n");
        write("b.csv", "i;v\n2;" + amongSemicolons + "\n");
        assertThatThrownBy(this::values).hasMessageContainingAll("'v'", "delimiters differ", flag);
    }

    @Test
    void filesWithOneDelimiterShowHowToReadEachOther() throws Exception {
        write("a.csv", "i;v\n1;1.125\n");
        write("b.csv", "i;v\n2;5,25\n");
        write("c.csv", "i,v\n3,7\n");
        assertThat(values()).map(Double::valueOf).containsExactly(1125.0, 5.25, 7.0);
    }

    @Test
    void aPointAmongCommasNeedsNoShowing() throws Exception {
        write("a.csv", "i,v\n1,1.125\n");
        write("b.csv", "i\tv\n2\t5.25\n");
        assertThat(values()).map(Double::valueOf).containsExactly(1.125, 5.25);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"part.csv|i;%d;", "part.jsonl|{\"i\":%d};"})
    void foldersKeepTheirValues(String file, String content) throws Exception {
        List<String> names = List.of("a%00'b", "20%deposit", "caf%E9", "%-0", "caf%C3%A9+%2F");
        for (int i = 0; i < names.size(); i++) {
            write("v=" + names.get(i) + "/" + file, content.formatted(i).replace(';', '\n'));
        }
        assertThat(values()).containsExactly("\"a\\u0000'b\"", "\"20%deposit\"", "\"caf%E9\"", "\"%-0\"", "\"café+/\"");
    }

    @Test
    void aRefusalOfStandardInputKeepsItsCause() {
        JobOptions options = options()
                .standardInput(new ByteArrayInputStream("i,v\n1,a\n2,b,c\n".getBytes(UTF_8)))
                .build();
        assertThatThrownBy(() -> sort("-", new ByteArrayOutputStream()).run(options))
                .hasMessageContainingAll("Line 3", "standard input")
                .isInstanceOfSatisfying(
                        JobException.class, e -> assertThat(e.isRefusal()).isTrue());
    }

    @Test
    void aConditionThatFailsOnARowIsNamed() throws IOException {
        write("a.csv", "i,v\n1,a\n");
        ShuffleJob job = new ShuffleJob(
                        List.of(folder.resolve("in").toString()), List.of(), 1, Output.to(folder.resolve("out")))
                .withWhere("v = 1");
        assertThatThrownBy(() -> job.run(options().build())).hasMessageContainingAll("a.csv", "--where");
    }

    @Test
    void aColumnOfTwoKindsIsNotedWithBoth() throws Exception {
        write("a.csv", "i,v\n1,true\n2,1\n");
        JobResult result = sort(folder.resolve("in").toString(), new ByteArrayOutputStream())
                .run(options().build());
        assertThat(result.notes()).anyMatch(note -> note.contains("'true' beside '1'"));
    }
}
