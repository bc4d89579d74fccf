package io.tailrace.stored;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.spec.Compression;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import io.tailrace.testing.Rows;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32C;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.impl.UnionListWriter;
import org.apache.arrow.vector.dictionary.Dictionary;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds the stored format to {@code docs/format.md}. Version 1 wrote the files in {@code stored-v1}, and every later
 * release must read them, so they never change.
 */
class StoredFormatTest extends StoreFixture {
    private static final Path GOLDEN = Path.of("src/test/resources/stored-v1");
    private static final int ROWS = 400;
    private static final List<Compression> TASKS =
            List.of(Compression.NONE, Compression.AUTO, Compression.LZ4, Compression.ZSTD);
    private static final DictionaryEncoding COLOURS = new DictionaryEncoding(7, false, new ArrowType.Int(32, true));

    /** Each column suits another encoding. */
    private Batch goldenRows() {
        BigIntVector keys = Columns.longs(allocator, "k", ROWS, row -> row % 2);
        keys.setNull(5);
        Float8Vector prices = new Float8Vector("price", allocator);
        IntVector colours = new IntVector(
                new Field("colour", new FieldType(true, COLOURS.getIndexType(), COLOURS), null), allocator);
        ListVector lists = ListVector.empty("list", allocator);
        UnionListWriter writer = lists.getWriter();
        for (int row = 0; row < ROWS; row++) {
            prices.setSafe(row, row * 7919 % 1000 / 100.0);
            colours.setSafe(row, row % 3);
            writer.startList();
            for (int i = 0; i < row % 3; i++) {
                writer.writeInt(row * 31 % 100);
            }
            writer.endList();
        }
        VectorSchemaRoot root = VectorSchemaRoot.of(
                keys,
                Columns.longs(allocator, "rising", ROWS, row -> 1_000_000L * row),
                prices,
                Columns.strings(allocator, "text", ROWS, row -> row % 50 == 0 ? null : "Zürich, 語 " + row % 10),
                colours,
                lists);
        root.setRowCount(ROWS);
        return Batch.of(
                root,
                new DictionaryProvider.MapDictionaryProvider(
                        new Dictionary(Columns.strings(allocator, "colours", "red", "green", "blue"), COLOURS)));
    }

    private static StoredExchange.Builder golden(Batch rows) {
        return StoredExchange.builder("golden", rows.root().getSchema())
                .dictionaries(rows.dictionaries())
                .partitioning(Partitioning.replicateNullsAndAny(Partitioning.hash("k")), 4);
    }

    @Test
    void theFilesOfVersion1AreRead() throws IOException {
        store.close();
        store = ExchangeStore.open(GOLDEN.toString());
        try (Batch written = goldenRows()) {
            StoredExchange exchange = golden(written).build();
            List<List<Object>> all = Rows.of(written);
            List<TaskOutput> outputs = store.outputs(exchange, TASKS.size());
            for (TaskOutput output : outputs) {
                assertThat(new String(output.payload(), UTF_8))
                        .isEqualTo(TASKS.get(output.task()).name());
                // The keys 0 and 1 are in partitions 2 and 3. Row 0 is the first, and row 5 has a null key.
                for (int partition = 0; partition < 4; partition++) {
                    List<List<Object>> expected = new ArrayList<>(List.of(all.get(0), all.get(5)));
                    for (int row = 1; row < ROWS; row++) {
                        if (row != 5 && 2 + row % 2 == partition) {
                            expected.add(all.get(row));
                        }
                    }
                    assertThat(rows(exchange, List.of(output), partition, partition + 1))
                            .isEqualTo(expected);
                }
            }
            assertThat(store.sizes(exchange, outputs, 0, 4).rows(3, 4)).isEqualTo(4 * 201);
        }
    }

    /** Each has an Arrow stream of its rows beside it. Between them they have every layout, raw and encoded. */
    @ParameterizedTest
    @ValueSource(strings = {"flat", "nested"})
    void everyTypeOfVersion1IsRead(String name) throws IOException {
        store.close();
        store = ExchangeStore.open(GOLDEN.toString());
        try (ArrowReader written =
                new ArrowStreamReader(Files.newInputStream(GOLDEN.resolve(name + ".arrows")), allocator)) {
            assertThat(written.loadNextBatch()).isTrue();
            VectorSchemaRoot root = written.getVectorSchemaRoot();
            StoredExchange exchange = StoredExchange.builder(name, root.getSchema())
                    .dictionaries(written)
                    .partitioning(Partitioning.gather(), 1)
                    .build();

            for (TaskOutput output : store.outputs(exchange, 2)) {
                assertThat(rows(exchange, List.of(output), 0, 1)).isEqualTo(Rows.of(root, written));
            }
        }
    }

    /** With no code of the product's. It also shows that the files have every form of block and of buffer. */
    @Test
    void theFilesOfVersion1AreAsSpecified() throws IOException {
        Set<Integer> forms = new HashSet<>();
        Set<Integer> tags = new HashSet<>();
        for (String name : List.of("0/commit-0", "1/commit-0", "2/commit-0", "3/commit-1")) {
            Path file = GOLDEN.resolve("golden/tailrace-task-" + name);
            byte[] bytes = Files.readAllBytes(file);
            ByteBuffer commit = little(bytes);
            assertThat(new String(bytes, 0, 8, UTF_8)).isEqualTo("TLRFTASK");
            assertThat(commit.getInt(8)).isEqualTo(1);
            assertThat(commit.getInt(commit.limit() - 4)).isEqualTo(crc(commit.slice(0, commit.limit() - 4)));
            ByteBuffer id = commit.slice(16, 16);
            ByteBuffer data = little(Files.readAllBytes(
                    file.resolveSibling("data-" + HexFormat.of().formatHex(bytes, 16, 32))));
            int end = (int) commit.getLong(80);
            assertThat(data.limit()).isEqualTo(end + 5 * 28);
            for (int at = 0; at < end; at += 24 + data.getInt(at + 8)) {
                assertThat(data.getInt(at + 20)).isEqualTo(piece(id, data, at, 20));
                assertThat(data.getInt(at + 16)).isEqualTo(piece(id, data, at + 24, data.getInt(at + 8)));
                forms.add(data.getInt(at + 24));
                // Eight nodes, and eighteen buffers.
                for (int buffer = 0; data.getInt(at + 24) == 0x100 && buffer < 18; buffer++) {
                    tags.add(data.getInt(at + 24 + 40 + 8 * buffer + 4));
                }
            }
            for (int entry = 0; entry <= 4; entry++) {
                assertThat(data.getInt(end + 28 * entry + 24)).isEqualTo(piece(id, data, end + 28 * entry, 24));
                assertThat(data.getLong(end + 28 * entry + 8))
                        .isEqualTo(List.of(2L, 2L, 2L, 201L, 400L).get(entry));
            }
        }
        assertThat(forms).containsExactlyInAnyOrder(0, 0x100, 1, 2);
        assertThat(tags).containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5);
    }

    private static ByteBuffer little(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static int piece(ByteBuffer id, ByteBuffer data, int offset, int length) {
        return crc(id.duplicate(), little(new byte[8]).putLong(0, offset), data.slice(offset, length));
    }

    private static int crc(ByteBuffer... pieces) {
        CRC32C crc = new CRC32C();
        Arrays.stream(pieces).forEach(crc::update);
        return (int) crc.getValue();
    }

    @Test
    void theDescriptionsOfVersion1DoNotChange() {
        List<SortKey> order = List.of(SortKey.descending("k").withNullsFirst());
        HotKeys hot = new HotKeys(List.of(new HotKeys.HotKey(5, 0.1, "a"), new HotKeys.HotKey(-1, 0.1, "b")));
        List<Partitioning> partitionings;
        try (Batch points = batch(10)) {
            partitionings = List.of(
                    Partitioning.range(Partitioner.splitAt(order, points.root())),
                    Partitioning.bucket(HashFunction.SPARK, List.of("k"), List.of(1, 0, 1)),
                    Partitioning.spreadHotKeys(List.of("k"), hot),
                    modulo());
        }

        assertThat(partitionings)
                .extracting(partitioning ->
                        keys(partitioning, 2).build().description.text().split("\n", -1)[2])
                .containsExactly(
                        "partitioning range(\"k\" desc nulls first) #a0149e3574b6ff3df447aa4f31a24d93",
                        "partitioning spark-bucket(\"k\") #c448af53139e455969303d65664182d6",
                        "partitioning spread-hot-keys(\"k\") #b709ea4db75b46363b79231f99472e75",
                        "partitioning custom(\"modulo\")");
    }

    @Test
    void aLaterVersionIsRefusedAndNeverTakenForDamage() throws IOException {
        StoredExchange exchange = keys(modulo(), 2).build();
        TaskOutput output = commit(exchange, 0, 1).output();
        Path file = data(output).resolveSibling("commit-0");
        byte[] bytes = Files.readAllBytes(file);
        ByteBuffer record = little(bytes).putInt(8, 2);
        record.putInt(record.limit() - 4, crc(record.slice(0, record.limit() - 4)));
        Files.write(file, bytes);

        assertThatThrownBy(() -> store.output(exchange, 0))
                .hasFieldOrPropertyWithValue("kind", ExchangeException.Kind.REFUSED)
                .hasMessageContaining("has version 2 of the stored exchange format");
        assertThatThrownBy(() -> store.discard(output)).hasMessageContaining("version 2");
        assertThat(data(output)).exists();
    }

    @Test
    void damageToAnyByteNamesTheTask() throws IOException {
        MemoryStorage storage = new MemoryStorage();
        store.close();
        store = new ExchangeStore(storage, "store", new SpillFolder(folder, 0, Duration.ZERO));
        StoredExchange exchange = keys(modulo(), 3).build();
        commit(exchange, 9, 0, 1, 2, 3);

        for (String location : storage.locations()) {
            byte[] bytes = storage.bytes(location);
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] ^= 1;
                assertThatThrownBy(() -> {
                            List<TaskOutput> outputs = store.outputs(exchange, List.of(9));
                            store.sizes(exchange, outputs, 0, 3);
                            read(exchange, outputs, 0, 3);
                        })
                        .isInstanceOfSatisfying(
                                TaskOutputException.class,
                                e -> assertThat(e.task()).isEqualTo(9));
                bytes[i] ^= 1;
            }
        }
    }
}
