package io.tailrace.cli;

import io.tailrace.spec.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/** A loopback proxy that, every so many bytes, either cuts the connection or flips a bit, up to a number of times. */
final class FaultyProxy implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final Random random = new Random(1);
    private final int meanBytes;
    private final int mostFaults;
    private long untilFault;
    private int cuts;
    private int flips;

    FaultyProxy(Address target, int meanBytes, int mostFaults) throws IOException {
        this.meanBytes = meanBytes;
        this.mostFaults = mostFaults;
        untilFault = meanBytes;
        threads.execute(() -> {
            while (!server.isClosed()) {
                accept(target);
            }
        });
    }

    Address address() {
        return Address.loopback(server.getLocalPort());
    }

    synchronized int cuts() {
        return cuts;
    }

    synchronized int flips() {
        return flips;
    }

    private void accept(Address target) {
        try {
            Socket near = server.accept();
            Socket far = new Socket();
            sockets.addAll(List.of(near, far));
            threads.execute(() -> {
                try (near;
                        far) {
                    far.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), target.port()));
                    threads.execute(() -> pump(far, near));
                    pump(near, far);
                } catch (IOException | RejectedExecutionException notListening) {
                    // The worker dials again.
                }
            });
        } catch (IOException | RejectedExecutionException closed) {
            // The test is over.
        }
    }

    private void pump(Socket from, Socket to) {
        byte[] bytes = new byte[16 << 10];
        try (from;
                to) {
            to.setTcpNoDelay(true);
            for (int count; (count = from.getInputStream().read(bytes)) > 0 && passes(bytes, count); ) {
                to.getOutputStream().write(bytes, 0, count);
            }
        } catch (IOException cut) {
            // Both directions end together.
        }
    }

    private synchronized boolean passes(byte[] bytes, int count) {
        untilFault -= count;
        if (untilFault > 0 || cuts + flips == mostFaults) {
            return true;
        }
        untilFault = meanBytes / 2L + random.nextInt(meanBytes);
        if ((cuts + flips) % 3 == 2) {
            bytes[random.nextInt(count)] ^= (byte) (1 << random.nextInt(8));
            flips++;
            return true;
        }
        cuts++;
        return false;
    }

    @Override
    public void close() throws IOException {
        server.close();
        threads.shutdown();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
