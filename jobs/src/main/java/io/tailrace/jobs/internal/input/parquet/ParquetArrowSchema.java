package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputFiles;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** The types that Arrow noted in the Parquet files that it wrote, for columns that Parquet cannot describe. */
final class ParquetArrowSchema {
    private ParquetArrowSchema() {}

    /**
     * The layout with its durations back, and each time zone on which all the files agree. The values' bytes are the same.
     */
    static RowSchema restore(RowSchema rowSchema, InputFiles input, DuckDbSession session) {
        List<Path> paths = input.files().stream().map(InputFile::path).toList();
        List<List<String>> stored = session.texts("SELECT CAST(value AS VARCHAR) FROM parquet_kv_metadata("
                + SqlText.files(paths) + ") WHERE key = 'ARROW:schema'");
        List<Map<String, ArrowType>> origins = new ArrayList<>();
        stored.stream().distinct().forEach(row -> origins.add(types(row.get(0))));
        if (stored.size() != paths.size()) {
            origins.add(Map.of());
        }
        List<Field> fields = new ArrayList<>();
        for (Field field : rowSchema.schema().getFields()) {
            Set<ArrowType> types = origins.stream()
                    .map(origin -> restored(field.getType(), origin.get(field.getName())))
                    .collect(Collectors.toSet());
            if (types.size() > 1 && types.stream().anyMatch(ArrowType.Duration.class::isInstance)) {
                throw JobException.refused("Column '" + field.getName() + "' is "
                        + types.stream().map(ArrowType::toString).sorted().collect(Collectors.joining(" and "))
                        + " in different input files, whose numbers would be mixed up: convert them to one type.");
            }
            fields.add(
                    types.size() == 1
                            ? new Field(
                                    field.getName(),
                                    new FieldType(true, types.iterator().next(), field.getDictionary()),
                                    field.getChildren())
                            : field);
        }
        return new RowSchema(new Schema(fields), rowSchema.names(), rowSchema.sqlTypes());
    }

    private static ArrowType restored(ArrowType read, @Nullable ArrowType origin) {
        if (origin instanceof ArrowType.Duration && read.equals(new ArrowType.Int(Long.SIZE, true))) {
            return origin;
        }
        if (origin instanceof ArrowType.Timestamp zoned
                && zoned.getTimezone() != null
                && read instanceof ArrowType.Timestamp instant
                && instant.getTimezone() != null) {
            return new ArrowType.Timestamp(instant.getUnit(), zoned.getTimezone());
        }
        return read;
    }

    private static Map<String, ArrowType> types(String encoded) {
        Map<String, ArrowType> types = new HashMap<>();
        try {
            Schema.deserializeMessage(ByteBuffer.wrap(Base64.getDecoder().decode(encoded)))
                    .getFields()
                    .forEach(field -> types.put(field.getName(), field.getType()));
        } catch (RuntimeException unreadableNote) {
            // Parquet's own types stand.
        }
        return types;
    }
}
