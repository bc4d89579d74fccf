package io.tailrace.jobs.internal.sql.script;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.JobException;
import java.util.List;
import java.util.function.Supplier;

/** A position in a list of tokens. */
final class TokenCursor {
    private final List<SqlToken> tokens;
    private final Supplier<JobException> malformed;
    private int next;

    /** Takes the error for a token that is not the one expected. */
    TokenCursor(List<SqlToken> tokens, Supplier<JobException> malformed) {
        this.tokens = tokens;
        this.malformed = malformed;
    }

    /** Consumes these keywords or symbols if they all come next. */
    @CanIgnoreReturnValue
    boolean skip(String... keywords) {
        for (int i = 0; i < keywords.length; i++) {
            if (next + i >= tokens.size() || !tokens.get(next + i).is(keywords[i])) {
                return false;
            }
        }
        next += keywords.length;
        return true;
    }

    void expect(String... keywords) {
        if (!skip(keywords)) {
            throw malformed.get();
        }
    }

    SqlToken peek() {
        if (next == tokens.size()) {
            throw malformed.get();
        }
        return tokens.get(next);
    }

    String name() {
        if (!peek().isName()) {
            throw malformed.get();
        }
        return tokens.get(next++).name();
    }

    void expectEnd() {
        if (next < tokens.size()) {
            throw malformed.get();
        }
    }
}
