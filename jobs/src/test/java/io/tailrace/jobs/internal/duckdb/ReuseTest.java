package io.tailrace.jobs.internal.duckdb;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A job that takes over another's DuckDB cannot tell it from a new one. */
class ReuseTest {
    private static final DuckDb.Limits SMALL = new DuckDb.Limits(32 << 20, 1, OptionalLong.empty());

    private final BufferAllocator allocator = new RootAllocator();

    @TempDir
    Path folder;

    @AfterEach
    void closeAllocator() {
        allocator.close();
    }

    @Test
    void noTableOrSettingOutlivesItsJob() {
        String state = "SELECT name, value FROM duckdb_settings() UNION ALL SELECT table_name, '' FROM duckdb_tables()";
        List<List<String>> fresh;
        try (DuckDb duckDb = new DuckDb(SMALL, folder, allocator)) {
            fresh = duckDb.session().texts(state);
        }
        try (DuckDb duckDb = reusing(new DuckDb.Limits(64 << 20, 2, OptionalLong.of(1 << 30)))) {
            duckDb.keepOrder();
            duckDb.session().execute("CREATE TABLE t AS FROM range(10000)");
            duckDb.set("disabled_optimizers", "join_order");
            mark(duckDb);
        }
        try (DuckDb duckDb = reusing(SMALL)) {
            assertThat(takeMark(duckDb)).isTrue();
            assertThat(duckDb.session().texts(state)).isEqualTo(fresh);
        }
    }

    @Test
    void oneThatHasSpilledIsNotPassedOn() {
        try (DuckDb duckDb = reusing(SMALL)) {
            duckDb.session().execute("CREATE TABLE t AS SELECT hash(i) AS h FROM range(6000000) t(i)");
            assertThat(folder).isNotEmptyDirectory();
            mark(duckDb);
        }
        assertThat(folder).isEmptyDirectory();
        try (DuckDb duckDb = reusing(SMALL)) {
            assertThat(takeMark(duckDb)).isFalse();
        }
    }

    private DuckDb reusing(DuckDb.Limits limits) {
        DuckDb duckDb = new DuckDb(limits, folder, allocator);
        duckDb.allowReuse();
        return duckDb;
    }

    /** No job that allows reuse makes a schema, so one shows which DuckDB this is. */
    private static void mark(DuckDb duckDb) {
        duckDb.session().execute("CREATE SCHEMA mark");
    }

    private static boolean takeMark(DuckDb duckDb) {
        try (DuckDbSession session = duckDb.session()) {
            boolean marked = !session.texts("FROM duckdb_schemas() WHERE schema_name = 'mark'")
                    .isEmpty();
            session.execute("DROP SCHEMA IF EXISTS mark");
            return marked;
        }
    }
}
