package io.tailrace.internal.partition;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.block.BlockWrapper;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.RandomSchemas.Use;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RoundTripTest {
    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    @Test
    void eachLaneGetsItsRowsInOrderWhateverTheSchemaSizesRefusalsAndFlushes() {
        Seeds.forEach(400, random -> {
            RandomSchemas schemas = new RandomSchemas(random);
            Schema schema = schemas.schema(4, schemas.field("k", Use.HASH_KEY));
            int lanes = 1 + random.nextInt(random.nextBoolean() ? 3 : 40);
            Exchange exchange = SplitterFixture.exchange(schema, Partitioning.hash("k"), lanes)
                    .batchRows(1 + random.nextInt(random.nextBoolean() ? 50 : 4096))
                    .build();
            try (SplitterFixture splitting =
                    new SplitterFixture(allocator, exchange, random.nextInt(64 << random.nextInt(12)))) {
                splitting.grants = bytes -> random.nextInt(5) > 0;
                List<List<List<Object>>> expected = new ArrayList<>();
                IntStream.range(0, lanes).forEach(lane -> expected.add(new ArrayList<>()));
                for (int writes = 1 + random.nextInt(4); writes > 0; writes--) {
                    try (Batch batch = new RandomBatches(random, allocator).batch(exchange, size(random))) {
                        writeSome(random, splitting.splitter, batch, expected);
                    }
                }
                for (int lane = 0; lane < lanes; lane++) {
                    assertThat(splitting.rows(lane)).as("%s", schema).isEqualTo(expected.get(lane));
                }
                assertThat(splitting.splitter.hasStaged()).isFalse();
            }
        });
    }

    private static int size(Random random) {
        return random.nextInt(random.nextInt(4) == 0 ? 4 : 200);
    }

    private static void writeSome(Random random, BatchSplitter splitter, Batch batch, List<List<List<Object>>> lanes) {
        boolean all = random.nextInt(3) > 0;
        int[] selection = IntStream.range(0, batch.rowCount())
                .filter(row -> all || random.nextBoolean())
                .toArray();
        int[] partitions = Partitioner.hash(List.of("k"), lanes.size()).partition(batch.root(), batch.dictionaries());
        List<List<Object>> rows = Rows.of(batch);
        for (int row : selection) {
            lanes.get(partitions[row]).add(rows.get(row));
        }
        splitter.begin(batch.root(), batch.dictionaries(), all ? null : selection, selection.length);
        while (!splitter.advance()) {
            if (random.nextInt(4) == 0) {
                splitter.flush();
            }
        }
    }

    @Test
    void aWrappedBatchReadsBackAfterItsVectorsAreClosedAndItHasMoved() {
        int[] wrapped = {0};
        Seeds.forEach(300, random -> {
            Schema schema = new RandomSchemas(random).schema(4);
            Exchange exchange =
                    SplitterFixture.exchange(schema, Partitioning.gather(), 1).build();
            BlockLayout layout = ExchangeKernels.layout(exchange);
            RandomBatches batches = new RandomBatches(random, allocator);
            Batch batch = (random.nextBoolean() ? batches.tidy() : batches).batch(exchange, size(random));
            List<List<Object>> expected = Rows.of(batch);
            Block block = BlockWrapper.wrap(layout, batch.root(), batch.dictionaries(), allocator::buffer);
            batch.close();
            if (block == null) {
                return;
            }
            wrapped[0]++;
            try (BufferAllocator other = allocator.newChildAllocator("other", 0, Long.MAX_VALUE);
                    Block moved = block.moveTo(other);
                    Block flat = moved.copyInto(other.buffer(moved.bytes()));
                    Batch read = layout.newBatch(other)) {
                for (Block form : List.of(moved, flat)) {
                    new BlockReader(layout).load(form, false, read);
                    assertThat(Rows.of(read)).as("%s", schema).isEqualTo(expected);
                }
                assertThat(read.root().getSchema()).isEqualTo(exchange.schema());
                try (Block again = BlockWrapper.wrap(layout, read.root(), read.dictionaries(), other::buffer)) {
                    assertThat(again.bytes()).isEqualTo(flat.bytes());
                }
            }
        });
        assertThat(wrapped[0]).isGreaterThan(120);
    }

    @Test
    void aBlockHoldsNothingOfWhatWasInItsSlab() {
        Seeds.forEach(100, random -> {
            Schema schema = new RandomSchemas(random).schema(5);
            Exchange exchange =
                    SplitterFixture.exchange(schema, Partitioning.gather(), 1).build();
            int blockBytes = random.nextInt(8192);
            try (SplitterFixture one = new SplitterFixture(allocator, exchange, blockBytes);
                    SplitterFixture other = new SplitterFixture(allocator, exchange, blockBytes);
                    Batch batch = new RandomBatches(random, allocator).batch(exchange, size(random))) {
                other.dirt = (byte) ~one.dirt;
                for (SplitterFixture splitting : List.of(one, other)) {
                    splitting.write(batch);
                    splitting.write(batch);
                    splitting.splitter.flush();
                }
                assertThat(one.blocks.get(0).stream().map(SplitterFixture::bytes))
                        .containsExactlyElementsOf(other.blocks.get(0).stream()
                                .map(SplitterFixture::bytes)
                                .toList());
            }
        });
    }
}
