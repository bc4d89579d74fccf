package io.tailrace.internal.transport.netty;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.unix.Errors;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.concurrent.SystemClock;
import io.tailrace.internal.error.PortInUseException;
import io.tailrace.internal.meter.NodeMeters;
import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.transport.Transport;
import io.tailrace.spec.Address;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** TCP through Netty, on NIO event loops of its own, or on the caller's NIO or epoll ones. */
public final class NettyTransport implements Transport {
    private static final int CONNECT_TIMEOUT_MILLIS = 5_000;

    private final EventLoopGroup group;
    private final boolean ownsGroup;
    private final SocketType sockets;
    private final @Nullable TlsContexts tls;
    private final ExecutorService resolver = SystemClock.workerPool("tailrace-resolver");
    private final NodeMeters meters;
    private final Set<NettyConnection> connections = ConcurrentHashMap.newKeySet();

    /** For a name with several addresses, how many dials have failed. */
    private final Map<Address, Integer> failedDials = new ConcurrentHashMap<>();

    private volatile @Nullable Channel server;
    private volatile boolean closed;

    /** Runs on the given event loops or, given none, on {@code threads} of its own. */
    public NettyTransport(@Nullable EventLoopGroup given, int threads, @Nullable TlsContexts tls, NodeMeters meters) {
        this.tls = tls;
        this.meters = meters;
        ownsGroup = given == null;
        group = given == null ? SocketType.newGroup(threads, new DefaultThreadFactory("tailrace-io", true)) : given;
        sockets = SocketType.of(group);
    }

    @Override
    public Address listen(Address address, Supplier<Connection.Listener> listeners) {
        ChannelFuture bound = new ServerBootstrap()
                .group(group)
                .channelFactory(sockets::newServerChannel)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childHandler(initializer(listeners, null))
                .bind(new InetSocketAddress(address.host(), address.port()))
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            Throwable cause = PortInUseException.classify(bound.cause());
            throw new ExchangeException(
                    Kind.CONFIGURATION, "Cannot listen on " + address + ": " + cause.getMessage() + ".", cause);
        }
        server = bound.channel();
        return new Address(address.host(), ((InetSocketAddress) bound.channel().localAddress()).getPort());
    }

    @Override
    public void connect(Address address, Connection.Listener listener) {
        // A name lookup can block for seconds, so it stays off the event loops and the threads that spill and flush.
        resolver.execute(() -> {
            try {
                // A name may have several addresses, of which the peer listens on one.
                InetAddress[] candidates = InetAddress.getAllByName(address.host());
                if (candidates.length > 1) {
                    failedDials.putIfAbsent(address, 0);
                }
                int attempt = Math.floorMod(failedDials.getOrDefault(address, 0), candidates.length);
                dial(address, candidates[attempt], listener);
            } catch (UnknownHostException e) {
                listener.closed(e);
            }
        });
    }

    private void dial(Address address, InetAddress host, Connection.Listener listener) {
        if (closed) {
            return;
        }
        new Bootstrap()
                .group(group)
                .channelFactory(sockets::newChannel)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, CONNECT_TIMEOUT_MILLIS)
                .handler(initializer(() -> listener, address))
                .connect(host, address.port())
                .addListener(result -> {
                    if (!result.isSuccess()) {
                        failedDials.computeIfPresent(address, (unused, failures) -> failures + 1);
                        listener.closed(explainDial(result.cause()));
                    }
                });
    }

    /** Netty reports much besides a closed port as a ConnectException, and the system words each in its own language. */
    private Throwable explainDial(Throwable cause) {
        if (!(cause instanceof ConnectException)) {
            return cause;
        }
        boolean refused = sockets == SocketType.EPOLL
                ? String.valueOf(cause.getMessage()).contains("error(" + Errors.ERROR_ECONNREFUSED_NEGATIVE + ")")
                : !(cause instanceof ConnectTimeoutException);
        return refused ? new ConnectException("connection refused") : new SocketException(cause.getMessage());
    }

    private ChannelInitializer<Channel> initializer(Supplier<Connection.Listener> listeners, @Nullable Address peer) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                if (tls != null && peer == null) {
                    channel.pipeline().addLast(new PlaintextRejector(), tls.accepting(channel.alloc()));
                } else if (tls != null && peer != null) {
                    channel.pipeline().addLast(tls.dialling(channel.alloc(), peer));
                }
                NettyConnection connection = new NettyConnection(channel, listeners.get(), tls == null, meters);
                channel.pipeline().addLast(connection);
                connections.add(connection);
                connection.gone().addListener(gone -> connections.remove(connection));
                if (closed) {
                    connection.close();
                }
            }
        };
    }

    @Override
    public void close() {
        closed = true;
        resolver.shutdownNow();
        Channel listening = server;
        if (listening != null) {
            listening.close().awaitUninterruptibly(5, SECONDS);
        }
        List<NettyConnection> open = List.copyOf(connections);
        open.forEach(NettyConnection::close);
        open.forEach(connection -> connection.gone().awaitUninterruptibly(5, SECONDS));
        if (ownsGroup) {
            group.shutdownGracefully(0, 5, SECONDS).awaitUninterruptibly(10, SECONDS);
        }
    }
}
