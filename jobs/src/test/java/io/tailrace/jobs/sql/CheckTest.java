package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code --check} compares, and what it says of the data that it had. */
class CheckTest {
    private static final String STAGE = "-- exchange: hash(k)\nCREATE VIEW a AS ";

    private static Samples samples;

    @TempDir
    Path folder;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        samples = Samples.leftAndRight(folder).with("one", "SELECT 1 AS k");
    }

    @ParameterizedTest
    @EnumSource(value = Format.class, names = "JSONL", mode = EnumSource.Mode.EXCLUDE)
    void everyTypeIsReadBackFromEveryWorkersPart(Format format) throws Exception {
        // Only text holds 39 digits or a thousand years of hours, and Parquet drops a time's offset.
        String columns = AnswerTest.VALUES.stream()
                .filter(value -> format == Format.CSV || !value.matches("\\d{39}.*"))
                .filter(value -> format == Format.CSV || !value.contains("to_hours"))
                .filter(value -> format != Format.PARQUET || !value.contains("TIMETZ"))
                .collect(Collectors.joining(", "));

        assertThat(written(
                        STAGE + "SELECT k, e'a\\n\"b\",\\r', '', to_days(k), [to_hours(k)]::INTERVAL[1], " + columns
                                + " FROM l",
                        format))
                .contains("One DuckDB gives the same 90 rows.");
    }

    @Test
    void aLongValueAndALoneNullAreReadBackFromCsv() throws Exception {
        assertThat(written(STAGE + "FROM l; SELECT DISTINCT if(k = 1, repeat('\"', 3000000), NULL) FROM a", Format.CSV))
                .contains("One DuckDB gives the same 2 rows.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "; FROM a"})
    void aValueThatTheFormatChangesFailsTheCheck(String ending) {
        assertThatThrownBy(
                        () -> written(STAGE + "SELECT k, to_microseconds(1500) AS i FROM l" + ending, Format.PARQUET))
                .hasMessageContaining("the workers have i = 00:00:00.001, but one DuckDB has 00:00:00.0015");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void anIntervalThatWouldOverflowInArrowFailsTheJob() {
        assertThatThrownBy(() -> written(STAGE + "SELECT k, [to_hours(k * 1000000)] AS i FROM l", Format.ARROW))
                .hasMessageContaining("column 'i' has an interval of 2,500,000 hours or more");
    }

    @Test
    void theOrderOfAFileIsCheckedAndThatOfSpreadRowsIsNotClaimed() throws Exception {
        assertThatThrownBy(() -> written(
                        "-- exchange: gather\n-- partial\nCREATE VIEW a AS SELECT [k] AS ks FROM l ORDER BY ks",
                        Format.PARQUET))
                .hasMessageContaining("in the order of the result");
        assertThat(written(STAGE + "FROM l ORDER BY v", Format.PARQUET))
                .anyMatch(note -> note.contains("ORDER BY was not checked"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            1 | FROM l                             | The data was never split, because the job had one worker
            3 | FROM range(5) t(k)                 | The data was never split, because every stage ran on worker 0
            3 | SELECT k FROM l UNION ALL FROM one | Table 'one' was never split
            """)
    void dataThatWasNeverSplitIsNamed(int workers, String select, String expected) throws Exception {
        JobResult result = samples.job(STAGE + select)
                .printTo(new StringWriter())
                .check()
                .build()
                .run(samples.on(workers).build());

        assertThat(result.notes())
                .filteredOn(note -> note.contains("never split"))
                .singleElement()
                .asString()
                .startsWith(expected);
    }

    private List<String> written(String sql, Format format) throws InterruptedException {
        return samples.job(sql)
                .output(Output.to(folder.resolve("out")).withFormat(format))
                .check()
                .build()
                .run(samples.on(3).build())
                .notes();
    }
}
