package io.tailrace.internal.sort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.partition.SplitterFixture;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import io.tailrace.testing.SortedBatches;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.TinyIntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BlockMergerTest {
    private static final List<SortKey> BY_K = List.of(SortKey.ascending("k"));
    private static final Field LONG_K = Field.nullable("k", new ArrowType.Int(64, true));

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    private static Exchange.Builder merging(Schema schema, List<SortKey> keys, int senders) {
        return SplitterFixture.exchange(schema, Partitioning.gather(), 1)
                .senders(Collections.nCopies(senders, Address.loopback(1)))
                .mergeBy(keys);
    }

    @Test
    void aMergeIsAStableSortOfTheSendersRowsWhateverTheKeysSizesAndPauses() {
        Seeds.forEach(500, random -> {
            List<SortKey> keys = SortedBatches.keys(random);
            Exchange.Builder builder = merging(SortedBatches.schema(random, keys, 2), keys, 1 + random.nextInt(6))
                    .batchRows(1 + random.nextInt(random.nextBoolean() ? 40 : 4096))
                    .offset(random.nextInt(3) == 0 ? random.nextInt(200) : 0);
            Exchange exchange = (random.nextInt(3) == 0 ? builder.limit(random.nextInt(200)) : builder).build();
            List<List<Batch>> senders = new ArrayList<>();
            List<List<Object>> all = new ArrayList<>();
            for (int sender = 0; sender < exchange.senders().size(); sender++) {
                int rows = random.nextInt(5) == 0 ? 0 : random.nextInt(120);
                senders.add(SortedBatches.batches(random, allocator, exchange, keys, rows, 100));
                senders.get(sender).forEach(batch -> all.addAll(Rows.of(batch)));
            }
            List<List<Object>> expected = all.stream()
                    .sorted(Rows.order(exchange.schema(), keys))
                    .skip(exchange.offset())
                    .limit(exchange.limit().orElse(Long.MAX_VALUE))
                    .toList();
            List<List<Object>> merged = new ArrayList<>();
            merge(
                    exchange,
                    senders,
                    random.nextInt(256 << random.nextInt(12)),
                    () -> random.nextInt(4) == 0,
                    batch -> merged.addAll(Rows.of(batch)));
            assertThat(merged).as("%s by %s", exchange.schema(), keys).isEqualTo(expected);
        });
    }

    @Test
    void longInterleavedSendersFillTheirBatchesAndTiesGoToTheLowerSender() {
        Random random = new Random(1);
        for (long spread : new long[] {2, 1000, 1L << 48}) {
            List<List<Batch>> senders = new ArrayList<>();
            List<List<Object>> all = new ArrayList<>();
            for (int sender = 0; sender < 7; sender++) {
                long[] key = {Long.MIN_VALUE};
                long first = 10_000L * sender;
                senders.add(List.of(Columns.batch(
                        Columns.longs(allocator, "k", 10_000, row -> key[0] += random.nextLong(spread)),
                        Columns.longs(allocator, "id", 10_000, row -> first + row))));
                all.addAll(Rows.of(senders.get(sender).get(0)));
            }
            Schema schema = senders.get(0).get(0).root().getSchema();
            List<List<Object>> merged = new ArrayList<>();
            List<Integer> sizes = new ArrayList<>();
            merge(merging(schema, BY_K, 7).build(), senders, 1 << 18, () -> false, batch -> {
                merged.addAll(Rows.of(batch));
                sizes.add(batch.rowCount());
            });
            all.sort(Rows.order(schema, BY_K));
            assertThat(merged.equals(all)).isTrue();
            assertThat(sizes.subList(0, sizes.size() - 1)).containsOnly(4096);
        }
    }

    @Test
    void aSenderThatIsOutOfOrderIsNamedWithItsRowWhereverThatIs() {
        for (int bad : new int[] {1, 1022, 1023, 1024, 4095, 4096, 4999}) {
            List<List<Batch>> senders = List.of(
                    List.of(Columns.batch(Columns.longs(allocator, "k", 5000, row -> row))),
                    List.of(Columns.batch(Columns.longs(allocator, "k", 5000, row -> row == bad ? row - 2 : row))));
            Exchange exchange = merging(new Schema(List.of(LONG_K)), BY_K, 2).build();
            assertThatThrownBy(() -> merge(exchange, senders, 1 << 18, () -> false, batch -> {}))
                    .isInstanceOf(ExchangeException.class)
                    .hasMessage("Sender 1 of exchange 'test' is not sorted by k: of its rows for this receiver, row "
                            + bad + " belongs before row " + (bad - 1) + ".");
        }
    }

    @Test
    void disorderInALaterKeyOrLateInAStringIsFound() {
        List<SortKey> keys = List.of(SortKey.ascending("k"), SortKey.ascending("s"));
        Batch batch = Columns.batch(
                Columns.longs(allocator, "k", 1, 2, 2),
                Columns.strings(allocator, "s", "z", "a long word 2", "a long word 1"));
        Exchange exchange = merging(batch.root().getSchema(), keys, 1).build();
        assertThatThrownBy(() -> merge(exchange, List.of(List.of(batch)), 1 << 18, () -> false, merged -> {}))
                .hasMessageContaining("row 2 belongs before row 1");
    }

    @Test
    void dictionariesThatTogetherOutgrowTheirIndexesMergeByValue() {
        List<Object> values = new ArrayList<>();
        mergeWords(true, batch -> Rows.of(batch).forEach(row -> values.add(row.get(0))));
        assertThat(values)
                .isEqualTo(
                        IntStream.range(1000, 1400).mapToObj(Integer::toString).toList());
    }

    @Test
    void aDictionaryThatAllSendersShareIsKeptAsItIs() {
        List<Integer> entries = new ArrayList<>();
        mergeWords(
                false,
                batch -> entries.add(batch.dictionaries().lookup(0).getVector().getValueCount()));
        assertThat(entries).containsExactly(100);
    }

    private void mergeWords(boolean differ, Consumer<Batch> reader) {
        DictionaryEncoding encoding = new DictionaryEncoding(0, true, new ArrowType.Int(8, true));
        List<List<Batch>> senders = new ArrayList<>();
        for (int sender = 0; sender < 4; sender++) {
            int first = differ ? 1000 + sender : 1000;
            TinyIntVector indexes =
                    new TinyIntVector("k", new FieldType(true, encoding.getIndexType(), encoding), allocator);
            IntStream.range(0, 100).forEach(row -> indexes.setSafe(row, 99 - row));
            indexes.setValueCount(100);
            Dictionary words = new Dictionary(
                    Columns.strings(allocator, "words", 100, i -> "" + (first + 4 * (99 - i))), encoding);
            senders.add(List.of(Batch.of(VectorSchemaRoot.of(indexes), new MapDictionaryProvider(words))));
        }
        Batch first = senders.get(0).get(0);
        Exchange exchange = merging(first.root().getSchema(), BY_K, 4)
                .dictionaries(first.dictionaries())
                .build();
        merge(exchange, senders, 1 << 18, () -> false, reader);
    }

    /** Closes the senders' batches. Before each block that it offers it may pause, and flush as a receiver then would. */
    private void merge(
            Exchange exchange, List<List<Batch>> senders, int bytes, BooleanSupplier pauses, Consumer<Batch> reader) {
        BlockLayout layout = ExchangeKernels.layout(exchange);
        int blockBytes = Math.max(bytes, BlockFormat.minBlockBytes(layout));
        List<ArrayDeque<Block>> queues = new ArrayList<>();
        for (List<Batch> batches : senders) {
            try (SplitterFixture splitting = new SplitterFixture(allocator, exchange, blockBytes)) {
                batches.forEach(splitting::write);
                batches.forEach(Batch::close);
                splitting.splitter.flush();
                queues.add(new ArrayDeque<>(
                        splitting.blocks.get(0).stream().map(Block::share).toList()));
            }
        }
        try (BlockMerger merger =
                ExchangeKernels.merger(layout, exchange, exchange.senders().size(), blockBytes, allocator::buffer)) {
            while (!merger.isFinished()) {
                Block block = merger.poll();
                if (block != null) {
                    assertThat(block.rows() == 1 || block.bytes() <= blockBytes).isTrue();
                    try (Batch batch = new BlockReader(layout).read(block, false, allocator)) {
                        reader.accept(batch);
                    }
                } else if (merger.isFinished() || pauses.getAsBoolean()) {
                    merger.flush();
                } else if (queues.get(merger.wanted()).isEmpty()) {
                    merger.end();
                } else {
                    merger.offer(queues.get(merger.wanted()).remove(), false);
                }
            }
        } finally {
            queues.forEach(queue -> queue.forEach(Block::close));
        }
    }
}
