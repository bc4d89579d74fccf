package io.tailrace.internal.column;

import io.tailrace.internal.column.ColumnView.Extent;
import io.tailrace.internal.column.PhysicalType.Kind;
import io.tailrace.internal.schema.ResolvedSchema;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseVariableWidthViewVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.DenseUnionVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListViewVector;
import org.apache.arrow.vector.complex.ListViewVector;
import org.apache.arrow.vector.complex.UnionVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.Types;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.jspecify.annotations.Nullable;

/** Points a {@link BatchView} at Arrow vectors, without changing them. It checks types and sizes, not contents. */
public final class VectorBinder {
    private final BatchView table;
    private final @Nullable ArrowBuf[] buffers;
    private String hint = "";

    public VectorBinder(BatchView table) {
        this.table = table;
        buffers = new ArrowBuf[table.layout.buffers().size()];
    }

    /** The vector's own buffer at an index of {@link BlockLayout#buffers()}. For a view column's data, the first. */
    public @Nullable ArrowBuf buffer(int number) {
        return buffers[number];
    }

    public void bind(VectorSchemaRoot root, DictionaryProvider provider) {
        List<FieldVector> vectors = root.getFieldVectors();
        if (vectors.size() != table.columns.length || hasMovedColumn(vectors)) {
            throw new IllegalArgumentException("The batch has the columns "
                    + vectors.stream().map(FieldVector::getName).toList() + ", but the schema has "
                    + table.layout.columns.stream().map(type -> type.column).toList() + ".");
        }
        table.rows = root.getRowCount();
        for (int i = 0; i < vectors.size(); i++) {
            bind(table.columns[i], vectors.get(i), table.rows);
        }
        for (int i = 0; i < table.dictionaries.length; i++) {
            bindDictionary(
                    table.dictionaries[i], table.layout.dictionaries.get(i).encoding(), provider);
        }
    }

    /** Columns match by position and may be renamed, but one with another's name has probably moved by mistake. */
    private boolean hasMovedColumn(List<FieldVector> vectors) {
        for (int i = 0; i < vectors.size(); i++) {
            String name = vectors.get(i).getName();
            if (!Objects.equals(name, table.columns[i].type.column) && table.layout.names.contains(name)) {
                return true;
            }
        }
        return false;
    }

    private void bindDictionary(ColumnView values, DictionaryEncoding encoding, DictionaryProvider provider) {
        Dictionary dictionary = provider.lookup(encoding.getId());
        if (dictionary == null) {
            throw values.type.invalid("uses dictionary " + encoding.getId() + ", which did not come with the batch");
        }
        hint = " in its dictionary";
        if (values.type.storage.equals(encoding.getIndexType())) {
            hint += ". If the schema came from a VectorSchemaRoot, also call Exchange.Builder.dictionaries";
        }
        bind(values, dictionary.getVector(), dictionary.getVector().getValueCount());
    }

    private void bind(ColumnView column, FieldVector given, long length) {
        PhysicalType type = column.type;
        FieldVector vector = given;
        while (vector instanceof ExtensionTypeVector<?> extension) {
            vector = extension.getUnderlyingVector();
        }
        checkType(type, given, vector);
        if (length > (type.kind == Kind.NULL ? Integer.MAX_VALUE : vector.getValueCount())) {
            throw type.invalid("has " + vector.getValueCount() + " values where " + length + " are needed");
        }
        Extent validity = type.hasValidity() ? keep(type.validity, vector.getValidityBuffer()) : Extent.EMPTY;
        column.point(
                (int) length, validity, keep(type.first, first(type, vector)), keep(type.second, second(vector, type)));
        if (vector instanceof BaseVariableWidthViewVector views) {
            List<ArrowBuf> data = views.getDataBuffers();
            column.viewData = new long[2 * data.size()];
            for (int i = 0; i < data.size(); i++) {
                column.viewData[2 * i] = data.get(i).memoryAddress();
                column.viewData[2 * i + 1] = data.get(i).capacity();
            }
        }
        bindChildren(column, vector);
    }

    private void bindChildren(ColumnView column, FieldVector vector) {
        PhysicalType type = column.type;
        List<FieldVector> children = vector.getChildrenFromFields();
        if (children.size() != column.children.length) {
            throw type.invalid("has " + children.size() + " children where the schema has " + column.children.length);
        }
        for (int i = 0; i < children.size(); i++) {
            // A dense union lists its children in the order that they were added, which need not be its field's.
            ValueVector child = vector instanceof DenseUnionVector union
                    ? union.getVectorByType((byte) type.typeIds[i])
                    : children.get(i);
            if (child == null) {
                throw type.invalid("has a union with no child for type id " + type.typeIds[i]);
            }
            long length = switch (type.kind) {
                case STRUCT, SPARSE_UNION -> column.length;
                case FIXED_LIST -> (long) column.length * type.width;
                default -> child.getValueCount();
            };
            bind(column.children[i], (FieldVector) child, length);
        }
    }

    private void checkType(PhysicalType type, FieldVector given, FieldVector vector) {
        boolean matches;
        if (type.children.isEmpty() && type.typeIds.length == 0) {
            matches = ResolvedSchema.storage(vector.getField().getType()).equals(type.storage);
        } else if (vector instanceof FixedSizeListVector list) {
            matches = type.kind == Kind.FIXED_LIST && list.getListSize() == type.width;
        } else {
            // A nested vector rebuilds its field on every call, and a sparse union's has the wrong type ids.
            MinorType expected = Types.getMinorTypeForArrowType(type.storage);
            matches = vector.getMinorType() == expected;
        }
        if (!matches) {
            ArrowType found = given.getField().getType();
            throw type.invalid("has the type " + found + " where the schema has " + type.field.getType() + hint);
        }
        DictionaryEncoding found = type.children.isEmpty() ? given.getField().getDictionary() : null;
        DictionaryEncoding expected = type.field.getDictionary();
        if (found != null && (expected == null || expected.getId() != found.getId())) {
            throw type.invalid("uses dictionary " + found.getId() + " where the schema has "
                    + (expected == null ? "none" : "dictionary " + expected.getId()));
        }
    }

    private static @Nullable ArrowBuf first(PhysicalType type, FieldVector vector) {
        return switch (type.kind) {
            case BITS, FIXED, DICTIONARY, VIEW -> vector.getDataBuffer();
            case BYTES, LIST, LIST_VIEW -> vector.getOffsetBuffer();
            case SPARSE_UNION -> ((UnionVector) vector).getTypeBuffer();
            case DENSE_UNION -> ((DenseUnionVector) vector).getTypeBuffer();
            case NULL, FIXED_LIST, STRUCT, RUN_END -> null;
        };
    }

    private static @Nullable ArrowBuf second(FieldVector vector, PhysicalType type) {
        return switch (type.kind) {
            case BYTES -> vector.getDataBuffer();
            case VIEW -> {
                List<ArrowBuf> data = ((BaseVariableWidthViewVector) vector).getDataBuffers();
                yield data.isEmpty() ? null : data.get(0);
            }
            case LIST_VIEW ->
                vector instanceof ListViewVector list
                        ? list.getSizeBuffer()
                        : ((LargeListViewVector) vector).getSizeBuffer();
            case DENSE_UNION -> vector.getOffsetBuffer();
            default -> null;
        };
    }

    private Extent keep(int number, @Nullable ArrowBuf buffer) {
        if (buffer == null) {
            return Extent.EMPTY;
        }
        buffers[number] = buffer;
        return new Extent(buffer.memoryAddress(), buffer.capacity());
    }
}
