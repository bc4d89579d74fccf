package io.tailrace.profile;

import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A profile as text for people: totals for each exchange, stage and filter. */
final class ProfileText {
    private static final int MAX_HOT_KEYS = 5;

    private ProfileText() {}

    static String of(Profile profile) {
        List<String> lines = new ArrayList<>(List.of(profile.bottleneck()));
        for (ExchangeProfile exchange : profile.exchanges()) {
            lines.add("");
            lines.add("exchange " + exchange.name() + ": " + exchange.partitioning() + ", "
                    + exchange.senders().size() + " to " + exchange.receivers().size());
            exchange.total().values().forEach((counter, value) -> lines.add(counter(counter, value)));
            exchange.hotKeys().stream()
                    .limit(MAX_HOT_KEYS)
                    .forEach(key -> lines.add(
                            line("hot key " + key.value(), String.format(Locale.ROOT, "%.1f%%", 100 * key.share()))));
        }
        for (StageProfile stage : profile.stages()) {
            lines.add("");
            lines.add("stage " + stage.name());
            lines.add(line("drivers", count(stage.drivers().size())));
            lines.add(line("working", time(stage.total(DriverProfile::workingNanos))));
            lines.add(line("blocked", time(stage.total(DriverProfile::blockedNanos))));
            lines.add(line("starved", time(stage.total(DriverProfile::starvedNanos))));
            lines.add(line("queued", time(stage.total(DriverProfile::queuedNanos))));
        }
        for (FilterProfile filter : profile.filters()) {
            lines.add("");
            lines.add("filter " + filter.name() + " on " + filter.exchange());
            lines.add(line("rows checked", count(filter.rowsChecked())));
            lines.add(line("rows dropped", count(filter.rowsDropped())));
            lines.add(line("rows unchecked", count(filter.rowsUnchecked())));
        }
        // Names come from users' data, and the text goes to terminals and logs.
        lines.replaceAll(line -> line.replaceAll("\\p{Cc}", "?"));
        return String.join("\n", lines) + "\n";
    }

    private static String counter(Counter counter, long value) {
        String label = counter.name().toLowerCase(Locale.ROOT).replace('_', ' ');
        return label.endsWith(" nanos") ? line(label.replace("nanos", "time"), time(value)) : line(label, count(value));
    }

    private static String line(String label, String value) {
        return String.format(Locale.ROOT, "  %-24s%18s", label, value);
    }

    private static String count(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }

    static String time(long nanos) {
        return nanos < 1_000_000_000
                ? String.format(Locale.ROOT, "%.1f ms", nanos / 1e6)
                : String.format(Locale.ROOT, "%,.2f s", nanos / 1e9);
    }
}
