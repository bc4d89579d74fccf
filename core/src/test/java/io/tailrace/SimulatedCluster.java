package io.tailrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.NodeMetric;
import io.tailrace.simulation.EventSimulator;
import io.tailrace.simulation.NetworkFaults;
import io.tailrace.simulation.SimulatedNetwork;
import io.tailrace.spec.Address;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/**
 * Real nodes on a simulated clock and network, all on the caller's thread. Use only the non-blocking API, and let time
 * pass with {@link EventSimulator#runUntil}. Closing it checks that nothing is left.
 */
public final class SimulatedCluster implements AutoCloseable {
    public final EventSimulator simulator;
    public final BufferAllocator allocator = new RootAllocator();
    public final List<Node> nodes = new ArrayList<>();
    public final List<SimulatedNetwork.Host> hosts = new ArrayList<>();

    private final SimulatedNetwork network;

    public SimulatedCluster(Random random, NetworkFaults faults) {
        simulator = new EventSimulator(random);
        network = new SimulatedNetwork(simulator, faults);
    }

    /** Starts a node, at the address node-N:1 unless the settings say otherwise. */
    public Node add(Consumer<Node.Builder> settings) {
        Node.Builder builder = Node.builder().allocator(allocator).listen(new Address("node-" + nodes.size(), 1));
        settings.accept(builder);
        SimulatedNetwork.Host host = network.newHost();
        Node node = builder.start(simulator.newClock(), (clock, meters) -> host);
        hosts.add(host);
        nodes.add(node);
        return node;
    }

    public List<Address> addresses() {
        return nodes.stream().map(Node::address).toList();
    }

    @Override
    public void close() {
        nodes.forEach(Node::close);
        for (Node node : nodes) {
            for (NodeMetric metric : NodeMetric.values()) {
                if (!metric.name().startsWith("TOTAL_") && node.metric(metric) != 0) {
                    assertThat(node.metric(metric)).as("%s", metric).isZero();
                }
            }
        }
        allocator.close();
    }
}
