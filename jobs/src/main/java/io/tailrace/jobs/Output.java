package io.tailrace.jobs;

import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where a job writes its part files, all of them or none. Immutable. */
public final class Output {
    private final Path folder;
    private final @Nullable Format format;
    private final @Nullable String compression;
    private final boolean overwrites;

    private Output(Path folder, @Nullable Format format, @Nullable String compression, boolean overwrites) {
        this.folder = folder;
        this.format = format;
        this.compression = compression;
        this.overwrites = overwrites;
    }

    /** A folder that every worker can reach, which is missing or empty. */
    public static Output to(Path folder) {
        return new Output(folder, null, null, false);
    }

    /** Default: the input's. */
    public Output withFormat(Format format) {
        return new Output(folder, format, compression, overwrites);
    }

    /** A codec of the format, such as {@code zstd}. Default: Snappy for Parquet, and otherwise none. */
    public Output withCompression(String codec) {
        return new Output(folder, format, codec, overwrites);
    }

    /** An earlier result in the folder is replaced, once the new one is complete. */
    public Output withOverwrite() {
        return new Output(folder, format, compression, true);
    }

    public Path folder() {
        return folder;
    }

    public Optional<Format> format() {
        return Optional.ofNullable(format);
    }

    public Optional<String> compression() {
        return Optional.ofNullable(compression);
    }

    public boolean overwrites() {
        return overwrites;
    }
}
