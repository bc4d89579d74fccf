package io.tailrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.BufferedReader;
import java.io.InputStream;
import java.io.PipedReader;
import java.io.PipedWriter;
import java.io.PrintWriter;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.apache.arrow.flight.Action;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.auth2.BearerCredentialWriter;
import org.apache.arrow.flight.grpc.CredentialCallOption;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServeCommandTest {
    @Test
    void itServesFlightBehindItsTokenAndMetricsUntilItIsInterrupted(@TempDir Path folder) throws Exception {
        Path token = Files.writeString(folder.resolve("token"), "sesame\r\n");
        PipedReader printed = new PipedReader();
        PrintWriter err = new PrintWriter(new PipedWriter(printed), true);
        FutureTask<Integer> status = new FutureTask<>(() -> Main.run(
                err,
                err,
                "serve",
                "--listen",
                "127.0.0.1:0",
                "--metrics-port",
                "0",
                "--secret-file",
                token.toString()));
        Thread serving = new Thread(status);
        serving.start();
        BufferedReader lines = new BufferedReader(printed);
        URI metrics = URI.create(lines.readLine().replace("Metrics are at ", ""));
        Location flight = new Location(lines.readLine().replace("Serving Arrow Flight at ", ""));

        try (BufferAllocator allocator = new RootAllocator();
                FlightClient client = FlightClient.builder(allocator, flight).build()) {
            Action create = new Action("create", "{\"name\": \"x\", \"senders\": 1}".getBytes(UTF_8));
            assertThatThrownBy(() -> client.doAction(create).next()).hasMessageContaining("token");
            assertThat(client.doAction(create, new CredentialCallOption(new BearerCredentialWriter("sesame"))))
                    .toIterable()
                    .hasSize(1);
            try (InputStream page =
                    metrics.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
                assertThat(new String(page.readAllBytes(), UTF_8))
                        .contains("tailrace_flight_exchanges_open 1.0", "tailrace_flight_calls_refused_total 1.0")
                        .contains("tailrace_memory_used_bytes");
            }
        } finally {
            serving.interrupt();
        }
        assertThat(status.get()).isZero();
    }

    @Test
    void wrongFlagsAreRefusedInASentence() {
        serve("--memory", "1M").isRefused("32M");
        serve("--metrics-port", "70000").isRefused("70000");
        serve("--tls-cert", "cert.pem").isRefused("both --tls-cert and --tls-key");
        serve("--tls-cert", "no-cert.pem", "--tls-key", "no-key.pem").isRefused("no-cert.pem");
        serve("--secret-file", "no-token").isRefused("no-token");
    }

    private static Outcome serve(String... flags) {
        return Outcome.tailrace("serve", "--listen", "127.0.0.1:0", List.of(flags));
    }
}
