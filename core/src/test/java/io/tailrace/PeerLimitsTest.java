package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.ExchangeFingerprint;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.profile.NodeMetric;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.ClusterFixture;
import io.tailrace.testing.FaultyProxy;
import io.tailrace.testing.RawPeer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.arrow.memory.ArrowBuf;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A member that has authenticated, and then breaks the rules. It fails its own query, and holds no more than the limits. */
class PeerLimitsTest extends ClusterFixture {
    private static final StreamId STREAM = new StreamId(StreamId.exchangeKey("x"), 0, 0);

    private RawPeer peer;
    private Query query;
    private Source source;

    @BeforeEach
    void joinAndOpenAStream() throws IOException {
        start(1);
        List<Address> members = List.of(cluster.node(0).address(), FaultyProxy.freeAddress());
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 0)
                .senders(members.subList(1, 2))
                .receiverBufferBytes(64 << 10)
                .build();
        query = cluster.node(0).openQuery("q", members);
        source = query.openReceiver(exchange, 0).source(0);
        peer = new RawPeer(cluster.node(0).address()).greeted();
        say(new Message.Join(Digest.of(members.toString()), false));
        say(new Message.Open(STREAM, ExchangeFingerprint.of(exchange).digest()));
    }

    @AfterEach
    void hangUp() throws IOException {
        peer.close();
    }

    private void say(Message message) throws IOException {
        peer.send("q", 1, message);
    }

    /** A block of zeros but for its first byte, which is its compression tag. */
    private Message data(StreamId stream, int tag, int bytes, int rawBytes) {
        ArrowBuf buffer = cluster.allocator.buffer(bytes);
        buffer.setZero(0, bytes);
        buffer.setByte(0, tag);
        Message.Label label = new Message.Label(stream, 0, BufferPool.capacityFor(bytes), false, true, Statistics.NONE);
        return new Message.Data(label, Block.of(1, buffer, bytes, rawBytes));
    }

    private void checkRefused(Kind kind, String reason) {
        assertThat(failureOf(query.outcome()))
                .returns(kind, ExchangeException::kind)
                .hasMessageContaining(reason);
        assertThat(query.allocator().getPeakMemoryAllocation()).isLessThan(512 << 10);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 99})
    void aCorruptBatchFailsItsReaderAndTheQuery(int tag) throws IOException {
        say(data(STREAM, tag, 1000, tag == 0 ? 1000 : 2000));

        assertThatThrownBy(source::take).isInstanceOf(ExchangeException.class);

        assertThat(source.isFinished()).isFalse();
        checkRefused(Kind.CORRUPT, "");
    }

    @Test
    void framesBeyondTheCreditAreRefused() throws IOException {
        for (int frame = 0; frame < 5; frame++) {
            say(data(STREAM, 0, 16 << 10, 16 << 10));
        }

        checkRefused(Kind.CORRUPT, "sent more than its credit");
    }

    @Test
    void aFrameThatClaimsAHugeDecodedSizeIsRefusedBeforeItIsDecoded() throws IOException {
        say(data(STREAM, 2, 100, 1 << 30));

        checkRefused(Kind.CORRUPT, "decoded size is out of range");
    }

    @Test
    void aDemandForMoreThanTheLargestRowIsRefused() throws IOException {
        say(new Message.Demand(STREAM, 0, 1 << 30));

        checkRefused(Kind.CORRUPT, "asked for credit that it cannot use");
    }

    @Test
    void anEndThatCountsFramesWhichNeverCameIsRefused() throws IOException {
        say(new Message.End(STREAM, 1, Statistics.NONE));

        checkRefused(Kind.CORRUPT, "ended with frames missing");
    }

    @Test
    void speakingForAnotherSenderIsRefused() throws IOException {
        say(new Message.End(new StreamId(STREAM.exchange(), 7, 0), 0, Statistics.NONE));

        checkRefused(Kind.CORRUPT, "spoke for another's sender");
    }

    @Test
    void streamsForExchangesThatAreNeverOpenedAreLimitedInNumber() throws IOException {
        for (int exchange = 0; exchange <= 1 << 18; exchange++) {
            say(new Message.Open(new StreamId(exchange, 0, 0), new Digest(0, 0)));
        }

        checkRefused(Kind.MEMORY, "More than 262144 streams");
    }

    @Test
    void valuesForAllGathersThatAreNeverCalledAreLimitedInSize() throws IOException {
        for (int name = 0; name < 17; name++) {
            say(new Message.AllGather("v" + name, ByteBuffer.allocate(Query.MAX_GATHER_BYTES)));
        }

        checkRefused(Kind.MEMORY, "all-gathers that");
    }

    @Test
    void messagesForUnknownQueriesAndFromOtherConnectionsChangeNothing() throws Exception {
        try (RawPeer other = new RawPeer(cluster.node(0).address()).greeted()) {
            other.send("q", 1, new Message.Fail(Kind.FAILED, "forged"));
            other.send("q", 1, data(STREAM, 0, 1000, 1000));
            for (int id = 0; id < 100; id++) {
                other.send("unknown " + id, 1, data(STREAM, 0, 1 << 20, 1 << 20));
            }
            other.write(new byte[20]);
            other.readToEnd();
        }
        say(new Message.End(STREAM, 0, Statistics.NONE));

        assertThat(source.take()).isNull();
        assertThat(query.allocator().getPeakMemoryAllocation()).isLessThanOrEqualTo(64 << 10);
    }

    @Test
    void aLengthBeyondTheLimitEndsTheConnectionBeforeAnythingIsAllocated() throws IOException {
        ByteBuffer prefix = ByteBuffer.allocate(20).putInt(Integer.MAX_VALUE - 8);
        CRC32C checksum = new CRC32C();
        checksum.update(prefix.array(), 0, 16);

        peer.write(prefix.putInt(16, (int) checksum.getValue()).array());

        peer.readToEnd();
        await("the connection has gone", () -> cluster.node(0).metric(NodeMetric.CONNECTIONS) == 0);
    }
}
