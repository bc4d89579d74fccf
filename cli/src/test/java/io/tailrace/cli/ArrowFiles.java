package io.tailrace.cli;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowFileReader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;

/** Arrow IPC through Arrow's own readers and writers. */
final class ArrowFiles {
    /** A file's schema, and each row's values parted by bars, with dictionaries decoded. */
    record Contents(Schema schema, List<String> rows) {}

    /** Fills the vectors and dictionaries for one batch. */
    interface Filler {
        void fill(int batch, VectorSchemaRoot root, DictionaryProvider dictionaries);
    }

    private ArrowFiles() {}

    static Path writeStream(Path file, Schema schema, int batches, Filler filler) throws IOException {
        try (BufferAllocator allocator = new RootAllocator()) {
            Map<Long, Dictionary> used = new HashMap<>();
            List<Field> fields = schema.getFields().stream()
                    .map(field -> DictionaryUtility.toMemoryFormat(field, allocator, used))
                    .toList();
            try (var dictionaries = new DictionaryProvider.MapDictionaryProvider(
                            used.values().toArray(Dictionary[]::new));
                    VectorSchemaRoot root =
                            VectorSchemaRoot.create(new Schema(fields, schema.getCustomMetadata()), allocator);
                    ArrowStreamWriter writer = new ArrowStreamWriter(root, dictionaries, Files.newOutputStream(file))) {
                for (int batch = 0; batch < batches; batch++) {
                    root.allocateNew();
                    used.values().forEach(dictionary -> dictionary.getVector().allocateNew());
                    filler.fill(batch, root, dictionaries);
                    writer.writeBatch();
                }
            }
        }
        return file;
    }

    static Contents read(Path file) throws IOException {
        try (BufferAllocator allocator = new RootAllocator();
                ArrowReader reader = file.toString().endsWith(".arrow")
                        ? new ArrowFileReader(Files.newByteChannel(file), allocator)
                        : new ArrowStreamReader(Files.newInputStream(file), allocator)) {
            VectorSchemaRoot root = reader.getVectorSchemaRoot();
            List<Field> fields = root.getSchema().getFields().stream()
                    .map(field -> DictionaryUtility.toMessageFormat(field, reader, new HashSet<>()))
                    .toList();
            List<String> rows = new ArrayList<>();
            while (reader.loadNextBatch()) {
                IntStream.range(0, root.getRowCount())
                        .forEach(row -> rows.add(root.getFieldVectors().stream()
                                .map(vector -> text(vector, row, reader))
                                .collect(joining("|"))));
            }
            return new Contents(new Schema(fields, root.getSchema().getCustomMetadata()), rows);
        }
    }

    private static String text(FieldVector vector, int row, DictionaryProvider dictionaries) {
        DictionaryEncoding encoding = vector.getField().getDictionary();
        if (vector.isNull(row)) {
            return "null";
        }
        if (encoding != null) {
            return text(
                    dictionaries.lookup(encoding.getId()).getVector(),
                    (int) ((BaseIntVector) vector).getValueAsLong(row),
                    dictionaries);
        }
        if (vector instanceof ListVector list) {
            return IntStream.range(list.getElementStartIndex(row), list.getElementEndIndex(row))
                    .mapToObj(i -> text(list.getDataVector(), i, dictionaries))
                    .toList()
                    .toString();
        }
        return vector.getObject(row).toString();
    }
}
