package io.tailrace.internal.transport;

import io.tailrace.spec.Address;
import java.util.function.Supplier;

/** Makes connections. They may delay, repeat, reorder, damage or cut frames: links recover from all of that. */
public interface Transport extends AutoCloseable {
    /**
     * Returns the address with its real port.
     *
     * @throws io.tailrace.error.ExchangeException if it cannot be bound
     */
    Address listen(Address address, Supplier<Connection.Listener> listeners);

    /**
     * Starts to connect, and calls nothing back before it returns. A failure is a call to {@code closed} alone, with a
     * {@link java.net.ConnectException} only if the host answered that nothing listens there.
     */
    void connect(Address address, Connection.Listener listener);

    /** Closes the port and every connection, and returns when their listeners have been told. */
    @Override
    void close();
}
