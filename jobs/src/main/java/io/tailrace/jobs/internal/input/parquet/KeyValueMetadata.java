package io.tailrace.jobs.internal.input.parquet;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The key-value metadata that holds for all the files added, and still does once their rows are in other files and order. */
public final class KeyValueMetadata {
    private static final String PANDAS = "pandas";
    private static final String GEO = "geo";

    /** Readers take their columns from these in place of the file's own schema. */
    private static final List<String> SCHEMA_KEYS =
            List.of(SparkMetadata.SCHEMA, "parquet.avro.schema", "avro.schema", "iceberg.schema");

    /** These describe one file's rows or pages. */
    private static final List<String> PER_FILE_PREFIXES =
            List.of("hoodie_", "org.apache.hudi.", "content_defined_chunking");

    private final Map<String, String> kept = new LinkedHashMap<>();
    private final Set<String> dropped = new LinkedHashSet<>();
    private final Set<String> notes = new LinkedHashSet<>();
    private boolean empty = true;

    /** Starts Jackson only for a job that meets such metadata. */
    private static final class JsonHolder {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    public void add(Map<String, String> metadata) {
        Map<String, String> own = new LinkedHashMap<>();
        metadata.forEach((key, value) -> own.put(key, withoutRowFacts(key, value)));
        own.remove(ParquetArrowSchema.KEY);
        if (empty) {
            kept.putAll(own);
            empty = false;
        }
        own.keySet().stream().filter(key -> !kept.containsKey(key)).forEach(dropped::add);
        for (String key : List.copyOf(kept.keySet())) {
            String merged = merge(key, Objects.requireNonNull(kept.get(key)), own.get(key));
            if (merged == null || PER_FILE_PREFIXES.stream().anyMatch(key::startsWith)) {
                drop(key);
            } else {
                kept.put(key, merged);
            }
        }
    }

    /** Drops what lists the columns, for an output that has more of them or other names. */
    public void dropSchemas() {
        SCHEMA_KEYS.forEach(this::drop);
    }

    /** Drops what describes columns that the output does not have. */
    void keepOnly(List<String> columns) {
        ObjectNode geo = kept.containsKey(GEO) ? parse(kept.get(GEO)) : null;
        if (geo != null
                && !geo.path("columns").properties().stream()
                        .map(Map.Entry::getKey)
                        .allMatch(columns::contains)) {
            drop(GEO);
        }
    }

    public void drop(String key) {
        if (kept.remove(key) != null) {
            dropped.add(key);
        }
    }

    public Map<String, String> entries() {
        return new LinkedHashMap<>(kept);
    }

    /** Lines for the summary about what was not kept. */
    public List<String> notes() {
        List<String> lines = new ArrayList<>(notes);
        if (!dropped.isEmpty()) {
            lines.add("Metadata that differs between the inputs, or cannot be kept in the output, was dropped: "
                    + String.join(", ", dropped) + ".");
        }
        return lines;
    }

    private String withoutRowFacts(String key, String value) {
        ObjectNode document = key.equals(PANDAS) || key.equals(GEO) ? parse(value) : null;
        if (document == null) {
            return value;
        }
        boolean changed = key.equals(PANDAS) ? dropRangeIndex(document) : dropBoundingBoxes(document);
        return changed ? document.toString() : value;
    }

    /** A RangeIndex labels rows by their position, so it would give each row another's label. */
    private boolean dropRangeIndex(ObjectNode pandas) {
        JsonNode range = pandas.path("index_columns").path(0);
        if (!range.path("kind").asText().equals("range")) {
            return false;
        }
        if (range.path("start").asLong() != 0 || range.path("step").asLong() != 1 || range.hasNonNull("name")) {
            notes.add("The input's pandas RangeIndex is not stored with its rows, and was dropped: to keep it, save the"
                    + " input with index=True.");
        }
        pandas.putArray("index_columns");
        return true;
    }

    private boolean dropBoundingBoxes(ObjectNode geo) {
        boolean changed = false;
        for (JsonNode column : geo.path("columns")) {
            if (column instanceof ObjectNode properties && properties.remove("bbox") != null) {
                notes.add("GeoParquet's bbox describes an input file and no output file, and was dropped.");
                changed = true;
            }
        }
        return changed;
    }

    private static @Nullable String merge(String key, String one, @Nullable String other) {
        if (other == null || one.equals(other)) {
            return other;
        }
        ObjectNode merged = key.equals(PANDAS) || key.equals(GEO) ? parse(one) : null;
        ObjectNode next = merged == null ? null : parse(other);
        if (merged == null || next == null) {
            return null;
        }
        return (key.equals(PANDAS) ? mergePandas(merged, next) : mergeGeo(merged, next)) ? merged.toString() : null;
    }

    /** The index and the dtypes must agree, but for a column that has no values in one of the files. */
    private static boolean mergePandas(ObjectNode merged, ObjectNode next) {
        Map<String, JsonNode> columns = new HashMap<>();
        next.path("columns")
                .forEach(column -> columns.put(column.path("field_name").asText(), column));
        for (JsonNode column : merged.path("columns")) {
            if (!(column instanceof ObjectNode own)
                    || !(columns.get(column.path("field_name").asText()) instanceof ObjectNode other)) {
                return false;
            }
            if (own.path("pandas_type").asText().equals("empty")) {
                own.setAll(other);
            } else if (!other.path("pandas_type").asText().equals("empty")
                    && !dtype(own).equals(dtype(other))) {
                return false;
            }
        }
        return merged.path("index_columns").equals(next.path("index_columns"))
                && merged.path("attributes").equals(next.path("attributes"));
    }

    /** A categorical's NumPy type is that of its codes, which depends on how many categories the file has. */
    private static List<JsonNode> dtype(JsonNode column) {
        JsonNode type = column.path("pandas_type");
        return type.asText().equals("categorical")
                ? List.of(type)
                : List.of(type, column.path("numpy_type"), column.path("metadata"));
    }

    /** The encodings and the reference systems must agree. The geometry types add up, and none stands for any. */
    private static boolean mergeGeo(ObjectNode merged, ObjectNode next) {
        for (Map.Entry<String, JsonNode> column : merged.path("columns").properties()) {
            if (column.getValue().path("geometry_types") instanceof ArrayNode own
                    && next.path("columns").path(column.getKey()).path("geometry_types") instanceof ArrayNode other) {
                Set<JsonNode> types = new LinkedHashSet<>();
                if (!own.isEmpty() && !other.isEmpty()) {
                    own.forEach(types::add);
                    other.forEach(types::add);
                }
                own.removeAll().addAll(types);
                other.removeAll().addAll(types);
            }
        }
        return merged.path("columns").equals(next.path("columns"))
                && merged.path("primary_column").equals(next.path("primary_column"));
    }

    private static @Nullable ObjectNode parse(String json) {
        try {
            return JsonHolder.MAPPER.readTree(json) instanceof ObjectNode document ? document : null;
        } catch (JsonProcessingException notJson) {
            return null;
        }
    }
}
