package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The files of one table, in the same order on every worker.
 *
 * @param files at least one, all Parquet, all CSV or all Arrow
 * @param empty the CSV files with no text, which are skipped
 * @param base the folder below which {@code key=value} folders are columns
 */
public record InputFiles(List<InputFile> files, List<InputFile> empty, Path base) {
    private static final int MAX_LISTED = 10;

    public static InputFiles find(List<String> inputs) {
        if (inputs.isEmpty()) {
            throw JobException.refused("A job needs at least one input.");
        }
        List<Path> paths = new ArrayList<>();
        Path base = null;
        for (String input : inputs) {
            InputFileFinder.Found found = InputFileFinder.find(input);
            paths.addAll(found.files());
            base = base == null ? found.root() : base;
            while (!found.root().startsWith(base) && base.getParent() != null) {
                base = base.getParent();
            }
        }
        List<InputFile> files = new ArrayList<>();
        List<InputFile> empty = new ArrayList<>();
        for (Path path : paths) {
            InputFile file = InputFile.examine(path);
            (file.isEmpty() ? empty : files).add(file);
        }
        for (InputFile file : empty) {
            // Spark writes an empty partition as CSV with no text. In any other format, no bytes is a truncated file.
            String name = file.path().toString();
            if (files.isEmpty() || !(file.gzipped() || name.endsWith(".csv") || name.endsWith(".tsv"))) {
                throw JobException.refused(
                        name + " is empty, without even column names: leave it out, or copy it again.");
            }
        }
        InputFile first = files.get(0);
        for (InputFile file : files) {
            if (family(file.format()) != family(first.format())) {
                throw JobException.refused("The inputs must have one format, but " + first.path() + " is "
                        + first.format() + " and " + file.path() + " is "
                        + (file.format() == Format.CSV ? "csv or other text" : file.format())
                        + ": pick the files with a glob.");
            }
        }
        return new InputFiles(files, empty, requireNonNull(base));
    }

    /**
     * Names the empty and the repeated files in the summary, and makes the job fail if a file changes. Every worker checks that its files
     * stayed the same from before it joined the others until after it has read them. Those periods overlap, so workers that
     * started at different times have also read one version.
     */
    public void register(WorkerContext context) {
        context.addInputCheck(
                () -> Stream.concat(files.stream(), empty.stream()).forEach(InputFile::checkUnchanged));
        Set<Path> seen = new HashSet<>();
        files.stream()
                .filter(file -> !seen.add(relative(file)))
                .findFirst()
                .ifPresent(file -> context.note("The inputs overlap: a file that they name more than once, such as "
                        + file.path() + ", is read each time."));
        if (!empty.isEmpty()) {
            context.note("Skipped " + empty.size() + (empty.size() == 1 ? " empty file: " : " empty files: ")
                    + empty.stream()
                            .limit(MAX_LISTED)
                            .map(file -> file.path().toString())
                            .collect(joining(", "))
                    + (empty.size() > MAX_LISTED ? " and more." : "."));
        }
    }

    private static Format family(Format format) {
        return format == Format.ARROWS ? Format.ARROW : format;
    }

    public InputFile first() {
        return files.get(0);
    }

    /** The files that one worker examines. The workers' shares, in order of rank, are all the files in order. */
    public List<InputFile> share(WorkerContext context) {
        List<Split> whole = files.stream().map(file -> Split.of(file, 0)).toList();
        return Split.share(whole, context.rank(), context.workers()).stream()
                .map(Split::file)
                .toList();
    }

    /** The file's path below the base, which is the same wherever a worker mounts it. */
    Path relative(InputFile file) {
        return base.relativize(file.path().toAbsolutePath().normalize());
    }

    String identity() {
        return files.size()
                + (files.size() == 1 ? " file: " : " files: ")
                + files.stream()
                        .map(file -> relative(file) + " (" + file.bytes() + " bytes, checksum "
                                + Long.toHexString(file.checksum()) + ")")
                        .collect(joining(", "));
    }
}
