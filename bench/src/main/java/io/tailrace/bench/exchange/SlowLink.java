package io.tailrace.bench.exchange;

import io.tailrace.Node;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.locks.LockSupport;

/** A proxy in front of each node. Together they pass on no more than a set number of bytes a second. */
public final class SlowLink implements Link {
    private static final int CHUNK_BYTES = 128 << 10;

    /** How far the link may catch up after a late wake-up, so that it does reach its rate on a busy machine. */
    private static final long BURST_NANOS = 5_000_000;

    /** Shorter waits are put off, so that a short message such as a credit does not queue behind rows. */
    private static final int UNQUEUED_BYTES = 1024;

    private final double nanosPerByte;
    private long freeAtNanos = System.nanoTime();

    public SlowLink(long bytesPerSecond) {
        nanosPerByte = 1e9 / bytesPerSecond;
    }

    @Override
    public Node start(Node.Builder node) throws IOException {
        ServerSocketChannel proxy = listen();
        int port;
        try (ServerSocketChannel free = listen()) {
            port = free.socket().getLocalPort();
        }
        Node started = node.listen(Address.loopback(port))
                .advertise(Address.loopback(proxy.socket().getLocalPort()))
                .sharedMemory(false)
                .start();
        new TaskGroup().start(() -> {
            while (proxy.isOpen()) {
                SocketChannel caller = proxy.accept();
                SocketChannel callee =
                        SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
                new TaskGroup().start(() -> pump(caller, callee));
                new TaskGroup().start(() -> pump(callee, caller));
            }
        });
        return started;
    }

    @Override
    public double roundSeconds() {
        return 1.5;
    }

    private static ServerSocketChannel listen() throws IOException {
        return ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    private void pump(SocketChannel from, SocketChannel to) throws IOException {
        try (from;
                to) {
            to.setOption(StandardSocketOptions.TCP_NODELAY, true);
            ByteBuffer chunk = ByteBuffer.allocateDirect(CHUNK_BYTES);
            while (from.read(chunk.clear()) >= 0) {
                long due = reserve(chunk.flip().remaining());
                while (chunk.remaining() > UNQUEUED_BYTES && due - System.nanoTime() > 0) {
                    LockSupport.parkNanos(due - System.nanoTime());
                }
                to.write(chunk);
            }
        }
    }

    /** Returns the time at which the link will have carried these bytes. */
    private synchronized long reserve(int bytes) {
        freeAtNanos = Math.max(freeAtNanos, System.nanoTime() - BURST_NANOS) + (long) (bytes * nanosPerByte);
        return freeAtNanos;
    }
}
