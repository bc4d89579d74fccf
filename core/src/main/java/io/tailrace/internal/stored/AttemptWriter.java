package io.tailrace.internal.stored;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.internal.wire.BlockEncoder;
import io.tailrace.internal.wire.BlockEncoding;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;

/** One attempt's rows, from batches to a finished data object. One thread at a time. After a failure, only close it. */
public final class AttemptWriter implements Closeable {
    private final int task;
    private final String attemptId;
    private final StoredMemory memory;
    private final DataObjectWriter output;
    private final SectionSorter sorter;

    public AttemptWriter(
            Exchange exchange,
            CommitLog log,
            int task,
            String attemptId,
            SpillFolder spill,
            BufferAllocator allocator) {
        this.task = task;
        this.attemptId = attemptId;
        String owner = "The writer of task " + task + " of stored exchange '" + exchange.name() + "'";
        BlockLayout layout = ExchangeKernels.layout(exchange);
        WriterLimits limits = WriterLimits.of(
                exchange,
                layout,
                StoredMemory.share(owner, allocator, WriterLimits.minimumBytes(layout), exchange.sinkBufferBytes()));
        memory = new StoredMemory(owner, allocator, limits.bytes() - limits.idleBytes(), limits.idleBytes());
        ArrowBuf buffer = null;
        try {
            buffer = memory.allocate(Math.min(limits.maxBlockBytes(), 64 << 10));
            output = new DataObjectWriter(
                    log.storage(), log.dataLocation(task, attemptId), attemptId, exchange.partitions(), buffer);
            sorter = SectionSorter.of(
                    new SectionSorter.Context(
                            exchange,
                            layout,
                            limits,
                            memory,
                            spill,
                            new BlockEncoder(layout, memory),
                            encoding(exchange.compression()),
                            output),
                    task);
        } catch (RuntimeException | Error e) {
            if (buffer != null) {
                buffer.close();
            }
            memory.close();
            throw e;
        }
    }

    private static BlockEncoding encoding(Compression compression) {
        return switch (compression) {
            case NONE -> BlockEncoding.NONE;
            case AUTO -> new BlockEncoding(ColumnEncoding.SAMPLED, Compression.NONE);
            case LZ4, ZSTD -> new BlockEncoding(ColumnEncoding.SAMPLED, compression);
        };
    }

    public void write(VectorSchemaRoot rows, DictionaryProvider dictionaries) throws IOException {
        try {
            sorter.add(rows, dictionaries);
        } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
        }
    }

    /** Makes the data object durable, and returns the record that would commit it. */
    public CommitRecord finish(ExchangeDescription description, byte[] payload) throws IOException {
        try {
            sorter.finish();
        } catch (UncheckedIOException e) {
            throw requireNonNull(e.getCause());
        }
        return output.finish(task, attemptId, description.digest(), payload);
    }

    @Override
    public void close() throws IOException {
        try (memory;
                output) {
            sorter.close();
        }
    }
}
