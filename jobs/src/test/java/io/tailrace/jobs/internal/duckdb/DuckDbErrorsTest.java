package io.tailrace.jobs.internal.duckdb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors.Kind;
import io.tailrace.jobs.internal.error.JobErrors;
import java.nio.file.Path;
import java.util.OptionalLong;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Pins the wording of the DuckDB in use. */
class DuckDbErrorsTest {
    private static final String TOO_LARGE = "SELECT list(i::VARCHAR) FROM range(100000000) t(i)";

    @TempDir
    Path folder;

    private JobException failureOf(String sql) {
        try (BufferAllocator allocator = new RootAllocator();
                DuckDb duckDb = new DuckDb(new DuckDb.Limits(8 << 20, 1, OptionalLong.of(1)), folder, allocator)) {
            return catchThrowableOfType(
                    JobException.class, () -> duckDb.session().texts(sql));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            STATEMENT | SELEC 1
            STATEMENT | SELECT nothing
            STATEMENT | FROM nowhere
            DATA      | SELECT 'accept: Too many open files'::INT
            DATA      | SELECT 'failed to offload'::INT
            STATEMENT | SELECT max_temp_directory_size
            IO        | FROM read_parquet('/dev/null/none')
            """)
    void anErrorHasItsKindAndKeepsItsMessage(Kind kind, String sql) {
        JobException failure = failureOf(sql);

        assertThat(DuckDbErrors.of(failure).orElseThrow().kind()).isEqualTo(kind);
        assertThat(JobErrors.explain(failure)).isSameAs(failure);
    }

    @Test
    void aLackOfMemoryIsNeverTheFaultOfAnInput() {
        JobException blame = JobException.refused("Cannot read good.parquet.", failureOf(TOO_LARGE));

        assertThat(JobErrors.explain(blame)).hasMessageContaining("--memory").hasMessageNotContaining("good.parquet");
        assertThat(JobErrors.explain(blame).isRefusal()).isFalse();
    }
}
