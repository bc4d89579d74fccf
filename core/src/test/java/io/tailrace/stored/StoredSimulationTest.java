package io.tailrace.stored;

import static org.assertj.core.api.Assertions.assertThat;
import io.tailrace.testing.Seeds;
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
            Seeds.forEach(500, random -> new StoredSimulation(random, allocator, events).run());
        }
        if (Long.getLong("seeds") != null) {
            System.out.println(events);
        }
        if (Long.getLong("seed") == null) {
            assertThat(events).as("kinds of event").hasSize(10);
        }
    }
}
