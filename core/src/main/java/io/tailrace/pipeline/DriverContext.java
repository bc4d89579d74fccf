package io.tailrace.pipeline;

import io.tailrace.Query;
import io.tailrace.RuntimeFilter;
import io.tailrace.profile.Statistics;
import java.util.List;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;

/** Where one driver stands in a running plan. Thread-safe. */
public final class DriverContext {
    private final FragmentInstance instance;
    private final int driver;
    private final int drivers;
    private final List<RuntimeFilter.Part> filterParts;

    DriverContext(FragmentInstance instance, int driver, int drivers, List<RuntimeFilter.Part> filterParts) {
        this.instance = instance;
        this.driver = driver;
        this.drivers = drivers;
        this.filterParts = filterParts;
    }

    /** The query that the plan runs in. It is for the plan's caller to finish and close. */
    public Query query() {
        return instance.run.query;
    }

    /** The query's allocator. Close what you allocate, but not the allocator. */
    public BufferAllocator allocator() {
        return query().allocator();
    }

    /** Which copy of the fragment this is: its place in the fragment's list of nodes. */
    public int instance() {
        return instance.index;
    }

    /** How many copies of the fragment there are, over all nodes. */
    public int instances() {
        return instance.fragment.nodes().size();
    }

    /** This driver's sequence number, from 0, among those of its pipeline in this instance. */
    public int driver() {
        return driver;
    }

    /** The pipeline's degree of parallelism in each instance. */
    public int drivers() {
        return drivers;
    }

    /** Adds to the statistics that travel to the plan's root. The driver's CPU time is added without being reported. */
    public void report(Statistics delta) {
        instance.report(delta);
    }

    /**
     * The one value with this key that the drivers of this instance share, its feeders' among them, such as a join's
     * table. If it is {@link AutoCloseable}, it is closed after all their operators are.
     */
    public <T> T shared(Object key, Class<T> type, Supplier<T> create) {
        return type.cast(instance.shared(key, create));
    }

    /** This driver's part of a filter, by its place among those that the pipeline builds. */
    RuntimeFilter.Part filterPart(int place) {
        return filterParts.get(place);
    }
}
