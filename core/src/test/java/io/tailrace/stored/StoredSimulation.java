package io.tailrace.stored;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.error.TaskOutputException;
import io.tailrace.internal.spill.SpillFolder;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Columns;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;

/**
 * One seed's history of a stored exchange. Between any two steps of the storage, the running actor may be killed or get
 * an error, other actors may run, and an object may be damaged or deleted. Every attempt writes other rows.
 *
 * <p>A killed actor's later steps all fail, so it cleans nothing up. Actors interleave by running inside each other's
 * steps, which needs no threads and so replays exactly.
 */
final class StoredSimulation {
    private static final SpillFolder SPILL =
            new SpillFolder(Path.of(System.getProperty("java.io.tmpdir")), Long.MAX_VALUE, Duration.ZERO);
    private static final int MAX_NESTING = 3;

    private static final class InjectedFailure extends IOException {
        private static final long serialVersionUID = 1L;

        @Override
        public synchronized Throwable fillInStackTrace() {
            return this;
        }
    }

    private interface Actor {
        void run() throws IOException;
    }

    private final Random random;
    private final BufferAllocator allocator;
    private final Map<String, Integer> events;
    private final MemoryStorage storage;
    private final ExchangeStore store;
    private final StoredExchange exchange;
    private final int tasks;
    private final int partitions;
    private final boolean merges;
    private final double killRate;
    private final double damageRate;

    private final Map<String, long[]> keysOfAttempt = new HashMap<>();
    private final Set<String> losers = new HashSet<>();

    /** The attempts of each task that anyone has seen committed. */
    private final Map<Integer, Set<String>> winners = new HashMap<>();

    /** The attempts that a caller has begun to discard, and those for which one got true. */
    private final Set<String> condemned = new HashSet<>();

    private final Set<String> withdrawn = new HashSet<>();
    private final Set<Integer> damagedTasks = new HashSet<>();
    private final Set<Integer> damagedLogs = new HashSet<>();
    private final List<TaskOutput> handles = new ArrayList<>();
    private final List<TaskOutputException> failures = new ArrayList<>();

    /** The roles of the actors that are running, the innermost first. */
    private final ArrayDeque<String> running = new ArrayDeque<>();

    private int actorsLeft = 25;
    private boolean killed;
    private long nextKey;

    /** It counts in {@code events} what has happened. */
    StoredSimulation(Random random, MemoryStorage storage, BufferAllocator allocator, Map<String, Integer> events) {
        this.storage = storage;
        store = new ExchangeStore(storage, "store", SPILL);
        this.random = random;
        this.allocator = allocator;
        this.events = events;
        tasks = 1 + random.nextInt(3);
        partitions = random.nextInt(10) == 0 ? 20 : 1 + random.nextInt(4);
        merges = random.nextInt(4) == 0;
        killRate = random.nextInt(3) * 0.03;
        damageRate = random.nextBoolean() ? 0 : 0.02;
        StoredExchange.Builder builder = StoreFixture.keys(StoreFixture.modulo(), partitions)
                .batchRows(random.nextBoolean() ? 3 : 512)
                .writerBufferBytes(random.nextInt(20) == 0 ? 4096 : 1 << 16);
        exchange = (merges ? builder.mergeBy(List.of(SortKey.ascending("k"))) : builder).build();
    }

    void run() throws IOException {
        storage.hook = this::betweenSteps;
        for (int task = 0; task < tasks; task++) {
            int first = task;
            act("writer", () -> write(first));
        }
        while (actorsLeft > 0) {
            actAtRandom();
        }
        storage.hook = step -> {};
        recover();
        store.delete("x");
        assertThat(storage.locations()).isEmpty();
        assertThat(allocator.getAllocatedMemory()).isZero();
    }

    private void betweenSteps(String step) throws IOException {
        if (!killed) {
            if (random.nextDouble() < damageRate) {
                damage();
            }
            while (running.size() < MAX_NESTING && actorsLeft > 0 && random.nextInt(12) == 0) {
                actAtRandom();
            }
            if (random.nextDouble() >= killRate) {
                return;
            }
            killed = random.nextInt(4) > 0;
            count(killed ? running.element() + " killed " + step : "request failed");
        }
        throw new InjectedFailure();
    }

    private void actAtRandom() throws IOException {
        int task = random.nextInt(tasks);
        int from = random.nextInt(partitions);
        switch (random.nextInt(8)) {
            case 0, 1, 2 -> act("writer", () -> write(task));
            case 3, 4 -> act("reader", () -> read(resolve(), from, from + 1 + random.nextInt(partitions - from)));
            case 5 -> act("reader", () -> store.output(exchange, task).ifPresent(this::sawCommitted));
            default -> act("discard", this::discard);
        }
    }

    private void act(String role, Actor actor) throws IOException {
        actorsLeft--;
        running.push(role);
        List<TaskOutput> before = List.copyOf(handles);
        try {
            actor.run();
        } catch (InjectedFailure e) {
            // The actor has ended.
        } catch (TaskOutputException e) {
            checkBlame(e, before);
            failures.add(e);
        } finally {
            killed = false;
            running.pop();
        }
    }

    private void write(int task) throws IOException {
        try (TaskWriter writer = store.openWriter(exchange, task, allocator)) {
            // Now and then, enough rows to be encoded and spilled.
            long[] keys = new long[random.nextInt(random.nextInt(100) == 0 ? 1000 : 9)];
            Arrays.setAll(keys, i -> nextKey += 1 + random.nextInt(3));
            keysOfAttempt.put(writer.attemptId(), keys);
            Set<String> earlier = Set.copyOf(keysOfAttempt.keySet());
            writer.write(Columns.batch(Columns.longs(allocator, "k", keys)));
            TaskCommit commit = writer.commit(writer.attemptId().getBytes(UTF_8));
            sawCommitted(commit.output());
            assertThat(commit.won()).isEqualTo(commit.output().attemptId().equals(writer.attemptId()));
            count(commit.won() ? "won" : earlier.contains(commit.output().attemptId()) ? "lost" : "overtaken");
            if (!commit.won()) {
                losers.add(writer.attemptId());
                assertThat(storage.locations().stream().noneMatch(name -> name.endsWith(writer.attemptId())))
                        .as("a loser's data is gone")
                        .isTrue();
            }
        }
    }

    /** While a task's records are intact, it has a second winner only after the first was discarded. */
    private void sawCommitted(TaskOutput output) {
        handles.add(output);
        Set<String> seen = winners.computeIfAbsent(output.task(), task -> new HashSet<>());
        seen.add(output.attemptId());
        assertThat(new String(output.payload(), UTF_8)).isEqualTo(output.attemptId());
        if (losers.contains(output.attemptId())) {
            throw new AssertionError(output + " was told that it had lost");
        }
        if (!damagedLogs.contains(output.task())
                && seen.stream().filter(id -> !condemned.contains(id)).count() > 1) {
            throw new AssertionError("Task " + output.task() + " has two winners");
        }
    }

    private List<TaskOutput> resolve() throws IOException {
        List<TaskOutput> outputs = store.outputs(exchange, tasks);
        outputs.forEach(this::sawCommitted);
        return outputs;
    }

    /** Whatever it yields, even before it fails, must be the start of the rows of exactly these attempts. */
    private void read(List<TaskOutput> outputs, int from, int to) throws IOException {
        boolean byPartition = merges || random.nextBoolean();
        List<Long> expected = new ArrayList<>();
        Comparator<Long> partitionOrder = Comparator.comparing(key -> key % partitions);
        for (TaskOutput output : outputs) {
            Arrays.stream(keysOfAttempt.get(output.attemptId()))
                    .filter(key -> key % partitions >= from && key % partitions < to)
                    .boxed()
                    .sorted(partitionOrder)
                    .forEach(expected::add);
        }
        if (byPartition) {
            expected.sort(merges ? partitionOrder.thenComparing(Comparator.naturalOrder()) : partitionOrder);
        }
        if (random.nextInt(3) == 0) {
            assertThat(store.sizes(exchange, outputs, from, to).rows(from, to)).isEqualTo(expected.size());
        }
        int taken = 0;
        try (PartitionReader reader = byPartition
                ? store.openReaderByPartition(exchange, outputs, from, to, allocator)
                : store.openReader(exchange, outputs, from, to, allocator)) {
            for (Batch next = reader.take(); next != null; next = reader.take()) {
                try (Batch batch = next) {
                    for (int row = 0; row < batch.rowCount(); row++, taken++) {
                        Object key = batch.root().getVector(0).getObject(row);
                        if (taken == expected.size() || !expected.get(taken).equals(key)) {
                            throw new AssertionError("Row " + taken + " is " + key + ", of " + expected);
                        }
                    }
                }
            }
        }
        assertThat(taken).as("rows read").isEqualTo(expected.size());
        count("read whole");
    }

    /** Only an attempt that was harmed or discarded may be blamed, and no task that was committed all along. */
    private void checkBlame(TaskOutputException failure, List<TaskOutput> committedBefore) {
        count(failure.attemptId().isPresent() ? "attempt blamed" : "task blamed");
        if (failure.attemptId().isPresent()
                && !damagedTasks.contains(failure.task())
                && !condemned.contains(failure.attemptId().get())) {
            throw new AssertionError("An intact attempt was blamed", failure);
        }
        if (failure.attemptId().isEmpty()
                && !damagedLogs.contains(failure.task())
                && committedBefore.stream()
                        .anyMatch(
                                output -> output.task() == failure.task() && !condemned.contains(output.attemptId()))) {
            throw new AssertionError("A committed task was blamed", failure);
        }
    }

    /** With a handle or a failure of any age. */
    private void discard() throws IOException {
        if (!failures.isEmpty() && random.nextBoolean()) {
            TaskOutputException failure = failures.get(random.nextInt(failures.size()));
            failure.attemptId().ifPresent(condemned::add);
            store.discard(failure);
        } else if (!handles.isEmpty()) {
            TaskOutput output = handles.get(handles.size() - 1 - random.nextInt(Math.min(4, handles.size())));
            condemned.add(output.attemptId());
            boolean first = store.discard(output);
            count(first ? "discarded" : "discarded late");
            if (first && !withdrawn.add(output.attemptId()) && !damagedLogs.contains(output.task())) {
                throw new AssertionError("Two callers withdrew " + output);
            }
        }
    }

    /** Ids are not seeded, so objects are picked in the order of their creation. */
    private void damage() {
        List<String> locations = storage.locationsByAge();
        if (locations.isEmpty()) {
            return;
        }
        String location = locations.get(random.nextInt(locations.size()));
        int task = location.charAt("store/x/tailrace-task-".length()) - '0';
        damagedTasks.add(task);
        if (!location.contains("/data-")) {
            damagedLogs.add(task);
        }
        byte[] bytes = storage.bytes(location);
        int harm = bytes.length == 0 ? 0 : random.nextInt(6);
        count(location.replaceAll(".*/|-[^-]*$", "") + (harm == 0 ? " deleted" : " damaged"));
        switch (harm) {
            case 0 -> storage.remove(location);
            case 1 -> storage.put(location, Arrays.copyOf(bytes, random.nextInt(bytes.length)));
            case 2 -> {
                // Intact bytes from the wrong place, under the same version.
                byte[] other = storage.bytes(locations.get(random.nextInt(locations.size())));
                int count = random.nextInt(Math.min(bytes.length, other.length) + 1);
                System.arraycopy(other, 0, bytes, 0, location.contains("/data-") ? count : 0);
            }
            default -> bytes[random.nextInt(bytes.length)] ^= (byte) (1 << random.nextInt(8));
        }
    }

    /** With no more faults, running again each task that an error names must end with every row. */
    private void recover() throws IOException {
        for (Map.Entry<Integer, Set<String>> task : winners.entrySet()) {
            for (String id : task.getValue()) {
                if (!condemned.contains(id) && !damagedLogs.contains(task.getKey())) {
                    assertThat(store.output(exchange, task.getKey()).map(TaskOutput::attemptId))
                            .as("a winner that nobody discarded")
                            .contains(id);
                }
            }
        }
        for (int reruns = 0; ; reruns++) {
            try {
                List<TaskOutput> outputs = resolve();
                read(outputs, 0, partitions);
                return;
            } catch (TaskOutputException e) {
                checkBlame(e, handles);
                assertThat(reruns).as("reruns").isLessThan(tasks);
                e.attemptId().ifPresent(condemned::add);
                store.discard(e);
                write(e.task());
            }
        }
    }

    private void count(String event) {
        events.merge(event, 1, Integer::sum);
    }
}
