package io.tailrace.jobs.internal.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.output.OutputCommitter;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.ArrowBuf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a job ends when its workers fail together, or do not stop. */
class JobRunnerTest {
    private static final Duration IMPATIENT = Duration.ofMillis(50);
    private static final Duration PATIENT = Duration.ofMinutes(1);

    @TempDir
    Path folder;

    private interface Body {
        void run(Worker worker) throws Exception;
    }

    private JobOptions.Builder options(int workers) {
        return JobOptions.builder()
                .workers(Workers.inProcess(workers))
                .memoryBytes(1L << 30)
                .threads(1)
                .temp(folder.resolve("temp"));
    }

    private static void run(JobOptions.Builder options, Duration stopTimeout, Body body) throws InterruptedException {
        var unused = new JobRunner(options.build(), stopTimeout).run(context -> new WorkerProgram() {
            @Override
            public Map<String, String> identity() {
                return Map.of();
            }

            @Override
            public void run(Worker worker, OutputCommitter output) throws Exception {
                body.run(worker);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aWorkerThatIgnoresAFailureOrAnInterruptLosesItsFilesButKeepsItsMemory(boolean interrupt) throws Exception {
        Thread caller = Thread.currentThread();
        CompletableFuture<ArrowBuf> held = new CompletableFuture<>();
        CompletableFuture<Thread> stuck = new CompletableFuture<>();
        CompletableFuture<Void> resume = new CompletableFuture<>();

        assertThatThrownBy(() -> run(options(2), IMPATIENT, worker -> {
                    if (worker.context().rank() == 0) {
                        try (ArrowBuf buffer = worker.query().allocator().buffer(8)) {
                            Files.writeString(worker.context().temp().resolve("spill"), "rows");
                            stuck.complete(Thread.currentThread());
                            held.complete(buffer);
                            resume.join();
                        }
                    } else if (held.join() != null && interrupt) {
                        caller.interrupt();
                    } else {
                        throw JobException.failed("The disk is on fire.");
                    }
                }))
                .matches(e ->
                        interrupt ? e instanceof InterruptedException : "The disk is on fire.".equals(e.getMessage()));

        assertThat(folder.resolve("temp")).isEmptyDirectory();
        assertThat(held.join().refCnt()).isOne();
        resume.complete(null);
        stuck.join().join();
        assertThat(held.join().refCnt()).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aDuckDbThatNeverAnswersIsAStall(int threads) throws Exception {
        // Opening a named pipe blocks until it has a writer, and DuckDB cannot interrupt that.
        Path pipe = folder.resolve("pipe");
        assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor())
                .isZero();
        CompletableFuture<Thread> stuck = new CompletableFuture<>();
        JobOptions.Builder options = options(1).threads(threads);

        assertThatThrownBy(() -> run(options, IMPATIENT, worker -> {
                    try (DuckDbSession session = worker.context().duckDb().session()) {
                        stuck.complete(Thread.currentThread());
                        worker.context().duckDb().stallTimeout(Duration.ofMillis(100));
                        session.execute("CREATE TABLE t AS FROM read_csv(" + SqlText.literal(pipe.toString())
                                + ", columns = {'a': 'INT'}, auto_detect = false)");
                    }
                }))
                .hasMessageStartingWith("DuckDB made no progress");

        assertThat(folder.resolve("temp")).isEmptyDirectory();
        while (stuck.join().isAlive()) {
            new RandomAccessFile(pipe.toFile(), "rw").close();
            stuck.join().join(10);
        }
    }

    @Test
    void theCauseIsReportedEvenIfItsEffectsComeFirst() {
        CountDownLatch effectReported = new CountDownLatch(1);

        assertThatThrownBy(() -> run(options(1), PATIENT, worker -> {
                    worker.context().duckDb().onCancel(cause -> effectReported.countDown());
                    worker.tasks()
                            .runAll(List.of(
                                    () -> {
                                        throw new ExchangeException(
                                                ExchangeException.Kind.CANCELLED, "A sink was closed.");
                                    },
                                    () -> {
                                        effectReported.await();
                                        throw JobException.refused("Cannot read in.parquet.");
                                    }));
                }))
                .hasMessage("Cannot read in.parquet.");
    }

    @Test
    void aChangedInputIsTheCauseOfAnyFailure() {
        assertThatThrownBy(() -> run(options(2), PATIENT, worker -> {
                    if (worker.context().rank() == 1) {
                        worker.context().addInputCheck(() -> {
                            throw JobException.failed("in.parquet has changed.");
                        });
                        throw JobException.refused("A page is damaged.");
                    }
                }))
                .hasMessage("in.parquet has changed.");
    }

    @Test
    void anErrorInTheProgressListenerStopsTheWorkers() {
        CompletableFuture<Void> running = new CompletableFuture<>();
        CompletableFuture<JobException> cancelled = new CompletableFuture<>();
        JobOptions.Builder options = options(1).progress(progress -> {
            running.join();
            throw new AssertionError("The listener is broken.");
        });

        assertThatThrownBy(() -> run(options, PATIENT, worker -> {
                    worker.context().duckDb().onCancel(cancelled::complete);
                    running.complete(null);
                    throw cancelled.get(1, TimeUnit.MINUTES);
                }))
                .hasMessage("The listener is broken.");

        assertThat(cancelled).isCompleted();
        assertThat(folder.resolve("temp")).isEmptyDirectory();
    }
}
