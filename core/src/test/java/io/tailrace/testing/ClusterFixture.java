package io.tailrace.testing;

import io.tailrace.Node;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;

/** Tests that each start a {@link Cluster}, which is checked for leaks afterwards. */
public abstract class ClusterFixture {
    protected Cluster cluster;

    protected final void start(int nodes) {
        cluster = new Cluster(nodes);
    }

    protected final void start(int nodes, Consumer<Node.Builder> settings) {
        cluster = new Cluster(nodes, settings);
    }

    /** The keys from 0 up. */
    protected static List<Long> upTo(long count) {
        return LongStream.range(0, count).boxed().toList();
    }

    @AfterEach
    final void nothingIsLeft() throws InterruptedException {
        if (cluster != null) {
            cluster.close();
        }
    }
}
