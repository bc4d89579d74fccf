package io.tailrace.internal.transport;

import io.tailrace.internal.block.SharedRing;
import io.tailrace.internal.concurrent.Clock;
import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.transport.NodeCredentials.Role;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.Message;
import io.tailrace.internal.wire.MessageEnvelope;
import io.tailrace.internal.wire.WireException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * One connection from a peer: the handshake, then delivering its messages once each and in order. All state belongs to
 * the connection's thread.
 */
final class InboundConnection implements Connection.Listener {
    private static final int MAX_EARLY_FRAMES = 256;
    private static final int MAX_UNACKNOWLEDGED = 256;

    /** A frame's blocks get one acknowledgement, unless they take longer than this to arrive. */
    private static final long SLOW_FRAME_NANOS = 5_000_000;

    private final InboundLinks inboundLinks;
    private final NodeCredentials credentials;
    private final SharedMemory sharedMemory;
    private final Clock clock;
    private final InboundHandler dispatcher;

    /** Frames that overtook another. TCP never does that, but a {@link Transport} may. */
    private final Map<Long, Frame.Numbered> early = new HashMap<>();

    private volatile @Nullable Connection connection;
    private Frame.@Nullable Hello hello;
    private Frame.@Nullable Challenge challenge;
    private InboundLinks.@Nullable LinkState link;
    private @Nullable String refusal;
    private DeferredActions afterBurst = new DeferredActions();
    private boolean proved;
    private boolean ringOffered;
    private boolean over;
    private long delivered;
    private long acknowledged;
    private long acknowledgedNanos;
    private boolean acknowledgementDue;

    InboundConnection(
            InboundLinks inboundLinks,
            NodeCredentials credentials,
            SharedMemory sharedMemory,
            Clock clock,
            InboundHandler dispatcher) {
        this.inboundLinks = inboundLinks;
        this.credentials = credentials;
        this.sharedMemory = sharedMemory;
        this.clock = clock;
        acknowledgedNanos = clock.nanoTime();
        this.dispatcher = dispatcher;
    }

    @Override
    public void opened(Connection opened) {
        connection = opened;
        inboundLinks.addUnauthenticated(this);
    }

    @Override
    public boolean isAuthenticated() {
        return link != null;
    }

    @Override
    public @Nullable ArrowBuf allocate(DataHeader header) {
        acknowledgementDue = true;
        return link == null || isRepeat(header.sequence()) ? null : dispatcher.allocate(link.origin, header);
    }

    private boolean isRepeat(long sequence) {
        return sequence <= delivered || (!early.isEmpty() && early.containsKey(sequence));
    }

    @Override
    public void frame(Frame frame) {
        if (frame instanceof Frame.Numbered numbered && link != null) {
            arrived(numbered, link.origin);
        } else if (frame instanceof Frame.Ping && link != null) {
            acknowledgementDue = true;
        } else if (frame instanceof Frame.RingOffer offer && link != null && !ringOffered) {
            ringOffered = true;
            send(new Frame.RingReply(openRing(offer)));
        } else if (frame instanceof Frame.Hello greeting) {
            challenge(greeting);
        } else if (frame instanceof Frame.Proof proof && hello != null && challenge != null) {
            check(proof, hello, challenge);
        } else if (!(frame instanceof Frame.Ack && link != null)) {
            throw WireException.damaged("it sent a frame out of turn");
        }
    }

    private void challenge(Frame.Hello greeting) {
        if (hello == null) {
            hello = greeting;
            challenge = new Frame.Challenge(credentials.incarnation, credentials.nonce());
            send(challenge);
        }
    }

    private void check(Frame.Proof proof, Frame.Hello greeting, Frame.Challenge asked) {
        if (proved || refusal != null) {
            return;
        }
        Optional<String> problem = credentials.check(proof.mac(), Role.DIALLER, greeting, asked);
        if (problem.isPresent()) {
            refusal = problem.get();
            send(new Frame.Reject(refusal));
            connection().close();
        } else {
            proved = true;
            inboundLinks.attach(this, new LinkOrigin(greeting.incarnation(), greeting.link()), greeting.resuming());
        }
    }

    /** Any thread: this connection now reads the link, and no other does. */
    void welcome(InboundLinks.LinkState granted, long deliveredSoFar) {
        connection().execute(() -> {
            if (!over) {
                link = granted;
                delivered = deliveredSoFar;
                acknowledged = deliveredSoFar;
                byte[] proof = credentials.prove(
                        Role.LISTENER, Objects.requireNonNull(hello), Objects.requireNonNull(challenge));
                send(new Frame.Welcome(ByteBuffer.wrap(proof), delivered));
            }
        });
    }

    /** A proxy is there to carry the traffic, so blocks do not bypass one. */
    private boolean openRing(Frame.RingOffer offer) {
        Connection.SameHost sameHost = connection().sameHost().orElse(null);
        if (sameHost == null || sameHost.diallerPort() != offer.port()) {
            return false;
        }
        SharedRing ring = sharedMemory.open(offer.ring());
        if (ring != null) {
            sameHost.readBlocksFrom(ring);
        }
        return ring != null;
    }

    private void arrived(Frame.Numbered frame, LinkOrigin origin) {
        if (isRepeat(frame.sequence())) {
            frame.discard();
        } else if (frame.sequence() == delivered + 1) {
            for (Frame.Numbered next = frame; next != null; next = early.remove(delivered + 1)) {
                delivered++;
                deliver(next.envelope(), origin);
            }
        } else if (early.size() < MAX_EARLY_FRAMES && !isLargeControl(frame.envelope())) {
            early.put(frame.sequence(), frame);
        } else {
            frame.discard();
            throw WireException.damaged("its frames came too far out of order");
        }
    }

    /** Credit bounds the rows that wait out of order, but not these, so the peer must resend them in order. */
    private static boolean isLargeControl(@Nullable MessageEnvelope envelope) {
        return envelope != null && envelope.message().isLarge();
    }

    private void deliver(@Nullable MessageEnvelope envelope, LinkOrigin origin) {
        // Only rows hold memory at the sender, so other messages are acknowledged with later ones or at a heartbeat.
        acknowledgementDue |= envelope == null
                || envelope.message() instanceof Message.Data
                || delivered - acknowledged >= MAX_UNACKNOWLEDGED;
        if (envelope != null) {
            dispatcher.deliver(origin, envelope, afterBurst);
        }
    }

    @Override
    public void burstEnded(boolean amongBlocks) {
        runAfterBurst();
        if (link != null) {
            link.silentBeats.set(0);
            if (!amongBlocks || clock.nanoTime() - acknowledgedNanos > SLOW_FRAME_NANOS) {
                acknowledgeIfDue();
            }
        }
    }

    private void runAfterBurst() {
        DeferredActions collected = afterBurst;
        afterBurst = new DeferredActions();
        collected.run();
    }

    @Override
    public void writable() {
        acknowledgeIfDue();
    }

    private void acknowledgeIfDue() {
        if (acknowledgementDue && link != null && !over && connection().isWritable()) {
            acknowledgementDue = false;
            acknowledged = delivered;
            acknowledgedNanos = clock.nanoTime();
            send(new Frame.Ack(delivered));
        }
    }

    /** Any thread. The acknowledgement is a heartbeat for a peer whose pings are stuck behind a large frame. */
    void beat() {
        connection().execute(() -> {
            if (link != null && !over && connection().isWritable()) {
                connection().write(new Frame.Ping());
                acknowledgementDue = true;
                acknowledgeIfDue();
            }
        });
    }

    /** Any thread: ends the peer's link permanently. */
    void dismiss(String clause) {
        connection().execute(() -> {
            if (!over) {
                send(new Frame.Bye(clause));
                connection().close();
            }
        });
    }

    /** Any thread: the peer may connect again. */
    void close() {
        connection().close();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        over = true;
        early.values().forEach(Frame.Numbered::discard);
        early.clear();
        runAfterBurst();
        if (proved) {
            inboundLinks.detach(this, delivered);
        } else if (connection != null) {
            String reason = cause == null ? null : String.valueOf(cause.getMessage());
            inboundLinks.rejected(this, connection().peer(), refusal == null ? reason : refusal);
        }
    }

    private void send(Frame frame) {
        connection().write(frame);
        connection().flush();
    }

    private Connection connection() {
        return Objects.requireNonNull(connection);
    }
}
