package io.tailrace.internal.storage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalStorageTest {
    private final Storage storage = new LocalStorage();

    @TempDir
    Path folder;

    private StoredObject put(String name, String text) throws IOException {
        try (ObjectWriter writer = storage.create(folder + "/" + name)) {
            writer.write(ByteBuffer.wrap(text.getBytes(UTF_8)));
            writer.finish();
        }
        return storage.find(folder + "/" + name).orElseThrow();
    }

    @Test
    void aListingHasWhatStartsWithThePrefixAtAnyDepth() throws IOException {
        StoredObject deep = put("a/x/1", "one");
        StoredObject sibling = put("ab", "");
        StoredObject other = put("b", "two");
        assertThat(storage.list(folder + "/a")).containsExactly(deep, sibling);
        assertThat(storage.list(folder + "/a/")).containsExactly(deep);
        assertThat(storage.list(folder + "/", 1)).containsExactly(deep);
        storage.delete(other.location());
        assertThat(storage.list(folder + "/b")).isEmpty();
    }

    @Test
    void anUnfinishedObjectIsNeverSeenAndLeavesNothing() throws IOException {
        try (ObjectWriter writer = storage.create(folder + "/a")) {
            writer.write(ByteBuffer.allocate(10));
            assertThat(storage.list(folder + "/")).isEmpty();
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aRangeIsOfOneVersionOrFails() throws IOException {
        StoredObject first = put("a", "0123456789");
        try (InputStream in = storage.read(first, 2, 3)) {
            assertThat(in).hasContent("234");
        }
        assertThat(put("a", "abcdefghij")).isNotEqualTo(first);
        try (InputStream in = storage.read(first, 2, 3)) {
            assertThatThrownBy(in::readAllBytes)
                    .isInstanceOfSatisfying(
                            StorageException.class, e -> assertThat(e.kind()).isEqualTo(StorageException.Kind.CHANGED));
        }
    }

    @Test
    void ofCreatorsThatRaceExactlyOneWins() throws Exception {
        List<Callable<Boolean>> creators = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            byte[] content = {(byte) i};
            creators.add(() -> storage.createIfAbsent(folder + "/a", content));
        }
        ExecutorService threads = Executors.newFixedThreadPool(creators.size());
        List<Boolean> won = new ArrayList<>();
        try {
            for (Future<Boolean> result : threads.invokeAll(creators)) {
                won.add(result.get());
            }
        } finally {
            threads.shutdown();
        }
        assertThat(won).containsOnlyOnce(true);
        assertThat(folder.resolve("a")).hasBinaryContent(new byte[] {(byte) won.indexOf(true)});
    }
}
