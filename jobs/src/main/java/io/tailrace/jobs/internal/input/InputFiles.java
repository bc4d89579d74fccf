package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The files of one table, in the same order on every worker.
 *
 * @param files at least one, all Parquet, all CSV or all Arrow
 * @param base the deepest folder that holds all that the user named
 */
public record InputFiles(List<InputFile> files, Path base) {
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
        // Spark writes an empty partition as a CSV file of no bytes.
        if (!paths.stream().allMatch(InputFiles::isEmptyCsv)) {
            paths.removeIf(InputFiles::isEmptyCsv);
        }
        List<InputFile> files = paths.stream().map(InputFile::examine).toList();
        InputFile first = files.get(0);
        for (InputFile file : files) {
            if (family(file.format()) != family(first.format())) {
                throw JobException.refused("The inputs must have one format, but " + first.path() + " is "
                        + first.format() + " and " + file.path() + " is "
                        + (file.format() == Format.CSV ? "csv or other text" : file.format())
                        + ": pick the files with a glob.");
            }
        }
        return new InputFiles(files, requireNonNull(base));
    }

    private static boolean isEmptyCsv(Path path) {
        return path.toString().endsWith(".csv") && path.toFile().length() == 0;
    }

    private static Format family(Format format) {
        return format == Format.ARROWS ? Format.ARROW : format;
    }

    public InputFile first() {
        return files.get(0);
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
