package io.tailrace.internal.spill;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.internal.block.Block;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpillFileTest {
    @Test
    void anInterruptInTheMiddleOfAReadIsKeptAndHarmsNoLane(@TempDir Path folder) {
        byte[] bytes = new byte[200_001];
        new Random(1).nextBytes(bytes);
        SpillFile file = new SpillFile(new SpillFolder(folder, Long.MAX_VALUE, Duration.ZERO));
        try (BufferAllocator allocator = new RootAllocator();
                Block block = Block.of(1, allocator.buffer(bytes.length), bytes.length, bytes.length)) {
            block.parts().get(0).setBytes(0, bytes);
            file.append(0, List.of(block));
            file.append(1, List.of(block));

            for (int lane = 0; lane < 2; lane++) {
                // Memory is asked for between the reads of the header and of the block.
                try (Block taken = file.take(lane, size -> {
                    Thread.currentThread().interrupt();
                    return allocator.buffer(size);
                })) {
                    assertThat(Thread.interrupted()).isTrue();
                    assertThat(taken.parts().get(0).nioBuffer(0, bytes.length)).isEqualTo(ByteBuffer.wrap(bytes));
                }
                assertThat(file.append(2, List.of(block))).isOne();
            }
        } finally {
            file.close();
        }
        assertThat(folder).isEmptyDirectory();
    }
}
