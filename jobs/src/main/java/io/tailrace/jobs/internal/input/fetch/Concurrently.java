package io.tailrace.jobs.internal.input.fetch;

import io.tailrace.internal.concurrent.Waits;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.worker.TaskRunner;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Applies a function to many items on a few threads. Unlike a task's, a failure is the caller's to report. */
public final class Concurrently {
    /** How many requests for small ranges hide an object store's latency. */
    public static final int REQUESTS = 16;

    private Concurrently() {}

    /** The results in order. After a failure no item is begun, and that of the first item to fail in the list is thrown. */
    public static <T, R> List<R> map(List<T> items, int threads, Function<T, R> function) {
        if (Math.min(threads, items.size()) <= 1) {
            return items.stream().map(function).toList();
        }
        AtomicReferenceArray<R> results = new AtomicReferenceArray<>(items.size());
        SortedMap<Integer, Throwable> failures = Collections.synchronizedSortedMap(new TreeMap<>());
        AtomicInteger next = new AtomicInteger();
        Runnable work = () -> {
            for (int i; failures.isEmpty() && (i = next.getAndIncrement()) < items.size(); ) {
                try {
                    results.set(i, function.apply(items.get(i)));
                } catch (RuntimeException | Error e) {
                    failures.put(i, e);
                }
            }
        };
        List<Thread> started = new ArrayList<>();
        try {
            while (started.size() + 1 < Math.min(threads, items.size())) {
                Thread thread = TaskRunner.newThread(Thread.currentThread().getName() + "-read", work);
                thread.start();
                started.add(thread);
            }
            work.run();
        } finally {
            started.forEach(Waits::joinUninterruptibly);
        }
        if (!failures.isEmpty()) {
            throw JobErrors.explain(failures.values().iterator().next());
        }
        return IntStream.range(0, items.size()).mapToObj(results::get).toList();
    }

    public static <T> void forEach(List<T> items, int threads, Consumer<T> action) {
        var unused = map(items, threads, item -> {
            action.accept(item);
            return true;
        });
    }

    /** Divides the items into at most that many runs of about equal length, and maps each on a thread of its own. */
    public static <T, R> List<R> mapRuns(List<T> items, int threads, Function<List<T>, R> function) {
        long runs = Math.min(threads, items.size());
        return map(
                IntStream.range(0, (int) runs)
                        .mapToObj(run -> items.subList(
                                (int) (run * (long) items.size() / runs), (int) ((run + 1L) * items.size() / runs)))
                        .toList(),
                threads,
                function);
    }
}
