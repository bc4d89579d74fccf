package io.tailrace.jobs.internal.output;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.InputTable;
import io.tailrace.jobs.internal.storage.CommitLease;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An output that has passed {@link #check}: its format has the codec, and its folder may be written.
 *
 * @param path the folder's real, absolute path. It is empty for S3 and for a stream
 */
public record OutputFolder(Output output, Path path, Format format, String codec) {
    static final String SUCCESS_MARKER = "_SUCCESS";
    private static final Pattern PART_NAME =
            Pattern.compile("part-\\d{5,}(-\\d{4}(_\\d+)?)?\\.(parquet|(csv|jsonl)(\\.gz)?|arrows?)");
    private static final Pattern PART_PATH = Pattern.compile("([^/=]+=[^/=]*/)*" + PART_NAME.pattern());
    private static final int LAST_SHORT_SEQUENCE = 9999;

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
        Format format = output.format()
                .orElse(inputs.isEmpty() ? Format.PARQUET : inputs.get(0).format());
        try {
            Path folder = output.isFolder() ? resolveLinks(output.folder().toAbsolutePath()) : Path.of("");
            for (InputTable input : inputs) {
                checkHoldsNoInput(output, folder, input);
            }
            OutputFolder destination = new OutputFolder(output, folder, format, codecOf(output, format));
            if (!output.isFolder()) {
                return destination;
            }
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
            throw unwritable(output.location(), e);
        }
    }

    public static JobException unwritable(String folder, IOException cause) {
        if (cause instanceof StorageException) {
            return JobErrors.explain(cause);
        }
        return JobException.refused(
                "Cannot write to " + folder + " (" + JobErrors.reason(cause) + "): choose another --out.", cause);
    }

    /**
     * Whether a complete result of exactly these files is there. It first clears what a run that was killed during or
     * after its commit has left.
     *
     * @param sizes the bytes of each file, by its path below the output
     */
    public static boolean holdsResult(Output output, Map<String, Long> sizes, WorkerContext context)
            throws IOException, InterruptedException {
        String prefix = output.location() + "/";
        if (output.isFolder()) {
            Path folder = resolveLinks(output.folder().toAbsolutePath());
            StagingFolder.clearAbandoned(new OutputFolder(output, folder, Format.PARQUET, ""));
            prefix = folder + "/";
        }
        try (Storage storage = Storage.open(prefix)) {
            Map<String, Long> found = new HashMap<>();
            for (StoredObject object : storage.list(prefix)) {
                found.put(object.location().substring(prefix.length()), object.bytes());
            }
            boolean leased = found.keySet().removeIf(CommitLease::isLease);
            boolean marked = found.containsKey(SUCCESS_MARKER);
            found.keySet().removeIf(name -> !isPartPath(name));
            boolean holds = marked && found.equals(sizes);
            if (holds && leased) {
                try (CommitLease lease = CommitLease.acquire(storage, prefix, context::keepAlive)) {
                    lease.deleteAbandoned();
                    lease.release();
                }
            }
            return holds;
        }
    }

    /** The path with the links in its existing part followed. */
    public static Path resolveLinks(Path path) throws IOException {
        if (Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
            return path.toRealPath();
        }
        return resolveLinks(requireNonNull(path.getParent()))
                .resolve(path.getFileName())
                .normalize();
    }

    private static void checkHoldsNoInput(Output output, Path folder, InputTable input) throws IOException {
        for (InputFile file : input.input().files()) {
            if (file.isRemote()
                    ? file.location().startsWith(output.location() + "/")
                    : output.isFolder() && file.path().toRealPath().startsWith(folder)) {
                throw JobException.refused("The output folder " + output.location() + " holds the input "
                        + file.location() + ": choose another --out.");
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
        checkReplaceable(
                entries.stream().map(entry -> entry.getFileName().toString()).toList(),
                name -> complete && (name.equals(SUCCESS_MARKER) || isPart(path.resolve(name))));
    }

    /** Refuses these entries of the folder, unless all belong to an earlier result that may be replaced. */
    void checkReplaceable(List<String> names, Predicate<String> isOfEarlierResult) {
        if (!names.isEmpty() && !output.overwrites()) {
            throw JobException.refused("The output folder " + location()
                    + " is not empty: choose another --out, or replace an earlier result with --overwrite.");
        }
        for (String name : names) {
            if (!isOfEarlierResult.test(name)) {
                throw JobException.refused(
                        "The output folder " + location() + " holds " + name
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

    /** Whether this is a part file, or a {@code COL=value} folder that holds nothing else at any depth. */
    static boolean isPart(Path entry) {
        String name = entry.getFileName().toString();
        if (name.indexOf('=') <= 0 || !Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)) {
            return PART_NAME.matcher(name).matches() && Files.isRegularFile(entry, LinkOption.NOFOLLOW_LINKS);
        }
        try {
            return list(entry).stream().allMatch(OutputFolder::isPart);
        } catch (IOException unreadable) {
            return false;
        }
    }

    /** Whether a part file could have this path below the output. */
    static boolean isPartPath(String name) {
        return PART_PATH.matcher(name).matches();
    }

    static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        }
    }

    /** The same on workers that write the same result, wherever each mounts it. Tasks write the same whatever they replace. */
    public String identity(WorkerContext context) {
        return (output.isFolder() ? path.getFileName() : location()) + " as " + format + " with codec " + codec
                + (output.overwrites() && !context.runsTasks() ? ", overwriting" : "")
                + (partitionBy().isEmpty() ? "" : ", in folders by " + partitionBy())
                + (output.maxFileBytes().isEmpty() ? "" : ", in files of " + maxFileBytes() + " bytes");
    }

    /** The output as the user named it. */
    String location() {
        return output.location();
    }

    public boolean isStream() {
        return output.stream().isPresent();
    }

    /** Whether each partition is exactly one file, directly in a folder. */
    public boolean isPlain() {
        return output.isFolder()
                && partitionBy().isEmpty()
                && output.maxFileBytes().isEmpty();
    }

    /** Whether {@link PartFileWriter#stagedPath} names files from which the result's rows and types can be read. */
    public boolean canBeReadBack() {
        return isPlain() && format != Format.JSONL;
    }

    List<String> partitionBy() {
        return output.partitionBy();
    }

    public long maxFileBytes() {
        return output.maxFileBytes().orElse(Long.MAX_VALUE);
    }

    /** Refuses more partitions than the output can take. */
    public void checkTakes(int partitions) {
        if (isStream() && partitions > 1) {
            throw JobException.refused(
                    "A stream takes one file, not " + partitions + ": leave out --partitions, or give --out a folder.");
        }
    }

    /** The order of the names is the order of the files, however many there are. */
    String fileName(int file, int files, int sequence) {
        int digits = Math.max(5, String.valueOf(files - 1).length());
        return fileName("part-" + padded(file, digits), sequence);
    }

    /** The path of another file of the same partition and folder. */
    String sibling(String path, int sequence) {
        int number = path.lastIndexOf("part-") + "part-".length();
        return fileName(path.substring(0, number) + path.substring(number).replaceFirst("\\D.*", ""), sequence);
    }

    private String fileName(String partition, int sequence) {
        StringBuilder name = new StringBuilder(partition);
        if (output.maxFileBytes().isPresent()) {
            name.append('-').append(padded(Math.min(sequence, LAST_SHORT_SEQUENCE), 4));
        }
        if (sequence > LAST_SHORT_SEQUENCE) {
            name.append('_').append(padded(sequence, 6));
        }
        return name + "." + format + (format.isText() && codec.equals("gzip") ? ".gz" : "");
    }

    private static String padded(int number, int digits) {
        return "0".repeat(digits - String.valueOf(number).length()) + number;
    }

    JobException cannotWrite(Exception cause) {
        if (cause instanceof StorageException) {
            return JobErrors.explain(cause);
        }
        return JobException.failed(
                isStream()
                        ? "Cannot write the result to its stream (" + ioReason(cause) + ")."
                        : "Cannot write the result for " + location() + " (" + ioReason(cause)
                                + "): make room there or choose another --out.",
                cause);
    }

    /** The failure of a piece of a file that passes through the temporary folder. */
    static JobException cannotStage(WorkerContext context, Exception cause) {
        return JobException.failed(
                "Cannot write in " + context.options().temp() + " (" + ioReason(cause)
                        + "): choose a --temp that has locks and room.",
                cause);
    }

    static String ioReason(Exception cause) {
        return DuckDbErrors.of(cause).map(DuckDbErrors.Failure::ioReason).orElseGet(() -> JobErrors.reason(cause));
    }

    /** How the name of a staging folder for this output starts. It is short, whatever the length of the folder's name. */
    String stagingPrefix() {
        return ".tailrace-"
                + Integer.toHexString(String.valueOf(path.getFileName()).hashCode()) + "-";
    }
}
