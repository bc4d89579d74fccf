package io.tailrace.jobs.internal.input;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the files that a file name, a folder or a glob stands for. */
final class InputFileFinder {
    static final Pattern WILDCARD = Pattern.compile("[*?\\[{]");

    /** The folders that table formats put between a table's root and its files. */
    static final Pattern TABLE_SUBFOLDER = Pattern.compile("data|.+=.*|\\d[\\d-]*");

    private InputFileFinder() {}

    /**
     * What one input names.
     *
     * @param root the deepest folder that the input names with no wildcard, other than a {@code key=value} one
     * @param files in name order
     */
    record Found(Path root, List<Path> files) {}

    static Found find(String input) {
        if (input.matches("[a-z][a-z0-9]+://.*")) {
            throw JobException.refused(
                    "Cannot read " + input.replaceFirst("(?s)//.*@", "//").replaceFirst("(?s)\\?.*", "")
                            + ": inputs must be on a local or shared file system, or at s3://bucket/prefix.");
        }
        try {
            Path path = Path.of(input);
            Path root = path;
            while (root != null && !Files.exists(root)) {
                root = root.getParent();
            }
            int named = root == null ? 0 : root.getNameCount();
            if (input.isEmpty()
                    || (!path.equals(root)
                            && !WILDCARD.matcher(path.subpath(named, path.getNameCount())
                                            .toString())
                                    .find())) {
                throw JobException.refused("There is no file or folder " + input + ": check the path.");
            }
            root = root == null ? Path.of("") : root;
            if (Files.isDirectory(root)) {
                refuseEnclosingTable(root.toAbsolutePath().normalize());
            }
            Set<Path> files = new TreeSet<>();
            expand(root, path, named, files);
            if (files.isEmpty()) {
                throw JobException.refused("There are no input files in " + input + ": check the path.");
            }
            return new Found(baseOf(root), List.copyOf(files));
        } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
            throw JobException.refused("Cannot search " + input + " (" + JobErrors.reason(e) + "): check the path.", e);
        }
    }

    /** The {@code key=value} folders at the end of what the user typed are columns too, so the base is above them. */
    private static Path baseOf(Path root) {
        Path folder =
                Files.isDirectory(root) ? root.normalize() : root.normalize().getParent();
        while (folder != null && String.valueOf(folder.getFileName()).indexOf('=') > 0) {
            folder = folder.getParent();
        }
        return (folder == null ? Path.of("") : folder).toAbsolutePath().normalize();
    }

    private static void refuseEnclosingTable(Path folder) throws IOException {
        Path child = folder;
        while (child.getParent() != null
                && TABLE_SUBFOLDER.matcher(String.valueOf(child.getFileName())).matches()) {
            child = child.getParent();
            refuseTableFormat(child);
        }
    }

    /** A table format keeps the files of old versions beside the current ones, and only its log tells them apart. */
    private static void refuseTableFormat(Path folder) throws IOException {
        String format = Files.exists(folder.resolve("_delta_log"))
                ? "a Delta"
                : Files.isDirectory(folder.resolve(".hoodie")) ? "a Hudi" : isIceberg(folder) ? "an Iceberg" : null;
        if (format != null) {
            throw tableFormat(folder.toString(), format);
        }
    }

    static JobException tableFormat(String folder, String format) {
        return JobException.refused(
                folder + " is " + format + " table, whose files include deleted rows: export it as plain Parquet.");
    }

    private static boolean isIceberg(Path folder) throws IOException {
        Path metadata = folder.resolve("metadata");
        if (!Files.isDirectory(metadata) || !Files.isReadable(metadata)) {
            return false;
        }
        try (DirectoryStream<Path> versions = Files.newDirectoryStream(metadata, "*.metadata.json{,.gz}")) {
            return versions.iterator().hasNext();
        }
    }

    private static void expand(Path reached, Path pattern, int depth, Set<Path> files) throws IOException {
        if (depth == pattern.getNameCount()) {
            collect(reached, files);
            return;
        }
        String name = pattern.getName(depth).toString();
        if (!Files.isDirectory(reached)) {
            if (name.equals("**") && depth + 1 == pattern.getNameCount()) {
                collect(reached, files);
            }
        } else if (name.equals("**")) {
            expand(reached, pattern, depth + 1, files);
            for (Path child : visible(reached)) {
                refuseLoop(child);
                expand(child, pattern, depth, files);
            }
        } else if (Files.exists(reached.resolve(name))) {
            expand(reached.resolve(name), pattern, depth + 1, files);
        } else {
            PathMatcher matcher = reached.getFileSystem().getPathMatcher("glob:" + name);
            for (Path child : visible(reached)) {
                if (matcher.matches(child.getFileName())) {
                    expand(child, pattern, depth + 1, files);
                }
            }
        }
    }

    /** Following a link to an enclosing folder would find the same files again under ever longer names. */
    private static void refuseLoop(Path link) throws IOException {
        if (Files.isSymbolicLink(link) && Files.isDirectory(link)) {
            for (Path above = link.toAbsolutePath().getParent(); above != null; above = above.getParent()) {
                if (Files.isSameFile(above, link)) {
                    throw JobException.refused(
                            link
                                    + " links to a folder that holds it, so ** would never end: remove the link, or use a glob without **.");
                }
            }
        }
    }

    private static void collect(Path path, Set<Path> files) throws IOException {
        if (Files.isDirectory(path)) {
            for (Path child : visible(path)) {
                collect(child, files);
            }
        } else if (Files.isRegularFile(path)) {
            files.add(path);
        } else {
            throw JobException.refused(path + " is not a regular file: read a pipe as the input -, or fix the link.");
        }
    }

    /** Whether it is the name of a hidden file, or of a marker such as {@code _SUCCESS}. */
    static boolean isHidden(String name) {
        return name.startsWith(".") || (name.startsWith("_") && name.indexOf('=') < 0);
    }

    private static List<Path> visible(Path folder) throws IOException {
        refuseTableFormat(folder);
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> !isHidden(entry.getFileName().toString()))
                    .toList();
        }
    }
}
