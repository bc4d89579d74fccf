package io.tailrace.jobs.sql;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes random queries whose answers SQL fully determines, over the tables of {@link #TABLES}. Each relation's columns are
 * c0, c1 and so on.
 */
final class QueryGenerator {
    /** Large, with a hot key, of middling size, small, and empty. Keys repeat, overlap in part, and are sometimes null. */
    static final Map<String, String> TABLES = Map.of(
            "big", table(150, "hash(i) % 19", "INT"),
            "hot", table(120, "CASE WHEN i % 5 < 2 THEN 3 WHEN i % 5 = 2 THEN 0 ELSE hash(i, 9) % 25 END", "BIGINT"),
            "mid", table(45, "hash(i, 7) % 23 + 4", "SMALLINT"),
            "dim", table(12, "i * 2", "DECIMAL(9,0)"),
            "nothing", table(0, "i", "BIGINT"));

    private static final List<String> NAMES =
            List.of("big", "big", "big", "hot", "hot", "mid", "mid", "mid", "dim", "dim", "nothing");
    private static final List<Type> COLUMNS = List.of(
            Type.INTEGER, Type.INTEGER, Type.DECIMAL, Type.DOUBLE, Type.TEXT, Type.DATE, Type.OTHER, Type.OTHER);

    private final Random random;
    private int aliases;

    private enum Type {
        INTEGER,
        DECIMAL,
        DOUBLE,
        TEXT,
        DATE,
        BOOLEAN,
        OTHER
    }

    private record Value(String sql, Type type) {}

    private record Rows(String sql, List<Type> types) {}

    /** A relation in a FROM clause. */
    private record Source(String sql, List<Value> columns) {}

    /** @param ordered whether the order of the rows is part of the answer */
    record Generated(String sql, boolean ordered) {}

    QueryGenerator(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
    }

    /** Doubles are quarters, so that their sums are exact in any order. */
    private static String table(int rows, String key, String keyType) {
        return """
                SELECT nullif(%s, 0)::%s AS c0, nullif(hash(i, 1) %% 7, 5)::INT AS c1,
                    (nullif(hash(i, 2) %% 40, 1)::INT / 2)::DECIMAL(7,2) AS c2, nullif(hash(i, 3) %% 30, 2)::INT / 4 - 2 AS c3,
                    ['a', 'A', 'b', 'B', '', 'é', 'it''s', NULL][1 + (hash(i, 4) %% 8)::INT] AS c4,
                    DATE '2020-01-01' + nullif(hash(i, 5) %% 9, 3)::INT AS c5, to_days((hash(i, 6) %% 3)::INT) AS c6,
                    [i %% 3, nullif(i %% 2, 1)] AS c7
                FROM range(%d) t(i)""".formatted(key, keyType, rows);
    }

    Generated next() {
        if (chance(12)) {
            return new Generated(inInputOrder().sql(), true);
        }
        Rows rows = rows(1 + random.nextInt(3));
        return chance(3)
                ? new Generated(
                        "SELECT * FROM (" + rows.sql() + ") ORDER BY "
                                + totalOrder(rows.types().size()),
                        true)
                : new Generated(rows.sql(), false);
    }

    private boolean chance(int oneIn) {
        return random.nextInt(oneIn) == 0;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private String one(String... choices) {
        return pick(List.of(choices));
    }

    private List<Value> some(List<Value> values, int most) {
        List<Value> shuffled = new ArrayList<>(values);
        Collections.shuffle(shuffled, random);
        return new ArrayList<>(shuffled.subList(0, 1 + random.nextInt(Math.min(most, values.size()))));
    }

    private static String list(List<Value> values) {
        return values.stream().map(Value::sql).collect(joining(", "));
    }

    private static Rows select(String modifier, List<Value> values, String rest) {
        String items = IntStream.range(0, values.size())
                .mapToObj(i -> values.get(i).sql() + " AS c" + i)
                .collect(joining(", "));
        return new Rows(
                "SELECT " + modifier + items + " FROM " + rest,
                values.stream().map(Value::type).toList());
    }

    private String direction() {
        return one("", "", " DESC", " NULLS FIRST", " DESC NULLS FIRST");
    }

    private String totalOrder(int width) {
        return IntStream.range(0, width).mapToObj(i -> "c" + i + direction()).collect(joining(", "));
    }

    private String totalOrder(Source source) {
        return source.columns().stream()
                .map(column -> column.sql() + direction())
                .collect(joining(", "));
    }

    private Source source(int depth) {
        if (depth <= 0) {
            return named(pick(NAMES), COLUMNS);
        }
        Rows rows = rows(depth);
        return named("(" + rows.sql() + ")", rows.types());
    }

    private Source below(int depth) {
        return source(chance(3) ? 0 : depth - 1);
    }

    private Source named(String relation, List<Type> types) {
        String alias = "t" + aliases++;
        return new Source(
                relation + " " + alias,
                IntStream.range(0, types.size())
                        .mapToObj(i -> new Value(alias + ".c" + i, types.get(i)))
                        .toList());
    }

    /** A column, or else a constant, of that type. The first columns, which are the keys, are the likeliest. */
    private Value column(Source source, Type type) {
        List<Value> fitting = source.columns().stream()
                .filter(column -> column.type() == type)
                .toList();
        if (!fitting.isEmpty()) {
            return chance(2) ? fitting.get(0) : pick(fitting);
        }
        return new Value(
                switch (type) {
                    case INTEGER -> "3";
                    case DECIMAL -> "3.00";
                    case DOUBLE -> "1.5::DOUBLE";
                    case TEXT -> "'a'";
                    case DATE -> "DATE '2020-01-02'";
                    case BOOLEAN, OTHER -> "true";
                },
                type);
    }

    private Value number(Source source) {
        return column(source, pick(List.of(Type.INTEGER, Type.INTEGER, Type.INTEGER, Type.DECIMAL, Type.DOUBLE)));
    }

    private Value expression(Source source) {
        String integer = column(source, Type.INTEGER).sql();
        return switch (random.nextInt(9)) {
            case 0 -> new Value("(" + integer + " % 3)", Type.INTEGER);
            case 1 -> new Value("coalesce(" + integer + ", 1)", Type.INTEGER);
            case 2 -> new Value("upper(" + column(source, Type.TEXT).sql() + ")", Type.TEXT);
            case 3 -> new Value("(" + condition(source) + ")", Type.BOOLEAN);
            case 4 -> new Value("CASE WHEN " + condition(source) + " THEN " + integer + " END", Type.INTEGER);
            default -> pick(source.columns());
        };
    }

    private String condition(Source source) {
        return switch (random.nextInt(8)) {
            case 0 -> pick(source.columns()).sql() + one(" IS NULL", " IS NOT NULL");
            case 1 -> column(source, Type.TEXT).sql() + one(" = 'a'", " <> 'b'", " COLLATE nocase = 'a'", " LIKE '%s'");
            case 2 -> number(source).sql() + one(" IN (1, 2, 3, 5, 8, 13, 21)", " NOT IN (2, 4)", " BETWEEN 2 AND 9");
            case 3 -> "(" + condition(source) + one(" OR ", " AND ") + condition(source) + ")";
            default ->
                number(source).sql()
                        + one(" < ", " > ", " <> ", " = ", " >= ")
                        + (chance(3) ? number(source).sql() : random.nextInt(9));
        };
    }

    private String maybeWhere(Source source) {
        return chance(3) ? " WHERE " + condition(source) : "";
    }

    private String equality(Source left, Source right) {
        String operator = chance(5) ? " IS NOT DISTINCT FROM " : " = ";
        return "("
                + switch (random.nextInt(10)) {
                    case 0 ->
                        column(left, Type.TEXT).sql()
                                + (chance(4) ? " COLLATE nocase" : "")
                                + operator
                                + column(right, Type.TEXT).sql();
                    case 1 ->
                        column(left, Type.DATE).sql()
                                + one("", "::TIMESTAMP")
                                + operator
                                + column(right, Type.DATE).sql();
                    case 2 ->
                        column(left, Type.INTEGER).sql() + " + 1" + operator
                                + number(right).sql();
                    case 3, 4 -> number(left).sql() + operator + number(right).sql();
                    default ->
                        column(left, Type.INTEGER).sql()
                                + operator
                                + column(right, Type.INTEGER).sql();
                }
                + ")";
    }

    private String joinCondition(Source left, Source right) {
        String inequality =
                number(left).sql() + one(" < ", " > ", " <> ") + number(right).sql();
        return switch (random.nextInt(10)) {
            case 0 ->
                number(left).sql() + " BETWEEN " + number(right).sql() + " AND "
                        + column(right, Type.INTEGER).sql() + " + 1";
            case 1, 2 -> equality(left, right) + " AND " + equality(left, right);
            case 3 -> equality(left, right) + " AND " + inequality;
            case 4 -> equality(left, right) + " AND " + condition(pick(List.of(left, right)));
            default -> equality(left, right);
        };
    }

    private Rows rows(int depth) {
        return switch (random.nextInt(20)) {
            case 0, 1, 2, 3, 4 -> join(depth);
            case 5, 6, 7, 8 -> aggregate(below(depth));
            case 9, 10, 11 -> subquery(below(depth), below(depth));
            case 12, 13 -> window(below(depth));
            case 14 -> setOperation(depth);
            case 15 -> distinct(below(depth));
            case 16 -> limit(below(depth));
            case 17 -> cte(depth);
            case 18 -> rare(below(depth));
            default -> chance(3) ? inInputOrder() : project(below(depth));
        };
    }

    private Rows project(Source source) {
        List<Value> values = Stream.generate(() -> expression(source))
                .limit(1 + random.nextInt(4))
                .toList();
        return select("", values, source.sql() + " WHERE " + condition(source));
    }

    private Rows join(int depth) {
        return join(below(depth), below(depth));
    }

    private Rows join(Source left, Source right) {
        String kind = one("", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI");
        List<Value> values = some(left.columns(), 2);
        values.add(0, column(left, Type.INTEGER));
        if (!kind.matches("SEMI|ANTI")) {
            values.add(random.nextInt(2), column(right, Type.INTEGER));
            values.addAll(some(right.columns(), 2));
        }
        return select(
                "",
                values,
                left.sql() + " " + kind + " JOIN " + right.sql() + " ON " + joinCondition(left, right)
                        + maybeWhere(left));
    }

    private Value aggregateCall(Source source) {
        Value number = number(source);
        Value any = pick(source.columns());
        String integer = column(source, Type.INTEGER).sql();
        String filter = chance(5) ? " FILTER (WHERE " + condition(source) + ")" : "";
        return switch (random.nextInt(16)) {
            case 0, 1 -> new Value("count(*)" + filter, Type.INTEGER);
            case 2 -> new Value("count(" + any.sql() + ")" + filter, Type.INTEGER);
            case 3, 4 -> new Value("sum(" + number.sql() + ")" + filter, number.type());
            case 5, 6 -> new Value(one("min(", "max(") + any.sql() + ")" + filter, any.type());
            case 7, 8 -> new Value("avg(" + number.sql() + ")" + filter, Type.OTHER);
            case 9 -> new Value("count(DISTINCT " + any.sql() + ")" + filter, Type.INTEGER);
            case 10 -> new Value("sum(DISTINCT " + number.sql() + ")" + filter, number.type());
            case 11 ->
                new Value(
                        "round(" + one("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop") + "("
                                + number.sql() + ")" + filter + " + pi(), 4)",
                        Type.OTHER);
            case 12 -> new Value(one("bool_and(", "bool_or(") + condition(source) + ")" + filter, Type.BOOLEAN);
            case 13 ->
                new Value(
                        one("bit_and(", "bit_or(", "bit_xor(", "any_value(0 * ") + integer + "::BIGINT)" + filter,
                        Type.INTEGER);
            case 14 ->
                new Value(
                        one("list(", "first(", "string_agg(") + integer + " ORDER BY " + integer + direction() + ")"
                                + filter,
                        Type.OTHER);
            default ->
                new Value(
                        one("median(", "avg(DISTINCT ", "approx_count_distinct(") + integer + ")" + filter, Type.OTHER);
        };
    }

    private Rows aggregate(Source source) {
        List<Value> keys = chance(4) ? List.of() : chance(4) ? List.of(expression(source)) : some(source.columns(), 3);
        keys = keys.stream().filter(key -> key.sql().contains(".c")).toList();
        List<Value> values = new ArrayList<>(keys);
        Stream.generate(() -> aggregateCall(source))
                .limit(1 + random.nextInt(3))
                .forEach(values::add);
        String groupBy = list(keys);
        if (!keys.isEmpty() && chance(4)) {
            String first = keys.get(0).sql();
            groupBy = one(
                    "ROLLUP (" + groupBy + ")",
                    "CUBE (" + groupBy + ")",
                    "GROUPING SETS ((" + groupBy + "), (" + first + "))");
            values.add(new Value("grouping(" + pick(keys).sql() + ")", Type.INTEGER));
        }
        return select(
                "",
                values,
                source.sql()
                        + maybeWhere(source)
                        + (keys.isEmpty() ? "" : " GROUP BY " + groupBy)
                        + (chance(6) ? " HAVING count(*) > 2" : ""));
    }

    private Rows subquery(Source outer, Source inner) {
        String from =
                " FROM " + inner.sql() + (chance(2) ? " WHERE " + joinCondition(outer, inner) : maybeWhere(inner));
        String left = number(outer).sql();
        String right = number(inner).sql();
        List<Value> values = some(outer.columns(), 3);
        String test = switch (random.nextInt(8)) {
            case 0, 1 -> one("", "NOT ") + "EXISTS (SELECT 1" + from + ")";
            case 2, 3, 4 -> left + one(" IN", " NOT IN", " NOT IN") + " (SELECT " + right + from + ")";
            case 5 -> left + one(" > ANY", " <= ALL") + " (SELECT " + right + from + ")";
            case 6 ->
                "(" + left + ", " + column(outer, Type.TEXT).sql() + ")" + one(" IN", " NOT IN") + " (SELECT " + right
                        + ", " + column(inner, Type.TEXT).sql() + from + ")";
            default -> left + " < (SELECT " + one("max(", "count(", "avg(") + right + ")" + from + ")";
        };
        if (chance(3)) {
            values.add(
                    chance(2)
                            ? new Value("(" + test + ")", Type.BOOLEAN)
                            : new Value("(SELECT " + one("count(", "min(") + right + ")" + from + ")", Type.OTHER));
            return select("", values, outer.sql());
        }
        return select("", values, outer.sql() + " WHERE " + test + (chance(6) ? " OR " + condition(outer) : ""));
    }

    /** Rows that tie in a total order are the same, so it does not matter which of them gets which number. */
    private Rows window(Source source) {
        List<Value> values = some(source.columns(), 3);
        Value number = number(source);
        String partition = chance(5)
                ? ""
                : "PARTITION BY " + (chance(4) ? expression(source).sql() : list(some(source.columns(), 2)));
        values.add(
                switch (random.nextInt(5)) {
                    case 0 ->
                        new Value(
                                "row_number() OVER (" + partition + " ORDER BY " + totalOrder(source) + ")",
                                Type.INTEGER);
                    case 1 ->
                        new Value(
                                "lag(" + number.sql() + ") OVER (" + partition + " ORDER BY " + totalOrder(source)
                                        + ")",
                                number.type());
                    case 2 ->
                        new Value(
                                one("rank", "dense_rank") + "() OVER (" + partition + " ORDER BY "
                                        + pick(source.columns()).sql() + ")",
                                Type.INTEGER);
                    default ->
                        new Value(
                                "sum(" + number.sql() + ") OVER (" + partition
                                        + one(
                                                "",
                                                " ORDER BY "
                                                        + pick(source.columns()).sql()) + ")",
                                number.type());
                });
        if (chance(3)) {
            values.add(new Value("count(*) OVER (PARTITION BY " + list(some(source.columns(), 2)) + ")", Type.INTEGER));
        }
        return select(
                "",
                values,
                source.sql()
                        + (chance(5)
                                ? " QUALIFY rank() OVER (" + partition + " ORDER BY " + number.sql() + ") < 3"
                                : ""));
    }

    private Rows setOperation(int depth) {
        List<Type> types = Stream.generate(
                        () -> pick(List.of(Type.INTEGER, Type.INTEGER, Type.TEXT, Type.DATE, Type.DOUBLE)))
                .limit(1 + random.nextInt(2))
                .toList();
        String operator = one(
                ") UNION ALL (",
                ") UNION ALL (",
                ") UNION (",
                ") INTERSECT (",
                ") INTERSECT ALL (",
                ") EXCEPT (",
                ") EXCEPT ALL (");
        return new Rows(
                Stream.generate(() -> below(depth))
                        .limit(chance(4) ? 3 : 2)
                        .map(source -> select(
                                        "",
                                        types.stream()
                                                .map(type -> column(source, type))
                                                .toList(),
                                        source.sql() + maybeWhere(source))
                                .sql())
                        .collect(joining(operator, "(", ")")),
                types);
    }

    private Rows distinct(Source source) {
        return chance(2)
                ? select("DISTINCT ", some(source.columns(), 3), source.sql())
                : select(
                        "DISTINCT ON (" + list(some(source.columns(), 2)) + ") ",
                        some(source.columns(), 3),
                        source.sql() + " ORDER BY " + totalOrder(source));
    }

    private Rows limit(Source source) {
        String clause = one(" LIMIT 1", " LIMIT 7", " LIMIT 30", " LIMIT 9 OFFSET 4", " OFFSET 11", " LIMIT 20%");
        List<Value> values = some(source.columns(), 3);
        values.add(expression(source));
        return select("", values, source.sql() + " ORDER BY " + totalOrder(source) + clause);
    }

    /** A CTE with two readers. If they saw different values of its volatile column, their join would be empty. */
    private Rows cte(int depth) {
        Source source = below(depth);
        String name = "w" + aliases++;
        List<Value> values = some(source.columns(), 3);
        values.add(0, column(source, Type.INTEGER));
        List<Type> types = values.stream().map(Value::type).toList();
        Source left = named(name, types);
        Source right = named(name, types);
        Rows body;
        if (chance(3)) {
            String id = ".c" + values.size();
            values.add(new Value(one("uuid()", "random()"), Type.OTHER));
            body = select(
                    "",
                    some(right.columns(), 2),
                    left.sql() + " JOIN " + right.sql() + " ON " + alias(left) + id + " = " + alias(right) + id);
        } else {
            Rows grouped = aggregate(right);
            body = join(left, chance(2) ? right : named("(" + grouped.sql() + ")", grouped.types()));
        }
        return new Rows(
                "WITH " + name + " AS " + one("MATERIALIZED ", "") + "("
                        + select("", values, source.sql()).sql() + ") " + body.sql(),
                body.types());
    }

    private static String alias(Source source) {
        return source.sql().substring(source.sql().lastIndexOf(' ') + 1);
    }

    private Rows rare(Source source) {
        Value integer = column(source, Type.INTEGER);
        Value text = column(source, Type.TEXT);
        Value count = new Value("count(*)", Type.INTEGER);
        return switch (random.nextInt(9)) {
            case 0 -> select("", List.of(count), source.sql() + " GROUP BY " + text.sql() + " COLLATE nocase");
            case 1 ->
                select(
                        "",
                        List.of(integer, text),
                        source.sql() + " ORDER BY " + text.sql() + " COLLATE nocase, c0, c1 LIMIT 9");
            case 2 ->
                select("", List.of(text, new Value("unnest([" + integer.sql() + ", 1])", Type.INTEGER)), source.sql());
            case 3 ->
                select(
                        "",
                        List.of(integer, new Value("u", Type.INTEGER)),
                        source.sql() + ", range(" + integer.sql() + "::INT % 3) r(u)");
            case 4 ->
                select(
                        "",
                        List.of(new Value("count(DISTINCT u)", Type.INTEGER)),
                        source.sql() + ", (SELECT uuid() AS u FROM " + pick(NAMES) + " WHERE c1 = 1)");
            case 5 ->
                select(
                        "",
                        List.of(integer, new Value("v", Type.TEXT)),
                        source.sql() + one(" LEFT", " FULL", "")
                                + " JOIN (VALUES (3, 'x'), (NULL, 'y'), (4, NULL)) l(k, v) ON k = " + integer.sql());
            case 6 ->
                select(
                        "",
                        List.of(integer, new Value("m", Type.INTEGER)),
                        source.sql() + " ASOF" + one("", " LEFT") + " JOIN (SELECT DISTINCT c0 AS k, c1 AS m FROM "
                                + pick(NAMES) + ") ON k = " + integer.sql() + " AND "
                                + number(source).sql() + " >= m");
            case 7 ->
                select(
                        "",
                        List.of(new Value("list_transform([1, 2], lambda c0: c0 + " + integer.sql() + ")", Type.OTHER)),
                        source.sql() + " WHERE random() < 2");
            default ->
                select(
                        "",
                        List.of(new Value("list(c0)", Type.OTHER)),
                        "(" + select("", List.of(integer), source.sql()).sql() + " ORDER BY c0" + direction() + ")");
        };
    }

    /** One DuckDB keeps the order of a table's files. */
    private Rows inInputOrder() {
        Source source = source(0);
        List<Value> values = some(source.columns(), 3);
        if (chance(3)) {
            values.add(new Value("row_number() OVER ()", Type.INTEGER));
        }
        return select("", values, source.sql() + maybeWhere(source) + one("", " LIMIT 8", " LIMIT 60 OFFSET 30"));
    }
}
