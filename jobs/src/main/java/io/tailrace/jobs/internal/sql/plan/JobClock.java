package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.Worker;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Gives a job with stages one clock: worker 0's, read once. DuckDB reads its own clock for each transaction and has no
 * setting to fix it, so macros hide its clock functions. They are searched after the job file's own macros and before the
 * built-in functions, also from within views, built-in macros and keywords such as {@code current_timestamp}.
 */
public final class JobClock {
    /** The parameters and body of each macro, with {@code NOW} for the instant. Casts follow the job's time zone. */
    private static final Map<String, String> MACROS = Map.of(
            "now", "() AS NOW",
            "get_current_timestamp", "() AS NOW",
            "transaction_timestamp", "() AS NOW",
            "current_date", "() AS CAST(NOW AS DATE)",
            "today", "() AS CAST(NOW AS DATE)",
            "get_current_time", "() AS CAST(NOW AS TIMETZ)",
            "current_localtimestamp", "() AS CAST(NOW AS TIMESTAMP)",
            "current_localtime", "() AS CAST(CAST(NOW AS TIMESTAMP) AS TIME)",
            // With one argument, age counts from midnight: in UTC for a TIMESTAMP, and local for a TIMESTAMPTZ.
            "age", """
                    (since TIMESTAMP) AS system.age(system.date_trunc('day', system.timezone('UTC', NOW)), since),
                    (since TIMESTAMPTZ) AS system.age(system.date_trunc('day', NOW), since),
                    (until, since) AS system.age(until, since)""");

    /** The keywords and built-in macros that call those. */
    private static final List<String> CALLERS = List.of(
            "current_timestamp",
            "current_time",
            "localtime",
            "localtimestamp",
            "ago",
            "pg_conf_load_time",
            "pg_postmaster_start_time");

    private JobClock() {}

    /** Whether {@link #install} leaves macros in the worker's DuckDB. */
    public static boolean isUsedBy(SqlScript script) {
        return Stream.concat(MACROS.keySet().stream(), CALLERS.stream()).anyMatch(script::mayUse);
    }

    /** Whether the job names a built-in clock function in full, or defines a macro in the place of one. */
    public static boolean isBypassedBy(SqlScript script) {
        return isUsedBy(script)
                && (MACROS.keySet().stream().anyMatch(script::definesMacro)
                        || script.statements().stream()
                                .flatMap(statement -> statement.systemNames().stream())
                                .anyMatch(JobClock::replaces));
    }

    static boolean replaces(String function) {
        return MACROS.containsKey(function);
    }

    /** A collective step. */
    public static void install(SqlScript script, Worker worker) throws Exception {
        if (!isUsedBy(script)) {
            return;
        }
        for (SqlStatement statement : script.statements()) {
            for (String function : statement.systemNames()) {
                if (replaces(function)) {
                    throw statement.refusal("With the prefix 'system.', " + function
                            + "() would read each worker's own clock. Remove the prefix.");
                }
            }
        }
        long micros = worker.collectives()
                .allGather("clock", Long.class, () -> ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()))
                .get(0);
        String now = "system.make_timestamptz(CAST(" + micros + " AS BIGINT))";
        try (DuckDbSession session = worker.context().duckDb().session()) {
            MACROS.forEach((name, macro) ->
                    session.execute("CREATE MACRO " + SqlText.identifier(name) + macro.replace("NOW", now)));
        }
    }
}
