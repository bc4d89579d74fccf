package io.tailrace.stored;

import io.tailrace.internal.storage.ObjectWriter;
import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;

/** Objects in a map. A hook runs before and after each step, where a test can fail it or let another actor in. */
class MemoryStorage implements Storage {
    /** The time between two steps. */
    interface Hook {
        void run(String step) throws IOException;
    }

    @SuppressWarnings("ArrayRecordComponent")
    private record Version(byte[] bytes, long id) {}

    private final NavigableMap<String, Version> objects = new ConcurrentSkipListMap<>();
    volatile Hook hook = step -> {};
    private long versions;

    List<String> locations() {
        return List.copyOf(objects.keySet());
    }

    List<String> locationsByAge() {
        return objects.keySet().stream()
                .sorted(Comparator.comparing(location -> objects.get(location).id))
                .toList();
    }

    /** The stored array itself, so that a change to it keeps the version. */
    byte[] bytes(String location) {
        return objects.get(location).bytes;
    }

    void put(String location, byte[] bytes) {
        objects.put(location, new Version(bytes, versions++));
    }

    void remove(String location) {
        objects.remove(location);
    }

    /** As on a file system, a listing is no snapshot. */
    @Override
    public List<StoredObject> list(String prefix, int limit) throws IOException {
        hook.run("before list");
        List<StoredObject> found = new ArrayList<>();
        for (String next = objects.ceilingKey(prefix);
                next != null && next.startsWith(prefix) && found.size() < limit;
                next = objects.higherKey(next)) {
            found.add(describe(next).orElseThrow());
            hook.run("within list");
        }
        return found;
    }

    private Optional<StoredObject> describe(String location) {
        return Optional.ofNullable(objects.get(location))
                .map(version -> new StoredObject(location, version.bytes.length, "v" + version.id));
    }

    @Override
    public Optional<StoredObject> find(String location) throws IOException {
        hook.run("before find");
        return describe(location);
    }

    @Override
    public InputStream read(StoredObject object, long offset, long length) throws IOException {
        Objects.checkFromIndexSize(offset, length, object.bytes());
        hook.run("before read");
        if (!describe(object.location()).equals(Optional.of(object))) {
            throw StorageException.changed(object.location());
        }
        return new ByteArrayInputStream(bytes(object.location()), (int) offset, (int) length);
    }

    @Override
    public ObjectWriter create(String location) {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        return new ObjectWriter() {
            @Override
            public int write(ByteBuffer bytes) throws IOException {
                hook.run("before write");
                byte[] copy = new byte[bytes.remaining()];
                bytes.get(copy);
                content.write(copy);
                return copy.length;
            }

            @Override
            public void finish() throws IOException {
                hook.run("before finish");
                put(location, content.toByteArray());
                hook.run("after finish");
            }

            @Override
            public boolean isOpen() {
                return true;
            }

            @Override
            public void close() {}
        };
    }

    @Override
    public boolean createIfAbsent(String location, byte[] content) throws IOException {
        hook.run("before createIfAbsent");
        if (!objects.containsKey(location)) {
            put(location, content.clone());
        }
        boolean created = Arrays.equals(bytes(location), content);
        hook.run("after createIfAbsent");
        return created;
    }

    @Override
    public void delete(String location) throws IOException {
        hook.run("before delete");
        remove(location);
        hook.run("after delete");
    }

    @Override
    public void removeUnfinished(String folder, Predicate<String> subfolders) {}

    @Override
    public void close() {}
}
