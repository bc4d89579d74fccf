package io.tailrace.jobs.internal.output;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.storage.LockedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An output that has passed {@link #check}: its format has the codec, and its folder may be written.
 *
 * @param path the folder's real, absolute path
 */
public record OutputFolder(Output output, Path path, Format format, String codec) {
    static final String SUCCESS_MARKER = "_SUCCESS";
    private static final Pattern PART_NAME = Pattern.compile("part-\\d{5,}\\.(parquet|csv|csv\\.gz|arrows?)");

    private static String codecOf(Output output, Format format) {
        List<String> codecs = switch (format) {
            case PARQUET -> List.of("snappy", "none", "zstd", "gzip", "lz4", "brotli");
            case CSV, JSONL -> List.of("none", "gzip");
            case ARROW, ARROWS -> List.of("none", "lz4", "zstd");
        };
        String codec = output.compression()
                .orElse(codecs.get(0))
                .toLowerCase(Locale.ROOT)
                .replace("uncompressed", "none");
        if (!codecs.contains(codec)) {
            throw JobException.refused("The codec '" + codec + "' is not one for " + format
                    + " files: give --output-compression one of " + String.join(", ", codecs) + ".");
        }
        return codec;
    }

    /** Refuses an output that cannot work. The format defaults to the first input's, or Parquet with no input. */
    public static OutputFolder check(Output output, List<InputTable> inputs) {
        try {
            Path folder = resolveLinks(output.folder().toAbsolutePath());
            for (InputTable input : inputs) {
                checkHoldsNoInput(output, folder, input);
            }
            Format defaultFormat =
                    inputs.isEmpty() ? Format.PARQUET : inputs.get(0).format();
            Format format = output.format().orElse(defaultFormat);
            OutputFolder destination = new OutputFolder(output, folder, format, codecOf(output, format));
            try {
                destination.checkWritable();
            } catch (JobException e) {
                // What a killed run left must be rolled back first. Worker 0 does that, and checks again.
                if (destination.stagingFolders().isEmpty()) {
                    throw e;
                }
            }
            return destination;
        } catch (IOException e) {
            throw unwritable(output.folder(), e);
        }
    }

    static JobException unwritable(Path folder, IOException cause) {
        return JobException.refused(
                "Cannot write to " + folder + " (" + JobErrors.reason(cause) + "): choose another --out.", cause);
    }

    /** The path with the links in its existing part followed. */
    private static Path resolveLinks(Path path) throws IOException {
        if (Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return path.toRealPath();
        }
        return resolveLinks(requireNonNull(path.getParent()))
                .resolve(path.getFileName())
                .normalize();
    }

    private static void checkHoldsNoInput(Output output, Path folder, InputTable input) throws IOException {
        for (InputFile file : input.input().files()) {
            if (!file.isRemote() && file.path().toRealPath().startsWith(folder)) {
                throw JobException.refused("The output folder " + output.folder() + " holds the input " + file.path()
                        + ": choose another --out.");
            }
        }
    }

    /** Refuses a folder that holds anything but an earlier result which may be replaced. */
    void checkWritable() throws IOException {
        if (!Files.exists(path)) {
            return;
        }
        if (!Files.isDirectory(path)) {
            throw JobException.refused(
                    output.folder() + " is a file, but the output is a folder: choose another --out.");
        }
        List<Path> entries = new ArrayList<>(list(path));
        entries.removeAll(LockedFolder.find(path, stagingPrefix()));
        boolean complete = entries.contains(path.resolve(SUCCESS_MARKER))
                && Files.isRegularFile(path.resolve(SUCCESS_MARKER), LinkOption.NOFOLLOW_LINKS);
        if (!entries.isEmpty() && !output.overwrites()) {
            throw JobException.refused("The output folder " + output.folder()
                    + " is not empty: choose another --out, or replace an earlier result with --overwrite.");
        }
        for (Path entry : entries) {
            if (!complete || !(isPart(entry) || entry.endsWith(SUCCESS_MARKER))) {
                throw JobException.refused(
                        "The output folder " + output.folder() + " holds " + entry.getFileName()
                                + ", which is not part of an earlier result, and --overwrite deletes nothing else: move it, or choose another --out.");
            }
        }
    }

    /** The staging folders of all runs for this output, inside it and beside it. */
    List<Path> stagingFolders() throws IOException {
        List<Path> found = new ArrayList<>();
        for (Path place : new Path[] {path, path.getParent()}) {
            if (place != null && Files.isDirectory(place) && Files.isReadable(place)) {
                found.addAll(LockedFolder.find(place, stagingPrefix()));
            }
        }
        return found;
    }

    static boolean isPart(Path entry) {
        return PART_NAME.matcher(entry.getFileName().toString()).matches()
                && Files.isRegularFile(entry, LinkOption.NOFOLLOW_LINKS);
    }

    static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    /** The same on workers that write the same result, wherever each mounts it. */
    public String identity() {
        return path.getFileName() + " as " + format + " with codec " + codec
                + (output.overwrites() ? ", overwriting" : "");
    }

    /** The folder as the user named it. */
    Path displayPath() {
        return output.folder();
    }

    /** Enough digits that the order of the names is the order of the files. */
    String fileName(int file, int files) {

        int digits = Math.max(5, String.valueOf(files - 1).length());
        return String.format(Locale.ROOT, "part-%0" + digits + "d.%s", file, format)
                + (format == Format.CSV && codec.equals("gzip") ? ".gz" : "");
    }

    /** How the name of a staging folder for this output starts. It is short, whatever the length of the folder's name. */
    String stagingPrefix() {
        return ".tailrace-"
                + Integer.toHexString(String.valueOf(path.getFileName()).hashCode()) + "-";
    }
}
