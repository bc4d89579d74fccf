package io.tailrace.internal.column;

import io.tailrace.data.Batch;
import io.tailrace.internal.column.BufferType.Role;
import io.tailrace.internal.schema.KeyNames;
import io.tailrace.internal.schema.ResolvedSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** The physical shape of a schema: its nodes, dictionaries and buffers, in the order that a block has them. Immutable. */
public final class BlockLayout {
    /** The values of one dictionary id, with the encoding of the first field that uses it. */
    public record DictionaryType(DictionaryEncoding encoding, PhysicalType values) {}

    final Schema schema;
    public final int maxRows;
    public final List<PhysicalType> columns = new ArrayList<>();
    final Set<String> names = new HashSet<>();
    /** Every field, each after its children and its dictionary. */
    public final List<PhysicalType> nodes = new ArrayList<>();
    /** Each comes after those that its values use. */
    public final List<DictionaryType> dictionaries = new ArrayList<>();

    private final List<BufferType> buffers;
    private final Map<Long, Integer> dictionaryOfId = new HashMap<>();

    /** Takes the results of a {@link ResolvedSchema}, and the most rows that a block from elsewhere may have. */
    public BlockLayout(Schema schema, Map<Long, Field> dictionaryFields, int maxRows) {
        this.schema = schema;
        this.maxRows = maxRows;
        for (Field field : schema.getFields()) {
            columns.add(add(field, field.getName(), dictionaryFields));
            names.add(field.getName());
        }
        buffers = numberBuffers(nodes);
    }

    public static BlockLayout of(ResolvedSchema schema) {
        return of(schema.schema(), schema.dictionaryFields());
    }

    /** A layout for blocks of any number of rows. */
    public static BlockLayout of(Schema schema, Map<Long, Field> dictionaryFields) {
        return new BlockLayout(schema, dictionaryFields, Integer.MAX_VALUE);
    }

    /** The buffers that every block has, in order. */
    public List<BufferType> buffers() {
        return buffers;
    }

    /** Empty vectors and dictionaries, which the caller owns and a block reader may load any number of times. */
    public Batch newBatch(BufferAllocator allocator) {
        List<FieldVector> vectors = new ArrayList<>(columns.size());
        for (PhysicalType column : columns) {
            vectors.add(EmptyVectors.create(column.field, allocator));
        }
        MapDictionaryProvider provider = new MapDictionaryProvider();
        for (DictionaryType dictionary : dictionaries) {
            provider.put(new Dictionary(EmptyVectors.create(dictionary.values.field, allocator), dictionary.encoding));
        }
        return Batch.of(new VectorSchemaRoot(schema, vectors, 0), provider);
    }

    /** The top-level column with this name. */
    public PhysicalType column(String name) {
        List<Integer> places =
                KeyNames.places(columns.stream().map(type -> type.column).toList(), name);
        if (places.isEmpty()) {
            throw new IllegalArgumentException("There is no column '" + name + "'.");
        }
        return columns.get(places.get(0));
    }

    private PhysicalType add(Field field, String column, Map<Long, Field> dictionaryFields) {
        List<PhysicalType> children = new ArrayList<>();
        for (Field child : field.getChildren()) {
            children.add(add(child, column, dictionaryFields));
        }
        DictionaryEncoding encoding = field.getDictionary();
        int dictionary = encoding == null ? PhysicalType.NONE : addDictionary(encoding, column, dictionaryFields);
        PhysicalType type = new PhysicalType(field, column, nodes.size(), children, dictionary);
        nodes.add(type);
        return type;
    }

    private int addDictionary(DictionaryEncoding encoding, String column, Map<Long, Field> dictionaryFields) {
        Integer known = dictionaryOfId.get(encoding.getId());
        if (known != null) {
            return known;
        }
        Field values = dictionaryFields.get(encoding.getId());
        if (values == null) {
            throw new IllegalArgumentException(
                    "Column '" + column + "' uses dictionary " + encoding.getId() + ", whose type was not given.");
        }
        dictionaries.add(new DictionaryType(encoding, add(values, column, dictionaryFields)));
        dictionaryOfId.put(encoding.getId(), dictionaries.size() - 1);
        return dictionaries.size() - 1;
    }

    /** Buffers whose sizes are hard to foresee come last, so that closing the gaps in a slab seldom moves the others. */
    private static List<BufferType> numberBuffers(List<PhysicalType> nodes) {
        List<BufferType> all = new ArrayList<>();
        for (PhysicalType node : nodes) {
            switch (node.kind) {
                case BITS -> node.first = number(all, Role.BITS, 0, node);
                case FIXED, DICTIONARY -> node.first = number(all, Role.VALUES, node.width, node);
                case BYTES, LIST, LIST_VIEW -> node.first = number(all, Role.OFFSETS, node.width, node);
                case VIEW -> node.first = number(all, Role.VIEWS, node.width, node);
                case SPARSE_UNION, DENSE_UNION -> node.first = number(all, Role.TYPE_IDS, 1, node);
                case NULL, FIXED_LIST, STRUCT, RUN_END -> {}
            }
            if (node.kind == PhysicalType.Kind.LIST_VIEW) {
                node.second = number(all, Role.SIZES, node.width, node);
            } else if (node.kind == PhysicalType.Kind.DENSE_UNION) {
                node.second = number(all, Role.OFFSETS, Integer.BYTES, node);
            }
        }
        for (PhysicalType node : nodes) {
            if (node.kind == PhysicalType.Kind.BYTES || node.kind == PhysicalType.Kind.VIEW) {
                node.second = number(all, Role.DATA, 1, node);
            }
        }
        for (PhysicalType node : nodes) {
            if (node.hasValidity()) {
                node.validity = number(all, Role.VALIDITY, 0, node);
            }
        }
        return List.copyOf(all);
    }

    private static int number(List<BufferType> all, Role role, int width, PhysicalType node) {
        all.add(new BufferType(role, width, node.storage));
        return all.size() - 1;
    }
}
