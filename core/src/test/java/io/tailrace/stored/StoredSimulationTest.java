package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.testing.Seeds;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class StoredSimulationTest {
    /** {@code -Dseeds=200} makes it 100,000. */
    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void everyRowIsReadExactlyOnceOrTheErrorNamesTheTask() {
        Map<String, Integer> events = new TreeMap<>();
        try (BufferAllocator allocator = new RootAllocator()) {
            Seeds.forEach(500, random -> new StoredSimulation(random, new MemoryStorage(), allocator, events).run());
        }
        if (Long.getLong("seeds") != null) {
            System.out.println(events);
        }
        if (Long.getLong("seed") == null) {
            List<String> expected = new ArrayList<>(List.of(
                    "won",
                    "lost",
                    "overtaken",
                    "discarded",
                    "discarded late",
                    "request failed",
                    "read whole",
                    "attempt blamed",
                    "task blamed",
                    "data damaged",
                    "data deleted",
                    "commit damaged",
                    "commit deleted",
                    "discard deleted"));
            for (String step : List.of("before list", "within list", "before read")) {
                expected.addAll(List.of("reader killed " + step, "writer killed " + step, "discard killed " + step));
            }
            for (String step :
                    List.of("before createIfAbsent", "after createIfAbsent", "before delete", "after delete")) {
                expected.addAll(List.of("writer killed " + step, "discard killed " + step));
            }
            for (String step : List.of("before write", "before finish", "after finish")) {
                expected.add("writer killed " + step);
            }
            assertThat(events.keySet()).containsAll(expected);
        }
    }

    @Test
    void itFindsAStorageWhoseConditionalWriteIsNotAtomic() {
        try (BufferAllocator allocator = new RootAllocator()) {
            assertThatThrownBy(() -> Seeds.forEach(500, random -> {
                        MemoryStorage racy = new MemoryStorage() {
                            @Override
                            public boolean createIfAbsent(String location, byte[] content) throws IOException {
                                boolean absent = find(location).isEmpty();
                                hook.run("after find");
                                if (absent) {
                                    put(location, content);
                                }
                                return absent;
                            }
                        };
                        new StoredSimulation(random, racy, allocator, new TreeMap<>()).run();
                    }))
                    .message()
                    .containsAnyOf("two winners", "Two callers withdrew", "a winner that nobody discarded");
        }
    }
}
