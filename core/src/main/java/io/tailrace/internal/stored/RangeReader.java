package io.tailrace.internal.stored;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.sort.BlockMerger;
import io.tailrace.internal.wire.BlockDecoder;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;

/** Plans and reserves the reading of a range of partitions, and loads its blocks into batches. One thread at a time. */
public final class RangeReader implements AutoCloseable {
    private static final int MIN_CHUNK_BYTES = 16 << 10;

    /** From a file, a chunk that stays in cache is the fastest. */
    private static final int MAX_LOCAL_CHUNK_BYTES = 512 << 10;

    private static final int MAX_REMOTE_CHUNK_BYTES = 8 << 20;
    private static final int USUAL_BATCH_BYTES = 256 << 10;
    private static final int IDLE_BLOCKS = 4;

    private final BlockLayout layout;
    private final BlockReader reader;
    private final StoredMemory memory;
    private final StoredBlocks blocks;

    /** Reads the index entries that it needs, and refuses if the allocator has too little room. */
    public RangeReader(
            Exchange exchange,
            CommitLog log,
            List<CommittedAttempt> attempts,
            int from,
            int to,
            boolean bySection,
            BufferAllocator allocator)
            throws IOException {
        layout = ExchangeKernels.layout(exchange);
        reader = new BlockReader(layout);
        IoThreads threads = log.threads();
        List<List<DataObjectReader.Span>> tasks =
                threads.map(attempts, attempt -> new DataObjectReader(log, attempt).spans(from, to));
        tasks.removeIf(List::isEmpty);
        boolean merges = exchange.isMerging() && !tasks.isEmpty();
        List<DataObjectReader.Span> all = tasks.stream().flatMap(List::stream).toList();

        long rawBytes = all.stream().mapToLong(span -> span.size().rawBytes()).sum();
        int batchBytes = Math.max(
                ExchangeKernels.minFrameBytes(layout),
                BufferPool.capacityWithin(
                        Math.min(Math.min(USUAL_BATCH_BYTES, exchange.receiverBufferBytes() / 8), 2 * rawBytes)));
        long largest = blockBytes(all);
        long idleBytes = (long) IDLE_BLOCKS * batchBytes;
        // What is charged to the caller as it goes, and what is reserved beside the chunks.
        long callersBytes = merges
                ? (BlockMerger.WORKING_BLOCKS + 1L) * Math.max(batchBytes, largest)
                : ConcatenatedBlocks.WORKING_BLOCKS * (batchBytes + largest);
        long cursorBytes = merges
                ? 3 * largest
                        + tasks.stream().mapToLong(RangeReader::blockBytes).sum()
                : 0;
        long fixedBytes = idleBytes + callersBytes + cursorBytes;

        // One stream of all tasks can fetch further ahead, and is in order of section if there is only one.
        boolean severalSections = to - from > 1
                || attempts.stream()
                        .anyMatch(attempt -> attempt.record().replicated().rows() > 0);
        boolean streamPerTask = merges || all.isEmpty() || (bySection && severalSections);
        List<List<DataObjectReader.Span>> streams = streamPerTask ? tasks : List.of(all);
        // With one chunk each, the streams would wait for their requests one after another.
        int depth = Math.min(threads.depth(), Math.max(2, threads.depth() / Math.max(1, streams.size())));
        String owner = (merges ? "A merge of " : "A reader of ") + tasks.size() + " tasks of stored exchange '"
                + exchange.name() + "'";
        long minimumBytes = fixedBytes + chunkBytes(streams, MIN_CHUNK_BYTES, depth);
        long spare = StoredMemory.share(owner, allocator, minimumBytes, fixedBytes + exchange.receiverBufferBytes())
                - fixedBytes;
        int chunk = threads.depth() == 1 ? MAX_LOCAL_CHUNK_BYTES : MAX_REMOTE_CHUNK_BYTES;
        while (chunk > MIN_CHUNK_BYTES && chunkBytes(streams, chunk, depth) > spare) {
            chunk /= 2;
        }
        memory = new StoredMemory(owner, allocator, cursorBytes + chunkBytes(streams, chunk, depth), idleBytes);

        BlockAllocator decoded = merges ? memory : memory::allocateForCaller;
        BlockDecoder decoder = new BlockDecoder(layout, decoded);
        List<SpanScanner> scanners = new ArrayList<>();
        AtomicBoolean closed = new AtomicBoolean();
        try {
            for (List<DataObjectReader.Span> spans : streams) {
                ChunkQueue queue = new ChunkQueue(spans, chunk, depth, threads, memory, closed);
                scanners.add(new SpanScanner(spans, queue, decoder, decoded));
                queue.request();
            }
            if (merges) {
                blocks = new MergedBlocks(
                        scanners,
                        exchange,
                        inputs -> ExchangeKernels.merger(
                                layout, exchange, inputs, batchBytes, memory::allocateForCaller));
            } else {
                blocks = new ConcatenatedBlocks(
                        scanners, bySection, layout, ExchangeKernels.limits(exchange, batchBytes), decoded);
            }
        } catch (RuntimeException | Error e) {
            scanners.forEach(SpanScanner::close);
            memory.close();
            throw e;
        }
    }

    /** The memory of the largest block. */
    private static long blockBytes(List<DataObjectReader.Span> spans) {
        return BufferPool.capacityFor(spans.stream()
                .mapToInt(DataObjectReader.Span::largestBlockBytes)
                .max()
                .orElse(0));
    }

    /** The memory of up to {@code depth} chunks of each stream. */
    private static long chunkBytes(List<List<DataObjectReader.Span>> streams, int limit, int depth) {
        long bytes = 0;
        for (List<DataObjectReader.Span> spans : streams) {
            long longest =
                    spans.stream().mapToLong(span -> span.size().offset()).max().orElse(0);
            long chunks = spans.stream()
                    .mapToLong(span -> (span.size().offset() - 1) / limit + 1)
                    .sum();
            bytes += Math.min(depth, chunks) * BufferPool.capacityFor((int) Math.min(limit, longest));
        }
        return bytes;
    }

    /** The sums over these attempts of the index entries from {@code from} to {@code to}, both included. */
    public static IndexEntry[] sumEntries(CommitLog log, List<CommittedAttempt> attempts, int from, int to)
            throws IOException {
        IndexEntry[] sums = new IndexEntry[to - from + 1];
        Arrays.fill(sums, IndexEntry.START);
        log.threads()
                .forEach(
                        attempts,
                        attempt -> new DataObjectReader(log, attempt).entries(from, to),
                        entries -> Arrays.setAll(sums, i -> sums[i].plus(entries[i])));
        return sums;
    }

    public BlockLayout layout() {
        return layout;
    }

    /** The last block's partition, or -1 for replicated rows, where sections come one after another. */
    public int partition() {
        return blocks.section() - 1;
    }

    /** Points a batch of this layout at the next block. Returns false after the last. */
    public boolean loadInto(Batch batch) throws IOException {
        try (Block block = blocks.next()) {
            if (block != null) {
                reader.load(block, true, batch);
            }
            return block != null;
        } catch (OutOfMemoryException e) {
            throw memory.exhausted(e);
        }
    }

    @Override
    public void close() {
        blocks.close();
        memory.close();
    }
}
