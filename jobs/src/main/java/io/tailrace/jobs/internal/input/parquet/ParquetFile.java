package io.tailrace.jobs.internal.input.parquet;

import static java.nio.file.StandardOpenOption.WRITE;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ref.SoftReference;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.parquet.format.CompressionCodec;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Statistics;
import org.apache.parquet.format.Type;
import org.apache.parquet.format.Util;
import org.jspecify.annotations.Nullable;

/**
 * One Parquet file or object, whose row groups are verified before DuckDB reads them. Thread-safe.
 *
 * <p>DuckDB verifies no checksum, and trusts three kinds of statistics that can change a result:
 *
 * <ul>
 *   <li>It does not decode a chunk whose null count equals its number of values.
 *   <li>With a null count of 0, it drops filters, skips row groups and turns {@code count(x)} into {@code count(*)}.
 *   <li>A page of strings whose minimum and maximum are equal and exact is taken to have no nulls. A filter that accepts
 *       nulls then skips the page, and yields nulls in its place.
 * </ul>
 *
 * <p>No setting turns these off. So null counts are compared with the pages' definition levels, and where statistics would
 * mislead, DuckDB reads a copy without them. The copy is sparse, and keeps the minimums and maximums.
 */
final class ParquetFile {

    private final InputFile file;
    private final List<Split> rowGroups;
    private final ParquetSchemaGroup schemaGroup;
    private final List<ParquetNode> leaves;
    private final WorkerContext context;
    private final Set<Integer> verified = ConcurrentHashMap.newKeySet();
    private final Set<Integer> verifiedForQueries = ConcurrentHashMap.newKeySet();
    private final Set<Integer> misleading = ConcurrentHashMap.newKeySet();

    @GuardedBy("this")
    private SoftReference<@Nullable List<List<ParquetChunk>>> chunks = new SoftReference<>(null);

    @GuardedBy("this")
    private @Nullable Path copy;

    @GuardedBy("this")
    private final BitSet copied = new BitSet();

    ParquetFile(InputFile file, List<Split> rowGroups, ParquetSchemaGroup schemaGroup, WorkerContext context) {
        this.file = file;
        this.rowGroups = rowGroups;
        this.schemaGroup = schemaGroup;
        this.leaves = ParquetNode.leaves(schemaGroup.nodes());
        this.context = context;
    }

    InputFile input() {
        return file;
    }

    ParquetSchemaGroup group() {
        return schemaGroup;
    }

    List<Split> rowGroups() {
        return rowGroups;
    }

    /** The rows of the file that DuckDB opens for a split: the whole input, or a mirror of the split's row groups. */
    Split rowsInLocalFile(Split split) {
        if (!file.isRemote()) {
            return Split.of(file, rows());
        }
        return Split.joined(rowGroupsOf(split).mapToObj(rowGroups::get).toList(), Long.MAX_VALUE).stream()
                .findFirst()
                .orElse(split);
    }

    BitSet rowGroupSet(Split split) {
        return rowGroupsOf(split).collect(BitSet::new, BitSet::set, BitSet::or);
    }

    /** A mirror of an object that has these chunks. */
    LocalCopies.Request mirror(BitSet groups, BitSet wanted, int requests) {
        List<List<ParquetChunk>> all = chunks();
        long bytes = groups.stream()
                .mapToLong(group -> wanted.stream()
                        .mapToLong(leaf -> all.get(group).get(leaf).bytes())
                        .sum())
                .sum();
        return new LocalCopies.Request(
                List.of(file, groups, wanted),
                file.location(),
                Math.max(0, Math.min(bytes, file.bytes())),
                path -> new ParquetMirror(this, groups, path, null).fetch(groups, wanted, requests, counted -> {}));
    }

    /** Verifies a chunk in a mirror, and removes the page statistics that would mislead DuckDB. */
    void checkFetched(FileChannel mirror, ParquetChunk chunk, int leaf) {
        try {
            // A page past its chunk's end was not fetched, and would be read as zeros.
            for (ParquetPageReader page = new ParquetPageReader(mirror, chunk); page.next(); context.keepAlive()) {
                if (page.end() > chunk.offset() + chunk.bytes()) {
                    throw new IOException(
                            "the page at byte " + page.start() + " runs past the end of its column chunk");
                }
                page.verifyChecksum();
            }
            hideConstantBounds(mirror, mirror, chunk, leaves.get(leaf));
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
    }

    long rows() {
        return rowGroups.stream().mapToLong(Split::rows).sum();
    }

    /** The indexes of the row groups that hold the split's rows. */
    IntStream rowGroupsOf(Split split) {
        return IntStream.range(0, rowGroups.size()).filter(index -> {
            Split group = rowGroups.get(index);
            return group.rows() > 0
                    && group.firstRow() < split.firstRow() + split.rows()
                    && split.firstRow() < group.firstRow() + group.rows();
        });
    }

    /**
     * Refuses the file if a page of this row group fails its checksum, and records whether its statistics mislead.
     *
     * @param queried the leaves that DuckDB may filter, sort or aggregate, which are the same in every call that has any
     */
    void verify(int rowGroup, BitSet queried) {
        boolean first = !verified.contains(rowGroup);
        if (!first && (queried.isEmpty() || verifiedForQueries.contains(rowGroup))) {
            return;
        }
        List<ParquetChunk> group = chunks().get(rowGroup);
        try (FileChannel channel = FileChannel.open(file.path())) {
            // A writer gives checksums to all of a row group's pages or to none.
            int[] read = schemaGroup.leavesRead().stream().toArray();
            boolean checksums = first && read.length > 0 && hasChecksum(channel, group.get(read[0]));
            for (int leaf : read) {
                ParquetChunk chunk = group.get(leaf);
                if (checksums || (first && chunk.codec() == CompressionCodec.GZIP)) {
                    verifyChecksums(channel, chunk);
                }
                if (misleads(channel, chunk, leaves.get(leaf), queried.get(leaf))) {
                    misleading.add(rowGroup);
                }
            }
        } catch (IOException e) {
            context.keepAlive();
            throw InputFile.unreadable(file, e);
        }
        verified.add(rowGroup);
        if (!queried.isEmpty()) {
            verifiedForQueries.add(rowGroup);
        }
    }

    private static boolean hasChecksum(FileChannel channel, ParquetChunk chunk) {
        try {
            ParquetPageReader page = new ParquetPageReader(channel, chunk);
            return page.next() && page.header().isSetCrc();
        } catch (IOException damaged) {
            // DuckDB reports this if it reads the chunk, and the others may have checksums.
            return true;
        }
    }

    private void verifyChecksums(FileChannel channel, ParquetChunk chunk) throws IOException {
        ParquetPageReader page = new ParquetPageReader(channel, chunk);
        // Without a checksum to go by, damage is for DuckDB to report if it reads the chunk.
        if (!advance(page) || !page.hasChecksum()) {
            return;
        }
        do {
            context.keepAlive();
            page.verifyChecksum();
        } while (page.next());
    }

    private boolean misleads(FileChannel channel, ParquetChunk chunk, ParquetNode leaf, boolean queried) {
        boolean claimsNoNulls = queried && chunk.nullCount() == 0 && leaf.definitionLevel() > leaf.elementLevel();
        boolean filtersPages = queried && holdsStrings(leaf);
        if (!chunk.claimsOnlyNulls() && !claimsNoNulls && !filtersPages) {
            return false;
        }
        try {
            for (ParquetPageReader page = new ParquetPageReader(channel, chunk); page.next(); ) {
                context.keepAlive();
                if (filtersPages && hasConstantBounds(page)) {
                    return true;
                }
                if (page.values() > 0 && (claimsNoNulls || chunk.claimsOnlyNulls())) {
                    BitSet levels = DefinitionLevels.of(page, leaf);
                    boolean hasNulls = levels.previousSetBit(leaf.definitionLevel() - 1) >= leaf.elementLevel();
                    if (claimsNoNulls ? hasNulls : levels.get(leaf.definitionLevel())) {
                        return true;
                    }
                }
            }
            return false;
        } catch (IOException | IndexOutOfBoundsException undecodable) {
            // A claim that cannot be checked is not trusted.
            return true;
        }
    }

    private static boolean holdsStrings(ParquetNode leaf) {
        return leaf.element().getType() == Type.BYTE_ARRAY || leaf.element().getType() == Type.FIXED_LEN_BYTE_ARRAY;
    }

    private static boolean hasConstantBounds(ParquetPageReader page) {
        Statistics statistics = page.statistics();
        return statistics != null
                && !page.isDictionaryEncoded()
                && statistics.isIs_min_value_exact()
                && statistics.isIs_max_value_exact()
                && Arrays.equals(statistics.getMin_value(), statistics.getMax_value());
    }

    /** The file from which DuckDB decodes every value, for a look at them before the scan, which verifies the rest. */
    Path pathForAllValues() {
        Split all = Split.of(file, rows());
        try (FileChannel channel = FileChannel.open(file.path())) {
            rowGroupsOf(all)
                    .filter(group -> schemaGroup.leavesRead().stream()
                            .anyMatch(leaf ->
                                    misleads(channel, chunks().get(group).get(leaf), leaves.get(leaf), false)))
                    .forEach(misleading::add);
        } catch (IOException e) {
            throw InputFile.unreadable(file, e);
        }
        return pathFor(all);
    }

    /** The file from which DuckDB is to read a split whose row groups have been verified. */
    Path pathFor(Split split) {
        if (misleading.isEmpty() || rowGroupsOf(split).noneMatch(misleading::contains)) {
            return file.path();
        }
        try {
            return copy(split);
        } catch (IOException e) {
            context.keepAlive();
            throw JobException.failed(
                    "The statistics of " + file
                            + " cannot be trusted, and a copy without them cannot be written (" + JobErrors.reason(e)
                            + "): make room in --temp.",
                    e);
        }
    }

    private synchronized Path copy(Split split) throws IOException {
        try (FileChannel source = FileChannel.open(file.path())) {
            if (copy == null) {
                copy = createCopy(source);
            }
            try (FileChannel target = FileChannel.open(copy, WRITE)) {
                for (int rowGroup : rowGroupsOf(split).toArray()) {
                    for (int leaf : copied.get(rowGroup)
                            ? new int[0]
                            : schemaGroup.leavesRead().stream().toArray()) {
                        copyChunk(source, target, chunks().get(rowGroup).get(leaf), leaves.get(leaf));
                    }
                    copied.set(rowGroup);
                }
            }
            return copy;
        }
    }

    /** A file with only the corrected footer. Its path ends with the original's, since DuckDB's errors quote it. */
    private Path createCopy(FileChannel source) throws IOException {
        FileMetaData footer = ParquetFooter.readWhole(source);
        footer.unsetColumn_orders();
        footer.getRow_groups().forEach(ParquetFooter::keepOnlyBounds);
        Path original = file.path().toAbsolutePath().normalize();
        Path path = Files.createTempDirectory(Files.createDirectories(context.temp()), "parquet")
                .resolve(original.subpath(0, original.getNameCount()));
        Files.createDirectories(Objects.requireNonNull(path.getParent()));
        ParquetFooter.writeAlone(footer, path, ParquetFooter.offset(source));
        return path;
    }

    private void copyChunk(FileChannel source, FileChannel target, ParquetChunk chunk, ParquetNode leaf)
            throws IOException {
        transfer(source, target, chunk.offset(), chunk.offset() + chunk.bytes());
        hideConstantBounds(source, target, chunk, leaf);
    }

    private void hideConstantBounds(FileChannel source, FileChannel target, ParquetChunk chunk, ParquetNode leaf)
            throws IOException {
        ParquetPageReader page = new ParquetPageReader(source, chunk);
        while (holdsStrings(leaf) && advance(page)) {
            Statistics statistics = page.statistics();
            if (statistics != null && hasConstantBounds(page)) {
                // Thrift keeps a boolean in its field's tag, so the header does not grow.
                statistics.setIs_max_value_exact(false);
                ByteArrayOutputStream header = new ByteArrayOutputStream();
                Util.writePageHeader(page.header(), header);
                if (header.size() != page.headerBytes()) {
                    throw InputFile.unreadable(file, new IOException("its page headers have unknown fields"));
                }
                header.writeTo(Channels.newOutputStream(target.position(page.start())));
            }
        }
    }

    /** Takes a damaged page for the chunk's end, since DuckDB's scan ends there too. */
    private static boolean advance(ParquetPageReader page) {
        try {
            return page.next();
        } catch (IOException damaged) {
            return false;
        }
    }

    private void transfer(FileChannel source, FileChannel target, long start, long end) throws IOException {
        if (start < 0 || end > source.size()) {
            throw ParquetFooter.damaged(file);
        }
        FileRangeStream.copy(source, start, end, target.position(start), context::keepAlive);
    }

    /** The chunks of each row group. They are read when first needed, since a worker reads only some of the files. */
    synchronized List<List<ParquetChunk>> chunks() {
        List<List<ParquetChunk>> groups = chunks.get();
        if (groups == null) {
            groups = ParquetFooter.readChunks(file);
            if (groups.size() != rowGroups.size() || groups.stream().anyMatch(group -> group.size() != leaves.size())) {
                context.checkInputs();
                throw ParquetFooter.damaged(file);
            }
            chunks = new SoftReference<>(groups);
        }
        return groups;
    }
}
