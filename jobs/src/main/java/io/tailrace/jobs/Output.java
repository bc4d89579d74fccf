package io.tailrace.jobs;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Where a job writes its part files, all of them or none. Immutable. */
public final class Output {
    private static final long MIN_FILE_BYTES = 1 << 10;

    private final String location;
    private final @Nullable Path folder;
    private final @Nullable OutputStream stream;
    private final Settings settings;

    private record Settings(
            @Nullable Format format,
            @Nullable String compression,
            boolean overwrites,
            List<String> partitionBy,
            OptionalLong maxFileBytes) {
        static final Settings DEFAULTS = new Settings(null, null, false, List.of(), OptionalLong.empty());
    }

    private Output(String location, @Nullable Path folder, @Nullable OutputStream stream, Settings settings) {
        if (stream != null && (!settings.partitionBy.isEmpty() || settings.maxFileBytes.isPresent())) {
            throw new IllegalArgumentException(
                    "A stream takes one file: leave out --partition-by and --max-file-size, or give --out a folder.");
        }
        this.location = location;
        this.folder = folder;
        this.stream = stream;
        this.settings = settings;
    }

    /** A folder that every worker can reach, which is missing or empty. */
    public static Output to(Path folder) {
        return new Output(folder.toString(), folder, null, Settings.DEFAULTS);
    }

    /** An empty {@code s3://bucket/prefix}, with nothing escaped. It needs {@code tailrace-s3} on the class path. */
    public static Output toS3(String uri) {
        if (!uri.matches("(?s)s3://[A-Za-z0-9._-]+(/.*)?")) {
            // The text is not repeated, since other tools take keys in this place.
            throw new IllegalArgumentException("An S3 output is s3://bucket/prefix: give keys in the AWS_ variables.");
        }
        return new Output(uri.replaceFirst("/+\\z", ""), null, null, Settings.DEFAULTS);
    }

    /**
     * One file, which worker 0 writes to the stream as it comes. The stream is left open. If the job fails, what has been
     * written is not a whole file.
     */
    public static Output toStream(OutputStream out) {
        return new Output("-", null, out, Settings.DEFAULTS);
    }

    /** Default: the input's. */
    public Output withFormat(Format format) {
        return with(new Settings(format, settings.compression, overwrites(), partitionBy(), maxFileBytes()));
    }

    /** A codec of the format, such as {@code zstd}. Default: Snappy for Parquet, and otherwise none. */
    public Output withCompression(String codec) {
        return with(new Settings(settings.format, codec, overwrites(), partitionBy(), maxFileBytes()));
    }

    /** An earlier result in the folder is replaced, once the new one is complete. On S3, a commit that fails half-way loses both. */
    public Output withOverwrite() {
        return with(new Settings(settings.format, settings.compression, true, partitionBy(), maxFileBytes()));
    }

    /** The files go into {@code COL=value} folders, as Hive names them, and do not store these columns. */
    public Output withPartitionBy(List<String> columns) {
        return with(new Settings(
                settings.format, settings.compression, overwrites(), List.copyOf(columns), maxFileBytes()));
    }

    /** Another file is started at about this size, which is at least 1 KiB. Default: no limit. */
    public Output withMaxFileBytes(long bytes) {
        if (bytes < MIN_FILE_BYTES) {
            throw new IllegalArgumentException("--max-file-size must be at least 1K, not " + bytes + " bytes.");
        }
        return with(new Settings(
                settings.format, settings.compression, overwrites(), partitionBy(), OptionalLong.of(bytes)));
    }

    private Output with(Settings changed) {
        return new Output(location, folder, stream, changed);
    }

    /** The folder's path, the {@code s3://} prefix with no slash at its end, or {@code -} for a stream. */
    public String location() {
        return location;
    }

    /** Whether this is a folder, and neither S3 nor a stream. */
    public boolean isFolder() {
        return folder != null;
    }

    /**
     * The folder that was given to {@link #to}.
     *
     * @throws IllegalStateException if this is not {@linkplain #isFolder a folder}
     */
    public Path folder() {
        if (folder == null) {
            throw new IllegalStateException("The output " + location + " is not a folder.");
        }
        return folder;
    }

    public Optional<OutputStream> stream() {
        return Optional.ofNullable(stream);
    }

    public Optional<Format> format() {
        return Optional.ofNullable(settings.format);
    }

    public Optional<String> compression() {
        return Optional.ofNullable(settings.compression);
    }

    public boolean overwrites() {
        return settings.overwrites;
    }

    public List<String> partitionBy() {
        return settings.partitionBy;
    }

    public OptionalLong maxFileBytes() {
        return settings.maxFileBytes;
    }

    /** Every setting, so that equal outputs give equal text. */
    @Override
    public String toString() {
        return location + " " + settings;
    }
}
