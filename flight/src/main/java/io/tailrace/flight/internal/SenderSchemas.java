package io.tailrace.flight.internal;

import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/** Senders' schemas, in the form of an IPC message: a dictionary-encoded field has the type of its values. */
final class SenderSchemas {
    private SenderSchemas() {}

    static Schema read(Message message) {
        try {
            if (message.headerType() != MessageHeader.Schema) {
                throw new IllegalArgumentException("another message comes first");
            }
            var schema = new org.apache.arrow.flatbuf.Schema();
            message.header(schema);
            if (schema.endianness() != Endianness.Little) {
                throw new IllegalArgumentException("it is big-endian");
            }
            return Schema.convertSchema(schema);
        } catch (RuntimeException | StackOverflowError e) {
            throw GrpcStatuses.invalid("The stream's schema cannot be read ("
                    + Objects.requireNonNullElse(e.getMessage(), "it is damaged") + ").");
        }
    }

    /** Gives each encoded field a dictionary of its own, since senders may number and share theirs differently. */
    static Schema withOwnDictionaryIds(Schema schema) {
        return new Schema(renumbered(schema.getFields(), new AtomicLong()), schema.getCustomMetadata());
    }

    private static List<Field> renumbered(List<Field> fields, AtomicLong ids) {
        return fields.stream()
                .map(field -> {
                    DictionaryEncoding given = field.getDictionary();
                    DictionaryEncoding own = given == null
                            ? null
                            : new DictionaryEncoding(ids.getAndIncrement(), given.isOrdered(), given.getIndexType());
                    return new Field(
                            field.getName(),
                            new FieldType(field.isNullable(), field.getType(), own, field.getMetadata()),
                            renumbered(field.getChildren(), ids));
                })
                .toList();
    }

    /** Metadata, dictionary ids and the names of a list's or a map's parts may differ. */
    static void checkSame(Schema first, int firstSender, Schema given) {
        List<String> expected = first.getFields().stream().map(Field::getName).toList();
        List<String> found = given.getFields().stream().map(Field::getName).toList();
        if (!expected.equals(found)) {
            throw difference("It has the columns " + found, firstSender, expected.toString());
        }
        for (int i = 0; i < expected.size(); i++) {
            String expectedType = describe(first.getFields().get(i), true);
            String foundType = describe(given.getFields().get(i), true);
            if (!expectedType.equals(foundType)) {
                throw difference("Its column '" + found.get(i) + "' is " + foundType, firstSender, expectedType);
            }
        }
    }

    private static StatusRuntimeException difference(String found, int firstSender, String expected) {
        return GrpcStatuses.invalid(found + ", but sender " + firstSender + " has " + expected + ".");
    }

    private static String describe(Field field, boolean namesCount) {
        ArrowType type = field.getType();
        boolean named = namesCount && (type instanceof ArrowType.Struct || type instanceof ArrowType.Union);
        List<String> children = field.getChildren().stream()
                .map(child -> (named ? child.getName() + ": " : "") + describe(child, !(type instanceof ArrowType.Map)))
                .toList();
        DictionaryEncoding encoding = field.getDictionary();
        return type
                + (children.isEmpty() ? "" : children.toString())
                + (encoding == null
                        ? ""
                        : (encoding.isOrdered() ? " in an ordered" : " in a") + " dictionary indexed by "
                                + encoding.getIndexType())
                + (field.isNullable() ? "" : " not null");
    }
}
