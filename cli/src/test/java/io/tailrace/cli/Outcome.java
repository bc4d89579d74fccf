package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** What a command printed, and its exit status. */
record Outcome(int status, String out, String err) {
    /** Runs a command in this JVM. Lists among the arguments are spliced in. */
    static Outcome tailrace(Object... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        int status = Main.run(
                new PrintWriter(out), new PrintWriter(err), words(arguments).toArray(String[]::new));
        return new Outcome(status, out.toString(), err.toString());
    }

    /** Has the command write an input's rows again, as so many files in {@code folder}, which it returns. */
    static Path converted(Path input, String format, String codec, int files, Path folder) {
        tailrace(
                        "shuffle",
                        input,
                        "--partitions",
                        files,
                        "--format",
                        format,
                        "--output-compression",
                        codec,
                        "--out",
                        folder)
                .succeeds();
        return folder;
    }

    static List<String> words(Object... arguments) {
        return Arrays.stream(arguments)
                .flatMap(argument -> argument instanceof List<?> list
                        ? words(list.toArray()).stream()
                        : Stream.of(argument.toString()))
                .toList();
    }

    @CanIgnoreReturnValue
    Outcome succeeds() {
        assertThat(status).as(err).isZero();
        return this;
    }

    void isRefused(String... phrases) {
        endsWith(2, phrases);
    }

    void fails(String... phrases) {
        endsWith(1, phrases);
    }

    private void endsWith(int expected, String... phrases) {
        assertThat(status).as(err).isEqualTo(expected);
        List<String> lines = err.lines()
                .filter(line -> !line.matches("[a-zA-Z ]+(: \\d+% read.*)?"))
                .toList();
        assertThat(lines)
                .singleElement()
                .asString()
                .startsWith("tailrace: ")
                .contains(phrases)
                .doesNotContain("Exception");
    }
}
