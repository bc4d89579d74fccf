package io.tailrace.testing;

import io.tailrace.Node;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Stands in front of one node on loopback, and does what a test says to the bytes that pass. */
public final class FaultyProxy implements AutoCloseable {
    /** What becomes of a piece of a connection's bytes. */
    public enum Verdict {
        PASS,
        SWALLOW,
        CUT
    }

    /** May change the bytes. It is called from several threads. */
    public interface Filter {
        Verdict apply(byte[] bytes, int length);
    }

    private final ServerSocket server = listen();
    private final Address target = freeAddress();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();

    private volatile Filter filter = (bytes, length) -> Verdict.PASS;

    public FaultyProxy() {
        threads.execute(this::accept);
    }

    /** An address that nothing listens on. */
    public static Address freeAddress() {
        try (ServerSocket socket = listen()) {
            return Address.loopback(socket.getLocalPort());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ServerSocket listen() {
        try {
            return new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes the node's peers reach it through this proxy. */
    public void front(Node.Builder node) {
        node.listen(target).advertise(Address.loopback(server.getLocalPort()));
    }

    public void filter(Filter next) {
        filter = next;
    }

    private void accept() {
        while (!server.isClosed()) {
            Socket near = null;
            try {
                near = server.accept();
                sockets.add(near);
                join(near, new Socket(InetAddress.getLoopbackAddress(), target.port()));
            } catch (IOException e) {
                hangUp(near);
            }
        }
    }

    private void join(Socket near, Socket far) throws IOException {
        sockets.add(far);
        near.setTcpNoDelay(true);
        far.setTcpNoDelay(true);
        threads.execute(() -> pump(near, far));
        threads.execute(() -> pump(far, near));
    }

    private void pump(Socket from, Socket to) {
        byte[] bytes = new byte[16 << 10];
        try {
            for (int length = from.getInputStream().read(bytes);
                    length >= 0;
                    length = from.getInputStream().read(bytes)) {
                Verdict verdict = filter.apply(bytes, length);
                if (verdict == Verdict.CUT) {
                    break;
                } else if (verdict == Verdict.PASS) {
                    to.getOutputStream().write(bytes, 0, length);
                }
            }
        } catch (IOException e) {
            // The other direction has hung up.
        }
        hangUp(from);
        hangUp(to);
    }

    private void hangUp(Socket socket) {
        try {
            if (socket != null && sockets.remove(socket)) {
                socket.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        sockets.forEach(this::hangUp);
        threads.shutdown();
    }
}
