package io.tailrace;

import static io.tailrace.testing.Cluster.await;
import static io.tailrace.testing.Cluster.failureOf;
import static io.tailrace.testing.Cluster.keysOf;
import static io.tailrace.testing.Cluster.on;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Cluster;
import io.tailrace.testing.ClusterFixture;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.junit.jupiter.api.Test;

class LongRunTest extends ClusterFixture {
    private record Usage(long heapBytes, long directBytes, long threads, long descriptors) {
        static Usage now() {
            System.gc();
            long direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                    .mapToLong(BufferPoolMXBean::getMemoryUsed)
                    .sum();
            return new Usage(
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
                    direct
                            + ((ByteBufAllocatorMetricProvider) ByteBufAllocator.DEFAULT)
                                    .metric()
                                    .usedDirectMemory(),
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> !thread.getName().startsWith("tailrace-worker"))
                            .count(),
                    ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                            ? unix.getOpenFileDescriptorCount()
                            : 0);
        }
    }

    /** Workers come and go by themselves, within a fixed number, so they are left out of the count of threads. */
    @Test
    void tenThousandShortQueriesATenthOfThemCancelledLeaveNothingBehind() throws Exception {
        start(2);
        run(1, 100_000); // Enough for the link to take its ring of shared memory.
        run(1500, 10); // Enough to load every class, and to fill the list of queries that a node remembers.
        Usage before = Usage.now();

        run(10_000, 10);

        await(
                "Arrow's memory is back",
                () -> cluster.node(0).metric(NodeMetric.MEMORY_BYTES)
                                + cluster.node(1).metric(NodeMetric.MEMORY_BYTES)
                        == 0);
        Usage after = Usage.now();
        assertThat(after.heapBytes()).as("under 100 bytes of heap a query").isLessThan(before.heapBytes() + 1_000_000);
        assertThat(after.directBytes()).isLessThanOrEqualTo(before.directBytes() + (256 << 10));
        assertThat(after.threads()).isLessThanOrEqualTo(before.threads());
        assertThat(after.descriptors()).isLessThanOrEqualTo(before.descriptors());
        assertThat(cluster.node(1).metric(NodeMetric.TOTAL_FAILED_QUERIES)).isEqualTo(1150);
    }

    private void run(int queries, int rows) throws Exception {
        Exchange exchange = cluster.keys(Partitioning.gather(), on(0), 1).build();
        for (int number = 0; number < queries; number++) {
            List<Query> query = cluster.query();
            Source source = query.get(1).openReceiver(exchange, 0).source(0);
            Sink sink = query.get(0).openSink(exchange, 0);
            sink.write(cluster.range(0, rows));
            if (number % 10 == 9) {
                sink.flush();
                query.get(number / 10 % 2).cancel("enough");
                query.forEach(
                        member -> assertThat(failureOf(member.outcome()).kind()).isEqualTo(Kind.CANCELLED));
                query.forEach(Query::close);
            } else {
                sink.finish();
                assertThat(keysOf(source)).hasSize(rows);
                Cluster.finish(query);
            }
        }
    }
}
