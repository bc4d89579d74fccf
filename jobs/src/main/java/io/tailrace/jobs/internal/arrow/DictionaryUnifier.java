package io.tailrace.jobs.internal.arrow;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.NullVector;
import org.apache.arrow.vector.compare.Range;
import org.apache.arrow.vector.compare.RangeEqualsVisitor;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;

/** One dictionary for each id, which gathers the entries of many batches' dictionaries in the order first seen. */
final class DictionaryUnifier implements AutoCloseable {

    private final Map<Long, Field> fields;
    private final Map<Long, Dictionary> unions = new HashMap<>();
    private final Map<Long, Map<Integer, int[]>> entriesByHash = new HashMap<>();

    DictionaryUnifier(Schema schema, BufferAllocator allocator) {

        this.fields = innermostFirst(schema);
        schema.getFields().forEach(field -> DictionaryUtility.toMemoryFormat(field, allocator, unions));
        for (Dictionary union : unions.values()) {
            union.getVector().setInitialCapacity(1);
            union.getVector().allocateNew();
        }
    }

    /** A field that uses each dictionary, after those of the dictionaries that its values use. */
    static Map<Long, Field> innermostFirst(Schema schema) {
        Map<Long, Field> fields = new LinkedHashMap<>();
        schema.getFields().forEach(field -> collect(field, fields));
        return fields;
    }

    private static void collect(Field field, Map<Long, Field> fields) {
        field.getChildren().forEach(child -> collect(child, fields));
        if (field.getDictionary() != null) {
            fields.putIfAbsent(field.getDictionary().getId(), field);
        }
    }

    DictionaryProvider dictionaries() {
        return new DictionaryProvider.MapDictionaryProvider(unions.values().toArray(Dictionary[]::new));
    }

    /** Adds the batch's entries, and rewrites its indexes in place to point into the union. */
    void absorb(List<FieldVector> columns, DictionaryProvider dictionaries) {
        Map<Long, int[]> places = new HashMap<>();
        for (long id : fields.keySet()) {
            FieldVector values = dictionaries.lookup(id).getVector();
            reindex(values.getChildrenFromFields(), places);
            places.put(id, add(id, values));
        }
        reindex(columns, places);
    }

    private int[] add(long id, FieldVector values) {
        FieldVector union = requireNonNull(unions.get(id)).getVector();
        Map<Integer, int[]> known = entriesByHash.computeIfAbsent(id, unseen -> new HashMap<>());
        RangeEqualsVisitor equality = new RangeEqualsVisitor(values, union, (one, other) -> true);
        int[] places = new int[values.getValueCount()];
        for (int entry = 0; entry < places.length; entry++) {
            int hash = values.isNull(entry) ? 0 : values.hashCode(entry);
            int[] candidates = known.getOrDefault(hash, new int[0]);
            int match = 0;
            while (match < candidates.length && !equality.rangeEquals(new Range(entry, candidates[match], 1))) {
                match++;
            }
            if (match == candidates.length) {
                candidates = Arrays.copyOf(candidates, match + 1);
                candidates[match] = union.getValueCount();
                copy(id, values, entry, union, candidates[match]);
                union.setValueCount(candidates[match] + 1);
                known.put(hash, candidates);
            }
            places[entry] = candidates[match];
        }
        return places;
    }

    /** Arrow's own copy of nested values loses their dictionary encodings, and lacks some types. */
    private void copy(long id, FieldVector from, int row, FieldVector to, int place) {
        List<FieldVector> sources = from.getChildrenFromFields();
        List<FieldVector> targets = to.getChildrenFromFields();
        if (to instanceof StructVector struct) {
            struct.setNull(place);
            if (!from.isNull(row)) {
                struct.setIndexDefined(place);
            }
            for (int child = 0; child < sources.size(); child++) {
                copy(id, sources.get(child), row, targets.get(child), place);
            }
        } else if (to instanceof ListVector || to instanceof LargeListVector || to instanceof FixedSizeListVector) {
            copyList(id, from, row, to, place);
        } else if (!sources.isEmpty()) {
            throw needsAStream(id, "a dictionary of " + from.getField().getType() + ", which cannot be written to");
        } else if (!(to instanceof NullVector)) {
            to.copyFromSafe(row, place, from);
        }
    }

    private void copyList(long id, FieldVector from, int row, FieldVector to, int place) {
        if (from.isNull(row)) {
            to.setNull(place);
            return;
        }
        int start;
        int size;
        int first;
        if (from instanceof LargeListVector list) {
            start = (int) list.getElementStartIndex(row);
            size = (int) list.getElementEndIndex(row) - start;
            first = (int) ((LargeListVector) to).startNewValue(place);
            ((LargeListVector) to).endValue(place, size);
        } else {
            start = ((BaseListVector) from).getElementStartIndex(row);
            size = ((BaseListVector) from).getElementEndIndex(row) - start;
            first = to instanceof ListVector list
                    ? list.startNewValue(place)
                    : ((FixedSizeListVector) to).startNewValue(place);
            if (to instanceof ListVector list) {
                list.endValue(place, size);
            }
        }
        for (int i = 0; i < size; i++) {
            copy(
                    id,
                    from.getChildrenFromFields().get(0),
                    start + i,
                    to.getChildrenFromFields().get(0),
                    first + i);
        }
    }

    private JobException needsAStream(long id, String problem) {
        return JobException.refused("Column '" + requireNonNull(fields.get(id)).getName() + "' has " + problem
                + " an Arrow file: give --format arrows.");
    }

    private void reindex(List<FieldVector> vectors, Map<Long, int[]> places) {
        for (FieldVector vector : vectors) {
            DictionaryEncoding encoding = vector.getField().getDictionary();
            if (encoding == null) {
                reindex(vector.getChildrenFromFields(), places);
            } else {
                reindex((BaseIntVector) vector, encoding, requireNonNull(places.get(encoding.getId())));
            }
        }
    }

    private void reindex(BaseIntVector indexes, DictionaryEncoding encoding, int[] places) {
        int bits =
                encoding.getIndexType().getBitWidth() - (encoding.getIndexType().getIsSigned() ? 1 : 0);
        long mask = bits >= Long.SIZE - 1 ? Long.MAX_VALUE : (1L << bits) - 1;
        for (int row = 0; row < indexes.getValueCount(); row++) {
            long index = indexes.isNull(row) ? places.length : indexes.getValueAsLong(row) & mask;
            if (index < places.length && places[(int) index] != index) {
                if (places[(int) index] > mask) {
                    throw needsAStream(
                            encoding.getId(),
                            "more distinct values than a dictionary with "
                                    + encoding.getIndexType().getBitWidth() + "-bit indexes can hold in");
                }
                indexes.setWithPossibleTruncate(row, places[(int) index]);
            }
        }
    }

    @Override
    public void close() {
        unions.values().forEach(dictionary -> dictionary.getVector().close());
    }
}
