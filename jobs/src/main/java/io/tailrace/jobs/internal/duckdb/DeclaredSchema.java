package io.tailrace.jobs.internal.duckdb;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What a Parquet input says of its columns, beyond the types in which DuckDB reads them.
 *
 * @param fields each column with its own Arrow type, field id and metadata, in the shape of the field that travels
 * @param categories reads, by column, the values of each text dictionary that the input stores whole
 * @param notes lines for the summary about what does not hold for all the input's files
 */
public record DeclaredSchema(List<Field> fields, Supplier<Map<Integer, Categories>> categories, List<String> notes) {
    /** The field metadata that holds a Parquet field id. */
    public static final String FIELD_ID = "PARQUET:field_id";

    /**
     * The values of a dictionary column.
     *
     * @param uniform whether every row group has all of them, in this order
     */
    public record Categories(List<String> values, boolean uniform) {}
}
