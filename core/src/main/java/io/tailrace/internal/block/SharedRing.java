package io.tailrace.internal.block;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.UUID;
import org.apache.arrow.memory.ArrowBuf;

/**
 * A circular buffer that one process writes and another on the same Linux host reads. Each end keeps its own position:
 * the ring holds bytes and nothing else, so its users must tell each other what has been written and read.
 *
 * <p>Its file in {@code /dev/shm} is unlinked as it is created, so a crash leaves nothing. The reader opens it through
 * the writer's descriptor in {@code /proc}, which the kernel allows only the same user. Not thread-safe.
 */
public final class SharedRing implements AutoCloseable {
    private static final Path FOLDER = Path.of("/dev/shm");
    private static final Path SELF = Path.of("/proc/self");

    /** How a reader finds a ring, and knows it from any other file. */
    public record Handle(int process, int descriptor, UUID token, int bytes) {}

    private final Handle handle;
    private final FileChannel file;
    private final ByteBuffer memory;
    private final Runnable onClose;
    private int position;
    private boolean closed;

    private SharedRing(Handle handle, FileChannel file, MapMode mode, Runnable onClose) throws IOException {
        this.handle = handle;
        this.file = file;
        this.onClose = onClose;
        memory = file.map(mode, 0, handle.bytes());
    }

    /** Makes a ring to write. {@code onClose} runs once its memory has been freed, but not if this throws. */
    public static SharedRing create(int bytes, Runnable onClose) throws IOException {
        int process = Integer.parseInt(Files.readSymbolicLink(SELF).toString());
        UUID token = UUID.randomUUID();
        FileChannel file = FileChannel.open(
                path(token),
                Set.of(CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        try {
            // A full file system fails a write, but would answer a store to a hole with SIGBUS.
            ByteBuffer zeros = ByteBuffer.allocate(16 << 10);
            for (int done = 0; done < bytes; ) {
                done += file.write(zeros.clear().limit(Math.min(zeros.capacity(), bytes - done)));
            }
            return new SharedRing(
                    new Handle(process, descriptorOf(token), token, bytes), file, MapMode.READ_WRITE, onClose);
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    /** Opens a ring to read. It throws unless the handle leads to such a ring, of this process's user. */
    public static SharedRing open(Handle handle, Runnable onClose) throws IOException {
        Path descriptor = Path.of("/proc", "" + handle.process(), "fd", "" + handle.descriptor());
        if (!leadsTo(descriptor, handle.token())
                || !Files.isRegularFile(descriptor)
                || !Files.getOwner(descriptor).equals(Files.getOwner(SELF))
                || Files.size(descriptor) != handle.bytes()) {
            throw new IOException(descriptor + " is not a ring of this user's");
        }
        try (FileChannel file = FileChannel.open(descriptor, READ)) {
            return new SharedRing(handle, file, MapMode.READ_ONLY, onClose);
        }
    }

    private static Path path(UUID token) {
        return FOLDER.resolve("tailrace-" + token);
    }

    private static int descriptorOf(UUID token) throws IOException {
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(SELF.resolve("fd"))) {
            for (Path descriptor : descriptors) {
                if (leadsTo(descriptor, token)) {
                    return Integer.parseInt(descriptor.getFileName().toString());
                }
            }
        }
        throw new IOException(SELF + " does not list the ring's descriptor");
    }

    private static boolean leadsTo(Path descriptor, UUID token) throws IOException {
        try {
            return Files.readSymbolicLink(descriptor)
                    .toString()
                    .endsWith(path(token).getFileName() + " (deleted)");
        } catch (NoSuchFileException e) {
            return false;
        }
    }

    public Handle handle() {
        return handle;
    }

    public int capacity() {
        return handle.bytes();
    }

    /** Closes the writer's descriptor, after which nobody can open the ring. Its memory stays. */
    public void withdrawHandle() {
        try {
            file.close();
        } catch (IOException e) {
            // Linux releases a descriptor even when closing it reports an error.
        }
    }

    /** Copies a block in after the last one. It must be no larger than the ring. */
    public void write(Block block) {
        checkOpen();
        for (ArrowBuf part : block.parts()) {
            int bytes = (int) part.capacity();
            ByteBuffer source = part.nioBuffer(0, bytes);
            int first = Math.min(bytes, capacity() - position);
            memory.put(position, source, 0, first).put(0, source, first, bytes - first);
            skip(bytes);
        }
    }

    /** Copies the next bytes out, so that the writer cannot change them once they have been checked. */
    public void read(ArrowBuf into, int bytes) {
        checkOpen();
        int first = Math.min(bytes, capacity() - position);
        into.nioBuffer(0, bytes).put(0, memory, position, first).put(first, memory, 0, bytes - first);
        skip(bytes);
    }

    public void skip(int bytes) {
        position = (position + bytes) % capacity();
    }

    private void checkOpen() {
        if (closed) {
            throw new IllegalStateException("The ring has been unmapped.");
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            withdrawHandle();
            unmap();
            onClose.run();
        }
    }

    /** Java 17 has no public way to do this. */
    private void unmap() {
        try {
            Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            instance.getType().getMethod("invokeCleaner", ByteBuffer.class).invoke(instance.get(null), memory);
        } catch (ReflectiveOperationException | RuntimeException e) {
            // The garbage collector unmaps it.
        }
    }
}
