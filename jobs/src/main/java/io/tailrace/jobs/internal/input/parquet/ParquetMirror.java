package io.tailrace.jobs.internal.input.parquet;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.input.fetch.RemoteFile;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/**
 * A sparse local file that stands for some row groups of an object. Its footer has only those, without the null counts
 * that could mislead DuckDB, and a column chunk is at its own offset once it has been fetched. A chunk that has not is
 * zeros, which no reader takes for a page. Thread-safe.
 */
final class ParquetMirror {
    /** Some writers put a copy of a chunk's description after it. */
    private static final long MAX_GAP_BYTES = 16 << 10;

    private final ParquetFile file;
    private final BitSet rowGroups;
    private final Path path;

    /** By row group, the leaves that are here. */
    @GuardedBy("this")
    private final Map<Integer, BitSet> fetched = new HashMap<>();

    @GuardedBy("this")
    private long reservedBytes;

    @GuardedBy("this")
    private boolean discarded;

    /** Writes the footer. With {@code names}, the columns are renamed by their indexes. */
    ParquetMirror(ParquetFile file, BitSet rowGroups, Path path, @Nullable IntFunction<String> names)
            throws IOException {
        this.file = file;
        this.rowGroups = rowGroups;
        this.path = path;
        FileMetaData footer = ParquetFooter.readPart(file.input(), rowGroups, names);
        long end = 0;
        for (RowGroup group : footer.getRow_groups()) {
            for (ColumnChunk column : group.getColumns()) {
                ParquetChunk chunk = ParquetChunk.of(column.getMeta_data());
                if (chunk.offset() < 0
                        || chunk.bytes() < 0
                        || chunk.bytes() > file.input().bytes() - chunk.offset()) {
                    throw ParquetFooter.damaged(file.input());
                }
                end = Math.max(end, chunk.offset() + chunk.bytes());
            }
        }
        ParquetFooter.writeAlone(footer, path, end);
    }

    ParquetFile file() {
        return file;
    }

    BitSet rowGroups() {
        return rowGroups;
    }

    Path path() {
        return path;
    }

    /**
     * Fetches and verifies those of the chunks that are not here yet.
     *
     * @param reserve is first given their size
     */
    synchronized void fetch(BitSet groups, BitSet leaves, int requests, LongConsumer reserve) throws IOException {
        List<List<ParquetChunk>> chunks = file.chunks();
        List<RemoteFile.Range> ranges = new ArrayList<>();
        Map<Integer, BitSet> missing = new TreeMap<>();
        boolean follows = false;
        for (int group : rowGroups.stream().toArray()) {
            BitSet wanted = groups.get(group) ? (BitSet) leaves.clone() : new BitSet();
            wanted.andNot(fetched.computeIfAbsent(group, none -> new BitSet()));
            missing.put(group, wanted);
            for (int leaf = 0; leaf < chunks.get(group).size(); leaf++) {
                if (wanted.get(leaf)) {
                    add(ranges, chunks.get(group).get(leaf), follows);
                }
                follows = wanted.get(leaf);
            }
        }
        if (ranges.isEmpty() || discarded) {
            return;
        }
        long bytes = ranges.stream().mapToLong(RemoteFile.Range::bytes).sum();
        reserve.accept(bytes);
        reservedBytes += bytes;
        try (FileChannel local = FileChannel.open(path, READ, WRITE)) {
            file.input().remote().download(ranges, local, requests);
            missing.forEach((group, wanted) -> {
                wanted.stream()
                        .forEach(leaf ->
                                file.checkFetched(local, chunks.get(group).get(leaf), leaf));
                requireNonNull(fetched.get(group)).or(wanted);
            });
        }
    }

    /** Deletes the file, and gives back what {@link #fetch} reserved. */
    synchronized void discard(LocalCopies copies) {
        discarded = true;
        copies.discard(path, reservedBytes);
        reservedBytes = 0;
    }

    /** One request takes neighbouring chunks. It never spans another, which a statement may be reading. */
    private static void add(List<RemoteFile.Range> ranges, ParquetChunk chunk, boolean follows) {
        long start = chunk.offset();
        if (follows) {
            RemoteFile.Range last = ranges.get(ranges.size() - 1);
            long gap = start - (last.offset() + last.bytes());
            if (gap >= 0 && gap <= MAX_GAP_BYTES) {
                start = ranges.remove(ranges.size() - 1).offset();
            }
        }
        ranges.add(new RemoteFile.Range(start, chunk.offset() + chunk.bytes() - start, start));
    }
}
