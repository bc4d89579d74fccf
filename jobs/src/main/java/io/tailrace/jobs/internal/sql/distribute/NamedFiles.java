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
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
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
    private record Opened(String table, Optional<List<SqlColumn>> columns) {}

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
            for (List<String> paths :
                    references.stream().map(Reference::paths).distinct().toList()) {
                if (paths.stream().allMatch(path -> path.startsWith(S3))) {
                    opened.put(
                            paths,
                            new Opened(tables.add(paths.get(0), InputFormats.open(paths, context)), Optional.empty()));
                } else if (VIRTUAL_COLUMNS.stream().noneMatch(script::mayUse)) {
                    openLocal(paths, session, context);
                }
            }
        }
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
            long location = call.path("query_location").asLong();
            int start = offset(select, location);
            int end =
                    offset(select, location + call.path("query_location_length").asLong());
            List<String> paths = call.path("arguments").size() == 1
                    ? strings(call.path("arguments").path(0).path("expression"))
                    : List.of();
            if (!paths.isEmpty()
                    && !node.path("with_ordinality").asText().equals("WITH_ORDINALITY")
                    && select.regionMatches(true, start, function, 0, function.length())
                    && select.startsWith(")", end - 1)) {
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

    private void openLocal(List<String> paths, DuckDbSession session, WorkerContext context) {
        String list = paths.stream().map(SqlText::literal).collect(joining(", ", "[", "]"));
        try {
            List<SqlColumn> columns = SqlColumn.describe(session, "FROM read_parquet(" + list + ")");
            List<Path> files = session.texts("FROM glob(" + list + ")").stream()
                    .map(row -> canonical(Path.of(row.get(0))))
                    .toList();
            // To open a table turns off the conversion of geometries.
            if (columns.stream().noneMatch(column -> column.holds("GEOMETRY.*"))) {
                InputTable table = InputFormats.open(paths, context);
                if (table.input().empty().isEmpty()
                        && table.input().files().stream()
                                .map(file -> canonical(file.path()))
                                .toList()
                                .equals(files)) {
                    opened.put(paths, new Opened(tables.add(paths.get(0), table), Optional.of(columns)));
                }
            }
        } catch (JobException e) {
            // DuckDB reads these files, or says what is wrong with them.
            context.duckDb().checkNotCancelled();
        }
    }

    private static Path canonical(Path file) {
        return file.toAbsolutePath().normalize();
    }

    /** A collective step: resolves the types of all the job's tables, and returns the job as it reads them. */
    public SqlScript resolve(Worker worker) throws Exception {
        tables.resolveTypes(worker, rewritten());
        for (Opened files : List.copyOf(opened.values())) {
            try (DuckDbSession session = worker.context().duckDb().session()) {
                if (files.columns().isPresent()
                        && !files.columns().get().equals(tables.columns(files.table(), session))) {
                    opened.values().remove(files);
                    tables.remove(files.table());
                }
            }
        }
        return rewritten();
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
