package io.tailrace.jobs.internal.arrow;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobException;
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

/** One dictionary for each id, which collects the entries of many batches' dictionaries in the order first seen. */
final class DictionaryUnifier implements AutoCloseable {

    private final Map<Long, Field> fields;
    private final Map<Long, Dictionary> unions = new HashMap<>();
    private final Map<Long, HashIndex> hashIndexes = new HashMap<>();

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

    /** The memory in the unions' values and their indexes. */
    long bytes() {
        return unions.values().stream()
                        .mapToLong(union -> union.getVector().getBufferSize())
                        .sum()
                + hashIndexes.values().stream().mapToLong(HashIndex::bytes).sum();
    }

    /** Adds the batch's entries, and rewrites its indexes in place to point into the union. */
    void add(List<FieldVector> columns, DictionaryProvider dictionaries) {
        Map<Long, int[]> positions = new HashMap<>();
        for (long id : fields.keySet()) {
            FieldVector values = dictionaries.lookup(id).getVector();
            reindex(values.getChildrenFromFields(), positions);
            positions.put(id, addEntries(id, values));
        }
        reindex(columns, positions);
    }

    private int[] addEntries(long id, FieldVector values) {
        FieldVector union = requireNonNull(unions.get(id)).getVector();
        HashIndex index = hashIndexes.computeIfAbsent(id, unseen -> new HashIndex());
        RangeEqualsVisitor equality = new RangeEqualsVisitor(values, union, (one, other) -> true);
        int[] positions = new int[values.getValueCount()];
        for (int entry = 0; entry < positions.length; entry++) {
            int hash = values.isNull(entry) ? 0 : values.hashCode(entry);
            int from = entry;
            int next = union.getValueCount();
            positions[entry] = index.findOrAdd(hash, known -> equality.rangeEquals(new Range(from, known, 1)), next);
            if (positions[entry] == next) {
                copy(id, values, entry, union, next);
                union.setValueCount(next + 1);
            }
        }
        return positions;
    }

    /** Arrow's own copy of nested values loses their dictionary encodings, and lacks some types. */
    private void copy(long id, FieldVector from, int row, FieldVector to, int position) {
        List<FieldVector> sources = from.getChildrenFromFields();
        List<FieldVector> targets = to.getChildrenFromFields();
        if (to instanceof StructVector struct) {
            struct.setNull(position);
            if (!from.isNull(row)) {
                struct.setIndexDefined(position);
            }
            for (int child = 0; child < sources.size(); child++) {
                copy(id, sources.get(child), row, targets.get(child), position);
            }
        } else if (to instanceof ListVector || to instanceof LargeListVector || to instanceof FixedSizeListVector) {
            copyList(id, from, row, to, position);
        } else if (!sources.isEmpty()) {
            throw streamRequired(id, "a dictionary of " + from.getField().getType() + ", which cannot be written to");
        } else if (!(to instanceof NullVector)) {
            to.copyFromSafe(row, position, from);
        }
    }

    private void copyList(long id, FieldVector from, int row, FieldVector to, int position) {
        if (from.isNull(row)) {
            to.setNull(position);
            return;
        }
        int start;
        int size;
        int first;
        if (from instanceof LargeListVector list) {
            start = (int) list.getElementStartIndex(row);
            size = (int) list.getElementEndIndex(row) - start;
            first = (int) ((LargeListVector) to).startNewValue(position);
            ((LargeListVector) to).endValue(position, size);
        } else {
            start = ((BaseListVector) from).getElementStartIndex(row);
            size = ((BaseListVector) from).getElementEndIndex(row) - start;
            if (to instanceof ListVector list) {
                first = list.startNewValue(position);
                list.endValue(position, size);
            } else {
                first = ((FixedSizeListVector) to).startNewValue(position);
            }
        }
        FieldVector source = from.getChildrenFromFields().get(0);
        for (int i = 0; i < size; i++) {
            copy(id, source, start + i, to.getChildrenFromFields().get(0), first + i);
        }
    }

    private JobException streamRequired(long id, String problem) {
        return JobException.refused("Column '" + requireNonNull(fields.get(id)).getName() + "' has " + problem
                + " an Arrow file: give --format arrows.");
    }

    private void reindex(List<FieldVector> vectors, Map<Long, int[]> positions) {
        for (FieldVector vector : vectors) {
            DictionaryEncoding encoding = vector.getField().getDictionary();
            if (encoding == null) {
                reindex(vector.getChildrenFromFields(), positions);
            } else {
                reindex((BaseIntVector) vector, encoding, requireNonNull(positions.get(encoding.getId())));
            }
        }
    }

    private void reindex(BaseIntVector indexes, DictionaryEncoding encoding, int[] positions) {
        int bits =
                encoding.getIndexType().getBitWidth() - (encoding.getIndexType().getIsSigned() ? 1 : 0);
        long mask = bits >= Long.SIZE - 1 ? Long.MAX_VALUE : (1L << bits) - 1;
        for (int row = 0; row < indexes.getValueCount(); row++) {
            long index = indexes.isNull(row) ? positions.length : indexes.getValueAsLong(row) & mask;
            if (index < positions.length && positions[(int) index] != index) {
                if (positions[(int) index] > mask) {
                    throw streamRequired(
                            encoding.getId(),
                            "more distinct values than a dictionary with "
                                    + encoding.getIndexType().getBitWidth() + "-bit indexes can hold in");
                }
                indexes.setWithPossibleTruncate(row, positions[(int) index]);
            }
        }
    }

    @Override
    public void close() {
        unions.values().forEach(dictionary -> dictionary.getVector().close());
    }
}
