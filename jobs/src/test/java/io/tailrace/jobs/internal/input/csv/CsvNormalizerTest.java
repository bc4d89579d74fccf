package io.tailrace.jobs.internal.input.csv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.InputFile;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.StringReader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CsvNormalizerTest {
    private static CsvNormalizer normalizer(String... names) {
        return new CsvNormalizer(Path.of("in.csv"), new CsvDialect(',', 0, false, List.of(names)), EscapeStyle.DOUBLED);
    }

    @Test
    void aLongCopyReportsProgressAndStopsWithTheCauseOfACancellation(@TempDir Path folder) throws IOException {
        Path path = Files.writeString(folder.resolve("in.csv"), "1,a\n".repeat(100_000));
        JobException cancelled = JobException.failed("A peer failed.");
        AtomicInteger reports = new AtomicInteger();
        TextFile text = new TextFile(InputFile.of(path), () -> {
            if (reports.incrementAndGet() == 5) {
                throw cancelled;
            }
        });

        try (Reader in = new InputStreamReader(text.open(), UTF_8)) {
            assertThatThrownBy(() -> normalizer("k", "v").write(in, Writer.nullWriter()))
                    .isSameAs(cancelled);
        }
    }

    @Test
    void theParserAndTheCounterFindTheSameRows() throws IOException {
        assertRows(3, "1,a\r\n\r\n2,\"b\r\n\"\"\n\"\r\n3,5\" disk", "k", "v");
        assertRows(3, "1,5\"\n2, \"a,\nb\" \n\n3,\"\"\r", "k", "v");
        assertRows(4, "a\r\n\r\n\n\"\"\r\n", "k");
        assertRows(0, "", "k");
    }

    private static void assertRows(int rows, String text, String... names) throws IOException {
        CsvNormalizer normalizer = normalizer(names);
        assertThat(normalizer.write(new StringReader(text), Writer.nullWriter()).rows())
                .isEqualTo(rows);
        CsvRecordCounter counter = new CsvRecordCounter(normalizer.dialect());
        for (byte next : text.getBytes(UTF_8)) {
            counter.add(new byte[] {next}, 1);
        }
        assertThat(counter.records()).isEqualTo(rows);
    }
}
