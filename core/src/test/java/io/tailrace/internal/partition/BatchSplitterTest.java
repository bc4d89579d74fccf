package io.tailrace.internal.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Columns;
import io.tailrace.testing.Rows;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.SmallIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ViewVarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.RunEndEncodedVector;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider.MapDictionaryProvider;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BatchSplitterTest {
    private static final int BLOCK_BYTES = 256 << 10;
    private static final Field NUMBER = Field.nullable("n", new ArrowType.Int(64, true));
    private static final Field TEXT = Field.nullable("s", new ArrowType.Utf8());
    private static final DictionaryEncoding ENCODING = new DictionaryEncoding(0, false, new ArrowType.Int(32, true));
    private static final Field WORD = new Field("w", new FieldType(true, new ArrowType.Utf8(), ENCODING), List.of());

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    private SplitterFixture splitting(Exchange.Builder exchange) {
        return new SplitterFixture(allocator, exchange.build(), BLOCK_BYTES);
    }

    private static void write(SplitterFixture splitting, Batch batch) {
        try (batch) {
            splitting.write(batch);
        }
    }

    private static List<Object> values(SplitterFixture splitting, int lane) {
        return splitting.rows(lane).stream().map(row -> row.get(0)).toList();
    }

    private static long bytes(SplitterFixture splitting) {
        splitting.splitter.flush();
        return splitting.blocks.stream()
                .flatMap(List::stream)
                .mapToLong(Block::bytes)
                .sum();
    }

    private Batch words(int entries, IntFunction<String> entry, int rows, IntUnaryOperator index) {
        IntVector indexes = new IntVector("w", new FieldType(true, ENCODING.getIndexType(), ENCODING), allocator);
        IntStream.range(0, rows).forEach(row -> indexes.setSafe(row, index.applyAsInt(row)));
        indexes.setValueCount(rows);
        Dictionary dictionary = new Dictionary(Columns.strings(allocator, "entries", entries, entry), ENCODING);
        return Batch.of(VectorSchemaRoot.of(indexes), new MapDictionaryProvider(dictionary));
    }

    @Test
    void nullsThatFirstComeInALaterBatchAreKept() {
        try (SplitterFixture splitting = splitting(SplitterFixture.gather(TEXT))) {
            write(splitting, Columns.batch(Columns.strings(allocator, "s", "a", "b")));
            write(splitting, Columns.batch(Columns.strings(allocator, "s", null, "c")));
            write(splitting, Columns.batch(Columns.strings(allocator, "s", "d")));
            assertThat(values(splitting, 0)).containsExactly("a", "b", null, "c", "d");
            assertThat(splitting.blocks.get(0)).hasSize(1);
        }
    }

    @Test
    void aDictionaryThatChangesInPlaceIsSeenToAndOneThatDoesNotSharesABlock() {
        try (SplitterFixture splitting = splitting(SplitterFixture.gather(WORD));
                Batch batch = words(2, i -> "old" + i, 2, row -> 1 - row)) {
            splitting.write(batch);
            splitting.write(batch);
            batch.dictionaries().lookup(0).getVector().getDataBuffer().setByte(0, 'b');
            splitting.write(batch);
            assertThat(values(splitting, 0)).containsExactly("old1", "old0", "old1", "old0", "old1", "bld0");
            assertThat(splitting.blocks.get(0)).extracting(Block::rows).containsExactly(4, 2);
        }
    }

    @Test
    void ofALargeDictionaryOnlyTheEntriesInUseTravel() {
        try (SplitterFixture splitting = splitting(SplitterFixture.dealing(10, WORD))) {
            write(splitting, words(100_000, i -> "entry " + i, 100, row -> 999 * row));
            assertThat(values(splitting, 1)).startsWith("entry 999", "entry 10989");
            assertThat(bytes(splitting)).isLessThan(4000);
        }
    }

    @Test
    void slicedStringsAndListsWithNullsAreReadFromTheirOwnOffsets() {
        try (VarCharVector text = Columns.strings(allocator, "s", 40, row -> row % 3 == 0 ? null : "row " + row);
                ListVector lists = ListVector.empty("l", allocator)) {
            IntVector items = lists.<IntVector>addOrGetVector(FieldType.nullable(new ArrowType.Int(32, true)))
                    .getVector();
            for (int row = 0; row < 40; row += 2) {
                items.setSafe(lists.startNewValue(row), row);
                lists.endValue(row, 1);
            }
            lists.setValueCount(40);
            VectorSchemaRoot whole = VectorSchemaRoot.of(text, lists);
            List<List<Object>> expected =
                    Rows.of(whole, new MapDictionaryProvider()).subList(11, 31);
            try (SplitterFixture splitting = splitting(SplitterFixture.gather(text.getField(), lists.getField()))) {
                write(splitting, Batch.of(whole.slice(11, 20)));
                assertThat(splitting.rows(0)).isEqualTo(expected);
            }
        }
    }

    @Test
    void viewsSplitTwoHundredWaysCarryOnlyTheirOwnBytes() {
        ViewVarCharVector views =
                Columns.fill(new ViewVarCharVector("v", allocator), 8000, row -> "%040d".formatted(row));
        try (SplitterFixture splitting = splitting(SplitterFixture.dealing(200, views.getField()))) {
            write(splitting, Columns.batch(views));
            assertThat(bytes(splitting)).isLessThan((long) (1.05 * 8000 * (16 + 40)));
            assertThat(values(splitting, 199)).hasSize(40).endsWith("%040d".formatted(7999));
        }
    }

    @Test
    void largeStringsUnderOneKeyAreCutByBytesAndAHugeOneTravelsAlone() {
        Exchange.Builder exchange =
                SplitterFixture.exchange(new Schema(List.of(TEXT, NUMBER)), Partitioning.hash("n"), 2);
        IntFunction<String> text = row -> "x".repeat(row == 30 ? 1 << 20 : 50_000);
        try (SplitterFixture splitting = splitting(exchange)) {
            write(
                    splitting,
                    Columns.batch(
                            Columns.strings(allocator, "s", 60, text), Columns.longs(allocator, "n", 60, row -> 1)));
            int lane = values(splitting, 0).isEmpty() ? 1 : 0;
            assertThat(values(splitting, lane)
                            .equals(IntStream.range(0, 60).mapToObj(text).toList()))
                    .isTrue();
            assertThat(splitting.blocks.get(lane))
                    .filteredOn(block -> block.bytes() > BLOCK_BYTES)
                    .extracting(Block::rows)
                    .containsExactly(1);
            assertThat(splitting.blocks.get(lane)).hasSizeLessThan(17);
        }
    }

    @Test
    void aRowOverTheLimitIsRefusedWithItsSize() {
        try (SplitterFixture splitting = splitting(SplitterFixture.gather(TEXT).maxRowBytes(1 << 20))) {
            assertThatThrownBy(() ->
                            write(splitting, Columns.batch(Columns.strings(allocator, "s", "x".repeat(2_000_000)))))
                    .isInstanceOf(ExchangeException.class)
                    .hasMessageMatching(
                            "A row of exchange 'test' needs 20000.. bytes, and the limit is 1048576 bytes.*");
        }
    }

    @Test
    void coalescedRunsAreCutBeforeTheirSixteenBitEndsOverflow() {
        Field field = new Field(
                "r",
                FieldType.nullable(new ArrowType.RunEndEncoded()),
                List.of(Field.notNullable("run_ends", new ArrowType.Int(16, true)), TEXT));
        RunEndEncodedVector runs = (RunEndEncodedVector) field.createVector(allocator);
        ((SmallIntVector) runs.getRunEndsVector()).setSafe(0, 30_000);
        runs.getRunEndsVector().setValueCount(1);
        Columns.fill((VarCharVector) runs.getValuesVector(), 1, row -> "same");
        runs.setValueCount(30_000);
        try (SplitterFixture splitting = splitting(SplitterFixture.gather(field).batchRows(65_536));
                Batch batch = Columns.batch(runs)) {
            splitting.write(batch);
            splitting.write(batch);
            assertThat(values(splitting, 0)).hasSize(60_000).containsOnly("same");
            assertThat(splitting.blocks.get(0)).hasSize(2);
        }
    }

    @Test
    void tinyWritesAreCoalescedIntoFullBlocks() {
        try (SplitterFixture splitting =
                splitting(SplitterFixture.dealing(2, NUMBER).batchRows(100))) {
            for (int i = 0; i < 250; i++) {
                write(splitting, Columns.batch(Columns.longs(allocator, "n", i, i)));
            }
            splitting.splitter.flush();
            assertThat(splitting.blocks.get(1)).extracting(Block::rows).containsExactly(100, 100, 50);
        }
    }

    @Test
    void rowsForALaneThatIsNotWantedAreCountedAndTheOthersGoOn() {
        try (SplitterFixture splitting = splitting(SplitterFixture.dealing(3, NUMBER))) {
            splitting.wanted = lane -> lane != 1;
            write(splitting, Columns.batch(Columns.longs(allocator, "n", 8, row -> row)));
            assertThat(values(splitting, 2)).containsExactly(2L, 5L);
            assertThat(values(splitting, 1)).isEmpty();
            assertThat(splitting.skipped).containsExactly(0, 3, 0);
        }
    }

    @Test
    void eachBucketGoesToThePartitionListed() {
        List<Integer> partitionOfBucket = List.of(2, 0, 2, 2, 1);
        Partitioning buckets = Partitioning.bucket(List.of("n"), partitionOfBucket);
        try (SplitterFixture splitting = splitting(SplitterFixture.exchange(new Schema(List.of(NUMBER)), buckets, 3));
                Batch batch = Columns.batch(Columns.longs(allocator, "n", 5000, row -> row))) {
            splitting.write(batch);
            int[] bucket = Partitioner.hash(List.of("n"), 5).partition(batch.root());
            for (int lane : List.of(0, 1, 2)) {
                assertThat(values(splitting, lane))
                        .isEqualTo(IntStream.range(0, 5000)
                                .filter(row -> partitionOfBucket.get(bucket[row]) == lane)
                                .mapToObj(row -> (long) row)
                                .toList());
            }
        }
    }

    @Test
    void aBatchThatIsNotWhatTheExchangeDescribesIsRefusedByColumnAndNothingIsLost() {
        try (SplitterFixture splitting = splitting(SplitterFixture.gather(WORD))) {
            write(splitting, words(1, i -> "kept", 1, row -> 0));
            List<String> messages = new ArrayList<>();
            for (Batch bad : List.of(
                    words(2, i -> "word", 1, row -> 2),
                    Batch.of(VectorSchemaRoot.of(new IntVector("w", allocator))),
                    Columns.batch(Columns.longs(allocator, "w", 1)),
                    Columns.batch(Columns.longs(allocator, "w", 1), Columns.longs(allocator, "x", 1)))) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> write(splitting, bad))
                        .satisfies(e -> messages.add(e.getMessage()));
            }
            assertThat(messages)
                    .containsExactly(
                            "Column 'w' has the index 2 into a dictionary of 2.",
                            "Column 'w' uses dictionary 0, which did not come with the batch.",
                            "Column 'w' has the type Int(64, true) where the schema has Int(32, true).",
                            "The batch has the columns [w, x], but the schema has [w].");
            assertThat(values(splitting, 0)).containsExactly("kept");
        }
    }

    @Test
    void columnsOfOneTypeInAnotherOrderAreRefused() {
        try (SplitterFixture splitting =
                splitting(SplitterFixture.gather(NUMBER, Field.nullable("m", NUMBER.getType())))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> write(
                            splitting,
                            Columns.batch(Columns.longs(allocator, "m", 1), Columns.longs(allocator, "n", 2))))
                    .withMessage("The batch has the columns [m, n], but the schema has [n, m].");
        }
    }

    @Test
    void aFunctionThatGivesNoValidPartitionIsNamed() {
        Partitioning wild = Partitioning.custom("wild", (batch, dictionaries, partitions, out) -> out[0] = partitions);
        try (SplitterFixture splitting = splitting(SplitterFixture.exchange(new Schema(List.of(NUMBER)), wild, 2))) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> write(splitting, Columns.batch(Columns.longs(allocator, "n", 1))))
                    .withMessage(
                            "The partition function 'wild' gave row 0 the partition 2, but must give one from 0 to 1.");
        }
    }
}
