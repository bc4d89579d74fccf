package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.FaultyProxy;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows between nodes on one host, through shared memory where they may and over TCP where not. */
@EnabledOnOs(OS.LINUX)
class SameHostTest extends ClusterFixture {
    /** Several times round the largest ring. */
    private static final long ROWS = 1_000_000;

    /** The bytes that went through shared memory while all the rows went from node 0 to node 1, in order. */
    private long sharedBytesOfATransfer(int batchRows) throws Exception {
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1)
                .batchRows(batchRows)
                .keepOrder()
                .build();
        earnRing(cluster.node(0), cluster.node(1));
        long before = cluster.node(0).metric(NodeMetric.TOTAL_SHARED_MEMORY_BYTES);
        List<Query> query = cluster.query();
        Future<Void> sent = cluster.async(() -> {
            try (Sink sink = query.get(0).openSink(exchange, 0)) {
                sink.write(cluster.range(0, (int) ROWS));
                sink.finish();
            }
            return null;
        });
        assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0))).isEqualTo(upTo(ROWS));
        sent.get();
        Cluster.finish(query);
        return cluster.node(0).metric(NodeMetric.TOTAL_SHARED_MEMORY_BYTES) - before;
    }

    /** Sends enough rows for the sender to offer a ring. Its reply has come by the end of the query that follows. */
    private void earnRing(Node sender, Node receiver) throws Exception {
        send(sender, receiver, 100_000);
        send(sender, receiver, 1);
    }

    private void send(Node sender, Node receiver, int rows) throws Exception {
        List<Address> pair = List.of(sender.address(), receiver.address());
        String id = UUID.randomUUID().toString();
        List<Query> query = List.of(sender.openQuery(id, pair), receiver.openQuery(id, pair));
        Exchange exchange = gather(pair, 0);
        Future<Void> sent = cluster.send(query.get(0).openSink(exchange, 0), 0, rows);
        assertThat(keysOf(query.get(1).openReceiver(exchange, 0).source(0))).hasSize(rows);
        sent.get();
        Cluster.finish(query);
    }

    /** The sizes of the rings that a process has mapped. */
    private static List<Long> rings(String process) throws IOException {
        return Files.readAllLines(Path.of("/proc", process, "maps")).stream()
                .filter(line -> line.contains("/dev/shm/tailrace-"))
                .peek(line -> assertThat(line).as("a ring has no name").endsWith("(deleted)"))
                .map(line -> line.split("[- ]"))
                .map(range -> Long.parseUnsignedLong(range[1], 16) - Long.parseUnsignedLong(range[0], 16))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(ints = {100, 4096, 65_536})
    void blocksOfAnySizeGoThroughSharedMemoryWhichIsUnmappedWithTheNodes(int batchRows) throws Exception {
        start(2);

        assertThat(sharedBytesOfATransfer(batchRows)).isGreaterThan(8 * ROWS);
        assertThat(cluster.node(1).metric(NodeMetric.TOTAL_RECEIVED_BYTES)).isGreaterThan(8 * ROWS);
        assertThat(rings("self")).as("one ring, mapped by both ends").hasSize(2);

        cluster.node(0).close();
        cluster.node(1).close();
        assertThat(rings("self")).isEmpty();
    }

    @Test
    void blocksLargerThanTheRingUseTheSocketAndKeepTheirPlace() throws Exception {
        start(2, node -> node.memoryLimitBytes(128 << 20));

        // A block of this many rows is just larger than a ring of 512 KiB. The last block is smaller.
        assertThat(sharedBytesOfATransfer(65_536)).isBetween(1L, ROWS);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eitherNodeCanInsistOnTcp(boolean senderAllows) throws Exception {
        start(1, node -> node.sharedMemory(senderAllows));
        cluster.add(node -> node.sharedMemory(!senderAllows));

        assertThat(sharedBytesOfATransfer(4096)).isZero();
        assertThat(rings("self")).isEmpty();
    }

    @Test
    void aLinkWithFewRowsTakesNoRing() throws Exception {
        start(2);
        send(cluster.node(0), cluster.node(1), 10_000);
        send(cluster.node(0), cluster.node(1), 10_000);

        assertThat(rings("self")).isEmpty();
    }

    @Test
    void aProxyIsNotBypassed() throws Exception {
        try (FaultyProxy proxy = new FaultyProxy()) {
            start(1);
            cluster.add(proxy::front);

            assertThat(sharedBytesOfATransfer(4096)).isZero();
        }
    }

    @Test
    void ringsTakeAtMostAThirtySecondOfTheMemoryLimitAndTheOtherPeersUseTcp() throws Exception {
        long limitBytes = 32 << 20;
        start(1, node -> node.memoryLimitBytes(limitBytes));
        for (int peer = 0; peer < 3; peer++) {
            Node added = cluster.add(node -> {});
            earnRing(cluster.node(0), added);
            earnRing(added, cluster.node(0));
        }

        await("refused offers are withdrawn", () -> {
            try {
                // Each is mapped twice in this process, once by each end.
                return rings("self").stream().mapToLong(bytes -> bytes).sum() <= 2 * limitBytes / 32;
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        });
        assertThat(rings("self")).isNotEmpty();
    }

    /** Runs in a JVM of its own, and sends or receives until it is killed or its input ends. */
    static final class Peer {
        public static void main(String[] arguments) throws Exception {
            Cluster own = new Cluster(1);
            System.out.println(own.node(0).address().port());
            Address parent = Address.loopback(Integer.parseInt(arguments[0]));
            var unused = transfer(own, List.of(parent, own.node(0).address()), Integer.parseInt(arguments[1]));
            System.in.read();
            Runtime.getRuntime().halt(0);
        }
    }

    private static Exchange gather(List<Address> members, int senderRank) {
        return Exchange.builder("x", Cluster.KEYS)
                .compression(Compression.NONE)
                .partitioning(Partitioning.gather())
                .senders(List.of(members.get(senderRank)))
                .receivers(List.of(members.get(1 - senderRank)))
                .build();
    }

    private static Future<?> transfer(Cluster own, List<Address> members, int senderRank) {
        Exchange exchange = gather(members, senderRank);
        Query query = own.node(0).openQuery("q", members);
        if (query.rank() == senderRank) {
            return own.send(query.openSink(exchange, 0), 0, Long.MAX_VALUE);
        }
        Source source = query.openReceiver(exchange, 0).source(0);
        return own.async(() -> {
            for (Batch batch = source.take(); batch != null; batch = source.take()) {
                batch.close();
            }
            return null;
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void aProcessThatIsKilledInMidTransferFailsItsPeerAndLeavesNoRing(int senderRank) throws Exception {
        start(1, node -> node.peerTimeout(Duration.ofSeconds(4)));
        Node node = cluster.node(0);
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--add-opens=java.base/java.nio=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Peer.class.getName(),
                        "" + node.address().port(),
                        "" + senderRank)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        try (BufferedReader output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
            Address peer = Address.loopback(Integer.parseInt(output.readLine()));
            Future<?> transfer = transfer(cluster, List.of(node.address(), peer), senderRank);
            NodeMetric moved = senderRank == 0 ? NodeMetric.TOTAL_SHARED_MEMORY_BYTES : NodeMetric.TOTAL_RECEIVED_BYTES;
            await("rows flow", () -> node.metric(moved) > 8 << 20);
            assertThat(rings("" + process.pid())).hasSize(1);

            process.destroyForcibly();

            assertThat(failureOf(transfer))
                    .returns(Kind.PEER_LOST, ExchangeException::kind)
                    .hasMessageContaining("Lost " + peer);
            assertThat(rings("self")).isEmpty();
        } finally {
            process.destroyForcibly().waitFor();
        }
    }
}
