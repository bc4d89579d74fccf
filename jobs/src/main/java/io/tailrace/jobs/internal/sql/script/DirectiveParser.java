package io.tailrace.jobs.internal.sql.script;

import io.tailrace.internal.error.EditDistance;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells directives from prose, and both from a directive that is misspelt. */
final class DirectiveParser {
    private static final String EXCHANGE_FORM = "'-- exchange: ' and one of hash(COLUMN, ...), broadcast, gather, "
            + "merge(COLUMN [desc] [nulls first], ...) and round-robin";
    private static final String FILTER_FORM = "'-- filter: COLUMN in STAGE.COLUMN'";
    private static final String PARTIAL_FORM = "'-- partial' on a line of its own";

    private static final Pattern PARTS = Pattern.compile("[-*\\s]*(\\p{L}+)\\s*([:=;]?)\\s*(.*?)\\s*");
    private static final Pattern EXCHANGE_CLAUSE =
            Pattern.compile("(?i)(?:(?:hash|merge)\\s*\\(.*\\)|broadcast|gather|round[-_ ]?robin)\\W*");
    private static final Pattern FILTER = Pattern.compile("(?i)\\S+\\s+in\\s+\\S+\\.\\S+");

    private DirectiveParser() {}

    /** The directive in a comment, or nothing if it is prose. */
    static Optional<Directive> read(SqlToken comment, String file) {
        if (comment.kind() == SqlToken.Kind.LINE_COMMENT) {
            return read(comment.text(), new SourceLocation(file, comment.line()));
        }
        int line = comment.line();
        for (String text :
                comment.text().substring(2, comment.text().length() - 2).split("\n", -1)) {
            SourceLocation location = new SourceLocation(file, line++);
            // One that keeps its dashes is part of a stage that has been commented out.
            if (!text.strip().startsWith("--") && read(text, location).isPresent()) {
                throw location.refusal("Write '" + text.strip() + "' as a comment that starts with '--'.");
            }
        }
        return Optional.empty();
    }

    private static Optional<Directive> read(String comment, SourceLocation location) {
        Matcher parts = PARTS.matcher(comment);
        if (!parts.matches()) {
            return Optional.empty();
        }
        String word = parts.group(1).toLowerCase(Locale.ROOT);
        boolean colon = parts.group(2).equals(":");
        boolean labelled = !parts.group(2).isEmpty();
        String rest = parts.group(3);
        if (word.equals("exchange") && colon) {
            return Optional.of(exchange(tokens(rest, location, EXCHANGE_FORM), location));
        } else if (word.equals("filter") && colon) {
            return Optional.of(filter(tokens(rest, location, FILTER_FORM), location));
        } else if (word.equals("partial") && !labelled && rest.isEmpty()) {
            return Optional.of(new Directive.Partial(location));
        }
        boolean isClause = EXCHANGE_CLAUSE.matcher(rest).matches();
        boolean isBareClause =
                EXCHANGE_CLAUSE.matcher(comment.replaceFirst("^[-\\s]*", "")).matches();
        String form;
        if (isBareClause
                || (labelled && isClause)
                || (EditDistance.between(word, "exchange") <= 2 && (labelled || isClause))) {
            form = EXCHANGE_FORM;
        } else if ((labelled && EditDistance.between(word, "filter") <= 1)
                || (FILTER.matcher(rest).matches() && (labelled || EditDistance.between(word, "filter") <= 2))) {
            form = FILTER_FORM;
        } else if (word.startsWith("p")
                && EditDistance.between(word, "partial") <= 2
                && (labelled || rest.matches("\\W*"))) {
            form = PARTIAL_FORM;
        } else {
            return Optional.empty();
        }
        throw location.refusal("The comment '" + comment.strip() + "' looks like a misspelt directive. Write " + form
                + ", or reword it.");
    }

    private static TokenCursor tokens(String text, SourceLocation location, String form) {
        List<SqlToken> tokens = SqlToken.split(text, location).stream()
                .filter(t -> !t.isComment())
                .toList();
        return new TokenCursor(tokens, () -> location.refusal("Cannot read '" + text + "'. Write " + form + "."));
    }

    private static Directive exchange(TokenCursor tokens, SourceLocation location) {
        ExchangeClause clause;
        if (tokens.skip("hash")) {
            clause = new ExchangeClause(ExchangeClause.Kind.HASH, keys(tokens, false));
        } else if (tokens.skip("merge")) {
            clause = new ExchangeClause(ExchangeClause.Kind.MERGE, keys(tokens, true));
        } else if (tokens.skip("broadcast")) {
            clause = ExchangeClause.of(ExchangeClause.Kind.BROADCAST);
        } else if (tokens.skip("gather")) {
            clause = ExchangeClause.of(ExchangeClause.Kind.GATHER);
        } else {
            tokens.expect("round", "-", "robin");
            clause = ExchangeClause.of(ExchangeClause.Kind.ROUND_ROBIN);
        }
        tokens.expectEnd();
        return new Directive.Exchange(location, clause);
    }

    private static List<SortKey> keys(TokenCursor tokens, boolean ordered) {
        List<SortKey> keys = new ArrayList<>();
        tokens.expect("(");
        do {
            String column = tokens.name();
            boolean descending = ordered && !tokens.skip("asc") && tokens.skip("desc");
            boolean nullsFirst = ordered && !tokens.skip("nulls", "last") && tokens.skip("nulls", "first");
            keys.add(new SortKey(column, descending, nullsFirst));
        } while (tokens.skip(","));
        tokens.expect(")");
        return keys;
    }

    private static Directive filter(TokenCursor tokens, SourceLocation location) {
        String column = tokens.name();
        tokens.expect("in");
        String stage = tokens.name();
        tokens.expect(".");
        String stageColumn = tokens.name();
        tokens.expectEnd();
        return new Directive.Filter(location, column, stage, stageColumn);
    }
}
