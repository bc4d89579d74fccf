package io.tailrace.internal.transport.netty;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.ThreadFactory;
import org.jspecify.annotations.Nullable;

/** The channels that suit a group of event loops. Only this class knows how Netty 4.1 and 4.2 differ. */
@SuppressWarnings("deprecation") // Netty 4.2 deprecates the groups that both versions have.
enum SocketType {
    NIO,
    EPOLL;

    /** NIO even where there is epoll, because only its sockets let {@link SocketOutput} write from any thread. */
    static EventLoopGroup newGroup(int threads, ThreadFactory factory) {
        return new NioEventLoopGroup(threads, factory);
    }

    static SocketType of(EventLoopGroup group) {
        try {
            return group instanceof IoEventLoopGroup io && io.isIoType(EpollIoHandler.class) ? EPOLL : NIO;
        } catch (NoClassDefFoundError netty41) {
            return group.next().parent() instanceof EpollEventLoopGroup ? EPOLL : NIO;
        }
    }

    ServerChannel newServerChannel() {
        return this == EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel();
    }

    Channel newChannel() {
        return this == EPOLL ? new EpollSocketChannel() : new ExposedChannel();
    }

    /** The JDK's socket under a channel from {@link #newChannel}, if it has one. */
    static @Nullable SocketChannel jdkSocket(Channel channel) {
        return channel instanceof ExposedChannel exposed ? exposed.socket() : null;
    }

    private static final class ExposedChannel extends NioSocketChannel {
        SocketChannel socket() {
            return javaChannel();
        }
    }
}
