package io.tailrace;

import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.tailrace.error.ExchangeException;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.ArrowBuf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NodeStartTest extends ClusterFixture {
    /** Runs in a JVM of its own. */
    static final class Starter {
        public static void main(String[] arguments) {
            try (Node node = Node.builder().start()) {
                System.out.print("Started on " + node.address());
            } catch (ExchangeException e) {
                System.out.print(e.getMessage());
            }
        }
    }

    @Test
    void withoutTheAddOpensFlagOneSentenceNamesIt() throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process process = new ProcessBuilder(
                        java, "-cp", System.getProperty("java.class.path"), Starter.class.getName())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();

        assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
                .isEqualTo("Apache Arrow needs the JVM flag --add-opens=java.base/java.nio=ALL-UNNAMED.");
        assertThat(process.waitFor()).isZero();
    }

    @Test
    void aPortInUseIsNamed() {
        start(1);
        Address taken = cluster.node(0).address();

        assertThatThrownBy(() -> cluster.add(node -> node.listen(taken)))
                .hasMessage("Cannot listen on " + taken + ": the port is already in use.");
    }

    @Test
    void aNodeListensOnLoopbackAndGoesBeyondItOnlyWithCredentials() {
        start(1);

        assertThat(cluster.node(0).address().host()).isEqualTo("127.0.0.1");
        assertThatThrownBy(() -> cluster.add(node -> node.listen(new Address("0.0.0.0", 0))))
                .hasMessageContaining("set a secret or TLS");
    }

    @Test
    void tlsFilesThatAreMissingOrNotPemAreNamed(@TempDir Path folder) throws IOException {
        Path junk = Files.writeString(folder.resolve("junk.pem"), "junk");
        Path missing = folder.resolve("missing.pem");

        assertThatThrownBy(() -> Node.builder().tls(junk, missing, junk).start())
                .hasMessageContaining(missing.toString());
        assertThatThrownBy(() -> Node.builder().tls(junk, junk, junk).start())
                .hasMessageContaining("TLS needs PEM certificates");
    }

    @Test
    void nodesRunOnTheCallersNioEventLoopsAndLeaveThemRunning() throws Exception {
        EventLoopGroup loops = new MultiThreadIoEventLoopGroup(2, NioIoHandler.newFactory());
        try {
            try (Cluster shared = new Cluster(2, node -> node.eventLoops(loops))) {
                Exchange exchange = shared.keys(Partitioning.gather(), on(0), 1).build();
                List<Query> query = shared.query();
                var unused = shared.send(query.get(0).openSink(exchange, 0), 0, 100_000);
                assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0)))
                        .isEqualTo(upTo(100_000));
                Cluster.finish(query);
            }
            assertThat(loops.isShuttingDown()).isFalse();
        } finally {
            loops.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
        }
    }

    @Test
    void closingANodeWhoseBatchesAreStillHeldNamesTheirQuery() throws Exception {
        Node node = Node.builder().start();
        Query query = node.openQuery("forgetful", List.of(node.address()));
        try (ArrowBuf kept = query.allocator().buffer(1024)) {
            assertThatIllegalStateException()
                    .isThrownBy(node::close)
                    .withMessageContaining("query forgetful (" + kept.capacity() + " bytes)");
        }
    }
}
