package io.tailrace.jobs.internal.output;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.internal.duckdb.DeclaredSchema;
import io.tailrace.jobs.internal.duckdb.DeclaredSchema.Categories;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.parquet.KeyValueMetadata;
import io.tailrace.jobs.internal.input.parquet.ParquetArrowSchema;
import io.tailrace.jobs.internal.input.parquet.ParquetFooter;
import io.tailrace.jobs.internal.input.parquet.ParquetNode;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.parquet.format.FileMetaData;
import org.jspecify.annotations.Nullable;

/**
 * The select list and the options with which DuckDB's COPY writes rows to Parquet and keeps their meaning, and the
 * corrections that its file then needs. Thread-safe.
 */
final class ParquetCopyOptions {
    private static final ArrowType.Int INT32 = new ArrowType.Int(Integer.SIZE, true);

    private final WorkerContext context;
    private final String codec;
    private final List<String> names;
    private final List<DuckDbType> types;
    private final List<ParquetOutputField> columns = new ArrayList<>();

    /** The values of each column that is written as an ENUM, which keeps their order, by its name. */
    private final Map<String, List<String>> enums = new HashMap<>();

    private final String metadataOption;

    ParquetCopyOptions(RowSchema rowSchema, List<DuckDbType> types, String codec, WorkerContext context) {
        this.context = context;
        this.codec = codec.equals("none") ? "uncompressed" : codec;
        names = rowSchema.sqlNames();
        this.types = types;
        DeclaredSchema declared = rowSchema.declared();
        List<Field> given = declared == null ? rowSchema.schema().getFields() : declared.fields();
        Map<Integer, Categories> categories =
                declared == null ? Map.of() : declared.categories().get();
        List<Field> fields = new ArrayList<>();
        List<String> changed = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            ParquetOutputField column = ParquetOutputField.of(given.get(i), types.get(i), declared != null);
            DictionaryEncoding original = given.get(i).getDictionary();
            DictionaryEncoding dictionary = original == null ? null : dictionary(i, original, categories.get(i));
            Field field = column.field();
            columns.add(column);
            fields.add(new Field(
                    names.get(i),
                    new FieldType(true, field.getType(), dictionary, field.getMetadata()),
                    field.getChildren()));
            if (!column.exact() || !Objects.equals(dictionary, original)) {
                changed.add(names.get(i));
            }
        }
        if (!changed.isEmpty()) {
            context.note(
                    "These columns keep their values but not their exact type: " + String.join(", ", changed) + ".");
        }
        if (declared != null) {
            declared.notes().forEach(context::note);
        }
        metadataOption = metadataOption(rowSchema, fields);
    }

    /**
     * The dictionary that a reader is told to build. It takes the values from the file's dictionary pages, so they are in
     * order, and sure to fit a narrow index, only if all of them are known beforehand.
     */
    private @Nullable DictionaryEncoding dictionary(
            int column, DictionaryEncoding original, @Nullable Categories known) {
        if (!List.of("VARCHAR", "BLOB").contains(types.get(column).name())) {
            return null;
        }
        ArrowType.Int index = original.getIndexType();
        int valueBits = index.getBitWidth() - (index.getIsSigned() ? 1 : 0);
        boolean fits = index.getBitWidth() >= Integer.SIZE
                || (known != null && known.values().size() <= 1 << valueBits);
        boolean ordered = false;
        if (known != null
                && DictionaryPageRewriter.supports(codec)
                && known.values().stream().noneMatch(value -> value.contains("\0"))) {
            ordered = original.isOrdered() && known.uniform();
            if (!known.values().isEmpty()) {
                enums.put(names.get(column), known.values());
            }
        }
        return new DictionaryEncoding(original.getId(), ordered, fits ? index : INT32);
    }

    static String renamingNote(RowSchema rowSchema) {
        List<String> names = rowSchema.sqlNames();
        return "Columns with no name, or the name of another in any letter case, were renamed: "
                + IntStream.range(0, names.size())
                        .filter(i -> !names.get(i).equals(rowSchema.names().get(i)))
                        .mapToObj(i -> "'" + rowSchema.names().get(i) + "' to '" + names.get(i) + "'")
                        .collect(Collectors.joining(", "))
                + ".";
    }

    private String metadataOption(RowSchema rowSchema, List<Field> fields) {
        KeyValueMetadata metadata = new KeyValueMetadata();
        metadata.add(rowSchema.schema().getCustomMetadata());
        if (!names.equals(rowSchema.names())) {
            context.note(renamingNote(rowSchema));
            metadata.dropSchemas();
            metadata.drop("pandas");
        }
        // DuckDB takes the keys as a struct's names, and a value that is not UTF-8 was changed when it was read.
        List<String> keys = List.copyOf(metadata.entries().keySet());
        List<String> spelled = SqlText.distinctNames(keys);
        metadata.entries().forEach((key, value) -> {
            if (!spelled.contains(key) || (key + value).contains("\uFFFD")) {
                metadata.drop(key);
            }
        });
        metadata.notes().forEach(context::note);
        Base64.Encoder base64 = Base64.getEncoder();
        Map<String, String> entries = metadata.entries();
        if (columns.stream().anyMatch(ParquetOutputField::needsArrowSchema)
                || fields.stream().anyMatch(field -> field.getDictionary() != null)) {
            entries.put(
                    ParquetArrowSchema.KEY, base64.encodeToString(new Schema(fields, entries).serializeAsMessage()));
        }
        StringJoiner option = new StringJoiner(", ", ", KV_METADATA {", "}").setEmptyValue("");
        entries.forEach((key, value) -> option.add(SqlText.literal(key) + ": from_base64('"
                + base64.encodeToString(value.getBytes(StandardCharsets.UTF_8)) + "')"));
        return option.toString();
    }

    /**
     * The same rows, with no statistics for the planner. DuckDB writes a column as REQUIRED if statistics say that it has no
     * nulls, so parts would differ. A stream has none anyway. TRY of a bare column has no error to hide.
     */
    static String withoutStatistics(String select) {
        return "SELECT TRY(COLUMNS(*)) FROM (" + select + "\n)";
    }

    /** The same rows, in the types in which they are to be written. */
    String select(String select) {
        StringJoiner replaced = new StringJoiner(", ");
        for (int i = 0; i < names.size(); i++) {
            ParquetOutputField column = columns.get(i);
            List<String> categories = enums.get(names.get(i));
            DuckDbType cast = categories == null
                    ? column.castType()
                    : DuckDbType.scalar(
                            categories.stream().map(SqlText::literal).collect(joining(", ", "ENUM(", ")")));

            String position = "#" + (i + 1);
            String value = column.conversion()
                    .apply(cast.equals(types.get(i)) ? position : "CAST(" + position + " AS " + cast + ")");
            if (!value.equals(position)) {
                replaced.add(value + " AS " + SqlText.identifier(names.get(i)));
            }
        }
        return replaced.length() == 0 ? select : "SELECT * REPLACE (" + replaced + ") FROM (" + select + "\n)";
    }

    String options() {
        return "FORMAT parquet, COMPRESSION " + codec + metadataOption;
    }

    /** Gives a file that DuckDB has written what it could not: field ids, some types, and complete dictionaries. */
    void finish(Path file) throws IOException {
        if (enums.isEmpty() && columns.stream().noneMatch(ParquetOutputField::needsAnnotation)) {
            return;
        }
        Path rewritten = file.resolveSibling("." + file.getFileName() + ".tmp");
        try (FileChannel source = FileChannel.open(file, READ, WRITE)) {
            FileMetaData footer = ParquetFooter.readWhole(source);
            List<ParquetNode> nodes = ParquetNode.columns(footer.getSchema(), file);
            for (int i = 0; i < columns.size(); i++) {
                if (columns.get(i).needsAnnotation()) {
                    columns.get(i).annotate(nodes.get(i));
                }
            }
            DictionaryPageRewriter dictionaries = new DictionaryPageRewriter(source, footer, enums);
            if (!dictionaries.changesPages()) {
                ParquetFooter.write(footer, source.position(ParquetFooter.offset(source)));
                return;
            }
            try (FileChannel target = FileChannel.open(rewritten, CREATE_NEW, WRITE)) {
                dictionaries.copy(source, target, context::keepAlive);
                ParquetFooter.write(footer, target);
            }
        }
        Files.move(rewritten, file, StandardCopyOption.ATOMIC_MOVE);
    }
}
