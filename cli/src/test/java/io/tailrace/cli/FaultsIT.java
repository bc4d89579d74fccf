package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.spec.Address;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real processes, on a bad network and under signals. */
class FaultsIT {
    @TempDir
    static Path shared;

    private static Path input;

    private final List<Launched> started = new ArrayList<>();

    @TempDir
    Path folder;

    @BeforeAll
    static void makeInput() {
        input = Duck.parquet(
                shared.resolve("in.parquet"),
                "SELECT i AS k, md5(i::VARCHAR) || md5((-i)::VARCHAR) AS s FROM range(1000000) t(i)");
    }

    @AfterEach
    void killTheRest() throws IOException {
        for (Launched process : started) {
            process.close();
        }
    }

    private Launched shuffle(Object... flags) throws IOException {
        started.add(new Launched(
                folder,
                Map.of("TAILRACE_JAVA_OPTS", "-XX:TieredStopAtLevel=1"),
                Launched.TAILRACE,
                "shuffle",
                input,
                "--by",
                "k",
                "--partitions",
                6,
                "--out",
                "out",
                "--temp",
                "temp",
                "--quiet",
                List.of(flags)));
        return started.get(started.size() - 1);
    }

    private List<Launched> workers(List<Address> peers, Object... flags) throws IOException {
        List<Launched> workers = new ArrayList<>();
        for (int rank = 0; rank < peers.size(); rank++) {
            workers.add(shuffle("--peers", Ports.peers(peers), "--rank", rank, List.of(flags)));
        }
        return workers;
    }

    /** Watches for the first part file in the hidden folder. */
    private void awaitWriting(Launched worker) throws IOException, InterruptedException {
        while (Duck.names(folder).stream()
                .noneMatch(name ->
                        name.startsWith(".") && new File(folder.toFile(), name + "/new/part-00000.parquet").exists())) {
            assertThat(worker.isAlive()).isTrue();
            Thread.sleep(2);
        }
    }

    @Test
    void cutsAndFlippedBitsLoseNothing() throws Exception {
        List<Address> real = Ports.free(2);
        try (FaultyProxy first = new FaultyProxy(real.get(0), 300_000, 75);
                FaultyProxy second = new FaultyProxy(real.get(1), 300_000, 75)) {
            String peers = Ports.peers(List.of(first.address(), second.address()));
            Launched one =
                    shuffle("--peers", peers, "--rank", 0, "--listen", real.get(0), "--wire-compression", "none");
            shuffle("--peers", peers, "--rank", 1, "--listen", real.get(1), "--wire-compression", "none")
                    .await()
                    .succeeds();
            one.await().succeeds();
            assertThat(first.cuts() + second.cuts()).isGreaterThanOrEqualTo(50);
            assertThat(first.flips() + second.flips()).isGreaterThanOrEqualTo(25);
        }
        Duck.assertSameRows(input, folder.resolve("out"));
    }

    @ParameterizedTest
    @CsvSource({"KILL,0", "STOP,2"})
    void theOthersNameALostWorkerAndLeaveNothing(String signal, int victim) throws Exception {
        List<Address> peers = Ports.free(3);
        List<Launched> workers = workers(peers, "--peer-timeout", "5s");
        awaitWriting(workers.get(0));
        workers.get(victim).signal(signal);
        for (int rank = 0; rank < 3; rank++) {
            if (rank != victim) {
                workers.get(rank).await().fails(peers.get(victim).toString());
            }
        }
        assertThat(Duck.names(folder)).containsExactly("temp");
    }

    @Test
    void aSignalCleansUpAndTheNextRunClearsWhatAKillLeft() throws Exception {
        // A shell starts its background jobs with SIGINT ignored, so the test uses SIGTERM, which is handled alike.
        Launched interrupted = shuffle("--workers", 2);
        awaitWriting(interrupted);
        interrupted.signal("TERM");
        assertThat(interrupted.await()).isEqualTo(new Outcome(143, "", "tailrace: The job was interrupted.\n"));
        assertThat(Duck.names(folder)).containsExactly("temp");
        assertThat(folder.resolve("temp")).isEmptyDirectory();

        Launched killed = shuffle("--workers", 2);
        awaitWriting(killed);
        killed.signal("KILL");
        killed.await();
        assertThat(Duck.names(folder)).hasSize(2).doesNotContain("out");

        shuffle("--workers", 2).await().succeeds();
        assertThat(Duck.names(folder)).containsExactly("out", "temp");
        assertThat(folder.resolve("temp")).isEmptyDirectory();
        Duck.assertSameRows(input, folder.resolve("out"));
    }
}
