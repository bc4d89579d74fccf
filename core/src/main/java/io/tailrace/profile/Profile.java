package io.tailrace.profile;

import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An immutable snapshot of a query's counters, on one member or on all. */
public final class Profile {
    private final List<ExchangeProfile> exchanges;
    private final List<StageProfile> stages;
    private final List<FilterProfile> filters;

    private Profile(List<ExchangeProfile> exchanges, List<StageProfile> stages, List<FilterProfile> filters) {
        this.exchanges = combine(exchanges, ExchangeProfile::name, Profile::union);
        this.stages = combine(stages, StageProfile::name, Profile::union);
        this.filters = combine(filters, filter -> List.of(filter.name(), filter.exchange()), FilterProfile::plus);
    }

    /** A profile of these entries. Those of one name are combined, as by {@link #merge}. */
    public static Profile of(List<ExchangeProfile> exchanges, List<StageProfile> stages, List<FilterProfile> filters) {
        return new Profile(exchanges, stages, filters);
    }

    /** The profiles of different members as one, in which each exchange and stage has all their parts of it. */
    public static Profile merge(List<Profile> members) {
        return new Profile(
                members.stream().flatMap(member -> member.exchanges.stream()).toList(),
                members.stream().flatMap(member -> member.stages.stream()).toList(),
                members.stream().flatMap(member -> member.filters.stream()).toList());
    }

    /** The exchanges, in the order in which they were opened. */
    public List<ExchangeProfile> exchanges() {
        return exchanges;
    }

    /**
     * The exchange of that name.
     *
     * @throws NoSuchElementException if no member that the profile covers has opened it
     */
    public ExchangeProfile exchange(String name) {
        return exchanges.stream()
                .filter(exchange -> exchange.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new NoSuchElementException("The profile has no exchange '" + name + "'."));
    }

    /** The stages that were reported to the query, if any. A plan reports one for each of its pipelines. */
    public List<StageProfile> stages() {
        return stages;
    }

    /** One entry for each runtime filter and each exchange that it was added to. */
    public List<FilterProfile> filters() {
        return filters;
    }

    /** A sentence or two that name what held the query up, and any skew behind it. The wording may change. */
    public String bottleneck() {
        return BottleneckAnalyzer.of(this);
    }

    /** The profile as a JSON object. Later releases may add fields. */
    public String toJson() {
        return ProfileJson.of(this);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Profile that
                && exchanges.equals(that.exchanges)
                && stages.equals(that.stages)
                && filters.equals(that.filters);
    }

    @Override
    public int hashCode() {
        return Objects.hash(exchanges, stages, filters);
    }

    /** The profile as text for people. The layout may change. */
    @Override
    public String toString() {
        return ProfileText.of(this);
    }

    private static <T> List<T> combine(List<T> entries, Function<T, ?> key, BinaryOperator<T> both) {
        Map<Object, T> byKey = new LinkedHashMap<>();
        entries.forEach(entry -> byKey.merge(key.apply(entry), entry, both));
        return List.copyOf(byKey.values());
    }

    private static ExchangeProfile union(ExchangeProfile one, ExchangeProfile other) {
        return new ExchangeProfile(
                one.name(),
                one.partitioning(),
                sorted(one.senders(), other.senders(), Comparator.comparingInt(SenderProfile::index)),
                sorted(one.receivers(), other.receivers(), Comparator.comparingInt(ReceiverProfile::index)),
                one.hotKeys());
    }

    private static StageProfile union(StageProfile one, StageProfile other) {
        return new StageProfile(
                one.name(),
                Stream.concat(one.inputs().stream(), other.inputs().stream())
                        .distinct()
                        .toList(),
                Stream.concat(one.outputs().stream(), other.outputs().stream())
                        .distinct()
                        .toList(),
                sorted(
                        one.drivers(),
                        other.drivers(),
                        Comparator.comparingInt(DriverProfile::instance).thenComparingInt(DriverProfile::driver)));
    }

    private static <T> List<T> sorted(List<T> one, List<T> other, Comparator<T> order) {
        return Stream.concat(one.stream(), other.stream()).sorted(order).toList();
    }
}
