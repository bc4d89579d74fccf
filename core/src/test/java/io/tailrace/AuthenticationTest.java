package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.handler.ssl.OpenSslContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.transport.netty.TlsContexts;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.FaultyProxy;
import io.tailrace.testing.FaultyProxy.Verdict;
import io.tailrace.testing.RawPeer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Who may connect. Each outsider is rejected while a query between two accepted nodes is under way, and it must finish.
 */
class AuthenticationTest extends ClusterFixture {
    private static final byte[] SECRET = "correct horse battery staple".getBytes(UTF_8);

    @TempDir
    Path folder;

    private List<Query> running;
    private Source source;

    private void startRunning(Consumer<Node.Builder> credentials) {
        start(2, credentials);
        beginQuery();
    }

    private void beginQuery() {
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1)
                .receiverBufferBytes(64 << 10)
                .build();
        running = cluster.query();
        source = running.get(1).openReceiver(exchange, 0).source(0);
        var unused = cluster.send(running.get(0).openSink(exchange, 0), 0, 100_000);
    }

    private void checkUnharmed() throws Exception {
        assertThat(keysOf(source)).isEqualTo(upTo(100_000));
        Cluster.finish(running);
    }

    /** Why a node with these settings cannot open a query with the running receiver's node. */
    private ExchangeException refusalOf(Consumer<Node.Builder> settings) throws Exception {
        Node stranger = cluster.add(settings);
        Query attempt = stranger.openQuery(
                "attempt", List.of(stranger.address(), cluster.node(1).address()));
        ExchangeException refusal = failureOf(attempt.outcome());
        assertThat(refusal.kind()).isEqualTo(Kind.REFUSED);
        await("the refusal is counted", () -> cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS) > 0);
        checkUnharmed();
        return refusal;
    }

    @Test
    void aWrongSecretIsTurnedAway() throws Exception {
        startRunning(node -> node.secret(SECRET));

        assertThat(refusalOf(node -> node.secret(new byte[] {1}))).hasMessageContaining("different secrets");
    }

    @Test
    void aNodeWithNoSecretIsTurnedAway() throws Exception {
        startRunning(node -> node.secret(SECRET));

        assertThat(refusalOf(node -> {})).hasMessageContaining("only one of the two nodes has a secret");
    }

    @Test
    void aListenerThatWelcomesEveryoneButCannotProveTheSecretIsNotTrusted() throws Exception {
        start(1, node -> node.secret(SECRET));
        try (ServerSocket impostor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            Query query = cluster.node(0)
                    .openQuery("q", List.of(cluster.node(0).address(), Address.loopback(impostor.getLocalPort())));
            try (Socket dialler = impostor.accept()) {
                dialler.getOutputStream().write(Protocol.preamble());
                dialler.getOutputStream().write(RawPeer.bytesOf(new Frame.Challenge(1, new Digest(2, 3))));
                dialler.getOutputStream().write(RawPeer.bytesOf(new Frame.Welcome(ByteBuffer.allocate(32), 0)));

                assertThat(failureOf(query.outcome())).hasMessageContaining("different secrets");
            }
        }
    }

    @Test
    void theSecretIsNeverSentAndARecordedHandshakeDoesNotWorkTwice() throws Exception {
        ByteArrayOutputStream overheard = new ByteArrayOutputStream();
        List<byte[]> pieces = Collections.synchronizedList(new ArrayList<>());
        try (FaultyProxy proxy = new FaultyProxy()) {
            proxy.filter((bytes, length) -> {
                pieces.add(Arrays.copyOf(bytes, length));
                overheard.write(bytes, 0, length);
                return Verdict.PASS;
            });
            start(1, node -> node.secret(SECRET));
            Node guarded = cluster.add(node -> proxy.front(node.secret(SECRET)));
            Cluster.finish(cluster.query());
            assertThat(overheard.toString(UTF_8)).contains("TLRC").doesNotContain("horse");
            List<byte[]> handshake = List.of(firstWithFrame(pieces, 1), firstWithFrame(pieces, 3));

            try (RawPeer replay = new RawPeer(guarded.address())) {
                replay.write(Protocol.preamble());
                for (byte[] frame : handshake) {
                    replay.write(frame);
                }

                assertThat(new String(replay.readToEnd(), UTF_8)).contains("different secrets");
            }
        }
    }

    /** The first piece that starts with a frame of this type, without any preamble. */
    private static byte[] firstWithFrame(List<byte[]> pieces, int type) {
        return List.copyOf(pieces).stream()
                .map(piece -> piece[0] == 'T' ? Arrays.copyOfRange(piece, 12, piece.length) : piece)
                .filter(piece -> piece.length > 16 && piece[16] == type)
                .findFirst()
                .orElseThrow();
    }

    @Test
    void anotherProtocolVersionIsNamedOnBothSides() throws Exception {
        startRunning(node -> {});
        try (RawPeer newer = new RawPeer(cluster.node(1).address());
                ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            newer.write(Protocol.preamble(3, 5));
            assertThat(newer.readToEnd()).isEqualTo(Protocol.preamble());

            Query query = cluster.node(1)
                    .openQuery(
                            "attempt", List.of(cluster.node(1).address(), Address.loopback(listener.getLocalPort())));
            try (Socket dialler = listener.accept()) {
                dialler.getOutputStream().write(Protocol.preamble(1, 1));
                assertThat(failureOf(query.outcome()))
                        .hasMessageContaining("speaks protocol version 1 and this node speaks version 2");
            }
        }
        checkUnharmed();
    }

    @Test
    void aLaterReleaseThatStillSpeaksThisVersionIsWelcomed() throws Exception {
        startRunning(node -> {});
        long before = cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS);

        try (RawPeer later = new RawPeer(cluster.node(1).address())) {
            assertThat(later.greet(Protocol.preamble(Protocol.MAX_VERSION, Protocol.MAX_VERSION + 3)))
                    .isEqualTo(Protocol.MAX_VERSION);
        }

        assertThat(cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS)).isEqualTo(before);
        checkUnharmed();
    }

    @Test
    void randomBytesOnThePortAreHungUpOn() throws Exception {
        startRunning(node -> node.secret(SECRET));
        Random random = new Random(1);

        for (int attempt = 0; attempt < 50; attempt++) {
            try (RawPeer noise = new RawPeer(cluster.node(1).address())) {
                byte[] bytes = new byte[32 + random.nextInt(2000)];
                random.nextBytes(bytes);
                if (attempt % 2 == 0) {
                    noise.write(Protocol.preamble());
                }
                noise.write(bytes);
                noise.readToEnd();
            }
        }

        await("all are counted", () -> cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS) == 50);
        checkUnharmed();
    }

    @Test
    void idleConnectionsAreLimitedInNumberAndDoNotLockOutARealPeer() throws Exception {
        start(2, node -> node.secret(SECRET));
        List<RawPeer> idle = new ArrayList<>();
        try {
            while (idle.size() < 520) {
                idle.add(new RawPeer(cluster.node(1).address()));
            }
            await("the oldest have gone", () -> cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS) >= 8);
            assertThat(cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS))
                    .isEqualTo(8);

            beginQuery();
            checkUnharmed();
        } finally {
            for (RawPeer peer : idle) {
                peer.close();
            }
        }
    }

    @Test
    void aCertificateFromAnotherAuthorityIsTurnedAway() throws Exception {
        X509Bundle authority = authority("ours");
        startRunning(tls(authority, "127.0.0.1", authority));

        assertThat(refusalOf(tls(authority("theirs"), "127.0.0.1", authority))).hasMessageContaining("TLS failed");
    }

    @Test
    void aListenerFromAnotherAuthorityIsNotTrusted() throws Exception {
        X509Bundle authority = authority("ours");
        startRunning(tls(authority, "127.0.0.1", authority));

        assertThat(refusalOf(tls(authority, "127.0.0.1", authority("theirs")))).hasMessageContaining("TLS failed");
    }

    @Test
    void aNodeWithoutTlsIsTurnedAway() throws Exception {
        X509Bundle authority = authority("ours");
        startRunning(tls(authority, "127.0.0.1", authority));

        assertThat(refusalOf(node -> {})).hasMessageContaining("only one side uses TLS");

        cluster.node(2).close();
        await("the refusal is counted", () -> cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS) > 0);
        long refused = cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS);
        new Socket(InetAddress.getLoopbackAddress(), cluster.node(1).address().port()).close();
        await(
                "the health check has gone",
                () -> cluster.node(1).metric(NodeMetric.TOTAL_REFUSED_CONNECTIONS) > refused);
        QueryOptions impatient =
                QueryOptions.builder().startTimeout(Duration.ofMillis(200)).build();
        Query waiting = cluster.node(1).openQuery("waiting", cluster.addresses(1, 2), impatient);
        assertThat(failureOf(waiting.outcome()))
                .hasMessageContainingAll("did not join", "turned away", " s ago (", "only one side uses TLS");
    }

    @Test
    void aTrustedCertificateForAnotherHostIsNotAccepted() throws Exception {
        X509Bundle authority = authority("ours");
        start(1, tls(authority, "127.0.0.1", authority));
        cluster.add(tls(authority, "127.0.0.9", authority));

        Query query = cluster.node(0).openQuery("q", cluster.addresses());

        assertThat(failureOf(query.outcome()))
                .hasMessageContaining("No subject alternative names matching IP address 127.0.0.1");
    }

    @Test
    void rowsCrossBetweenBoringSslAndTheJdksEngine() throws Exception {
        X509Bundle authority = authority("ours");
        X509Bundle own = new CertificateBuilder()
                .subject("CN=node")
                .addSanIpAddress("127.0.0.1")
                .buildIssuedBy(authority);
        SslContext server = SslContextBuilder.forServer(own.getKeyPair().getPrivate(), own.getCertificatePath())
                .trustManager(authority.getCertificate())
                .sslProvider(SslProvider.JDK)
                .build();
        SslContext client = SslContextBuilder.forClient()
                .keyManager(own.getKeyPair().getPrivate(), own.getCertificatePath())
                .trustManager(authority.getCertificate())
                .sslProvider(SslProvider.JDK)
                .build();
        TlsContexts fromFiles = TlsContexts.fromPem(
                file(own.getCertificatePathPEM()), file(own.getPrivateKeyPEM()), file(own.getRootCertificatePEM()));
        assertThat(List.of(fromFiles.server(), fromFiles.client())).hasOnlyElementsOfType(OpenSslContext.class);
        start(1, node -> node.tls(server, client).sharedMemory(false));
        cluster.add(node -> node.tls(fromFiles.server(), fromFiles.client()));

        for (int sender = 0; sender < 2; sender++) {
            Exchange exchange =
                    cluster.keys(Partitioning.gather(), on(sender), 1 - sender).build();
            running = cluster.query();
            source = running.get(1 - sender).openReceiver(exchange, 0).source(0);
            var unused = cluster.send(running.get(sender).openSink(exchange, 0), 0, 100_000);
            checkUnharmed();
        }
    }

    private static X509Bundle authority(String name) throws Exception {
        return new CertificateBuilder()
                .subject("CN=" + name)
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
    }

    private Consumer<Node.Builder> tls(X509Bundle issuer, String address, X509Bundle trusted) throws Exception {
        X509Bundle own = new CertificateBuilder()
                .subject("CN=node")
                .addSanIpAddress(address)
                .buildIssuedBy(issuer);
        Path certificate = file(own.getCertificatePathPEM());
        Path key = file(own.getPrivateKeyPEM());
        Path authorities = file(trusted.getRootCertificatePEM());
        return node -> node.tls(certificate, key, authorities);
    }

    private Path file(String text) throws IOException {
        return Files.writeString(Files.createTempFile(folder, "tls", ".pem"), text);
    }
}
