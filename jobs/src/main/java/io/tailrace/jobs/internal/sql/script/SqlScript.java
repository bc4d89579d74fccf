package io.tailrace.jobs.internal.sql.script;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * A job file that has been split into statements, but not yet parsed by DuckDB.
 *
 * @param statements never empty; the last is a query or a stage
 */
public record SqlScript(List<SqlStatement> statements) {
    private static final Set<String> QUERY_STARTS = Set.of(
            "select", "with", "from", "values", "table", "(", "pivot", "unpivot", "describe", "summarize", "show");
    /** Those that change only what an expression means, and alike wherever it is evaluated. */
    private static final List<String> SETTINGS = List.of(
            "timezone",
            "calendar",
            "default_order",
            "default_null_order",
            "integer_division",
            "ieee_floating_point_ops");

    /** Raising the first could overflow a thread's stack, and the second lets a failed COPY deadlock. */
    private static final List<String> RESERVED_SETTINGS = List.of("max_expression_depth", "async_threads");

    /** DuckDB's limit on an expression's depth, which it applies only after it has parsed the whole statement. */
    private static final int MAX_NESTING = 1000;
    /** DuckDB's parser takes kilobytes for each token, outside its memory limit. */
    private static final int MAX_TOKENS = 250_000;

    /** Reads the text of a job file, whose name is for messages. */
    public static SqlScript parse(String file, String text) {
        List<SqlStatement> statements = new ArrayList<>();
        List<SqlToken> tokens = new ArrayList<>();
        List<Directive> directives = new ArrayList<>();
        int lastCodeLine = 0;
        for (SqlToken token : SqlToken.split(text, new SourceLocation(file, 1))) {
            if (token.isComment()) {
                Directive directive = DirectiveParser.read(token, file).orElse(null);
                if (directive != null && (!tokens.isEmpty() || token.line() == lastCodeLine)) {
                    throw directive
                            .location()
                            .refusal("A directive stands on a line of its own, above its CREATE VIEW and after the "
                                    + "semicolon that ends the statement before.");
                } else if (directive != null) {
                    directives.add(directive);
                }
                continue;
            }
            lastCodeLine = token.lastLine();
            if (!token.is(";")) {
                tokens.add(token);
            } else if (!tokens.isEmpty()) {
                statements.add(statement(file, text, tokens, directives));
                tokens = new ArrayList<>();
                directives = new ArrayList<>();
            }
        }
        if (!tokens.isEmpty()) {
            statements.add(statement(file, text, tokens, directives));
        } else if (!directives.isEmpty()) {
            throw directives.get(0).location().refusal("No CREATE VIEW follows this directive.");
        }
        if (statements.isEmpty()) {
            throw new SourceLocation(file, 1).refusal("The file has no statement.");
        }
        SqlScript script = new SqlScript(List.copyOf(statements));
        script.check();
        return script;
    }

    /** The text of a job file. */
    public static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (CharacterCodingException e) {
            throw JobException.refused("The job file " + file + " is not text in UTF-8: save it as that.", e);
        } catch (IOException e) {
            throw JobException.refused("Cannot read the job file " + file + ": " + JobErrors.reason(e) + ".", e);
        }
    }

    /** The job with other texts for its statements, which keep their lines. It must have no directives. */
    public SqlScript rewritten(Function<SqlStatement, String> texts) {
        StringBuilder all = new StringBuilder();
        long line = 1;
        for (SqlStatement statement : statements) {
            String text = "\n".repeat((int) Math.max(0, statement.location().line() - line))
                    + texts.apply(statement).strip();
            line += text.chars().filter(c -> c == '\n').count();
            all.append(text).append(';');
        }
        return parse(last().location().file(), all.toString());
    }

    public SqlStatement last() {
        return statements.get(statements.size() - 1);
    }

    /** True if any statement uses this name, and sometimes when none does. */
    public boolean mayUse(String name) {
        return statements.stream().anyMatch(statement -> statement.mayUse(name));
    }

    /** The query that gives the job's result in one DuckDB. */
    public String resultQuery() {
        return last().isStage() ? "SELECT * FROM " + SqlText.identifier(last().name()) : last().text();
    }

    public boolean definesMacro(String name) {
        return statements.stream()
                .anyMatch(statement -> statement.kind() == SqlStatement.Kind.MACRO
                        && statement.name().equalsIgnoreCase(name));
    }

    public boolean hasSettings() {
        return statements.stream().anyMatch(statement -> statement.kind() == SqlStatement.Kind.SETTING);
    }

    /** Whether the statements before the last only define names, or say how expressions are read. */
    public boolean isDeclarative() {
        return firstImperative().isEmpty();
    }

    /** The first of the statements before the last that does more than that. */
    public Optional<SqlStatement> firstImperative() {
        return statements.subList(0, statements.size() - 1).stream()
                .filter(statement -> switch (statement.kind()) {
                    case VIEW, MACRO, TYPE -> false;
                    case SETTING -> !SETTINGS.contains(statement.name().toLowerCase(Locale.ROOT));
                    case QUERY, OTHER -> true;
                })
                .findFirst();
    }

    public boolean hasStages() {
        return statements.stream().anyMatch(SqlStatement::isStage);
    }

    /**
     * The statements that must be in a connection's catalogue before this one. What a stage needs is left out, because to
     * its readers a stage is only rows.
     */
    public List<SqlStatement> definitions(SqlStatement user) {
        List<SqlStatement> needed = new ArrayList<>();
        for (int i = statements.indexOf(user) - 1; i >= 0; i--) {
            SqlStatement earlier = statements.get(i);
            boolean used = user.mayUse(earlier.name())
                    || needed.stream().anyMatch(later -> !later.isStage() && later.mayUse(earlier.name()));
            if (!hasStages() || (used && earlier.kind() != SqlStatement.Kind.SETTING)) {
                needed.add(0, earlier);
            }
        }
        return needed;
    }

    private static SqlStatement statement(
            String file, String source, List<SqlToken> tokens, List<Directive> directives) {
        checkSize(file, tokens);
        SqlToken first = tokens.get(0);
        SourceLocation location = new SourceLocation(file, first.line());
        TokenCursor header =
                new TokenCursor(tokens, () -> location.refusal("The statement names nothing to create or set."));
        String lines = "\n".repeat(first.line() - 1);
        int end = tokens.get(tokens.size() - 1).end();
        String text = lines + source.substring(first.start(), end);
        String scoped = text;
        String name = "";
        SqlStatement.Kind kind =
                QUERY_STARTS.contains(first.lowerCase()) ? SqlStatement.Kind.QUERY : SqlStatement.Kind.OTHER;
        if (header.skip("set")) {
            kind = SqlStatement.Kind.SETTING;
            name = header.skip("time", "zone") ? "TimeZone" : header.name();
            header.skip("=");
            header.skip("to");
            scoped = lines + "SET GLOBAL " + name + " = "
                    + source.substring(header.peek().start(), end);
        } else if (header.skip("create")) {
            header.skip("or", "replace");
            if (!header.skip("temp") && !header.skip("temporary")) {
                int at = header.peek().start();
                scoped = lines + source.substring(first.start(), at) + "TEMP " + source.substring(at, end);
            }
            if (header.skip("view") || header.skip("recursive", "view")) {
                kind = SqlStatement.Kind.VIEW;
            } else if (header.skip("macro") || header.skip("function")) {
                kind = SqlStatement.Kind.MACRO;
            } else if (header.skip("type")) {
                kind = SqlStatement.Kind.TYPE;
            }
            if (kind != SqlStatement.Kind.OTHER) {
                header.skip("if", "not", "exists");
                name = header.name();
                kind = header.skip(".") ? SqlStatement.Kind.OTHER : kind;
            }
        }
        return new SqlStatement(kind, name, location, text, scoped, calls(tokens), List.copyOf(directives));
    }

    private static void checkSize(String file, List<SqlToken> tokens) {
        int depth = 0;
        for (SqlToken token : tokens) {
            if (token.is("(") || token.is("[") || token.is("{")) {
                depth++;
            } else if (token.is(")") || token.is("]") || token.is("}")) {
                depth--;
            }
            if (depth > MAX_NESTING) {
                throw new SourceLocation(file, token.line())
                        .refusal("Brackets are nested more than " + MAX_NESTING
                                + " levels deep, which is the limit: split the statement over several views.");
            }
        }
        if (tokens.size() > MAX_TOKENS) {
            throw new SourceLocation(file, tokens.get(0).line())
                    .refusal(
                            "The statement has more than " + MAX_TOKENS
                                    + " tokens, which is the limit: put long lists of values in a file, and give it as a table.");
        }
    }

    private static Set<String> calls(List<SqlToken> tokens) {
        Set<String> calls = new HashSet<>();
        for (int i = 0; i < tokens.size(); i++) {
            String word = tokens.get(i).lowerCase();
            if (word.startsWith("current_")
                    || word.startsWith("local")
                    || (i + 1 < tokens.size() && tokens.get(i + 1).is("("))) {
                calls.add(word);
            }
        }
        return calls;
    }

    private void check() {
        statements.forEach(SqlScript::checkDirectives);
        statements.forEach(SqlScript::checkReservedSettings);
        if (last().kind() != SqlStatement.Kind.QUERY && !last().isStage()) {
            throw last().location()
                    .refusal("A job ends with a SELECT or with a stage, but this statement is neither."
                            + (last().text().strip().regionMatches(true, 0, "explain", 0, 7)
                                    ? " For a plan, give --explain."
                                    : ""));
        }
        if (!hasStages()) {
            return;
        }
        // Views are bound when they are read, so a second definition would also change those before it.
        Map<String, SqlStatement> defined = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        for (SqlStatement statement : statements) {
            switch (statement.kind()) {
                case VIEW, MACRO, TYPE -> {
                    SqlStatement earlier = defined.put(statement.kind() + statement.name(), statement);
                    if (earlier != null) {
                        throw statement.refusal("'" + statement.name() + "' is already defined on line "
                                + earlier.location().line() + ". Give one of them another name.");
                    }
                }
                case SETTING -> {
                    if (!SETTINGS.contains(statement.name().toLowerCase(Locale.ROOT))) {
                        throw statement.refusal("A job with stages can SET only " + String.join(", ", SETTINGS) + ".");
                    }
                }
                case QUERY, OTHER -> {
                    if (!statement.equals(last())) {
                        throw statement.refusal(
                                "Before its closing SELECT, a job with stages holds only SET and CREATE VIEW, "
                                        + "MACRO or TYPE, of names with no schema.");
                    }
                }
            }
        }
    }

    private static void checkReservedSettings(SqlStatement statement) {
        // EXPLAIN ANALYZE runs its statement.
        boolean maySet = statement.text().strip().matches("(?is)(explain\\b.*\\b)?((re)?set|pragma)\\b.*");
        for (String setting : RESERVED_SETTINGS) {
            if (maySet && statement.mayUse(setting)) {
                throw statement.refusal("A job cannot change " + setting + ": remove this statement.");
            }
        }
    }

    private static void checkDirectives(SqlStatement statement) {
        if (statement.directives().isEmpty()) {
            return;
        }
        SourceLocation first = statement.directives().get(0).location();
        List<Directive.Exchange> exchanges = statement.directives(Directive.Exchange.class);
        if (statement.kind() != SqlStatement.Kind.VIEW) {
            throw first.refusal("A directive belongs above a CREATE VIEW of a name with no schema, but line "
                    + statement.location().line() + " has another statement.");
        } else if (exchanges.isEmpty()) {
            throw first.refusal("'" + statement.name() + "' has no '-- exchange:' comment, so it is not a stage.");
        } else if (exchanges.size() > 1) {
            throw exchanges.get(1).location().refusal("Stage '" + statement.name() + "' already has an exchange.");
        }
    }
}
