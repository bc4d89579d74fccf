package io.tailrace.internal.transport;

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
    private final OutboundLink link;
    private final NodeCredentials credentials;
    private final Frame.Hello hello;
    private final @Nullable Long expectedIncarnation;
    private final AtomicBoolean writeScheduled = new AtomicBoolean();
    private final AtomicLong silentBeats = new AtomicLong();

    private volatile @Nullable Connection connection;
    private volatile boolean welcomed;
    private volatile boolean abandoned;

    private Frame.@Nullable Challenge challenge;
    private boolean over;

    OutboundConnection(
            OutboundLink link, NodeCredentials credentials, long linkId, @Nullable Long expectedIncarnation) {
        this.link = link;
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
            }
        } else if (frame instanceof Frame.Ping) {
            sendIfIdle(new Frame.Ack(0));
        } else if (frame instanceof Frame.Challenge offered) {
            answer(offered);
        } else if (frame instanceof Frame.Welcome welcome) {
            accept(welcome);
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
            write();
        }
    }

    /** Any thread. */
    void writeSoon() {
        if (welcomed && writeScheduled.compareAndSet(false, true)) {
            connection().execute(this::write);
        }
    }

    /** Writes one connection buffer's worth. The rest follows in a later task, so that reads get their turn. */
    private void write() {
        writeScheduled.set(false);
        if (over) {
            return;
        }
        Connection open = connection();
        while (open.isWritable()) {
            Frame frame = link.nextFrame();
            if (frame == null) {
                if (link.wantsAcknowledgement()) {
                    open.write(new Frame.Ping());
                }
                break;
            }
            open.write(frame);
        }
        open.flush();
    }

    @Override
    public void writable() {
        writeSoon();
    }

    @Override
    public void burstEnded() {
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
