package io.tailrace.jobs.internal.sql.plan;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.BoundPlan;
import io.tailrace.jobs.internal.sql.analysis.ColumnLineage;
import io.tailrace.jobs.internal.sql.analysis.UnsoundPlanException;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Which columns of a job's result come from durations, or from timestamps with a zone. SQL has no types for those: it sees
 * a number, an interval, or an instant in the job's own zone.
 */
public final class ResultLineage {
    private static final ArrowType UTC_MICROS = new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC");
    private static final Pattern CREATE_TABLE =
            Pattern.compile("(?i)^(\\s*CREATE\\s+(?:OR\\s+REPLACE\\s+)?TEMP\\w*\\s+)TABLE\\b");

    private final Map<ColumnLineage.Source, Field> fields;
    private final List<ColumnLineage> columns;

    /**
     * The origin of one column of the result.
     *
     * @param sources the columns with durations or zones that it comes from, and their Arrow types
     * @param unchanged whether it only passes on values of those columns
     */
    public record Origin(Map<ColumnLineage.Source, Field> sources, boolean unchanged) {}

    private ResultLineage(Map<ColumnLineage.Source, Field> fields, List<ColumnLineage> columns) {
        this.fields = fields;
        this.columns = columns;
    }

    /** For a worker that delivers no rows. */
    public static ResultLineage none() {
        return new ResultLineage(Map.of(), List.of());
    }

    /** Plans the whole file as one query, if any of its tables has such a column. It reads no rows. */
    public static ResultLineage trace(SqlScript script, TableCatalog tables, WorkerContext context) throws IOException {
        Map<ColumnLineage.Source, Field> fields = new LinkedHashMap<>();
        for (String table : tables.names()) {
            RowSchema schema = tables.declaredSchema(table);
            List<String> names = schema.sqlNames();
            DeclaredSchema stored = schema.declared();
            List<Field> declared = stored == null ? schema.schema().getFields() : stored.fields();
            for (int i = 0; i < names.size(); i++) {
                Field field = declared.get(i);
                // Unless the job sets another zone, that is what DuckDB gives anyway.
                if (TemporalTypes.within(field).anyMatch(type -> script.hasSettings() || !type.equals(UTC_MICROS))) {
                    fields.put(new ColumnLineage.Source(table, names.get(i)), field);
                }
            }
        }
        if (fields.isEmpty()) {
            return none();
        }
        try (DuckDbSession session = context.duckDb().session()) {
            BoundPlan.prepare(context.duckDb(), session);
            return new ResultLineage(fields, lineage(script, tables, session));
        } catch (UnsoundPlanException | JobException noPlan) {
            // If the job itself is wrong, its run says so.
            context.duckDb().checkNotCancelled();
            return new ResultLineage(fields, List.of());
        } finally {
            BoundPlan.restore(context.duckDb());
        }
    }

    private static List<ColumnLineage> lineage(SqlScript script, TableCatalog tables, DuckDbSession session)
            throws IOException {
        for (String table : tables.names()) {
            session.execute("CREATE TEMP TABLE " + SqlText.identifier(table) + " AS "
                    + tables.select(table, TableCatalog.Extent.NONE));
        }
        for (SqlStatement statement : script.statements()) {
            switch (statement.kind()) {
                case VIEW, MACRO, TYPE -> session.execute(statement.scoped());
                case OTHER -> {
                    Matcher creates = CREATE_TABLE.matcher(statement.scoped());
                    if (!creates.find()) {
                        return List.of();
                    }
                    session.execute(creates.replaceFirst("$1VIEW"));
                }
                case SETTING, QUERY -> {}
            }
        }
        return BoundPlan.of(session, script.resultQuery()).lineage();
    }

    /** Every column of the job's tables that has a duration or a zone. */
    public Map<ColumnLineage.Source, Field> inputs() {
        return fields;
    }

    /** The origin of each column of a result of that width, or nothing if the job's plan could not be traced. */
    public Optional<List<Origin>> origins(int width) {
        if (fields.isEmpty()) {
            return Optional.of(Collections.nCopies(width, new Origin(Map.of(), false)));
        }
        return Optional.of(columns.stream().map(this::origin).toList()).filter(traced -> traced.size() == width);
    }

    private Origin origin(ColumnLineage column) {
        Map<ColumnLineage.Source, Field> sources = new LinkedHashMap<>(fields);
        sources.keySet().retainAll(column.sources());
        return new Origin(
                sources,
                column.unchanged() && sources.size() == column.sources().size());
    }
}
