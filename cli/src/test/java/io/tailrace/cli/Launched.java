package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A process that a test started, with its output in files. Closing it kills it. */
final class Launched implements AutoCloseable {
    /** The command as it was packaged. */
    static final Path TAILRACE = Path.of("target/tailrace/bin/tailrace").toAbsolutePath();

    private final Path out = Files.createTempFile("launched", ".out");
    private final Path err = Files.createTempFile("launched", ".err");
    private final Process process;

    Launched(Path folder, Map<String, String> environment, Object... command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(Outcome.words(command))
                .directory(folder.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().putAll(environment);
        process = builder.start();
    }

    static Outcome run(Path folder, Map<String, String> environment, Object... command)
            throws IOException, InterruptedException {
        try (Launched launched = new Launched(folder, environment, command)) {
            return launched.await();
        }
    }

    void signal(String name) throws IOException, InterruptedException {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid())
                        .start()
                        .waitFor())
                .isZero();
    }

    boolean isAlive() {
        return process.isAlive();
    }

    @CanIgnoreReturnValue
    Outcome await() throws IOException, InterruptedException {
        return new Outcome(process.waitFor(), Files.readString(out), Files.readString(err));
    }

    @Override
    public void close() throws IOException {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly().onExit().join();
        Files.delete(out);
        Files.delete(err);
    }
}
