package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The files of one table, in the same order on every worker.
 *
 * @param files at least one, all Parquet, all CSV, all JSON Lines or all Arrow
 * @param empty the text files with no text, which are skipped
 * @param skipped the files in {@code key=value} folders that {@code --where} rules out, which were never opened
 */
public record InputFiles(List<InputFile> files, List<InputFile> empty, List<InputListing.Entry> skipped) {
    private static final int MAX_LISTED = 10;

    /** Spark writes an empty partition as text with no lines. In any other format, no bytes is a truncated file. */
    private static final Pattern MAY_BE_EMPTY = Pattern.compile("\\.(csv|tsv|jsonl?|ndjson)$");

    /** Opens the wanted files. If none of them has any text, it opens others until one can give the columns. */
    public static InputFiles examine(
            InputListing listing, Predicate<InputListing.Entry> wanted, WorkerContext context) {
        Map<Boolean, List<InputListing.Entry>> entries =
                listing.entries().stream().collect(Collectors.partitioningBy(wanted));
        List<InputListing.Entry> chosen = requireNonNull(entries.get(true));
        int threads = chosen.stream().anyMatch(entry -> entry.object() != null) ? Concurrently.REQUESTS : 1;
        List<InputFile> files = new ArrayList<>();
        List<InputFile> empty = new ArrayList<>();
        Consumer<InputFile> add = file -> (file.isEmpty() ? empty : files).add(file);
        Concurrently.map(chosen, threads, entry -> InputFile.examine(entry, context))
                .forEach(add);
        Queue<InputListing.Entry> skipped = new ArrayDeque<>(requireNonNull(entries.get(false)));
        while (files.isEmpty() && !skipped.isEmpty()) {
            add.accept(InputFile.examine(skipped.remove(), context));
        }
        for (InputFile file : empty) {
            if (files.isEmpty()
                    || !(file.gzipped() || MAY_BE_EMPTY.matcher(file.location()).find())) {
                throw JobException.refused(
                        file + " is empty, without even column names: leave it out, or copy it again.");
            }
        }
        InputFile first = files.get(0);
        for (InputFile file : files) {
            if (family(file.format()) != family(first.format())) {
                throw JobException.refused("The inputs must have one format, but " + first + " is "
                        + first.format() + " and " + file + " is "
                        + (file.format() == Format.CSV ? "csv or other text" : file.format())
                        + ": pick the files with a glob.");
            }
        }
        return new InputFiles(files, empty, List.copyOf(skipped));
    }

    /**
     * Names the empty and the repeated files in the summary, and makes the job fail if a file changes. Every worker checks that its files
     * stayed the same from before it joined the others until after it has read them. Those periods overlap, so workers that
     * started at different times have also read one version.
     */
    public void register(WorkerContext context) {
        context.addInputCheck(
                () -> Stream.concat(files.stream(), empty.stream()).forEach(InputFile::checkUnchanged));
        Set<String> seen = new HashSet<>();
        files.stream()
                .filter(file -> !seen.add(file.isRemote() ? file.location() : file.relative()))
                .findFirst()
                .ifPresent(file -> context.note("The inputs overlap: a file that they name more than once, such as "
                        + file + ", is read each time."));
        if (!empty.isEmpty()) {
            context.note("Skipped " + empty.size() + (empty.size() == 1 ? " empty file: " : " empty files: ")
                    + empty.stream().limit(MAX_LISTED).map(InputFile::location).collect(joining(", "))
                    + (empty.size() > MAX_LISTED ? " and more." : "."));
        }
        if (!skipped.isEmpty()) {
            context.note("--where skipped " + skipped.size() + " of " + (skipped.size() + files.size() + empty.size())
                    + " files by their folders.");
        }
    }

    private static Format family(Format format) {
        return format == Format.ARROWS ? Format.ARROW : format;
    }

    public InputFile first() {
        return files.get(0);
    }

    public long bytes() {
        return files.stream().mapToLong(InputFile::bytes).sum();
    }

    public boolean anyRemote() {
        return files.stream().anyMatch(InputFile::isRemote);
    }

    /** Reads a little of each file, of several at once where each read is a request. */
    public <T> List<T> readEach(Function<InputFile, T> reader) {
        return Concurrently.map(files, anyRemote() ? Concurrently.REQUESTS : 1, reader);
    }

    /** The files that one worker examines. The workers' shares, in order of rank, are all the files in order. */
    public List<InputFile> share(WorkerContext context) {
        List<Split> whole = files.stream().map(file -> Split.of(file, 0)).toList();
        return Split.share(whole, context.rank(), context.workers()).stream()
                .map(Split::file)
                .toList();
    }

    String identity() {
        return files.size()
                + (files.size() == 1 ? " file: " : " files: ")
                + files.stream().map(InputFile::identity).collect(joining(", "));
    }
}
