package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.Type;

/**
 * The top-level columns of a Parquet file.
 *
 * @param nodes their schemas in the file
 * @param readTypes their types as {@code read_parquet} gives them
 * @param int96Instants the leaves, by index, whose INT96 values are instants and not local times
 */
record ParquetColumns(List<ParquetNode> nodes, List<DuckDbType> readTypes, BitSet int96Instants) {
    private static final int MAX_DIGITS = 38;

    /**
     * A column as a job sees it.
     *
     * @param sql an expression over the columns of {@code read_parquet}
     */
    record Value(String sql, DuckDbType type) {}

    /**
     * Asks DuckDB for the types.
     *
     * @param local the file, or one with its schema
     * @param options the arguments of {@code read_parquet} after the file
     */
    static ParquetColumns read(
            DuckDbSession session,
            InputFile file,
            Path local,
            List<ParquetNode> nodes,
            BitSet int96Instants,
            String options) {
        List<DuckDbType> types =
                session.texts("DESCRIBE FROM read_parquet(" + SqlText.files(List.of(local)) + options + ")").stream()
                        .map(column -> DuckDbType.parse(column.get(1)))
                        .toList();
        if (types.size() != nodes.size()) {
            throw ParquetFooter.damaged(file);
        }
        return new ParquetColumns(nodes, types, int96Instants);
    }

    /** Refuses a column that DuckDB cannot read without loss. */
    static void check(ParquetNode node, InputFile file) {
        check(node, "Column '" + node.element().getName() + "' of " + file);
    }

    private static void check(ParquetNode node, String column) {
        int digits = node.isAnnotated(LogicalType::isSetDECIMAL)
                ? node.element().getLogicalType().getDECIMAL().getPrecision()
                : node.element().getPrecision();
        if (digits > MAX_DIGITS) {
            throw JobException.refused(column + " has decimals of " + digits + " digits, and only " + MAX_DIGITS
                    + " can be read from Parquet: save the file as Arrow IPC, or the column as text.");
        }
        if (node.isAnnotated(type -> type.isSetVARIANT() || type.isSetGEOMETRY() || type.isSetGEOGRAPHY())) {
            throw JobException.refused(column + " is a "
                    + node.element().getLogicalType().getSetField()
                    + ", which cannot be kept: save it as JSON or as binary.");
        }
        List<String> children = namesOf(node.children());
        if (!SqlText.distinctNames(children).equals(children)) {
            throw JobException.refused(column + " has the fields " + children
                    + ", whose names cannot be kept: make them differ in more than case.");
        }
        node.children().forEach(child -> check(child, column));
    }

    /** Their names in the file. DuckDB changes those that it cannot tell apart. */
    static List<String> namesOf(List<ParquetNode> nodes) {
        return nodes.stream().map(node -> node.element().getName()).toList();
    }

    static boolean isInt96(ParquetNode leaf) {
        return leaf.element().getType() == Type.INT96;
    }

    /** Spark writes only instants as INT96. Impala and Hive write local times, and Arrow says which in its own schema. */
    static BitSet int96Instants(List<ParquetNode> leaves, Map<String, String> metadata, Schema arrow) {
        List<Field> fields = ParquetArrowSchema.leaves(arrow.getFields());
        BitSet instants = new BitSet();
        for (int i = 0; i < leaves.size(); i++) {
            boolean zoned = fields.size() == leaves.size()
                    && fields.get(i).getType() instanceof ArrowType.Timestamp timestamp
                    && timestamp.getTimezone() != null;
            instants.set(i, isInt96(leaves.get(i)) && (zoned || SparkMetadata.isFromSpark(metadata)));
        }
        return instants;
    }

    /** The columns, with the instants restored that DuckDB reads as local times. */
    List<Value> values() {
        List<Value> values = new ArrayList<>();
        List<Boolean> instants = new ArrayList<>();
        for (ParquetNode column : nodes) {
            int firstLeaf = instants.size();
            column.leaves().forEach(leaf -> instants.add(int96Instants.get(instants.size()) || isBareTimestamp(leaf)));
            List<Boolean> own = instants.subList(firstLeaf, instants.size());
            Value read = new Value("#" + (values.size() + 1), readTypes.get(values.size()));
            values.add(own.contains(true) ? withInstants(read, own.iterator()) : read);
        }
        return values;
    }

    /** The format defines a timestamp that has only the older annotation as an instant. */
    static boolean isBareTimestamp(ParquetNode leaf) {
        ConvertedType type = leaf.element().getConverted_type();
        return !leaf.element().isSetLogicalType()
                && (type == ConvertedType.TIMESTAMP_MILLIS || type == ConvertedType.TIMESTAMP_MICROS);
    }

    private static Value withInstants(Value value, Iterator<Boolean> leafIsInstant) {
        DuckDbType type = value.type();
        if (!type.children().isEmpty()) {
            List<DuckDbType> children = new ArrayList<>();
            String sql = type.mapChildren(value.sql(), (i, child) -> {
                Value converted = withInstants(new Value(child, type.children().get(i)), leafIsInstant);
                children.add(converted.type());
                return converted.sql();
            });
            return new Value(sql, new DuckDbType(type.name(), type.labels(), children));
        }
        // A cast would depend on the session's time zone, and takes ten times as long.
        return switch (leafIsInstant.next() ? type.name() : "") {
            case "TIMESTAMP" ->
                new Value(
                        "CASE WHEN isfinite(%1$s) THEN make_timestamptz(epoch_us(%1$s)) ELSE CAST(%1$s AS TIMESTAMPTZ) END"
                                .formatted(value.sql()),
                        DuckDbType.scalar("TIMESTAMP WITH TIME ZONE"));
            case "TIMESTAMP_NS" ->
                new Value("timezone('UTC', " + value.sql() + ")", DuckDbType.scalar("TIMESTAMPTZ_NS"));
            default -> value;
        };
    }
}
