package io.tailrace.jobs.internal.sql.analysis;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.tailrace.jobs.internal.duckdb.DuckDb;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A query as DuckDB has parsed and bound it: names are resolved, views and macros are expanded, casts are explicit and
 * subqueries are joins. Every table and stage must be an empty table in the session, which {@link #prepare} has set up.
 */
public final class BoundPlan {
    /** Each level of an expression takes up to three, and views and subqueries add theirs. */
    private static final int MAX_JSON_DEPTH = 20_000;

    private static final ObjectMapper JSON = JsonMapper.builder(JsonFactory.builder()
                    .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_JSON_DEPTH)
                            .build())
                    .build())
            .build();

    private static final String PRESERVES_ORDER = "LOGICAL_(PROJECTION|LIMIT|FILTER|MATERIALIZED_CTE)";

    private static volatile @Nullable String otherOptimizers;

    /** DuckDB spells a constant NaN in a way that Jackson does not read. */
    private static final Pattern STRING_OR_NAN = Pattern.compile("(\"(?:[^\"\\\\]++|\\\\.)*+\")|-?NAN");

    private final JsonNode unoptimized;
    private final JsonNode pushedDown;
    private final FunctionVolatility functions;

    private BoundPlan(JsonNode unoptimized, JsonNode pushedDown, FunctionVolatility functions) {
        this.unoptimized = unoptimized;
        this.pushedDown = pushedDown;
        this.functions = functions;
    }

    /**
     * Disables all optimizers but filter pushdown, which turns conditions into joins. It looks at no data, so
     * what holds for its plan holds for the statement on any rows.
     */
    public static void prepare(DuckDb duckDb, DuckDbSession session) {
        String others = otherOptimizers;
        if (others == null) {
            others = session.texts(
                            "SELECT string_agg(name, ',') FROM duckdb_optimizers() WHERE name <> 'filter_pushdown'")
                    .get(0)
                    .get(0);
            otherOptimizers = others;
        }
        duckDb.disableOptimizers(List.of(others.split(",")));
        duckDb.set("delim_join_as_cte", false);
    }

    /** Undoes {@link #prepare}. */
    public static void restore(DuckDb duckDb) {
        duckDb.disableOptimizers(List.of());
        duckDb.set("delim_join_as_cte", true);
    }

    /** Throws {@link UnsoundPlanException} if DuckDB cannot show the query's plan. */
    public static BoundPlan of(DuckDbSession session, String select) {
        String call = "json_serialize_plan(" + SqlText.literal(select) + ", skip_null := true, optimize := ";
        List<String> plans = session.texts("SELECT " + call + "false)::VARCHAR, " + call + "true)::VARCHAR")
                .get(0);
        return new BoundPlan(parse(plans.get(0)), parse(plans.get(1)), FunctionVolatility.builtIn(session));
    }

    /**
     * Like {@link #of}, for a query that the planner wrote. Its joins' conditions are in place already, so it costs half,
     * unless it has a volatile call: it matters to which side of a join DuckDB then moves a filter.
     */
    public static BoundPlan asWritten(DuckDbSession session, String select) {
        JsonNode plan = parse(session.texts("SELECT json_serialize_plan(" + SqlText.literal(select)
                        + ", skip_null := true, optimize := false)::VARCHAR")
                .get(0)
                .get(0));
        FunctionVolatility functions = FunctionVolatility.builtIn(session);
        Set<String> called = new TreeSet<>();
        BoundExpressions.collectFunctions(plan, called);
        return called.stream().anyMatch(functions::isVolatile)
                ? of(session, select)
                : new BoundPlan(plan, plan, functions);
    }

    private static JsonNode parse(String text) {
        String problem;
        try {
            JsonNode reply = JSON.readTree(
                    text.contains("NAN")
                            ? STRING_OR_NAN.matcher(text).replaceAll(token -> token.group(1) == null ? "NaN" : "$1")
                            : text);
            if (!reply.required("error").asBoolean()) {
                return reply.required("plans").required(0);
            }
            problem = reply.path("error_message").asText();
        } catch (StreamConstraintsException e) {
            throw new UnsoundPlanException("has a plan that is nested more than " + MAX_JSON_DEPTH
                    + " levels deep, which is the limit. Split it into several stages.");
        } catch (JsonProcessingException e) {
            problem = e.getOriginalMessage();
        }
        throw new UnsoundPlanException("cannot be analysed, because DuckDB does not show its plan (" + problem
                + "). Name each file that it reads as a table of the job, or move it into the closing SELECT.");
    }

    /** The table or stage that a node scans, if it does. */
    static Optional<String> relation(JsonNode node) {
        return BoundExpressions.function(node).equals("seq_scan")
                ? Optional.of(node.required("function_data").required("table").asText())
                : Optional.empty();
    }

    /** For each table and stage that the query reads, 1 if it is sure to be scanned at most once, and otherwise 2. */
    public Map<String, Integer> scans() {
        return scans(unoptimized, new HashMap<>());
    }

    private static Map<String, Integer> scans(JsonNode node, Map<Integer, Map<String, Integer>> ctes) {
        String type = node.path("type").asText();
        JsonNode children = node.path("children");
        Map<String, Integer> scans = new TreeMap<>();
        relation(node).ifPresent(name -> scans.put(name, 1));
        if (type.equals("LOGICAL_CTE_REF")) {
            return ctes.getOrDefault(node.path("cte_index").asInt(), scans);
        } else if (type.equals("LOGICAL_MATERIALIZED_CTE")
                && !node.path("materialize").asText().equals("CTE_MATERIALIZE_ALWAYS")) {
            // DuckDB may copy it to each place that uses it.
            ctes.put(node.path("table_index").asInt(), scans(children.get(0), ctes));
            return scans(children.get(1), ctes);
        }
        for (JsonNode child : children) {
            scans(child, ctes).forEach((name, times) -> scans.merge(name, times, (one, other) -> 2));
        }
        if (type.equals("LOGICAL_RECURSIVE_CTE")) {
            scans.replaceAll((name, times) -> 2);
        }
        return scans;
    }

    /** For each table and stage that is on the probe side of joins, those from which the joins build. */
    public Map<String, List<String>> buildsBefore() {
        return ScanOrder.buildsBefore(pushedDown);
    }

    /**
     * Refuses a stage that calls a function whose value would differ between stages or workers.
     *
     * @param calls the functions in the stage's text, because those in a table function's arguments leave no trace here
     * @param onEveryWorker whether each worker would also draw its own random arguments
     */
    public void checkDeterministic(Set<String> calls, boolean onEveryWorker) {
        Set<String> called = new TreeSet<>();
        BoundExpressions.collectFunctions(unoptimized, called);
        boolean hasTableFunction = unoptimized.findParents("column_indexes").stream()
                .anyMatch(get -> relation(get).isEmpty());
        for (String call : hasTableFunction ? calls : Set.<String>of()) {
            if (onEveryWorker && functions.isVolatile(call) && !called.contains(call)) {
                throw UnsoundPlanException.cannotAnalyse(call + "() in the arguments of a table function");
            }
            called.add(call);
        }
        for (String call : called) {
            if (functions.isPerQuery(call)) {
                throw new UnsoundPlanException(
                        "calls " + call + ", which would have another value in each stage and on each "
                                + "worker. Write the value out, or use it in the closing SELECT.");
            }
        }
    }

    /** Whether a column of the result has a collation. The query must be a {@code SELECT *}. */
    public boolean hasCollatedOutput() {
        return BoundExpressions.isCollated(unoptimized.path("expressions"));
    }

    /** The table or stage in whose order the query's rows come, if they take it from one. */
    public Optional<String> orderSource() {
        List<JsonNode> operators = orderPreservingPath();
        return relation(operators.get(operators.size() - 1));
    }

    /** From the root down, the operators that preserve their input's order, and then the one that sets it. */
    private List<JsonNode> orderPreservingPath() {
        List<JsonNode> operators = new ArrayList<>();
        Map<Integer, JsonNode> ctes = new HashMap<>();
        JsonNode node = unoptimized;
        while (node != null) {
            operators.add(node);
            String type = node.path("type").asText();
            JsonNode children = node.path("children");
            if (type.equals("LOGICAL_MATERIALIZED_CTE")) {
                ctes.put(node.path("table_index").asInt(), children.get(0));
            }
            node = type.equals("LOGICAL_CTE_REF")
                    ? ctes.get(node.path("cte_index").asInt())
                    : type.matches(PRESERVES_ORDER) ? children.get(children.size() - 1) : null;
        }
        return operators;
    }

    /**
     * The keys of a closing ORDER BY, if there is one. A key that is not one of the result's columns has no name.
     *
     * @param names the name for each column index of the result
     */
    public List<SortKey> order(IntFunction<String> names) {
        List<JsonNode> operators = orderPreservingPath();
        IntFunction<String> named = names;
        for (JsonNode operator : operators) {
            if (operator.path("type").asText().equals("LOGICAL_PROJECTION")) {
                named = below(BoundExpressions.copies(operator.path("expressions")), named);
            }
        }
        List<SortKey> keys = new ArrayList<>();
        for (JsonNode order : operators.get(operators.size() - 1).path("orders")) {
            OptionalInt column = BoundExpressions.column(order.path("expression"));
            keys.add(new SortKey(
                    column.isPresent() ? named.apply(column.getAsInt()) : "",
                    order.path("type").asText().equals("DESCENDING"),
                    order.path("null_order").asText().contains("FIRST")));
        }
        return keys;
    }

    /** Names a projection's input columns after the first named column that copies each. */
    private static IntFunction<String> below(Map<Integer, Integer> copies, IntFunction<String> above) {
        return source -> new TreeMap<>(copies)
                .entrySet().stream()
                        .filter(copy -> copy.getValue() == source)
                        .map(copy -> above.apply(copy.getKey()))
                        .filter(name -> !name.isEmpty())
                        .findFirst()
                        .orElse("");
    }

    /** The result's column indexes of the leading keys of {@link #order}. */
    public List<Integer> orderedColumns() {
        return order(String::valueOf).stream()
                .takeWhile(key -> !key.column().isEmpty())
                .map(key -> Integer.valueOf(key.column()))
                .toList();
    }

    /** The table or stage whose rows the query passes on, if it neither combines nor limits them. */
    public Optional<String> uncombinedSource() {
        JsonNode node = unoptimized;
        while (node.path("type").asText().matches("LOGICAL_(PROJECTION|FILTER|ORDER_BY)")) {
            node = node.required("children").required(0);
        }
        return relation(node);
    }

    /**
     * Where each of the query's columns comes from.
     *
     * @throws UnsoundPlanException if the plan has an operator that is not known here
     */
    public List<ColumnLineage> lineage() {
        return ColumnLineage.of(new BoundPlanReader(functions).read(unoptimized));
    }

    /**
     * How a stage runs.
     *
     * @param singleNode whether worker 0 can run it alone. Otherwise every worker runs it.
     * @param hasPieces whether it is partial, and its rows need combining
     * @param warnings why they cannot be combined, as predicates to follow the stage's name
     */
    public record Placement(boolean singleNode, boolean hasPieces, List<String> warnings) {}

    /**
     * Decides how a stage runs.
     *
     * @param hasReader whether a later statement could combine the stage's pieces
     * @throws UnsoundPlanException if the workers' rows together could differ from one DuckDB's, other than as
     *     {@code partial} allows
     */
    public Placement place(Function<String, Relation> relations, boolean partial, boolean hasReader) {
        if (scans().keySet().stream().map(relations).allMatch(Relation::isWholeOnFirstWorker)) {
            return new Placement(true, false, List.of());
        }
        LogicalOperator plan = logicalPlan();
        ColocationChecker colocation =
                new ColocationChecker(relations, partial, () -> hasReader && isSoundAsPartial(relations));
        boolean singleNode = colocation.of(plan).replicated();
        return partial ? PartialResultChecker.check(plan, colocation) : new Placement(singleNode, false, List.of());
    }

    private boolean isSoundAsPartial(Function<String, Relation> relations) {
        try {
            return place(relations, true, false).warnings().isEmpty();
        } catch (UnsoundPlanException alsoRefused) {
            return false;
        }
    }

    /** Throws {@link UnsoundPlanException} if a runtime filter on a stage that the query reads could change its answer. */
    public void checkFilters(Function<String, Relation> relations) {
        if (scans().keySet().stream()
                .map(relations)
                .anyMatch(read -> !read.filters().isEmpty())) {
            new RuntimeFilterChecker(relations).check(logicalPlan());
        }
    }

    private LogicalOperator logicalPlan() {
        return new BoundPlanReader(functions).read(pushedDown);
    }
}
