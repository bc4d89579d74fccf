package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Cuts large files that have no row groups into ranges of bytes, so that all the workers share them. */
public final class ByteRanges {
    private static final long MIN_BYTES = 256 << 10;

    /** A range may be copied to the local disk. */
    private static final long MAX_BYTES = 16 << 20;

    private static final int RANGES_PER_WORKER = 8;
    private static final int SEARCH_BYTES = 16 << 10;

    private final long fairBytes;
    private final int workers;

    public ByteRanges(TableSource source) {
        workers = source.context().sharers();
        fairBytes = Math.max(MIN_BYTES, source.input().bytes() / workers / RANGES_PER_WORKER);
    }

    /** About how long the file's ranges are. A local file is cut only where it would unbalance the workers. */
    public long rangeBytes(InputFile file) {
        if (workers > 1 && file.bytes() > 2 * fairBytes) {
            return Math.min(MAX_BYTES, fairBytes);
        }
        return file.isRemote() ? MAX_BYTES : Math.max(1, file.bytes());
    }

    /** Ranges of equal length, which take no notice of lines. A gzipped file is one range. */
    public List<Split> cut(InputFile file) {
        long count = file.gzipped() ? 1 : (file.bytes() - 1) / rangeBytes(file) + 1;
        long length = (file.bytes() - 1) / count + 1;
        List<Split> ranges = new ArrayList<>();
        for (long start = 0; start < file.bytes(); start += length) {
            ranges.add(Split.ofBytes(file, start, Math.min(file.bytes(), start + length), 0, 0));
        }
        return ranges;
    }

    /** The lines that start within a range from {@link #cut}, which may be none. Those of all its ranges are the file. */
    public static Split lines(Split range) throws IOException {
        InputFile file = range.file();
        if (range.isAllOfFile()) {
            return range;
        }
        try (FileChannel channel = file.channel()) {
            long end = range.offset() + range.bytes();
            long start = range.offset() == 0 ? 0 : lineStart(channel, range.offset(), end);
            return Split.ofBytes(file, start, start == end ? end : lineStart(channel, end, file.bytes()), 0, 0);
        }
    }

    /** The first position from {@code from} that follows a line feed, or else {@code limit}. */
    private static long lineStart(FileChannel channel, long from, long limit) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(SEARCH_BYTES);
        for (long at = from; at < limit; ) {
            if (channel.read(bytes.clear(), at - 1) < 0) {
                throw new EOFException();
            }
            for (bytes.flip(); bytes.hasRemaining() && at < limit; at++) {
                if (bytes.get() == '\n') {
                    return at;
                }
            }
        }
        return limit;
    }

    /**
     * A collective step. A job that keeps its share needs a copy of all its ranges at once, and where a worker has no room
     * for that, local files are read whole and in place.
     */
    public static List<Split> fitToDisk(List<Split> splits, TableScan.Needs needs, Worker worker, LocalCopies copies)
            throws Exception {
        List<Split> whole = rejoinLocal(splits);
        if (needs.keptBytes() == 0 || whole.size() == splits.size()) {
            return splits;
        }
        WorkerContext context = worker.context();
        long shareBytes = Split.share(splits, context.rank(), context.workers()).stream()
                .filter(split -> !split.isAllOfFile())
                .mapToLong(Split::bytes)
                .sum();
        boolean fits = !worker.collectives()
                .allGather("room", Boolean.class, () -> copies.mayKeep(Math.min(shareBytes, needs.keptBytes())))
                .contains(false);
        if (!fits) {
            context.note(
                    "One worker reads all of each large text file, because the workers' shares do not fit in --temp or --spill-quota.");
        }
        return fits ? splits : whole;
    }

    /** The same rows, with each local file whose ranges are all here as one split. */
    static List<Split> rejoinLocal(List<Split> splits) {
        Map<InputFile, List<Split>> byFile =
                splits.stream().collect(Collectors.groupingBy(Split::file, LinkedHashMap::new, Collectors.toList()));
        List<Split> joined = new ArrayList<>();
        byFile.forEach((file, ranges) -> {
            if (ranges.size() > 1
                    && !file.isRemote()
                    && ranges.stream().mapToLong(Split::bytes).sum() == file.bytes()) {
                joined.add(Split.of(file, ranges.stream().mapToLong(Split::rows).sum()));
            } else {
                joined.addAll(ranges);
            }
        });
        return joined;
    }
}
