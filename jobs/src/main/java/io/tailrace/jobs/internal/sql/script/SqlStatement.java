package io.tailrace.jobs.internal.sql.script;

import io.tailrace.jobs.JobException;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * One statement of a job file.
 *
 * @param name what it creates or sets, or empty
 * @param text the statement padded with the line breaks that precede it, so that DuckDB counts lines as the file does
 * @param scoped the same, but creating its object for one connection only, or making its setting for all
 * @param calls the words that precede a parenthesis or start with {@code current_} or {@code local}, in lower case
 */
public record SqlStatement(
        Kind kind,
        String name,
        SourceLocation location,
        String text,
        String scoped,
        Set<String> calls,
        List<Directive> directives) {

    /** What a statement does. */
    public enum Kind {
        VIEW,
        MACRO,
        TYPE,
        SETTING,
        QUERY,
        OTHER
    }

    /** Present if this is a stage. */
    public Optional<Directive.Exchange> exchange() {
        return directives(Directive.Exchange.class).stream().findFirst();
    }

    public boolean isStage() {
        return exchange().isPresent();
    }

    public boolean isPartial() {
        return !directives(Directive.Partial.class).isEmpty();
    }

    public List<Directive.Filter> filters() {
        return directives(Directive.Filter.class);
    }

    /** A refusal that names the statement's first line. */
    public JobException refusal(String problem) {
        return location.refusal(problem);
    }

    /** How a sentence about the statement starts. */
    public String subject() {
        return isStage() ? "Stage '" + name + "'" : kind == Kind.QUERY ? "The SELECT" : "The statement";
    }

    /** A view's SELECT, padded to keep its line numbers. */
    public String body() {
        return SqlToken.split(text, new SourceLocation(location.file(), 1)).stream()
                .filter(token -> token.is("as"))
                .findFirst()
                .map(as -> "\n".repeat(as.line() - 1) + text.substring(as.end()))
                .orElse(text);
    }

    /** Like {@link #scoped}, for a statement that has been checked: a view is then bound only where it is read. */
    public String deferred() {
        return kind != Kind.VIEW
                ? scoped
                : SqlToken.split(scoped, location).stream()
                        .filter(token -> token.is("as") || token.is("with") || token.is("recursive"))
                        .findFirst()
                        .filter(token -> token.is("as"))
                        .map(as -> new StringBuilder(scoped)
                                .insert(as.end() - "as".length(), " WITH (defer_binding) ")
                                .toString())
                        .orElse(scoped);
    }

    /** The names that the statement qualifies with the catalogue {@code system}, in lower case. */
    public Set<String> systemNames() {
        List<SqlToken> tokens = SqlToken.split(text, location).stream()
                .filter(token -> !token.isComment())
                .toList();
        Set<String> names = new HashSet<>();
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i).isName() && tokens.get(i).name().equalsIgnoreCase("system")) {
                for (int at = i + 2; at < tokens.size() && tokens.get(at - 1).is("."); at += 2) {
                    names.add(tokens.get(at).name().toLowerCase(Locale.ROOT));
                }
            }
        }
        return names;
    }

    public boolean spans(int line) {
        return line >= location.line()
                && line <= 1 + text.chars().filter(c -> c == '\n').count();
    }

    /** The same for statements that mean the same to a job, wherever their files are. */
    public String identity() {
        return exchange()
                        .map(exchange -> exchange.clause() + " " + filters() + (isPartial() ? " partial " : " "))
                        .orElse("")
                + text.strip().replace("\r", "");
    }

    /** True if the statement uses this name, and sometimes when it does not. */
    public boolean mayUse(String other) {
        String lower = text.toLowerCase(Locale.ROOT);
        String sought = other.toLowerCase(Locale.ROOT);
        for (int at = lower.indexOf(sought); at >= 0 && !sought.isEmpty(); at = lower.indexOf(sought, at + 1)) {
            if (!isWordAt(lower, at - 1) && !isWordAt(lower, at + sought.length())) {
                return true;
            }
        }
        return sought.contains("\"") || sought.contains("'");
    }

    private static boolean isWordAt(String text, int at) {
        return at >= 0 && at < text.length() && (Character.isLetterOrDigit(text.charAt(at)) || text.charAt(at) == '_');
    }

    <T extends Directive> List<T> directives(Class<T> type) {
        return directives.stream().filter(type::isInstance).map(type::cast).toList();
    }
}
