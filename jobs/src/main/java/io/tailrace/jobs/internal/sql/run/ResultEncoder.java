package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.ColumnLineage;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.ResultLineage;
import io.tailrace.jobs.internal.sql.plan.TemporalTypes;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Gives a result the types in which a format should have it. A column that passes on durations or zoned timestamps gets
 * their Arrow type back, and the job's summary says what cannot be kept.
 */
final class ResultEncoder {
    /** The SQL types in which a duration can end up without its unit. */
    private static final String NUMBERS = "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL.*|FLOAT|DOUBLE";

    private static final String INSTANTS = "TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS";

    /** Matches an interval's text, so that one at any depth is found. */
    private static final String TOO_MANY_HOURS = "(2[5-9]\\d{5}|[3-9]\\d{6}|\\d{8,}):\\d\\d:\\d\\d";

    private final ResultLineage lineage;
    private final Format format;
    private final WorkerContext context;

    /**
     * A result that is ready to be written.
     *
     * @param query its rows, in the types that DuckDB exports
     * @param declared the same columns, with the types that the output declares
     */
    record Encoded(ResultQuery query, RowSchema declared) {}

    ResultEncoder(ResultLineage lineage, Format format, WorkerContext context) {
        this.lineage = lineage;
        this.format = format;
        this.context = context;
    }

    /** Binds a query over the result, and reads no rows. */
    Encoded encode(DuckDbSession session, ResultQuery result) {
        List<SqlColumn> columns = SqlColumn.of(result.rowSchema());
        List<ResultLineage.Origin> origins = origins(columns);
        Map<Integer, Field> kept = new HashMap<>();
        List<String> values = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            String value =
                    format.isArrow() ? castForArrow(columns.get(i), SqlText.positional(i)) : SqlText.positional(i);
            Field source = keptType(columns.get(i), origins.get(i)).orElse(null);
            if (source != null) {
                kept.put(i, source);
                value = TemporalTypes.toStorage(
                        value, DuckDbType.parse(columns.get(i).type()), source, format.isArrow());
            }
            values.add(value);
        }
        ResultQuery query = guardIntervals(session, result.project(session, values));
        RowSchema exported = query.rowSchema();
        List<Field> fields = new ArrayList<>(exported.schema().getFields());
        kept.forEach((i, source) -> fields.set(i, TemporalTypes.relabel(fields.get(i), source)));
        return new Encoded(query, new RowSchema(new Schema(fields), exported.names(), exported.sqlTypes()));
    }

    /** DuckDB drops an interval's microseconds in Parquet, and lets its nanoseconds overflow in Arrow. */
    private ResultQuery guardIntervals(DuckDbSession session, ResultQuery result) {
        List<String> values = new ArrayList<>();
        for (SqlColumn column : SqlColumn.of(result.rowSchema())) {
            String value = SqlText.positional(values.size());
            if (column.holds("INTERVAL") && format == Format.PARQUET) {
                context.note("Column '" + column.name() + "' holds intervals, which Parquet cuts to milliseconds.");
            } else if (column.holds("INTERVAL") && format.isArrow()) {
                String problem = "column '" + column.name() + "' has an interval of 2,500,000 hours or more, "
                        + "which Arrow cannot hold: cast it to text";
                value = "CASE WHEN system.regexp_matches(CAST(" + value + " AS VARCHAR), '" + TOO_MANY_HOURS
                        + "') THEN system.error(" + SqlText.literal(problem) + ") ELSE " + value + " END";
            }
            values.add(value);
        }
        return result.project(session, values);
    }

    private List<ResultLineage.Origin> origins(List<SqlColumn> columns) {
        return lineage.origins(columns.size()).orElseGet(() -> {
            if (columns.stream().anyMatch(column -> column.holds(NUMBERS + "|INTERVAL|" + INSTANTS))) {
                context.note("The result's columns cannot be traced to the tables', so none keeps the type of "
                        + describe(lineage.inputs()) + ".");
            }
            return Collections.nCopies(columns.size(), new ResultLineage.Origin(Map.of(), false));
        });
    }

    /** The input field whose durations and zones the column keeps. If it loses any, the summary says so. */
    private Optional<Field> keptType(SqlColumn column, ResultLineage.Origin origin) {
        Collection<Field> sources = origin.sources().values();
        long types = sources.stream()
                .map(field -> TemporalTypes.within(field).toList())
                .distinct()
                .count();
        if (origin.unchanged() && types == 1 && !format.isText()) {
            return sources.stream().findFirst();
        }
        List<ArrowType> lost = sources.stream().flatMap(TemporalTypes::within).toList();
        boolean durations = lost.stream().anyMatch(ArrowType.Duration.class::isInstance);
        String outcome = null;
        if (durations && column.holds(NUMBERS)) {
            outcome = "plain numbers with no unit";
        } else if (durations && column.holds("INTERVAL") && !format.isText()) {
            outcome = "intervals";
        } else if (lost.stream().anyMatch(ArrowType.Timestamp.class::isInstance) && column.holds(INSTANTS)) {
            outcome = "instants in the job's time zone";
        }
        if (outcome != null) {
            context.note("Column '" + column.name() + "' comes from " + describe(origin.sources()) + ", but holds "
                    + outcome + ".");
        }
        return Optional.empty();
    }

    private static String describe(Map<ColumnLineage.Source, Field> sources) {
        return sources.entrySet().stream()
                .map(source -> source.getKey() + " (" + TemporalTypes.describe(source.getValue()) + ")")
                .collect(Collectors.joining(" and "));
    }

    /** DuckDB would export a 39-digit integer as a 38-digit decimal, and the types that Arrow lacks as raw bytes. */
    private String castForArrow(SqlColumn column, String value) {
        String withText =
                column.replaceTypes("TIME WITH TIME ZONE|BIT|BIGNUM", "VARCHAR").type();
        if (!withText.equals(column.type())) {
            context.note("Column '" + column.name() + "' is " + column.type() + ", which Arrow lacks, so it is "
                    + withText + ".");
        }
        String type = new SqlColumn(column.name(), withText)
                .replaceTypes("U?HUGEINT", "DECIMAL(38,0)")
                .type();
        return type.equals(column.type()) ? value : "CAST(" + value + " AS " + type + ")";
    }
}
