package io.tailrace.jobs.internal.output;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.Layout;
import io.tailrace.jobs.internal.Workspace;
import io.tailrace.jobs.internal.duckdb.ArrowTypes;
import io.tailrace.jobs.internal.duckdb.Session;
import io.tailrace.jobs.internal.duckdb.Sql;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Has DuckDB write a Parquet or CSV file. */
final class CopyStatement {

    private final Destination destination;
    private final Layout layout;

    /** Refuses a column that the format cannot keep. */
    CopyStatement(Destination destination, Layout layout, Workspace workspace) {
        this.destination = destination;
        this.layout = layout;

        if (layout.names().isEmpty()) {
            throw JobException.refused(
                    "The input has no columns, which " + destination.format() + " cannot hold: give --format arrow.");
        }
        if (layout.sqlTypes().isEmpty()) {
            ArrowTypes.checkWritable(layout.schema(), destination.format());
        }
        if (destination.format() == Format.PARQUET && !layout.sqlNames().equals(layout.names())) {
            workspace.note("Columns with no name, or the same name as another, were renamed: "
                    + String.join(", ", layout.sqlNames()) + ".");
        }
    }

    /**
     * Returns the number of rows.
     *
     * @param rowGroups the option that sizes Parquet's row groups
     */
    long run(Session session, String select, Path file, String rowGroups) {
        try {
            return destination.format() == Format.PARQUET
                    ? parquet(session, select, file, rowGroups)
                    : csv(session, select, file);
        } catch (JobException e) {
            throw String.valueOf(e.getMessage()).contains(file.toString()) ? PartFiles.cannotWrite(destination, e) : e;
        }
    }

    private long parquet(Session session, String select, Path file, String rowGroups) {
        String codec = destination.codec().equals("none") ? "uncompressed" : destination.codec();

        String rows = hasFixedLists(layout.schema().getFields()) ? withPlainLists(session, select) : select;
        return copy(session, rows, file, "FORMAT parquet, COMPRESSION " + codec + ", " + rowGroups + arrowSchema());
    }

    private static boolean hasFixedLists(List<Field> fields) {
        return fields.stream()
                .anyMatch(field ->
                        field.getType() instanceof ArrowType.FixedSizeList || hasFixedLists(field.getChildren()));
    }

    /** Parquet has no lists of a fixed size, and DuckDB writes a null one in a form that Arrow cannot read. */
    private static String withPlainLists(Session session, String select) {
        return session.texts("DESCRIBE " + select).stream()
                .map(column -> "CAST(" + Sql.identifier(column.get(0)) + " AS "
                        + column.get(1).replaceAll("(\"[^\"]*\"|'[^']*')|(\\[)\\d+", "$1$2") + ") AS "
                        + Sql.identifier(column.get(0)))
                .collect(joining(", ", "SELECT ", " FROM (" + select + "\n)"));
    }

    /** Parquet itself has no durations and no time zones: Arrow's readers take them from a schema in the metadata. */
    private String arrowSchema() {
        boolean needed =
                layout.schema().getFields().stream().anyMatch(field -> ArrowTypes.isUnknownToParquet(field.getType()));
        if (!needed || layout.sqlTypes().isEmpty() || !layout.sqlNames().equals(layout.names())) {
            return "";
        }
        byte[] schema = new Schema(layout.schema().getFields()).serializeAsMessage();
        return ", KV_METADATA {'ARROW:schema': "
                + Sql.literal(Base64.getEncoder().encodeToString(schema)) + "}";
    }

    private long csv(Session session, String select, Path file) {
        String options = "FORMAT csv, COMPRESSION " + Sql.literal(destination.codec());
        if (layout.sqlNames().equals(layout.names())) {
            return copy(session, select, file, options + ", HEADER true");
        }
        // DuckDB would rename these columns, so the header goes in as a prefix, after which it writes line ends between
        // rows.
        String header = layout.names().stream()
                .map(name -> name.matches("[^\",\\r\\n]*") ? name : '"' + name.replace("\"", "\"\"") + '"')
                .collect(joining(","));
        String framed = options + ", HEADER false, SUFFIX '\n', PREFIX ";
        long rows = copy(session, select, file, framed + Sql.literal(header + "\n"));
        return rows > 0 ? rows : copy(session, "SELECT 1 WHERE false", file, framed + Sql.literal(header));
    }

    private static long copy(Session session, String select, Path file, String options) {
        return session.execute("COPY (" + select + "\n) TO " + Sql.literal(file.toString()) + " (" + options
                + ", USE_TMP_FILE false)");
    }
}
