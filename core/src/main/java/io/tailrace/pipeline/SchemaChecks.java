package io.tailrace.pipeline;

import io.tailrace.internal.schema.KeyNames;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Finds columns in schemas, and the first difference between two schemas. */
final class SchemaChecks {
    private SchemaChecks() {}

    /** The place of each column, which must be there exactly once. */
    static int[] places(Schema schema, List<String> columns) {
        List<String> names = names(schema.getFields());
        for (String column : columns) {
            int found = KeyNames.places(names, column).size();
            if (found != 1) {
                throw new IllegalArgumentException("There is " + (found > 1 ? "more than one" : "no") + " column '"
                        + column + "'. The columns are " + names + ".");
            }
        }
        return columns.stream()
                .mapToInt(column -> KeyNames.places(names, column).get(0))
                .toArray();
    }

    /** Why rows of one schema cannot be used as rows of another, if they cannot. Metadata does not count. */
    static Optional<String> mismatch(Schema given, Schema expected) {
        List<Field> givenFields = given.getFields();
        List<Field> expectedFields = expected.getFields();
        if (!names(givenFields).equals(names(expectedFields))) {
            return Optional.of(
                    "the columns " + names(givenFields) + " where " + names(expectedFields) + " are expected");
        }
        for (int i = 0; i < givenFields.size(); i++) {
            if (!fits(givenFields.get(i), expectedFields.get(i))) {
                return Optional.of(givenFields.get(i) + " where " + expectedFields.get(i) + " is expected");
            }
        }
        return Optional.empty();
    }

    private static boolean fits(Field given, Field expected) {
        if ((given.isNullable() && !expected.isNullable())
                || !Objects.equals(given.getDictionary(), expected.getDictionary())) {
            return false;
        }
        // An encoded field may be written with the type of its values or, saying nothing of them, of its indexes.
        if (hasIndexType(given) || hasIndexType(expected)) {
            return true;
        }
        List<Field> children = given.getChildren();
        boolean fits = given.getType().equals(expected.getType())
                && children.size() == expected.getChildren().size()
                && (!(given.getType() instanceof ArrowType.Struct)
                        || names(children).equals(names(expected.getChildren())));
        for (int i = 0; fits && i < children.size(); i++) {
            fits = fits(children.get(i), expected.getChildren().get(i));
        }
        return fits;
    }

    /** Whether a dictionary-encoded field, at any depth, is written with the type of its indexes. */
    static boolean hidesValueTypes(List<Field> fields) {
        return fields.stream().anyMatch(field -> hasIndexType(field) || hidesValueTypes(field.getChildren()));
    }

    private static boolean hasIndexType(Field field) {
        return field.getDictionary() != null
                && field.getType().equals(field.getDictionary().getIndexType());
    }

    private static List<String> names(List<Field> fields) {
        return fields.stream().map(Field::getName).toList();
    }
}
