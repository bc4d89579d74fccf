package io.tailrace.jobs.internal.duckdb;

import io.tailrace.jobs.internal.error.JobErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The schema of the rows in an exchange or a result.
 *
 * @param schema the batches' schema, in which a dictionary-encoded field has the type of its values. Hidden keys follow
 *     the columns that the user sees.
 * @param names the user's name for each column that is not hidden, which may be empty or the same as another
 * @param sqlTypes each field's type in DuckDB, for rows that came from there, and otherwise empty
 * @param declared what a Parquet input says of the visible columns, for an output that can keep it
 */
public record RowSchema(
        Schema schema,
        List<String> names,
        List<String> sqlTypes,
        @Nullable DeclaredSchema declared) {
    private static final Pattern DECIMAL = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)");

    public RowSchema {
        names = List.copyOf(names);
        sqlTypes = List.copyOf(sqlTypes);
    }

    public RowSchema(Schema schema, List<String> names, List<String> sqlTypes) {
        this(schema, names, sqlTypes, null);
    }

    /** Rows that did not come from DuckDB, with no hidden keys. */
    public static RowSchema of(Schema schema) {
        return new RowSchema(
                schema, schema.getFields().stream().map(Field::getName).toList(), List.of());
    }

    /** What {@link DuckDbSession#describe} gives for columns of the commonest types, without the two statements. */
    public static Optional<RowSchema> ofCommonTypes(List<String> names, List<String> sqlTypes) {
        List<String> distinct = SqlText.distinctNames(names);
        List<Field> fields = new ArrayList<>();
        for (String type : sqlTypes) {
            ArrowType exported = exportedType(type);
            if (exported == null) {
                return Optional.empty();
            }
            fields.add(Field.nullable(distinct.get(fields.size()), exported));
        }
        return Optional.of(new RowSchema(new Schema(fields), names, sqlTypes));
    }

    private static @Nullable ArrowType exportedType(String sqlType) {
        Matcher decimal = DECIMAL.matcher(sqlType);
        if (decimal.matches()) {
            return new ArrowType.Decimal(Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)), 128);
        }
        return switch (sqlType) {
            case "BOOLEAN" -> ArrowType.Bool.INSTANCE;
            case "INTEGER" -> new ArrowType.Int(32, true);
            case "BIGINT" -> new ArrowType.Int(64, true);
            case "HUGEINT" -> new ArrowType.Decimal(38, 0, 128);
            case "DOUBLE" -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
            case "DATE" -> new ArrowType.Date(DateUnit.DAY);
            case "VARCHAR" -> ArrowType.Utf8.INSTANCE;
            default -> null;
        };
    }

    public RowSchema withNames(List<String> names) {
        return new RowSchema(schema, names, sqlTypes, declared);
    }

    /** The columns that the user sees, under the user's names. */
    public RowSchema visible() {

        return new RowSchema(
                new Schema(rename(schema.getFields(), names.size(), names::get), schema.getCustomMetadata()),
                names,
                sqlTypes.subList(0, Math.min(sqlTypes.size(), names.size())),
                declared);
    }

    /** The first {@code count} fields, each under the name that is given for its index. */
    public static List<Field> rename(List<Field> fields, int count, IntFunction<String> names) {
        return IntStream.range(0, count)
                .mapToObj(i -> new Field(
                        names.apply(i),
                        fields.get(i).getFieldType(),
                        fields.get(i).getChildren()))
                .toList();
    }

    /** The name of each field in SQL. */
    public List<String> sqlNames() {
        return SqlText.distinctNames(
                schema.getFields().stream().map(Field::getName).toList());
    }

    /** The type of a field, for a message. */
    public String typeOf(int field) {
        return sqlTypes.isEmpty() ? schema.getFields().get(field).getType().toString() : sqlTypes.get(field);
    }

    /** The same schema, for many writers: the input's categories are read once for all of them. */
    public RowSchema withCategoriesReadOnce() {
        DeclaredSchema given = declared;
        if (given == null) {
            return this;
        }
        var once = new FutureTask<>(given.categories()::get);
        return new RowSchema(
                schema,
                names,
                sqlTypes,
                new DeclaredSchema(
                        given.fields(),
                        () -> {
                            once.run();
                            try {
                                return once.get();
                            } catch (InterruptedException | ExecutionException e) {
                                throw JobErrors.explain(e);
                            }
                        },
                        given.notes()));
    }
}
