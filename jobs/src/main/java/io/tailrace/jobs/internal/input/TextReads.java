package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.WRITE;

import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads splits of CSV or JSON Lines. DuckDB cannot start in mid-file, so a range of lines is read from a local copy. */
public abstract class TextReads implements SplitReads {
    private final TableSource source;
    private final List<Split> splits;

    /** @param splits all of the table's */
    protected TextReads(TableSource source, List<Split> splits) {
        this.source = source;
        this.splits = splits;
    }

    /** What DuckDB reads in place of the split, or nothing if {@link #read} can do without a copy. */
    protected abstract Optional<LocalCopies.Request> copy(Split split);

    /** Reads the split, from the copy that {@link #copy} asked for if there is one. */
    protected abstract Read read(Split split, LocalCopies.@Nullable Lease copy);

    /** The split's bytes after a prefix, or nothing if it is all of a local file. */
    protected final Optional<LocalCopies.Request> rawCopy(Split split, Supplier<String> prefix) {
        InputFile file = split.file();
        if (split.isAllOfFile() && !file.isRemote()) {
            return Optional.empty();
        }
        return Optional.of(new LocalCopies.Request(
                List.of(file, split.offset(), split.bytes()), file.location(), split.bytes(), path -> {
                    byte[] start = prefix.get().getBytes(UTF_8);
                    try (FileChannel target = FileChannel.open(Files.write(path, start), WRITE)) {
                        file.copy(
                                split.offset(),
                                split.bytes(),
                                target.position(start.length),
                                source.context()::keepAlive);
                    }
                }));
    }

    @Override
    public final Read open(Split split) {
        return read(split, copy(split).map(source.copies()::lease).orElse(null));
    }

    @Override
    public final List<Read> keep(List<Split> chosen) {
        int threads = source.input().anyRemote() ? Concurrently.REQUESTS / 2 : 1;
        return Concurrently.map(
                ByteRanges.rejoinLocal(chosen),
                threads,
                split -> read(split, copy(split).map(source.copies()::keep).orElse(null)));
    }

    @Override
    public final Optional<Read> peek(Split split) {
        Split all = Split.of(split.file(), 0);
        return copy(all).isPresent() ? Optional.empty() : Optional.of(read(all, null));
    }

    @Override
    public final void prefetch(Split split) {
        if (split.file().isRemote()) {
            copy(split).ifPresent(source.copies()::prefetch);
        }
    }

    @Override
    public final boolean copiesRows() {
        return splits.stream().anyMatch(split -> copy(split).isPresent());
    }
}
