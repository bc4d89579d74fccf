package io.tailrace.cli.internal.html;

import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.ArrayList;
import java.util.List;

/** A profile's stages, with one made from an exchange's own counters for each end that no stage accounts for. */
final class ProfileStages {
    private ProfileStages() {}

    static List<StageProfile> of(Profile profile) {
        List<StageProfile> stages = new ArrayList<>(profile.stages());
        for (ExchangeProfile exchange : profile.exchanges()) {
            if (profile.stages().stream().noneMatch(stage -> stage.outputs().contains(exchange.name()))) {
                stages.add(writerStage(exchange));
            }
            if (profile.stages().stream().noneMatch(stage -> stage.inputs().contains(exchange.name()))) {
                stages.add(readerStage(exchange));
            }
        }
        List<StageProfile> remaining = new ArrayList<>(stages);
        List<StageProfile> ordered = new ArrayList<>();
        while (!remaining.isEmpty()) {
            addInTopologicalOrder(remaining.get(0), remaining, ordered);
        }
        return ordered;
    }

    /** Stages are reported as they end, but are shown in the order in which rows flow through them. */
    private static void addInTopologicalOrder(
            StageProfile stage, List<StageProfile> remaining, List<StageProfile> ordered) {
        if (!remaining.remove(stage)) {
            return;
        }
        for (String input : stage.inputs()) {
            remaining.stream()
                    .filter(other ->
                            other.outputs().contains(input) || other.name().equals(input))
                    .toList()
                    .forEach(other -> addInTopologicalOrder(other, remaining, ordered));
        }
        ordered.add(stage);
    }

    private static StageProfile writerStage(ExchangeProfile exchange) {
        List<DriverProfile> drivers = new ArrayList<>();
        exchange.senders().forEach(sender -> drivers.add(driver(sender.index(), 0, sender.counters())));
        return new StageProfile("write " + exchange.name(), List.of(), List.of(exchange.name()), drivers);
    }

    private static StageProfile readerStage(ExchangeProfile exchange) {
        List<DriverProfile> drivers = new ArrayList<>();
        exchange.receivers().forEach(receiver -> {
            for (int index = 0; index < receiver.drivers().size(); index++) {
                drivers.add(driver(receiver.index(), index, receiver.drivers().get(index)));
            }
        });
        return new StageProfile("read " + exchange.name(), List.of(exchange.name()), List.of(), drivers);
    }

    private static DriverProfile driver(int instance, int index, Counters counters) {
        long working = counters.get(Counter.HASH_NANOS)
                + counters.get(Counter.GATHER_NANOS)
                + counters.get(Counter.ENCODE_NANOS)
                + counters.get(Counter.DECODE_NANOS)
                + counters.get(Counter.FILTER_NANOS);
        return new DriverProfile(
                instance, index, working, counters.get(Counter.BLOCKED_NANOS), counters.get(Counter.WAIT_NANOS), 0);
    }
}
