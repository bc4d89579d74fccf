package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.spec.Address;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Workers started with {@code --peers}, each by a command of its own. */
class PeersTest {
    private final List<Address> addresses = Ports.free(2);

    @TempDir
    Path folder;

    private Path input;

    @BeforeEach
    void makeInput() {
        input = Duck.parquet(folder.resolve("in.parquet"), "SELECT i AS k, i % 5 AS v FROM range(20000) t(i)");
    }

    private List<Object> shuffle(Path from, String key, String to, Object... flags) {
        return List.of("shuffle", from, "--by", key, "--partitions", 3, "--out", folder.resolve(to), List.of(flags));
    }

    private CompletableFuture<Outcome> start(int rank, List<Object> command) {
        return CompletableFuture.supplyAsync(
                () -> tailrace(command, "--peers", Ports.peers(addresses), "--rank", rank),
                task -> new Thread(task).start());
    }

    private List<Outcome> both(List<Object> first, List<Object> second) {
        CompletableFuture<Outcome> other = start(1, second);
        return List.of(start(0, first).join(), other.join());
    }

    private void assertNoOutput() throws IOException {
        assertThat(Duck.names(folder)).noneMatch(name -> name.startsWith("out") || name.startsWith("."));
    }

    @Test
    void workersMayDifferInMemory() {
        both(shuffle(input, "k", "out", "--memory", "100M"), shuffle(input, "k", "out", "--memory", "2G"))
                .forEach(Outcome::succeeds);
        Duck.assertSameRows(input, folder.resolve("out"));
    }

    @Test
    void workersWithDifferentCommandsOrInputsRefuseEachOther() throws IOException {
        both(shuffle(input, "k", "out"), shuffle(input, "v", "out"))
                .forEach(outcome -> outcome.isRefused("differ in the command"));
        Path other = Duck.parquet(
                Files.createDirectory(folder.resolve("copy")).resolve("in.parquet"),
                "SELECT i + 1 AS k, i % 5 AS v FROM range(20000) t(i)");
        both(shuffle(input, "k", "out"), shuffle(other, "k", "out"))
                .forEach(outcome -> outcome.isRefused("differ in the input"));
        both(shuffle(input, "k", "out"), shuffle(input, "k", "copy/out"))
                .forEach(outcome -> outcome.isRefused("the same --out"));
        assertNoOutput();
    }

    @Test
    void aPortInUseIsNamed() throws IOException {
        try (ServerSocket taken = new ServerSocket(addresses.get(0).port(), 1, InetAddress.getLoopbackAddress())) {
            start(0, shuffle(input, "k", "out")).join().fails("127.0.0.1:" + taken.getLocalPort(), "in use");
        }
        assertNoOutput();
    }

    @Test
    void aPeerThatNeverComesIsNamed() throws IOException {
        start(0, shuffle(input, "k", "out", "--start-timeout", "1s"))
                .join()
                .fails(addresses.get(1).toString(), "--start-timeout");
        assertNoOutput();
    }

    @Test
    void strangersAreTurnedAwayAndTheJobGoesOn() throws IOException {
        Path secret = Files.writeString(folder.resolve("secret"), "open sesame, and then some\n");
        Path wrong = Files.writeString(folder.resolve("wrong"), "open barley, and then some\n");
        CompletableFuture<Outcome> first = start(0, shuffle(input, "k", "out", "--secret-file", secret));
        String seenByStranger =
                Ports.peers(List.of(addresses.get(0), Ports.free(1).get(0)));
        tailrace(shuffle(input, "k", "out", "--secret-file", wrong), "--peers", seenByStranger, "--rank", 1)
                .fails("secret", addresses.get(0).toString());
        try (Socket noise =
                new Socket(InetAddress.getLoopbackAddress(), addresses.get(0).port())) {
            noise.getOutputStream().write("GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8));
            noise.getInputStream().transferTo(OutputStream.nullOutputStream());
        }
        start(1, shuffle(input, "k", "out", "--secret-file", secret)).join().succeeds();
        first.join().succeeds();
        Duck.assertSameRows(input, folder.resolve("out"));
    }
}
