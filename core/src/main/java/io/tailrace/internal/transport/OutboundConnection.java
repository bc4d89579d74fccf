package io.tailrace.internal.transport;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.SharedRing;
import io.tailrace.internal.transport.NodeCredentials.Role;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.Frame;
import io.tailrace.internal.wire.WireException;
import io.tailrace.internal.wire.WireException.Fault;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/**
 * One connection of an {@link OutboundLink}, from the dialling side: the handshake, then writing the link's frames. The
 * plain fields belong to the connection's thread.
 */
final class OutboundConnection implements Connection.Listener {
    /** A thread that has flushed so often leaves the rest to the connection's own, and goes back to its work. */
    private static final int MAX_FLUSHES = 2;

    /** To make a ring takes some milliseconds and part of a small allowance, so a link with few rows gets none. */
    private static final int BYTES_BEFORE_RING = 512 << 10;

    private final OutboundLink link;
    private final SharedMemory sharedMemory;
    private final NodeCredentials credentials;
    private final Frame.Hello hello;
    private final @Nullable Long expectedIncarnation;
    private final AtomicBoolean writeScheduled = new AtomicBoolean();
    private final AtomicLong silentBeats = new AtomicLong();
    private final AtomicLong bytesBeforeRing = new AtomicLong(BYTES_BEFORE_RING);

    private volatile @Nullable Connection connection;
    private volatile boolean welcomed;
    private volatile boolean abandoned;

    private volatile boolean over;
    private volatile long acknowledged;

    /** Set once the peer has opened the ring. */
    private volatile Connection.@Nullable SameHost sameHost;

    private Frame.@Nullable Challenge challenge;
    private @Nullable SharedRing offeredRing;

    OutboundConnection(
            OutboundLink link,
            NodeCredentials credentials,
            SharedMemory sharedMemory,
            long linkId,
            @Nullable Long expectedIncarnation) {
        this.link = link;
        this.sharedMemory = sharedMemory;
        this.credentials = credentials;
        this.expectedIncarnation = expectedIncarnation;
        hello = new Frame.Hello(credentials.incarnation, linkId, expectedIncarnation != null, credentials.nonce());
    }

    @Override
    public void opened(Connection opened) {
        connection = opened;
        silentBeats.set(0);
        if (abandoned) {
            opened.close();
        } else {
            send(hello);
        }
    }

    @Override
    public boolean isAuthenticated() {
        return false; // A listener sends only frames within the limits for unauthenticated peers.
    }

    @Override
    public @Nullable ArrowBuf allocate(DataHeader header) {
        return null;
    }

    @Override
    public void frame(Frame frame) {
        if (frame instanceof Frame.Ack ack) {
            if (welcomed) {
                link.acknowledged(ack.delivered());
                acknowledged = ack.delivered();
                if (sameHost != null) {
                    writeSoon();
                }
            }
        } else if (frame instanceof Frame.Ping) {
            sendIfIdle(new Frame.Ack(0));
        } else if (frame instanceof Frame.Challenge offered) {
            answer(offered);
        } else if (frame instanceof Frame.Welcome welcome) {
            accept(welcome);
        } else if (frame instanceof Frame.RingReply reply && offeredRing != null) {
            useRing(offeredRing, reply.accepted());
        } else if (frame instanceof Frame.Reject reject) {
            throw new WireException(Fault.INCOMPATIBLE, reject.reason());
        } else if (frame instanceof Frame.Bye bye) {
            link.lose(bye.reason());
        } else {
            throw WireException.damaged("it sent a frame that only a dialling node may send");
        }
    }

    private void answer(Frame.Challenge offered) {
        if (expectedIncarnation != null && expectedIncarnation != offered.incarnation()) {
            link.peerIs(offered.incarnation());
        } else if (challenge == null) {
            challenge = offered;
            send(new Frame.Proof(ByteBuffer.wrap(credentials.prove(Role.DIALLER, hello, offered))));
        }
    }

    private void accept(Frame.Welcome welcome) {
        if (challenge == null) {
            throw WireException.damaged("it skipped part of the handshake");
        }
        credentials.check(welcome.mac(), Role.LISTENER, hello, challenge).ifPresent(problem -> {
            throw new WireException(Fault.INCOMPATIBLE, problem);
        });
        if (!welcomed && link.welcomed(challenge.incarnation(), welcome.delivered())) {
            welcomed = true;
            link.countConnection(1);
            writeSoon();
        }
    }

    /** Messages do not wait for the reply: until it comes, blocks use the socket. */
    private void offerRing(Connection.SameHost host) {
        offeredRing = over ? null : sharedMemory.create();
        if (offeredRing != null) {
            send(new Frame.RingOffer(host.diallerPort(), offeredRing.handle()));
        }
    }

    private void useRing(SharedRing ring, boolean accepted) {
        offeredRing = null;
        Connection.SameHost host = connection().sameHost().orElse(null);
        if (accepted && host != null) {
            ring.withdrawHandle();
            sameHost = host;
            host.writeBlocksTo(ring);
            link.ringOpened();
        } else {
            ring.close();
        }
    }

    /** Any thread, which may do the writing itself. It calls nothing back, but takes the link's lock. */
    void writeSoon() {
        if (welcomed && writeScheduled.compareAndSet(false, true)) {
            connection().executeWrite(this::write);
        }
    }

    private void write() {
        writeScheduled.set(false);
        Connection open = connection();
        Connection.SameHost host = sameHost;
        if (host != null) {
            host.acknowledged(acknowledged);
        }
        for (int flushes = 0; flushes < MAX_FLUSHES; flushes++) {
            boolean more = fill(open);
            open.flush();
            if (!more || !open.isWritable()) {
                return;
            }
        }
        open.execute(this::writeSoon);
    }

    /** Writes one connection buffer's worth. Returns false if the link ran out of frames first. */
    private boolean fill(Connection open) {
        while (open.isWritable()) {
            Frame frame = link.nextFrame();
            if (frame == null) {
                if (link.wantsAcknowledgement()) {
                    open.write(new Frame.Ping());
                }
                return false;
            }
            countBlock(frame, open);
            open.write(frame);
        }
        return true;
    }

    private void countBlock(Frame frame, Connection open) {
        Block block = frame instanceof Frame.Numbered numbered ? numbered.block() : null;
        if (block != null && bytesBeforeRing.get() > 0 && bytesBeforeRing.addAndGet(-block.bytes()) <= 0) {
            open.execute(() -> open.sameHost().ifPresent(this::offerRing));
        }
    }

    @Override
    public void writable() {
        writeSoon();
    }

    @Override
    public void burstEnded(boolean amongBlocks) {
        if (welcomed) {
            silentBeats.set(0);
        }
    }

    /** Any thread. */
    void beat(HeartbeatTimeouts timeouts) {
        if (silentBeats.incrementAndGet() > (welcomed ? timeouts.beatsToSuspect() : timeouts.beatsToAuthenticate())) {
            close();
        } else if (welcomed) {
            connection().execute(() -> sendIfIdle(new Frame.Ping()));
        }
    }

    /** Any thread. */
    void close() {
        abandoned = true;
        Connection open = connection;
        if (open != null) {
            open.close();
        }
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        over = true;
        if (offeredRing != null) {
            offeredRing.close();
        }
        if (welcomed) {
            link.countConnection(-1);
        }
        link.disconnected(cause, describe(cause));
    }

    private String describe(@Nullable Throwable cause) {
        if (cause instanceof UnknownHostException) {
            return "its name does not resolve";
        } else if (cause != null) {
            return Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        } else if (abandoned) {
            return "its connection went silent";
        }
        return welcomed ? "its connection closed" : "it hung up during the handshake, as when only one side uses TLS";
    }

    private void sendIfIdle(Frame frame) {
        if (welcomed && !over && connection().isWritable()) {
            send(frame);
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
