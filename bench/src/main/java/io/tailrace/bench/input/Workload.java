package io.tailrace.bench.input;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Locale;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;

/** The inputs of the in-memory cases. Each is about 200 MB, so that it comes from memory and not from a cache. */
public enum Workload {
    /** A random 64-bit key, an integer and a double: 24 bytes a row. */
    NARROW(2048, "key"),
    /** The columns of {@link #NARROW}, as {@link #SORTED_RUNS} sorted runs whose keys interleave at random. */
    SORTED(2048, "key"),
    /** TPC-H's lineitem with its decimals as doubles: 137 bytes a row. */
    WIDE(352, "l_orderkey"),
    /** A string key, and nullable strings, lists and structs. */
    NESTED(480, "customer");

    public static final int BATCH_ROWS = 4096;
    public static final int SORTED_RUNS = 8;

    private final int batches;
    private final String key;

    Workload(int batches, String key) {
        this.batches = batches;
        this.key = key;
    }

    /** The column to partition or to merge by. */
    public String key() {
        return key;
    }

    /** The rows as an Arrow stream in that folder, which is written first if it is missing. */
    public Path file(Path folder) throws IOException {
        Path file = folder.resolve(name().toLowerCase(Locale.ROOT) + "-" + batches + ".arrows");
        if (!Files.exists(file)) {
            Path unfinished = Files.createTempFile(Files.createDirectories(folder), ".", ".unfinished");
            write(unfinished, batches);
            Files.move(unfinished, file, StandardCopyOption.ATOMIC_MOVE);
        }
        return file;
    }

    /** Writes the first batches to a file that exists. */
    public void write(Path file, int count) throws IOException {
        RowWriter rows = rows();
        try (BufferAllocator allocator = new RootAllocator();
                VectorSchemaRoot root = VectorSchemaRoot.create(rows.schema(), allocator);
                ArrowStreamWriter writer =
                        new ArrowStreamWriter(root, null, FileChannel.open(file, StandardOpenOption.WRITE))) {
            for (int batch = 0; batch < count; batch++) {
                root.allocateNew();
                for (int row = 0; row < BATCH_ROWS; row++) {
                    rows.writeNext(root, row);
                }
                root.setRowCount(BATCH_ROWS);
                writer.writeBatch();
            }
        }
    }

    private RowWriter rows() {
        return switch (this) {
            case NARROW -> NarrowRows.random();
            case SORTED -> NarrowRows.sortedRuns((long) batches * BATCH_ROWS / SORTED_RUNS);
            case WIDE -> new WideRows();
            case NESTED -> new NestedRows();
        };
    }
}
