package io.tailrace.jobs.internal.sql.distribute;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.input.format.InputFormats;
import io.tailrace.jobs.internal.sql.algebra.SyntaxTree;
import io.tailrace.jobs.internal.sql.algebra.UnsupportedPlanException;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.TableCatalog;
import io.tailrace.jobs.internal.sql.script.SqlScript;
import io.tailrace.jobs.internal.sql.script.SqlStatement;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Turns the files that a plain job names, as in {@code FROM 'x/*.parquet'} or {@code read_parquet}, into tables of the
 * job, so that they are shared out. DuckDB can read local Parquet for itself, so such a table takes its place only if it
 * has the same files, columns and types. It cannot read S3 at all.
 */
public final class NamedFiles {
    private static final Pattern MAY_NAME_FILES = Pattern.compile("(?i)\\.parquet'|read_parquet|parquet_scan|'s3://");
    private static final String S3 = "s3://";

    /** DuckDB's reader has these columns, and a table lacks them. */
    private static final List<String> VIRTUAL_COLUMNS = List.of("filename", "file_row_number", "file_index");

    private final SqlScript script;
    private final TableCatalog tables;
    private final List<Reference> references = new ArrayList<>();
    private final Map<List<String>, Opened> opened = new HashMap<>();

    /**
     * A place where a statement reads files.
     *
     * @param start and {@code end} are offsets in the statement's text
     * @param alias the one that DuckDB gives it, or empty if the text has its own
     */
    private record Reference(SqlStatement statement, int start, int end, List<String> paths, String alias) {}

    /** @param columns as DuckDB reads the files, unless it cannot */
    private record Opened(String table, String identity, Optional<List<SqlColumn>> columns) {
        String key() {
            return table + identity;
        }
    }

    /** Adds the tables to the catalog. */
    public NamedFiles(SqlScript script, TableCatalog tables, WorkerContext context) {
        this.script = script;
        this.tables = tables;
        if (script.hasStages()
                || !script.isDeclarative()
                || script.statements().stream()
                        .noneMatch(statement ->
                                MAY_NAME_FILES.matcher(statement.text()).find())) {
            return;
        }
        try (DuckDbSession session = context.duckDb().session()) {
            for (SqlStatement statement : script.statements()) {
                if (statement.kind() == SqlStatement.Kind.VIEW || statement.kind() == SqlStatement.Kind.QUERY) {
                    find(statement, session);
                }
            }
            List<List<String>> named =
                    references.stream().map(Reference::paths).distinct().toList();
            Map<List<String>, List<SqlColumn>> local = new HashMap<>();
            named.stream()
                    .filter(paths -> !isOnS3(paths))
                    .forEach(paths -> describe(paths, session).ifPresent(columns -> local.put(paths, columns)));
            // To open any table turns off DuckDB's conversion of geometries.
            boolean mayReplace = VIRTUAL_COLUMNS.stream().noneMatch(script::mayUse)
                    && local.values().stream().flatMap(List::stream).noneMatch(column -> column.holds("GEOMETRY.*"));
            for (List<String> paths : named) {
                List<SqlColumn> columns = local.get(paths);
                if (isOnS3(paths)) {
                    add(paths, InputFormats.open(paths, context), Optional.empty());
                } else if (mayReplace && columns != null) {
                    openLocal(paths, session, context).ifPresent(table -> add(paths, table, Optional.of(columns)));
                }
            }
            context.duckDb().checkNotCancelled();
        }
    }

    private static boolean isOnS3(List<String> paths) {
        return paths.stream().allMatch(path -> path.startsWith(S3));
    }

    /** The table's name is no path, so that a reference which is left as it is cannot come to mean it. */
    private void add(List<String> paths, InputTable table, Optional<List<SqlColumn>> columns) {
        int number = references.stream().map(Reference::paths).toList().indexOf(paths);
        String file = paths.get(0)
                .replaceFirst("/[^/]*[*?\\[].*", "")
                .replaceFirst(".*/", "")
                .replaceFirst("\\..*", "");
        String name = file + " (files " + (number + 1) + ")";
        tables.add(name, table);
        opened.put(paths, new Opened(name, table.identity(), columns));
    }

    private void find(SqlStatement statement, DuckDbSession session) {
        String select =
                (statement.kind() == SqlStatement.Kind.VIEW ? statement.body() : statement.text()).stripLeading();
        try {
            JsonNode tree = SyntaxTree.parse(session, select);
            List<String> ctes = tree.findValues("cte_map").stream()
                    .flatMap(map -> map.findValuesAsText("key").stream())
                    .toList();
            find(tree, statement, select, ctes);
        } catch (UnsupportedPlanException noTree) {
            // DuckDB reads the statement's files, or says what is wrong with it.
        }
    }

    private void find(JsonNode node, SqlStatement statement, String select, List<String> ctes) {
        String type = node.path("type").asText();
        JsonNode call = node.path("function");
        String function = call.path("function_name").asText().toLowerCase(Locale.ROOT);
        if (type.equals("BASE_TABLE")) {
            String path = node.path("table_name").asText();
            boolean isName = ctes.contains(path)
                    || tables.has(path)
                    || script.statements().stream()
                            .anyMatch(other -> other.name().equalsIgnoreCase(path));
            int start = offset(select, node.path("query_location").asLong());
            if (!isName
                    && (path.endsWith(".parquet") || path.startsWith(S3))
                    && select.startsWith(SqlText.literal(path), start)) {
                String stem = path.substring(path.lastIndexOf('/') + 1).replaceFirst("\\..*", "");
                add(
                        statement,
                        select,
                        start,
                        start + SqlText.literal(path).length(),
                        List.of(path),
                        node,
                        stem.matches("[^*?\\[]+") ? stem : path);
            }
        } else if (type.equals("TABLE_FUNCTION")
                && function.matches("read_parquet|parquet_scan")
                && !script.definesMacro(function)) {
            JsonNode argument = call.path("arguments").path(0).path("expression");
            List<String> paths = call.path("arguments").size() == 1 ? strings(argument) : List.of();
            int start = offset(select, node.path("query_location").asLong());
            int afterArgument = offset(
                    select,
                    argument.path("query_location").asLong()
                            + argument.path("query_location_length").asLong());
            int end = select.indexOf(')', afterArgument) + 1;
            if (!paths.isEmpty()
                    && !node.path("with_ordinality").asText().equals("WITH_ORDINALITY")
                    && select.regionMatches(true, start, function, 0, function.length())
                    && afterArgument > start
                    && end > 0
                    && select.substring(afterArgument, end - 1).isBlank()) {
                add(statement, select, start, end, paths, node, function);
            }
        }
        for (Map.Entry<String, JsonNode> child : node.properties()) {
            for (JsonNode part : child.getValue().isArray() ? child.getValue() : List.of(child.getValue())) {
                // The text of an item with no alias is its column's name, which must not change.
                if (!child.getKey().equals("select_list")
                        || !part.path("alias").asText().isEmpty()) {
                    find(part, statement, select, ctes);
                }
            }
        }
    }

    private void add(
            SqlStatement statement,
            String select,
            int start,
            int end,
            List<String> paths,
            JsonNode node,
            String alias) {
        int before = statement.text().length() - select.length();
        Reference reference = new Reference(
                statement,
                before + start,
                before + end,
                paths,
                node.path("alias").asText().isEmpty() ? alias : "");
        // The tree repeats a subquery where the parser rewrites the expression around it.
        if (!references.contains(reference)) {
            references.add(reference);
        }
    }

    /** DuckDB counts bytes. */
    private static int offset(String text, long bytes) {
        byte[] encoded = text.getBytes(UTF_8);
        return new String(encoded, 0, (int) Math.max(0, Math.min(bytes, encoded.length)), UTF_8).length();
    }

    /** A string, or a list of them. Empty for any other expression. */
    private static List<String> strings(JsonNode expression) {
        List<JsonNode> items = new ArrayList<>();
        if (expression.path("function_name").asText().equals("list_value")) {
            expression.path("arguments").forEach(argument -> items.add(argument.path("expression")));
        } else {
            items.add(expression);
        }
        return items.stream()
                        .allMatch(item ->
                                item.path("literal").path("kind").asText().equals("STRING"))
                ? items.stream()
                        .map(item -> item.path("literal").path("text").asText())
                        .toList()
                : List.of();
    }

    private static String list(List<String> paths) {
        return paths.stream().map(SqlText::literal).collect(joining(", ", "[", "]"));
    }

    /** Nothing if DuckDB cannot read the files, which it then reports as the query runs. */
    private static Optional<List<SqlColumn>> describe(List<String> paths, DuckDbSession session) {
        try {
            return Optional.of(SqlColumn.describe(session, "FROM read_parquet(" + list(paths) + ")"));
        } catch (JobException e) {
            return Optional.empty();
        }
    }

    /** The files as a table, if that has the same files as DuckDB finds, and takes its values from the same places. */
    private static Optional<InputTable> openLocal(List<String> paths, DuckDbSession session, WorkerContext context) {
        try {
            List<Path> files = session.texts("FROM glob(" + list(paths) + ")").stream()
                    .map(row -> canonical(Path.of(row.get(0))))
                    .toList();
            String first = files.get(0).toString().toLowerCase(Locale.ROOT);
            // Of a column that is in both, DuckDB takes the folder's value, and a table the file's.
            if (first.contains("=")
                    && SqlColumn.describe(session, "FROM read_parquet(" + list(paths) + ", hive_partitioning = false)")
                            .stream()
                            .anyMatch(
                                    column -> first.contains("/" + column.name().toLowerCase(Locale.ROOT) + "="))) {
                return Optional.empty();
            }
            return Optional.of(InputFormats.open(paths, context))
                    .filter(table -> table.input().empty().isEmpty()
                            && table.input().files().stream()
                                    .map(file -> canonical(file.path()))
                                    .toList()
                                    .equals(files));
        } catch (JobException e) {
            return Optional.empty();
        }
    }

    private static Path canonical(Path file) {
        return file.toAbsolutePath().normalize();
    }

    /** A collective step: resolves the types of all the job's tables, and returns the job as it reads them. */
    public SqlScript resolve(Worker worker) throws Exception {
        if (!references.isEmpty()) {
            // A file that some worker lacks is left to worker 0's DuckDB.
            List<String[]> found = worker.collectives()
                    .allGather(
                            "named files",
                            String[].class,
                            () -> opened.values().stream().map(Opened::key).toArray(String[]::new));
            removeIf(files -> !found.stream().allMatch(keys -> List.of(keys).contains(files.key())));
        }
        tables.resolveTypes(worker, rewritten());
        Set<Opened> differing = new HashSet<>();
        for (Opened files : opened.values()) {
            try (DuckDbSession session = worker.context().duckDb().session()) {
                if (files.columns().isPresent()
                        && !files.columns().get().equals(tables.columns(files.table(), session))) {
                    differing.add(files);
                }
            }
        }
        removeIf(differing::contains);
        return rewritten();
    }

    private void removeIf(Predicate<Opened> unusable) {
        opened.values().stream().filter(unusable).forEach(files -> tables.remove(files.table()));
        opened.values().removeIf(unusable);
    }

    private SqlScript rewritten() {
        return opened.isEmpty() ? script : script.rewritten(this::rewritten);
    }

    private String rewritten(SqlStatement statement) {
        StringBuilder text = new StringBuilder(statement.text());
        references.stream()
                .filter(reference -> reference.statement().equals(statement) && opened.containsKey(reference.paths()))
                .sorted(Comparator.comparingInt(Reference::start).reversed())
                .forEach(reference -> text.replace(
                        reference.start(),
                        reference.end(),
                        " "
                                + SqlText.identifier(requireNonNull(opened.get(reference.paths()))
                                        .table())
                                + (reference.alias().isEmpty() ? " " : " AS " + SqlText.identifier(reference.alias()))
                                + text.substring(reference.start(), reference.end())
                                        .replaceAll("[^\n]", "")));
        return text.toString();
    }
}
