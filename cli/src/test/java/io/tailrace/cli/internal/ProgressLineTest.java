package io.tailrace.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.jobs.JobProgress;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ProgressLineTest {
    private final StringWriter shown = new StringWriter();
    private long seconds;

    private void run(boolean terminal) {
        try (ProgressLine line =
                new ProgressLine(new PrintWriter(shown), terminal, () -> TimeUnit.SECONDS.toNanos(seconds))) {
            for (; seconds <= 10; seconds++) {
                line.accept(new JobProgress("sorting", seconds / 10.0, 1, seconds * 1000));
            }
        }
    }

    @Test
    void aLogGetsALineNowAndThen() {
        run(false);
        assertThat(shown.toString().lines())
                .containsExactly("sorting: 50% read, 5,000 rows written", "sorting: 100% read, 10,000 rows written");
    }

    @Test
    void aNoteIsShownAtOnceAndOnlyOnce() {
        try (ProgressLine line = new ProgressLine(new PrintWriter(shown), false, () -> 0)) {
            line.accept(new JobProgress("planning", 0, 0, 0, List.of("First.")));
            line.accept(new JobProgress("planning", 0, 0, 0, List.of("First.", "Second.")));
        }
        assertThat(shown.toString().lines()).containsExactly("First.", "Second.");
    }

    @Test
    void aTerminalGetsABarThatIsErasedAtTheEnd() {
        run(true);
        assertThat(shown.toString())
                .contains("[##########..........] sorting: 50%")
                .doesNotContain("\n")
                .endsWith("\r\033[K");
    }
}
