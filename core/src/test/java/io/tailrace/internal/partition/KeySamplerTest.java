package io.tailrace.internal.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import io.tailrace.testing.Seeds;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class KeySamplerTest {
    private static final List<SortKey> BY_K = List.of(SortKey.ascending("k"));

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    private static KeySampler sample(Batch batch, int partitions) {
        KeySampler sample = new KeySampler(BlockLayout.of(batch.root().getSchema(), Map.of()), BY_K, partitions);
        sample.add(batch.root(), batch.dictionaries(), 1);
        return sample;
    }

    @Test
    void eachPartitionGetsItsShareAndOneOfZeroGetsNothing() {
        Seeds.forEach(60, random -> {
            int[] shares = random.ints(1 + random.nextInt(7), 0, 4).toArray();
            shares[random.nextInt(shares.length)]++;
            int distinct = 1 + random.nextInt(1 << random.nextInt(16));
            try (Batch batch = Columns.batch(Columns.longs(
                    allocator,
                    "k",
                    6000,
                    row -> row == 0 ? Long.MIN_VALUE : row == 1 ? Long.MAX_VALUE : random.nextInt(distinct)))) {
                KeySampler sample = sample(batch, shares.length);
                EncodedSplitPoints cuts = sample.cut(List.of(sample.summary(1 << 20)), shares, true);
                int[] sizes = new int[shares.length];
                Arrays.stream(Partitioner.range(cuts).partition(batch.root())).forEach(partition -> sizes[partition]++);
                for (int i = 0; i < shares.length; i++) {
                    int due = 6000 * shares[i] / Arrays.stream(shares).sum();
                    int leeway = shares[i] == 0 ? 0 : 6000 / shares.length / 8;
                    assertThat(sizes[i]).as(Arrays.toString(shares)).isBetween(due - leeway, due + leeway);
                }
            }
        });
    }

    @Test
    void aSummaryKeepsToItsSize() {
        try (Batch batch = Columns.batch(Columns.strings(allocator, "k", 5000, row -> row + "x".repeat(2000)))) {
            assertThat(sample(batch, 100).summary(50_000).length).isBetween(30_000, 50_000);
        }
    }

    @Test
    void aSummaryThatIsCutShortOrForOtherTermsIsRefused() {
        try (Batch batch = Columns.batch(Columns.longs(allocator, "k", 1, 2, 3))) {
            KeySampler sample = sample(batch, 2);
            byte[] good = sample.summary(1000);
            for (byte[] bad : List.of(
                    new byte[0],
                    Arrays.copyOf(good, good.length - 1),
                    sample(batch, 3).summary(1000))) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> sample.cut(List.of(good, bad), new int[] {1, 1}, true))
                        .withMessage("Member 1 did not sample the keys [k] for 2 partitions, as this one did.");
            }
        }
    }
}
