package io.tailrace.internal.storage;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Makes files and the entries of folders survive a power loss. */
public final class FileSync {
    private FileSync() {}

    /**
     * Syncs a file that has been written and closed, and returns its size after that. Linux reports here a write-back
     * error that no earlier sync has reported.
     */
    public static long syncFile(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.force(true);
        }
        return Files.size(file);
    }

    /** Syncs a folder's entries, unless the folder cannot be read or its file system cannot sync folders. */
    public static void syncFolder(Path folder) throws IOException {
        try (FileChannel channel = FileChannel.open(folder, StandardOpenOption.READ)) {
            channel.force(true);
        } catch (IOException e) {
            // Java reports EINVAL only as text.
            if (!(e instanceof AccessDeniedException || "Invalid argument".equals(e.getMessage()))) {
                throw e;
            }
        }
    }

    /** Creates a folder and its missing ancestors, and syncs the entry of each. */
    public static void createFolders(Path folder) throws IOException {
        Path parent = folder.getParent();
        if (parent != null && !Files.isDirectory(folder)) {
            createFolders(parent);
            Files.createDirectories(folder);
            syncFolder(parent);
        }
    }
}
