package io.tailrace.internal.storage;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;

/** Files on a local or shared file system. A file is written under a hidden name, which listings leave out. */
final class LocalStorage implements Storage {
    private static final String UNFINISHED = ".tailrace-unfinished-";

    @Override
    public List<StoredObject> list(String prefix, int limit) throws IOException {
        List<StoredObject> found = new ArrayList<>();
        collect(prefix.substring(0, prefix.lastIndexOf('/') + 1), prefix, found);
        return found.stream()
                .sorted(Comparator.comparing(StoredObject::location))
                .limit(limit)
                .toList();
    }

    private void collect(String folder, String prefix, List<StoredObject> found) throws IOException {
        if (!Files.isDirectory(Path.of(folder))) {
            return;
        }
        List<String> names = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(Path.of(folder))) {
            entries.forEach(entry -> names.add(entry.getFileName().toString()));
        } catch (NoSuchFileException deletedMeanwhile) {
            return;
        }
        for (String name : names) {
            String location = folder + name;
            if (location.startsWith(prefix) && !name.startsWith(UNFINISHED)) {
                Optional<StoredObject> file = find(location);
                if (file.isPresent()) {
                    found.add(file.get());
                } else {
                    collect(location + "/", prefix, found);
                }
            }
        }
    }

    @Override
    public Optional<StoredObject> find(String location) throws IOException {
        try {
            BasicFileAttributes file = Files.readAttributes(Path.of(location), BasicFileAttributes.class);
            // The device is left out, since each host gives a shared file system its own number.
            return file.isRegularFile()
                    ? Optional.of(new StoredObject(
                            location,
                            file.size(),
                            file.lastModifiedTime() + " " + Files.getAttribute(Path.of(location), "unix:ino")))
                    : Optional.empty();
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    @Override
    public InputStream read(StoredObject object, long offset, long length) throws IOException {
        Objects.checkFromIndexSize(offset, length, object.bytes());
        try {
            return new RangeStream(object, FileChannel.open(Path.of(object.location())), offset, offset + length);
        } catch (NoSuchFileException e) {
            throw StorageException.changed(object.location());
        }
    }

    /** Straight into the buffer, which spares two copies through the heap. */
    @Override
    public void readFully(StoredObject object, long offset, ByteBuffer into) throws IOException {
        Objects.checkFromIndexSize(offset, into.remaining(), object.bytes());
        long start = offset - into.position();
        try (FileChannel file = FileChannel.open(Path.of(object.location()))) {
            while (into.hasRemaining()) {
                if (file.read(into, start + into.position()) < 0) {
                    throw StorageException.changed(object.location());
                }
            }
        } catch (NoSuchFileException e) {
            throw StorageException.changed(object.location());
        }
        if (!find(object.location()).equals(Optional.of(object))) {
            throw StorageException.changed(object.location());
        }
    }

    @Override
    public ObjectWriter create(String location) throws IOException {
        return new UnfinishedFile(Path.of(location).toAbsolutePath());
    }

    @Override
    public boolean createIfAbsent(String location, byte[] content) throws IOException {
        try (UnfinishedFile file = new UnfinishedFile(Path.of(location).toAbsolutePath())) {
            file.write(ByteBuffer.wrap(content));
            file.link();
            return true;
        } catch (FileAlreadyExistsException e) {
            Path existing = Path.of(location);
            try {
                return Files.size(existing) == content.length && Arrays.equals(Files.readAllBytes(existing), content);
            } catch (NoSuchFileException deletedMeanwhile) {
                return false;
            }
        }
    }

    @Override
    public void delete(String location) throws IOException {
        Files.deleteIfExists(Path.of(location));
    }

    @Override
    public void removeUnfinished(String folder, Predicate<String> subfolders) throws IOException {
        for (Path subfolder : entries(Path.of(folder), subfolders)) {
            for (Path file : entries(subfolder, name -> name.startsWith(UNFINISHED))) {
                Files.deleteIfExists(file);
            }
            removeIfEmpty(subfolder);
        }
        removeIfEmpty(Path.of(folder));
    }

    private static List<Path> entries(Path folder, Predicate<String> names) throws IOException {
        List<Path> found = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(
                folder, entry -> names.test(entry.getFileName().toString()))) {
            entries.forEach(found::add);
        } catch (NoSuchFileException | NotDirectoryException noFolder) {
            return List.of();
        }
        return found;
    }

    private static void removeIfEmpty(Path folder) throws IOException {
        try {
            if (Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
                Files.deleteIfExists(folder);
            }
        } catch (DirectoryNotEmptyException e) {
            // What is left is someone else's.
        }
    }

    @Override
    public void close() {}

    /** Checks the version after each read, since a file can be rewritten in place. */
    private final class RangeStream extends InputStream {
        private final StoredObject object;
        private final FileChannel file;
        private final long end;
        private long position;

        RangeStream(StoredObject object, FileChannel file, long start, long end) {
            this.object = object;
            this.file = file;
            this.position = start;
            this.end = end;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
        }

        @Override
        public int read(byte[] into, int at, int length) throws IOException {
            if (position == end && length > 0) {
                return -1;
            }
            int count = file.read(ByteBuffer.wrap(into, at, (int) Math.min(length, end - position)), position);
            if (count < 0 || !find(object.location()).equals(Optional.of(object))) {
                throw StorageException.changed(object.location());
            }
            position += count;
            return count;
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }

    private static final class UnfinishedFile implements ObjectWriter {
        private final Path target;
        private final Path folder;
        private final Path hidden;
        private final FileChannel file;

        UnfinishedFile(Path target) throws IOException {
            this.target = target;
            folder = requireNonNull(target.getParent());
            hidden = folder.resolve(UNFINISHED + UUID.randomUUID());
            FileSync.createFolders(folder);
            file = FileChannel.open(hidden, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE);
        }

        @Override
        public int write(ByteBuffer bytes) throws IOException {
            int count = bytes.remaining();
            while (bytes.hasRemaining()) {
                file.write(bytes);
            }
            return count;
        }

        @Override
        public void finish() throws IOException {
            sync();
            Files.move(hidden, target, StandardCopyOption.ATOMIC_MOVE);
            FileSync.syncFolder(folder);
        }

        /** Unlike a rename, a link fails if the target exists, also on NFS. */
        void link() throws IOException {
            sync();
            Files.createLink(target, hidden);
            FileSync.syncFolder(folder);
        }

        private void sync() throws IOException {
            file.force(true);
            file.close();
        }

        @Override
        public boolean isOpen() {
            return file.isOpen();
        }

        @Override
        public void close() throws IOException {
            try (file) {
                Files.deleteIfExists(hidden);
            }
        }
    }
}
