package io.tailrace.simulation;

import io.tailrace.internal.transport.Connection;
import io.tailrace.internal.transport.Transport;
import io.tailrace.spec.Address;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Hosts that reach each other through {@link NetworkFaults}. */
public final class SimulatedNetwork {
    private final EventSimulator simulator;
    private final NetworkFaults faults;
    private final Map<Address, Host> listening = new HashMap<>();

    public SimulatedNetwork(EventSimulator simulator, NetworkFaults faults) {
        this.simulator = simulator;
        this.faults = faults;
    }

    public Host newHost() {
        return new Host();
    }

    /** One node's transport. */
    public final class Host implements Transport {
        final Set<SimulatedConnection> connections = new LinkedHashSet<>();
        boolean unplugged;

        private Supplier<Connection.Listener> listeners;
        private boolean closed;

        @Override
        public Address listen(Address address, Supplier<Connection.Listener> accepted) {
            listeners = accepted;
            listening.put(address, this);
            return address;
        }

        @Override
        public void connect(Address address, Connection.Listener listener) {
            simulator.after(simulator.jitter(faults.delayNanos), () -> {
                Host target = listening.get(address);
                if (closed) {
                    return;
                } else if (target == null || target.closed) {
                    // The system words this in its own language.
                    listener.closed(new ConnectException("Verbindungsaufbau abgelehnt"));
                } else if (unplugged || target.unplugged) {
                    simulator.after(
                            EventSimulator.SECOND,
                            () -> listener.closed(new SocketTimeoutException("connection timed out")));
                } else {
                    SimulatedConnection near = new SimulatedConnection(simulator, faults, this, listener);
                    SimulatedConnection far =
                            new SimulatedConnection(simulator, faults, target, target.listeners.get());
                    far.open(near);
                    near.open(far);
                }
            });
        }

        /** From now on nothing gets in or out, and nobody is told. */
        public void unplug() {
            unplugged = true;
        }

        /** The port and its connections close with no last word, as when a process is killed. */
        public void kill() {
            closed = true;
            List.copyOf(connections).forEach(connection -> connection.shut(null));
        }

        @Override
        public void close() {
            closed = true;
            List.copyOf(connections).forEach(SimulatedConnection::runTasksAndShut);
        }
    }
}
