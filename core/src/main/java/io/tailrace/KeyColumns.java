package io.tailrace;

import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.schema.KeyNames;
import io.tailrace.internal.schema.ResolvedSchema;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Picks the key columns out of wider batches, and checks them as an exchange's would be. */
final class KeyColumns {
    private final List<String> names;

    KeyColumns(List<String> names) {
        this.names = names.stream().distinct().toList();
    }

    static KeyColumns of(List<SortKey> keys) {
        if (keys.isEmpty()) {
            throw new IllegalArgumentException("Range partitioning needs at least one key.");
        }
        return new KeyColumns(keys.stream().map(SortKey::column).toList());
    }

    /** The key columns of {@code rows}, which still belong to it. */
    VectorSchemaRoot pick(VectorSchemaRoot rows) {
        return pick(rows, rows.getSchema());
    }

    /** The columns that stand where this schema has the keys, whatever {@code rows} calls them, as a sink matches them. */
    VectorSchemaRoot pick(VectorSchemaRoot rows, Schema schema) {
        List<Field> fields = rows.getSchema().getFields();
        List<Map.Entry<String, Integer>> places =
                places(fields.size() == schema.getFields().size() ? schema.getFields() : fields);
        List<FieldVector> vectors =
                places.stream().map(place -> rows.getVector(place.getValue())).toList();
        return new VectorSchemaRoot(schemaOf(fields, places), vectors, rows.getRowCount());
    }

    /** The layout of what {@link #pick} returns, if the columns can be partitioned in this way. */
    BlockLayout layout(Schema schema, DictionaryProvider dictionaries, Partitioning partitioning) {
        ResolvedSchema picked = resolve(schema, dictionaries);
        if (partitioning instanceof Partitioning.Range range) {
            picked.checkRange(range.points().keySchema());
        } else {
            names.forEach(picked::checkHashKey);
        }
        if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            picked.checkExternalKeys(bucket.columns(), bucket.hash() == HashFunction.SPARK);
        }
        return BlockLayout.of(picked);
    }

    /** The layout of what {@link #pick} returns, if the columns can be ordered. */
    BlockLayout sortLayout(Schema schema, @Nullable DictionaryProvider dictionaries) {
        ResolvedSchema picked = resolve(schema, dictionaries);
        names.forEach(picked::checkSortKey);
        return BlockLayout.of(picked);
    }

    private ResolvedSchema resolve(Schema schema, @Nullable DictionaryProvider dictionaries) {
        return new ResolvedSchema(keySchema(schema), dictionaries);
    }

    /** The key columns alone, each under the name that its key gives it. */
    Schema keySchema(Schema schema) {
        return schemaOf(schema.getFields(), places(schema.getFields()));
    }

    private static Schema schemaOf(List<Field> fields, List<Map.Entry<String, Integer>> places) {
        return new Schema(places.stream()
                .map(place -> KeyNames.named(fields.get(place.getValue()), place.getKey()))
                .toList());
    }

    /** Each key with the place of every column that it names. */
    private List<Map.Entry<String, Integer>> places(List<Field> fields) {
        List<String> all = fields.stream().map(Field::getName).toList();
        List<Map.Entry<String, Integer>> places = new ArrayList<>();
        for (String name : names) {
            List<Integer> found = KeyNames.places(all, name);
            if (found.isEmpty()) {
                throw new IllegalArgumentException("There is no column '" + name + "'. The columns are " + all + ".");
            }
            found.forEach(place -> places.add(Map.entry(name, place)));
        }
        return places;
    }
}
