package io.tailrace.jobs.internal.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/** Appends to a file that is open only between a write and the next close, so that thousands can be written at once. */
public final class ReopeningFileChannel implements WritableByteChannel {
    private final Path path;
    private @Nullable FileChannel open;

    public ReopeningFileChannel(Path path) throws IOException {
        this.path = Files.createFile(path);
    }

    public Path path() {
        return path;
    }

    @Override
    public int write(ByteBuffer bytes) throws IOException {
        if (open == null) {
            open = FileChannel.open(path, StandardOpenOption.APPEND);
        }
        return open.write(bytes);
    }

    @Override
    public boolean isOpen() {
        return true;
    }

    /** Releases the file descriptor until the next write. */
    @Override
    public void close() throws IOException {
        try (FileChannel closing = open) {
            open = null;
        }
    }
}
