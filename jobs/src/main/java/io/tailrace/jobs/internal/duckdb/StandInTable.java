package io.tailrace.jobs.internal.duckdb;

import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.duckdb.DuckDBColumnType;
import org.duckdb.DuckDBDataChunkWriter;
import org.duckdb.DuckDBFunctions;
import org.duckdb.DuckDBLogicalType;
import org.duckdb.DuckDBTableFunction;
import org.duckdb.DuckDBTableFunctionBindInfo;
import org.duckdb.DuckDBTableFunctionBuilder;
import org.duckdb.DuckDBTableFunctionCallInfo;
import org.duckdb.DuckDBTableFunctionInitInfo;

/**
 * A table function that has a table's types and row count, and none of its data. DuckDB optimises a query over it as it
 * would over the table, opens no file, and can write no fact about the data into the plan. Reading it is an error.
 */
public final class StandInTable implements DuckDBTableFunction<Boolean, Boolean, Boolean> {
    /** Its arguments are the table's number, its rows, and its columns' types. */
    public static final String FUNCTION = "tailrace_stand_in";

    private static final Pattern DECIMAL = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)");
    private static final Pattern DECLARABLE =
            Pattern.compile("BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|VARCHAR|DATE"
                    + "|TIMESTAMP(_S|_MS|_NS| WITH TIME ZONE)?|" + DECIMAL);

    private StandInTable() {}

    static void register(Connection connection) throws SQLException {
        try (DuckDBTableFunctionBuilder function = DuckDBFunctions.tableFunction()) {
            function.withName(FUNCTION)
                    .withParameters(Long.class, Long.class, String.class)
                    .withProjectionPushdown()
                    .withFunction(new StandInTable())
                    .register(connection);
        }
    }

    /**
     * A SELECT with these columns. The driver cannot declare every type, so the others are cast from text. Over the
     * real table, such a cast does nothing.
     */
    public static String select(int number, long rows, List<String> names, List<String> types) {
        StringJoiner declared = new StringJoiner(";");
        StringJoiner values = new StringJoiner(", ");
        for (int i = 0; i < names.size(); i++) {
            boolean declarable = DECLARABLE.matcher(types.get(i)).matches();
            declared.add(declarable ? types.get(i) : "VARCHAR");
            values.add(
                    declarable ? SqlText.positional(i) : "CAST(" + SqlText.positional(i) + " AS " + types.get(i) + ")");
        }
        String call = FUNCTION + "(" + number + ", " + rows + ", " + SqlText.literal(declared.toString()) + ")";
        return "SELECT * FROM "
                + (values.toString().contains("CAST") ? "(SELECT " + values + " FROM " + call + ")" : call)
                + names.stream().map(SqlText::identifier).collect(joining(", ", " AS stand_in(", ")"));
    }

    @Override
    public Boolean bind(DuckDBTableFunctionBindInfo call) throws SQLException {
        String[] types = call.getParameter(2).getString().split(";", -1);
        for (int i = 0; i < types.length; i++) {
            Matcher decimal = DECIMAL.matcher(types[i]);
            try (DuckDBLogicalType type = decimal.matches()
                    ? DuckDBLogicalType.decimal(Integer.parseInt(decimal.group(1)), Integer.parseInt(decimal.group(2)))
                    : DuckDBLogicalType.of(DuckDBColumnType.valueOf(types[i].replace(' ', '_')))) {
                call.addResultColumn(SqlText.positional(i), type);
            }
        }
        call.setCardinality(call.getParameter(1).getLong(), false);
        return true;
    }

    @Override
    public Boolean init(DuckDBTableFunctionInitInfo call) throws SQLException {
        throw new SQLException("its columns depend on a table's rows");
    }

    @Override
    public long apply(DuckDBTableFunctionCallInfo call, DuckDBDataChunkWriter rows) {
        throw new IllegalStateException("A stand-in has no rows.");
    }
}
