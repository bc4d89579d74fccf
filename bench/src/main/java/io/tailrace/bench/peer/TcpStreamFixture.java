package io.tailrace.bench.peer;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * The wire's limit: the input's values, laid end to end beforehand, through a socket in writes of 1 MiB. There are no
 * frames, checksums or vectors. The reader knows where each batch ends, and reads all of them into one hot buffer.
 */
public final class TcpStreamFixture implements Fixture {
    private static final int WRITE_BYTES = 1 << 20;

    private final List<VectorSchemaRoot> batches;
    private final int[] lengths;
    private final ByteBuffer bytes;
    private final ByteBuffer received = ByteBuffer.allocateDirect(WRITE_BYTES);
    private final SocketPair sockets = SocketPair.open();

    public TcpStreamFixture(Input input) throws IOException {
        batches = input.batches();
        lengths = batches.stream()
                .mapToInt(batch -> Math.toIntExact(Input.valueBytes(batch)))
                .toArray();
        bytes = ByteBuffer.allocateDirect(Arrays.stream(lengths).sum());
        for (VectorSchemaRoot batch : batches) {
            for (ArrowBuf buffer : Input.valueBuffers(batch)) {
                bytes.put(buffer.nioBuffer());
            }
        }
    }

    @Override
    public void run(Round round) throws Exception {
        TaskGroup tasks = new TaskGroup();
        RowChecksum tally = round.newTally();
        tasks.start(() -> {
            for (int pass = 0; pass < round.passes(); pass++) {
                for (int at = 0; at < bytes.capacity(); at += WRITE_BYTES) {
                    sockets.near().write(bytes.slice(at, Math.min(WRITE_BYTES, bytes.capacity() - at)));
                }
            }
        });
        for (int pass = 0; pass < round.passes(); pass++) {
            readPass(round.isThorough(), tally);
        }
        tasks.await();
    }

    private void readPass(boolean thorough, RowChecksum tally) throws IOException {
        int at = 0;
        for (int batch = 0; batch < lengths.length; batch++) {
            SocketPair.readFully(sockets.far(), received.clear().limit(lengths[batch]));
            if (!thorough) {
                tally.addKeys(
                        MemoryUtil.getByteBufferAddress(received),
                        batches.get(batch).getRowCount());
            } else if (received.equals(bytes.slice(at, lengths[batch]))) {
                tally.add(batches.get(batch));
            }
            at += lengths[batch];
        }
    }
}
