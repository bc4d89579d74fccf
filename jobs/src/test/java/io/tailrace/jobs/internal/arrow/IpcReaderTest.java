package io.tailrace.jobs.internal.arrow;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.tailrace.jobs.Format;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowDictionaryBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class IpcReaderTest {
    @Test
    void aDictionaryThatTheSchemaLacksIsRefusedAndReleased(@TempDir Path folder) throws IOException {
        Path path = folder.resolve("in.arrows");
        try (BufferAllocator allocator = new RootAllocator()) {
            Schema schema;
            try (IntVector values = new IntVector("k", allocator);
                    WriteChannel out = new WriteChannel(FileChannel.open(path, CREATE_NEW, WRITE))) {
                values.setSafe(0, 1);
                values.setValueCount(1);
                schema = new Schema(List.of(values.getField()));
                MessageSerializer.serialize(out, schema);
                try (ArrowDictionaryBatch stray = new ArrowDictionaryBatch(
                        7, new VectorUnloader(VectorSchemaRoot.of(values)).getRecordBatch(), false)) {
                    MessageSerializer.serialize(out, stray);
                }
            }
            try (IpcReader reader = new IpcReader(new IpcFile(path, Format.ARROWS), schema, allocator)) {
                assertThatIllegalArgumentException().isThrownBy(reader::loadNextBatch);
            }
            assertThat(allocator.getAllocatedMemory()).isZero();
        }
    }
}
