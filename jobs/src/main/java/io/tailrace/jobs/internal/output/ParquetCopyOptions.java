package io.tailrace.jobs.internal.output;

import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.Base64;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The select list and the options with which DuckDB's COPY writes rows to Parquet and keeps their meaning. */
final class ParquetCopyOptions {
    private final RowSchema rowSchema;
    private final String codec;

    ParquetCopyOptions(RowSchema rowSchema, String codec, WorkerContext context) {
        this.rowSchema = rowSchema;
        this.codec = codec.equals("none") ? "uncompressed" : codec;
        if (!rowSchema.sqlNames().equals(rowSchema.names())) {
            context.note("Columns with no name, or the same name as another, were renamed: "
                    + String.join(", ", rowSchema.sqlNames()) + ".");
        }
    }

    /** The same rows, in the types in which they are to be written. */
    String select(DuckDbSession session, String select) {
        return hasFixedLists(rowSchema.schema().getFields()) ? withPlainLists(session, select) : select;
    }

    String options() {
        return "FORMAT parquet, COMPRESSION " + codec + arrowSchema();
    }

    private static boolean hasFixedLists(List<Field> fields) {
        return fields.stream()
                .anyMatch(field ->
                        field.getType() instanceof ArrowType.FixedSizeList || hasFixedLists(field.getChildren()));
    }

    /** Parquet has no lists of a fixed size, and DuckDB writes a null one in a form that Arrow cannot read. */
    private static String withPlainLists(DuckDbSession session, String select) {
        return session.texts("DESCRIBE " + select).stream()
                .map(column -> "CAST(" + SqlText.identifier(column.get(0)) + " AS "
                        + column.get(1).replaceAll("(\"[^\"]*\"|'[^']*')|(\\[)\\d+", "$1$2") + ") AS "
                        + SqlText.identifier(column.get(0)))
                .collect(joining(", ", "SELECT ", " FROM (" + select + "\n)"));
    }

    /** Parquet itself has no durations and no time zones: Arrow's readers take them from a schema in the metadata. */
    private String arrowSchema() {
        boolean needed = rowSchema.schema().getFields().stream()
                .anyMatch(field -> DuckDbTypeSupport.isUnknownToParquet(field.getType()));
        if (!needed || rowSchema.sqlTypes().isEmpty() || !rowSchema.sqlNames().equals(rowSchema.names())) {
            return "";
        }
        byte[] schema = new Schema(rowSchema.schema().getFields()).serializeAsMessage();
        return ", KV_METADATA {'ARROW:schema': "
                + SqlText.literal(Base64.getEncoder().encodeToString(schema)) + "}";
    }
}
