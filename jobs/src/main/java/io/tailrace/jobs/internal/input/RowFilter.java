package io.tailrace.jobs.internal.input;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The condition of {@code --where}: one SQL expression that gives a row the same answer wherever and however often it is
 * asked, since a sort reads its rows more than once.
 */
public final class RowFilter {
    private static final String SELECT = "SELECT 1 WHERE ";
    private static final String WHERE = "where_clause";
    private static final Set<String> DATE_CLOCKS = Set.of("current_date", "today");
    private static final Set<String> TIME_CLOCKS =
            Set.of("current_timestamp", "now", "get_current_timestamp", "transaction_timestamp");

    /** DuckDB does not list these as functions that vary. */
    private static final Set<String> OTHER_CLOCKS = Set.of(
            "current_time", "localtime", "localtimestamp", "current_localtime", "current_localtimestamp", "ago", "age");

    private static final int MAX_FOLDERS_PER_QUERY = 2000;

    private final ObjectMapper json = new ObjectMapper();
    private final WorkerContext context;
    private final JsonNode tree;
    private final String condition;

    /** It is a collective step if the condition reads the clock, which is worker 0's. */
    public RowFilter(String text, WorkerContext context) {
        this.context = context;
        try (DuckDbSession session = context.duckDb().session()) {
            JsonNode written = parse(session, text);
            boolean readsClock = nodes(written).anyMatch(node -> isClock(node, text));
            if (readsClock) {
                String now = "CAST(" + SqlText.literal(firstWorkersClock(text)) + " AS TIMESTAMPTZ)";
                for (JsonNode clock :
                        nodes(written).filter(node -> isClock(node, text)).toList()) {
                    String value = DATE_CLOCKS.contains(nameOf(clock)) ? "CAST(" + now + " AS DATE)" : now;
                    ((ObjectNode) clock).removeAll().setAll((ObjectNode) parse(session, value));
                }
            }
            tree = written;
            condition = readsClock ? print(session, tree) : text;
            checkRepeatable(session, text);
        }
    }

    public String condition() {
        return condition;
    }

    /** The end of a SELECT. The condition may end in a comment. */
    public String clause() {
        return " WHERE (" + condition + "\n)";
    }

    /** Runs a statement that binds the condition, and words its refusal. */
    public static <T> T binding(Supplier<T> statement) {
        try {
            return statement.get();
        } catch (JobException e) {
            throw e.isRefusal() ? JobException.refused("Cannot use --where: " + e.getMessage(), e) : e;
        }
    }

    /** The names that must be columns, and those of the table's that may be meant, as in {@code name.lower()}. */
    List<String> columns(List<String> tableNames) {
        return columns(tree, tableNames);
    }

    private static List<String> columns(JsonNode expression, List<String> tableNames) {
        Set<String> parameters = nodes(expression)
                .filter(node -> is(node, "LAMBDA"))
                .flatMap(lambda -> nodes(lambda.path("lhs")))
                .filter(node -> is(node, "COLUMN_REF"))
                .map(RowFilter::nameOf)
                .collect(Collectors.toSet());
        Set<String> known = tableNames.stream().map(ColumnNames::fold).collect(Collectors.toSet());
        Set<String> names = new LinkedHashSet<>();
        nodes(expression).forEach(node -> {
            JsonNode path = is(node, "COLUMN_REF")
                    ? node.path("column_names")
                    : node.path("qualified_name").path("path");
            String first = path.path(0).asText();
            boolean required = is(node, "COLUMN_REF") && !parameters.contains(ColumnNames.fold(first));
            if (required || ((is(node, "COLUMN_REF") || path.size() > 1) && known.contains(ColumnNames.fold(first)))) {
                names.add(first);
            }
        });
        return List.copyOf(names);
    }

    /**
     * The files that may hold a matching row, as far as their folders show.
     *
     * @param keys the folder keys that the answer relies on, which must not also be columns in the files
     */
    public record FolderMatch(Predicate<InputListing.Entry> files, List<String> keys) {
        public static final FolderMatch ALL = new FolderMatch(entry -> true, List.of());
    }

    /** Tests each folder against the parts of the condition that read only keys which {@code usable} accepts. */
    public FolderMatch matchFolders(InputListing listing, Predicate<String> usable) {
        HivePartitionColumns folders = new HivePartitionColumns(
                listing.entries().stream().map(InputListing.Entry::relative).toList(), List.of());
        Set<String> keys =
                folders.names().stream().filter(usable).map(ColumnNames::fold).collect(Collectors.toSet());
        if (keys.isEmpty()
                || folders.names().stream().map(ColumnNames::fold).distinct().count()
                        < folders.names().size()) {
            return FolderMatch.ALL;
        }
        try (DuckDbSession session = context.duckDb().session()) {
            JsonNode weaker = weaken(tree, keys, parse(session, "true"));
            Set<String> named = columns(weaker, folders.names()).stream()
                    .map(ColumnNames::fold)
                    .collect(Collectors.toSet());
            List<Integer> used = IntStream.range(0, folders.names().size())
                    .filter(key ->
                            named.contains(ColumnNames.fold(folders.names().get(key))))
                    .boxed()
                    .toList();
            if (used.isEmpty()) {
                return FolderMatch.ALL;
            }
            List<String> names = used.stream().map(folders.names()::get).toList();
            Function<InputListing.Entry, String> row = entry -> used.stream()
                    .map(key -> folders.literal(entry.relative(), key, false))
                    .collect(joining(", "));
            Set<String> matching = matchingRows(
                    session, listing.entries().stream().map(row).distinct().toList(), names, print(session, weaker));
            return new FolderMatch(
                    entry -> !folders.hasAll(entry.relative()) || matching.contains(row.apply(entry)), names);
        } catch (JobException e) {
            // Another part of the condition may guard the one that failed. If not, the scan reports it.
            if (!e.isRefusal()) {
                throw e;
            }
            return FolderMatch.ALL;
        }
    }

    private static Set<String> matchingRows(DuckDbSession session, List<String> rows, List<String> names, String test) {
        Set<String> matching = new HashSet<>();
        for (int from = 0; from < rows.size(); from += MAX_FOLDERS_PER_QUERY) {
            String values = IntStream.range(from, Math.min(rows.size(), from + MAX_FOLDERS_PER_QUERY))
                    .mapToObj(i -> "(" + i + ", " + rows.get(i) + ")")
                    .collect(joining(", "));
            session.texts("SELECT #1 FROM (VALUES " + values + ") AS folders(\"tailrace folder\", "
                            + names.stream().map(SqlText::identifier).collect(joining(", ")) + ") WHERE " + test)
                    .forEach(row -> matching.add(rows.get(Integer.parseInt(row.get(0)))));
        }
        return matching;
    }

    /** A condition on these columns alone that every matching row meets: under AND and OR, any other test becomes true. */
    private static JsonNode weaken(JsonNode expression, Set<String> keys, JsonNode always) {
        if (is(expression, "CONJUNCTION")) {
            ObjectNode copy = expression.deepCopy();
            ArrayNode children = copy.putArray("children");
            expression.path("children").forEach(child -> children.add(weaken(child, keys, always)));
            return copy;
        }
        boolean onlyKeys = nodes(expression)
                .allMatch(node -> is(node, "COLUMN_REF") ? keys.contains(nameOf(node)) : !isMethodCall(node));
        return onlyKeys ? expression : always;
    }

    private static boolean isMethodCall(JsonNode node) {
        JsonNode path = node.path("qualified_name").path("path");
        return is(node, "FUNCTION") && path.size() > 1 && !path.path(0).asText().equals("main");
    }

    private void checkRepeatable(DuckDbSession session, String text) {
        if (nodes(tree)
                .anyMatch(node -> is(node, "SUBQUERY") || is(node, "STAR") || is(node, "POSITIONAL_REFERENCE"))) {
            throw JobException.refused(
                    "--where takes a condition on named columns of one row: use tailrace sql for a subquery or a star.");
        }
        Set<String> varying = new HashSet<>(OTHER_CLOCKS);
        if (nodes(tree)
                .anyMatch(node ->
                        is(node, "FUNCTION") && !node.path("is_operator").asBoolean())) {
            session.texts("SELECT function_name FROM duckdb_functions() WHERE stability <> 'CONSISTENT'")
                    .forEach(row -> varying.add(row.get(0)));
        }
        nodes(tree)
                .filter(node -> is(node, "FUNCTION")
                        ? varying.contains(nameOf(node))
                        : isKeyword(node, text) && nameOf(node).matches("current_time|localtime(stamp)?"))
                .filter(node ->
                        !(nameOf(node).equals("age") && node.path("arguments").size() == 2))
                .findFirst()
                .ifPresent(node -> {
                    throw JobException.refused(
                            "--where cannot use " + nameOf(node)
                                    + ", whose value varies: for the time use now(), and for a sample a test such as hash(id) % 10 = 0.");
                });
    }

    private String firstWorkersClock(String text) {
        return context.withPeers(
                Map.of("--where", text),
                worker -> worker.collectives()
                        .allGather(
                                "clock",
                                String.class,
                                () -> Instant.now()
                                        .truncatedTo(ChronoUnit.MICROS)
                                        .toString())
                        .get(0));
    }

    private static boolean isClock(JsonNode node, String text) {
        String name = nameOf(node);
        return (DATE_CLOCKS.contains(name) || TIME_CLOCKS.contains(name))
                && (is(node, "FUNCTION") || (name.startsWith("current_") && isKeyword(node, text)));
    }

    /** The parser gives a keyword such as {@code current_date} as a column. */
    private static boolean isKeyword(JsonNode node, String text) {
        return is(node, "COLUMN_REF") && !ColumnNames.fold(text).contains(SqlText.identifier(nameOf(node)));
    }

    private static String nameOf(JsonNode node) {
        return ColumnNames.fold(
                is(node, "COLUMN_REF")
                        ? node.path("column_names").path(0).asText()
                        : node.path("function_name").asText());
    }

    private static boolean is(JsonNode node, String expressionClass) {
        return node.path("class").asText().equals(expressionClass);
    }

    private static Stream<JsonNode> nodes(JsonNode root) {
        List<JsonNode> nodes = new ArrayList<>(List.of(root));
        for (int i = 0; i < nodes.size(); i++) {
            nodes.get(i).forEach(nodes::add);
        }
        return nodes.stream().filter(node -> node.has("class"));
    }

    private JsonNode parse(DuckDbSession session, String text) {
        JsonNode parsed = serialize(session, text);
        if (parsed.path("error").asBoolean()) {
            throw JobException.refused("Cannot use --where: "
                    + parsed.path("error_message").asText().lines().findFirst().orElse("") + ".");
        }
        JsonNode bare = serialize(session, "true");
        JsonNode expression = selectOf(parsed).replace(WHERE, selectOf(bare).get(WHERE));
        if (expression == null || !parsed.equals(bare)) {
            throw JobException.refused("--where takes one condition, with no other clause or statement after it.");
        }
        return expression;
    }

    private String print(DuckDbSession session, JsonNode expression) {
        JsonNode statement = serialize(session, "true");
        selectOf(statement).set(WHERE, expression);
        return session.texts("SELECT json_deserialize_sql(" + SqlText.literal(statement.toString()) + ")")
                .get(0)
                .get(0)
                .substring(SELECT.length());
    }

    private JsonNode serialize(DuckDbSession session, String text) {
        try {
            return json.readTree(
                    session.texts("SELECT CAST(json_serialize_sql(" + SqlText.literal(SELECT + text) + ") AS VARCHAR)")
                            .get(0)
                            .get(0));
        } catch (JsonProcessingException e) {
            throw JobException.refused("Cannot use --where: it is nested too deeply.", e);
        }
    }

    private static ObjectNode selectOf(JsonNode parsed) {
        return (ObjectNode) parsed.path("statements").path(0).path("node");
    }
}
