package io.tailrace.profile;

import static java.util.Comparator.comparingLong;

import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Names what held a query up: from its stages where it has any, and otherwise from who waited at its exchanges. */
final class BottleneckAnalyzer {
    /** A partition with this many times an even share is worth naming. */
    private static final double SKEW = 1.5;

    /** With fewer rows than this to a partition, chance alone makes them uneven. */
    private static final long MIN_ROWS_FOR_SKEW = 100;

    private BottleneckAnalyzer() {}

    static String of(Profile profile) {
        Optional<StageProfile> stage = busiestStage(profile.stages());
        if (stage.isPresent()) {
            List<String> inputs = stage.get().inputs();
            Stream<ExchangeProfile> inputsFirst = Stream.concat(
                    profile.exchanges().stream().filter(exchange -> inputs.contains(exchange.name())),
                    profile.exchanges().stream());
            return slowLink(profile).orElseGet(() -> describe(stage.get(), profile)) + skew(inputsFirst);
        }
        return profile.exchanges().stream()
                .filter(exchange -> exchange.total().get(Counter.ROWS_SENT) > 0)
                .max(comparingLong(exchange -> exchange.total().get(Counter.RAW_BYTES)))
                .map(largest ->
                        describe(largest) + skew(Stream.concat(Stream.of(largest), profile.exchanges().stream())))
                .orElse("No rows were exchanged, so there is no bottleneck to name.");
    }

    /**
     * The stage that holds up the rest has a driver that seldom waits for them. When threads are short, several stages
     * look like that, and it is the one of them that used the most, unless one driver alone worked for half the time.
     */
    private static Optional<StageProfile> busiestStage(List<StageProfile> stages) {
        Optional<StageProfile> straggling = stages.stream()
                .max(comparingLong(BottleneckAnalyzer::longestWorkingNanos))
                .filter(stage -> longestWorkingNanos(stage) > longestLifeNanos(stages) / 2);
        if (straggling.isPresent()) {
            return straggling;
        }
        long longest = max(stages, BottleneckAnalyzer::longestRunnableNanos);
        return stages.stream()
                .filter(stage -> working(stage) > 0 && longestRunnableNanos(stage) >= 0.7 * longest)
                .max(comparingLong(BottleneckAnalyzer::working));
    }

    private static long longestRunnableNanos(StageProfile stage) {
        return max(stage.drivers(), driver -> driver.workingNanos() + driver.queuedNanos());
    }

    private static long longestWorkingNanos(StageProfile stage) {
        return max(stage.drivers(), DriverProfile::workingNanos);
    }

    private static long longestLifeNanos(List<StageProfile> stages) {
        return max(stages, stage -> max(stage.drivers(), BottleneckAnalyzer::lifeNanos));
    }

    private static <T> long max(List<T> items, ToLongFunction<T> nanos) {
        return items.stream().mapToLong(nanos).max().orElse(0);
    }

    private static long working(StageProfile stage) {
        return stage.total(DriverProfile::workingNanos);
    }

    private static long lifeNanos(DriverProfile driver) {
        return driver.workingNanos() + driver.blockedNanos() + driver.starvedNanos() + driver.queuedNanos();
    }

    private static String describe(StageProfile stage, Profile profile) {
        double all =
                profile.stages().stream().mapToLong(BottleneckAnalyzer::working).sum();
        DriverProfile busiest = stage.drivers().stream()
                .max(comparingLong(DriverProfile::workingNanos))
                .orElseThrow();
        return "The bottleneck is stage '" + stage.name() + "': it did " + percent(working(stage) / all)
                + " of the work, and its busiest driver worked for " + ProfileText.time(busiest.workingNanos())
                + " of " + ProfileText.time(lifeNanos(busiest)) + ".";
    }

    /** A link is the bottleneck only if no driver was busy for even half of the time. */
    private static Optional<String> slowLink(Profile profile) {
        long life = longestLifeNanos(profile.stages());
        if (profile.stages().stream().anyMatch(stage -> longestRunnableNanos(stage) > life / 2)) {
            return Optional.empty();
        }
        return profile.exchanges().stream()
                .filter(exchange -> blockedNanos(exchange) > life / 2 && isHeldByLink(exchange))
                .findFirst()
                .map(BottleneckAnalyzer::describe);
    }

    private static String describe(ExchangeProfile exchange) {
        String culprit = isHeldByLink(exchange)
                ? "the network under"
                : blockedNanos(exchange) > leastWaitNanos(exchange) ? "the side that reads" : "the side that writes";
        return "The bottleneck is " + culprit + " exchange '" + exchange.name() + "': a sender was blocked for "
                + ProfileText.time(blockedNanos(exchange)) + " on average, and the busiest reader waited "
                + ProfileText.time(leastWaitNanos(exchange)) + " for rows.";
    }

    /** Both ends waited, for about as long as each other, and not for lack of credit. */
    private static boolean isHeldByLink(ExchangeProfile exchange) {
        long blocked = blockedNanos(exchange);
        long waited = leastWaitNanos(exchange);
        return exchange.total().get(Counter.NETWORK_BYTES) > 0
                && Math.min(blocked, waited) > 0.7 * Math.max(blocked, waited)
                && exchange.receivers().stream()
                        .allMatch(receiver -> receiver.counters().get(Counter.CREDIT_WITHHELD_NANOS) < blocked / 4);
    }

    private static long blockedNanos(ExchangeProfile exchange) {
        return exchange.total().get(Counter.BLOCKED_NANOS)
                / Math.max(1, exchange.senders().size());
    }

    private static long leastWaitNanos(ExchangeProfile exchange) {
        return exchange.receivers().stream()
                .flatMap(receiver -> receiver.drivers().stream())
                .filter(driver -> driver.get(Counter.BATCHES_RECEIVED) > 0)
                .mapToLong(driver -> driver.get(Counter.WAIT_NANOS))
                .min()
                .orElse(0);
    }

    private static String skew(Stream<ExchangeProfile> candidates) {
        return candidates
                .flatMap(exchange -> skew(exchange).stream())
                .findFirst()
                .orElse("");
    }

    private static Optional<String> skew(ExchangeProfile exchange) {
        // Drivers that share a lane take what they can, and their being uneven says nothing about the keys.
        boolean byDriver = exchange.partitioning().matches("(?s)(hash|(\\w+-)?bucket|range).*");
        long most = 0;
        int places = 0;
        String where = "";
        for (ReceiverProfile receiver : exchange.receivers()) {
            List<Counters> lanes = byDriver
                    ? receiver.drivers()
                    : List.of(receiver.drivers().stream().reduce(Counters.NONE, Counters::plus));
            for (int lane = 0; lane < lanes.size(); lane++, places++) {
                if (lanes.get(lane).get(Counter.ROWS_RECEIVED) > most) {
                    most = lanes.get(lane).get(Counter.ROWS_RECEIVED);
                    where = (lanes.size() > 1 ? "driver " + lane + " of " : "") + "receiver " + receiver.index();
                }
            }
        }
        long rows = exchange.total().get(Counter.ROWS_RECEIVED);
        if (rows == 0 || rows < MIN_ROWS_FOR_SKEW * places || most < SKEW * rows / places) {
            return Optional.empty();
        }
        return Optional.of(String.format(
                Locale.ROOT,
                " Exchange '%s' is skewed: %s got %s of its rows, %.1f times an even share.",
                exchange.name(),
                where,
                percent((double) most / rows),
                (double) most * places / rows));
    }

    private static String percent(double share) {
        return Math.round(100 * share) + "%";
    }
}
