package io.tailrace.internal.column;

import io.tailrace.data.Batch;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.complex.AbstractStructVector.ConflictPolicy;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Creates vectors that have all of a field's children. By default Arrow keeps one child of a struct for each name, so a
 * struct that repeats a name is created without children and is given its children once it has been told to keep them
 * all.
 */
public final class EmptyVectors {
    private EmptyVectors() {}

    /** Empty vectors and dictionaries, for an exchange's schema and dictionary fields. The caller owns them. */
    public static Batch batch(Schema schema, Map<Long, Field> dictionaryFields, BufferAllocator allocator) {
        return BlockLayout.of(schema, dictionaryFields).newBatch(allocator);
    }

    /** A vector with no values, which the caller owns. */
    public static FieldVector create(Field field, BufferAllocator allocator) {
        if (field.getChildren().isEmpty()) {
            return field.createVector(allocator);
        }
        FieldVector vector = bare(field).createVector(allocator);
        complete(vector, field);
        return vector;
    }

    private static Field bare(Field field) {
        return new Field(field.getName(), field.getFieldType(), repeatsNames(field) ? List.of() : bareChildren(field));
    }

    private static List<Field> bareChildren(Field field) {
        return field.getChildren().stream().map(EmptyVectors::bare).toList();
    }

    private static void complete(FieldVector vector, Field field) {
        if (repeatsNames(field) && vector instanceof StructVector struct) {
            struct.setConflictPolicy(ConflictPolicy.CONFLICT_APPEND);
            struct.initializeChildrenFromFields(bareChildren(field));
        }
        List<FieldVector> children = vector.getChildrenFromFields();
        for (int i = 0; i < field.getChildren().size(); i++) {
            complete(children.get(i), field.getChildren().get(i));
        }
    }

    private static boolean repeatsNames(Field field) {
        return field.getType() instanceof ArrowType.Struct
                && field.getChildren().stream().map(Field::getName).distinct().count()
                        < field.getChildren().size();
    }
}
