package io.tailrace.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.tailrace.Node;
import io.tailrace.SimulatedCluster;
import io.tailrace.profile.NodeMetric;
import io.tailrace.simulation.RandomQuery.Fault;
import io.tailrace.testing.Seeds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * The three promises, on whole clusters under every fault at once. {@link RowOracle} checks each row as it is read, the
 * bound is checked after every step, and a wait that never ends shows as a driver that is still there after an hour.
 */
class SimulationTest {
    @TempDir
    Path spillFolder;

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void thePromisesHoldWhateverTheNetworkAndTheUsersDo() {
        Seeds.forEach(2500, this::simulate);
    }

    @Test
    void aSeedReplaysStepForStep() {
        for (long seed = 0; seed < 30; seed++) {
            assertThat(simulate(new Random(seed))).isEqualTo(simulate(new Random(seed)));
        }
    }

    /** Returns the number of steps and the time that they took. */
    private List<Long> simulate(Random random) {
        SimulatedCluster cluster = new SimulatedCluster(random, NetworkFaults.random(random));
        EventSimulator simulator = cluster.simulator;
        boolean spills = random.nextInt(4) == 0;
        for (int count = 1 + random.nextInt(4); count > 0; count--) {
            cluster.add(node -> {
                node.passThrough(random.nextInt(4) > 0).peerTimeout(Duration.ofSeconds(12));
                if (spills) {
                    node.spill(spillFolder, Long.MAX_VALUE).spillDelay(Duration.ofMillis(random.nextInt(20)));
                }
            });
        }
        List<RandomQuery> stories = new ArrayList<>();
        Fault fault = random.nextBoolean() ? Fault.NONE : Seeds.oneOf(random, Fault.values());
        stories.add(new RandomQuery(cluster, "first", fault, spills));
        if (random.nextInt(4) == 0) {
            stories.add(new RandomQuery(cluster, "bystander", Fault.NONE, spills));
        }
        boolean nodeLost = random.nextInt(8) == 0;
        if (nodeLost) {
            SimulatedNetwork.Host victim = cluster.hosts.get(random.nextInt(cluster.hosts.size()));
            simulator.after(
                    simulator.jitter(100 * EventSimulator.MILLISECOND),
                    random.nextBoolean() ? victim::kill : victim::unplug);
        }
        watchTheBound(cluster, stories);
        CompletableFuture<?> everyone = CompletableFuture.allOf(cluster.nodes.stream()
                .map(node -> leaving(stories, cluster.nodes.indexOf(node)))
                .toArray(CompletableFuture<?>[]::new));
        assertThat(simulator.runUntil(everyone::isDone, 3600 * EventSimulator.SECOND))
                .as("every wait has ended")
                .isTrue();
        stories.forEach(story -> story.checkOutcome(nodeLost));
        cluster.close();
        return List.of(simulator.steps(), simulator.now());
    }

    private static CompletableFuture<?> leaving(List<RandomQuery> stories, int rank) {
        return CompletableFuture.allOf(
                stories.stream().map(story -> story.left(rank)).toArray(CompletableFuture<?>[]::new));
    }

    private static void watchTheBound(SimulatedCluster cluster, List<RandomQuery> stories) {
        long[] bounds = cluster.nodes.stream()
                .mapToLong(node -> stories.stream()
                        .mapToLong(story -> story.boundBytes(node.address()))
                        .sum())
                .toArray();
        cluster.simulator.always(() -> {
            for (int rank = 0; rank < bounds.length; rank++) {
                Node node = cluster.nodes.get(rank);
                if (node.metric(NodeMetric.BUFFERED_BYTES) > bounds[rank]) {
                    fail("The receivers of " + node.address() + " hold more than " + bounds[rank] + " bytes");
                }
            }
        });
    }
}
