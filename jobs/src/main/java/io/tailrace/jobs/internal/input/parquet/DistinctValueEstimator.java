package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.apache.parquet.format.PageHeader;

/**
 * Guesses how many distinct values a column has from the sizes of a few row groups' dictionaries, which their first page
 * headers give. Row groups with the same minimum and maximum are taken to have the same values, and others to share none.
 */
final class DistinctValueEstimator {
    private static final int MAX_SAMPLED = 8;

    /** Writers stop adding to a dictionary at about twice this size, and write the later values plain. */
    private static final int MAX_DICTIONARY_BYTES = 512 << 10;

    private DistinctValueEstimator() {}

    /** Empty if a sampled chunk has no whole dictionary, or would have to be fetched. */
    static OptionalLong estimate(List<Split> rowGroups, Function<InputFile, ParquetFile> files, int column) {
        int sampled = Math.min(MAX_SAMPLED, rowGroups.size());
        long largest = 1;
        Set<Integer> bounds = new HashSet<>();
        for (int i = 0; i < sampled; i++) {
            Split group = rowGroups.get((int) ((long) i * rowGroups.size() / sampled));
            ParquetFile file = files.apply(group.file());
            if (group.file().isRemote() || !file.group().has(column)) {
                return OptionalLong.empty();
            }
            ParquetChunk chunk = file.chunks()
                    .get(file.rowGroups().indexOf(group))
                    .get(file.group().firstLeaf(column));
            OptionalLong entries = dictionaryEntries(group.file(), chunk);
            if (entries.isEmpty()) {
                return entries;
            }
            largest = Math.max(largest, entries.getAsLong());
            bounds.add(chunk.boundsHash());
        }
        boolean repeats = !bounds.contains(0) && bounds.size() <= sampled / 2;
        return OptionalLong.of(largest * (repeats ? bounds.size() : rowGroups.size()));
    }

    private static OptionalLong dictionaryEntries(InputFile file, ParquetChunk chunk) {
        try (FileChannel channel = file.channel()) {
            ParquetPageReader page = new ParquetPageReader(channel, chunk);
            PageHeader first = page.next() ? page.header() : new PageHeader();
            return first.isSetDictionary_page_header() && first.getUncompressed_page_size() <= MAX_DICTIONARY_BYTES
                    ? OptionalLong.of(first.getDictionary_page_header().getNum_values())
                    : OptionalLong.empty();
        } catch (IOException damaged) {
            // The scan reports this, if it reads the chunk.
            return OptionalLong.empty();
        }
    }
}
