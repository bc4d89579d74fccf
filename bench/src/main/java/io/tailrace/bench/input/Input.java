package io.tailrace.bench.input;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;

/** A workload's batches in memory, which nothing may change. They live until the JVM ends. */
public record Input(Path file, BufferAllocator allocator, List<VectorSchemaRoot> batches) {
    public static Input read(Path file) throws IOException {
        BufferAllocator allocator = new RootAllocator();
        List<VectorSchemaRoot> batches = new ArrayList<>();
        try (ArrowStreamReader reader = new ArrowStreamReader(FileChannel.open(file), allocator)) {
            while (reader.loadNextBatch()) {
                batches.add(view(reader.getVectorSchemaRoot(), allocator));
            }
        }
        return new Input(file, allocator, List.copyOf(batches));
    }

    public Schema schema() {
        return batches.get(0).getSchema();
    }

    /** The consecutive batches that fall to one of several senders. */
    public List<VectorSchemaRoot> share(int sender, int senders) {
        return batches.subList(batches.size() * sender / senders, batches.size() * (sender + 1) / senders);
    }

    /** New vectors over a batch's memory, for the caller to close or give away. */
    public static VectorSchemaRoot view(VectorSchemaRoot batch, BufferAllocator allocator) {
        VectorSchemaRoot view = VectorSchemaRoot.create(batch.getSchema(), allocator);
        load(batch, view);
        return view;
    }

    /** Points the vectors of {@code target} at a batch's memory. */
    public static void load(VectorSchemaRoot batch, VectorSchemaRoot target) {
        try (ArrowRecordBatch buffers = new VectorUnloader(batch).getRecordBatch()) {
            new VectorLoader(target).load(buffers);
        }
    }

    /** The size of a batch's values and offsets, which is what rates in bytes count. */
    public static long valueBytes(VectorSchemaRoot batch) {
        return valueBuffers(batch).stream().mapToLong(ArrowBuf::readableBytes).sum();
    }

    /** Every buffer of a batch but those of validity, in the order of the columns. */
    public static List<ArrowBuf> valueBuffers(VectorSchemaRoot batch) {
        List<ArrowBuf> buffers = new ArrayList<>();
        collect(batch.getFieldVectors(), buffers);
        return buffers;
    }

    private static void collect(List<FieldVector> vectors, List<ArrowBuf> buffers) {
        for (FieldVector vector : vectors) {
            vector.getFieldBuffers().stream().skip(1).forEach(buffers::add);
            collect(vector.getChildrenFromFields(), buffers);
        }
    }
}
