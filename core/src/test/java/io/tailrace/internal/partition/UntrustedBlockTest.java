package io.tailrace.internal.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.data.Batch;
import io.tailrace.error.ExchangeException;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockFormat;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Columns;
import io.tailrace.testing.RandomBatches;
import io.tailrace.testing.RandomSchemas;
import io.tailrace.testing.Rows;
import io.tailrace.testing.Seeds;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ViewVarCharVector;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class UntrustedBlockTest {
    private static final int[] EDGES = {0, 1, -1, 12, 13, 127, 128, 1 << 16, Integer.MAX_VALUE, Integer.MIN_VALUE};

    private final BufferAllocator allocator = new RootAllocator();

    @AfterEach
    void nothingLeaks() {
        allocator.close();
    }

    /** Arrow's accessors check their bounds, so reading every value shows that nothing points outside a buffer. */
    @Test
    void aDamagedBlockIsRefusedOrElseIsSafeToReadAndToSendOn() {
        int[] outcomes = new int[2];
        Seeds.forEach(300, random -> {
            Exchange exchange = SplitterFixture.exchange(new RandomSchemas(random).schema(3), Partitioning.gather(), 1)
                    .build();
            int rows = 1 + random.nextInt(12);
            byte[] good;
            try (Batch batch = new RandomBatches(random, allocator).batch(exchange, rows)) {
                good = bytesOf(exchange, batch);
            }
            BlockReader reader = new BlockReader(ExchangeKernels.layout(exchange));
            for (int attempt = 0; attempt < 40; attempt++) {
                Batch read;
                try {
                    read = reader.read(block(damage(random, good), rows), false, allocator);
                } catch (ExchangeException e) {
                    assertThat(e.kind()).isEqualTo(ExchangeException.Kind.CORRUPT);
                    outcomes[0]++;
                    continue;
                }
                try (read;
                        SplitterFixture again = new SplitterFixture(allocator, exchange, 1 << 12)) {
                    List<List<Object>> values = Rows.of(read);
                    again.write(read);
                    assertThat(again.rows(0)).as("%s", exchange.schema()).isEqualTo(values);
                    outcomes[1]++;
                }
            }
        });
        assertThat(Arrays.stream(outcomes)).allMatch(count -> count > 2000);
    }

    private static byte[] damage(Random random, byte[] good) {
        byte[] bytes = random.nextInt(20) == 0 ? Arrays.copyOf(good, random.nextInt(good.length + 16)) : good.clone();
        ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        for (int i = 1 + random.nextInt(2); i > 0 && bytes.length >= 4; i--) {
            int at = random.nextInt(1 + random.nextInt(bytes.length / 4)) * 4;
            switch (random.nextInt(3)) {
                case 0 -> buffer.putInt(at, EDGES[random.nextInt(EDGES.length)]);
                case 1 -> buffer.putInt(at, buffer.getInt(at) + random.nextInt(5) - 2);
                default -> bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
            }
        }
        return bytes;
    }

    @Test
    void offsetsThatLeaveTheirDataAreRefusedByColumn() {
        try (Batch batch = Columns.batch(Columns.strings(allocator, "name", "ab", "cd", "ef"))) {
            for (int offset : new int[] {-1, 5, 7, Integer.MAX_VALUE, Integer.MIN_VALUE}) {
                refused(
                        batch,
                        buffers -> buffers.putInt(4, offset),
                        "Column 'name' has offsets that descend or point outside");
            }
        }
    }

    @Test
    void viewsThatShareTheirBytesAreRefusedSoThatABlockCannotStandForALargerOne() {
        try (Batch batch =
                Columns.batch(Columns.fill(new ViewVarCharVector("name", allocator), 2, row -> "x".repeat(20)))) {
            refused(batch, buffers -> buffers.putInt(16 + 12, 0), "do not use exactly");
            refused(batch, buffers -> buffers.putInt(16 + 12, 21), "has a view that points outside its data");
            refused(batch, buffers -> buffers.putInt(16 + 8, 1), "has a view that points outside its data");
        }
    }

    private void refused(Batch batch, Consumer<ByteBuffer> change, String message) {
        Exchange exchange = SplitterFixture.exchange(batch.root().getSchema(), Partitioning.gather(), 1)
                .build();
        BlockLayout layout = ExchangeKernels.layout(exchange);
        byte[] bytes = bytesOf(exchange, batch);
        change.accept(ByteBuffer.wrap(bytes)
                .position(BlockFormat.headerBytes(layout))
                .slice()
                .order(ByteOrder.LITTLE_ENDIAN));
        assertThatThrownBy(() -> new BlockReader(layout).read(block(bytes, batch.rowCount()), false, allocator))
                .isInstanceOf(ExchangeException.class)
                .hasMessageContaining(message);
    }

    private byte[] bytesOf(Exchange exchange, Batch batch) {
        try (SplitterFixture splitting = new SplitterFixture(allocator, exchange, 1 << 20)) {
            splitting.write(batch);
            splitting.splitter.flush();
            return SplitterFixture.bytes(splitting.blocks.get(0).get(0));
        }
    }

    private Block block(byte[] bytes, int rows) {
        ArrowBuf buffer = allocator.buffer(bytes.length + 1);
        buffer.setBytes(0, bytes);
        return Block.of(rows, buffer, bytes.length, bytes.length);
    }
}
