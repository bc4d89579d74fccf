package io.tailrace.jobs;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Where a job writes its part files, all of them or none.
 *
 * @param folder a folder that every worker can reach
 * @param format null for the input's
 * @param compression a codec of that format, or null for Snappy with Parquet and none otherwise
 * @param overwrite whether an earlier result in the folder may be replaced
 */
public record Output(
        Path folder, @Nullable Format format, @Nullable String compression, boolean overwrite) {
    /** A folder that is missing or empty, with files in the input's format. */
    public static Output to(Path folder) {
        return new Output(folder, null, null, false);
    }

    public Output withFormat(Format format) {
        return new Output(folder, format, compression, overwrite);
    }

    public Output withCompression(String codec) {
        return new Output(folder, format, codec, overwrite);
    }

    public Output withOverwrite() {
        return new Output(folder, format, compression, true);
    }
}
