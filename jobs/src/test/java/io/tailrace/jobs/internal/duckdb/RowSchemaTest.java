package io.tailrace.jobs.internal.duckdb;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.OptionalLong;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowSchemaTest {
    @Test
    void commonTypesGetTheSchemaThatDuckDbExports(@TempDir Path temp) {
        try (BufferAllocator allocator = new RootAllocator();
                DuckDb duckDb = new DuckDb(new DuckDb.Limits(64 << 20, 1, OptionalLong.empty()), temp, allocator);
                DuckDbSession session = duckDb.session()) {
            RowSchema common = session.describe("""
                    SELECT true AS a, 1 AS b, 1::BIGINT AS c, 1::HUGEINT AS d, 1::DOUBLE AS e, DATE '2020-01-01' AS f,
                        'x' AS g, 1.5 AS h, 1::DECIMAL(15, 2) AS i, 1::DECIMAL(38, 10) AS "J j"
                    """);
            RowSchema other = session.describe("SELECT 1 AS a, [1] AS b");

            assertThat(RowSchema.ofCommonTypes(common.names(), common.sqlTypes()))
                    .contains(common);
            assertThat(RowSchema.ofCommonTypes(other.names(), other.sqlTypes())).isEmpty();
        }
    }
}
