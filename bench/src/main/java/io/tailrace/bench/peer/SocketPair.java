package io.tailrace.bench.peer;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/** Both ends of a blocking loopback connection. */
record SocketPair(SocketChannel near, SocketChannel far) {
    static SocketPair open() throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            return new SocketPair(
                    SocketChannel.open(server.getLocalAddress()).setOption(StandardSocketOptions.TCP_NODELAY, true),
                    server.accept().setOption(StandardSocketOptions.TCP_NODELAY, true));
        }
    }

    /** Fills the rest of the buffer, and flips it. */
    static void readFully(SocketChannel channel, ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (channel.read(buffer) < 0) {
                throw new EOFException();
            }
        }
        buffer.flip();
    }
}
