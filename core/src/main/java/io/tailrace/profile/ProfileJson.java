package io.tailrace.profile;

import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A profile as JSON. The names of the fields are supported for good; a counter's is its constant in camel case. */
final class ProfileJson {
    private static final Pattern WORD_START = Pattern.compile("_(.)");

    private final List<String> fields = new ArrayList<>();

    private ProfileJson() {}

    static String of(Profile profile) {
        return new ProfileJson()
                        .text("bottleneck", profile.bottleneck())
                        .objects("exchanges", profile.exchanges(), ProfileJson::exchange)
                        .objects("stages", profile.stages(), ProfileJson::stage)
                        .objects("filters", profile.filters(), ProfileJson::filter)
                + "\n";
    }

    private static ProfileJson exchange(ExchangeProfile exchange) {
        Counters total = exchange.total();
        Map<Counter, Long> values = new EnumMap<>(Counter.class);
        for (Counter counter : Counter.values()) {
            values.put(counter, total.get(counter));
        }
        Counters fullest = fullestReceiver(exchange);
        values.put(Counter.PEAK_BUFFERED_BYTES, fullest.get(Counter.PEAK_BUFFERED_BYTES));
        values.put(Counter.BUFFER_LIMIT_BYTES, fullest.get(Counter.BUFFER_LIMIT_BYTES));
        return new ProfileJson()
                .text("name", exchange.name())
                .text("partitioning", exchange.partitioning())
                .put(
                        "rowsFiltered",
                        total.get(Counter.ROWS_FILTERED_AT_SINK) + total.get(Counter.ROWS_FILTERED_AT_SOURCE))
                .counters(values)
                .objects("senders", exchange.senders(), ProfileJson::sender)
                .objects("receivers", exchange.receivers(), ProfileJson::receiver);
    }

    /** The counters of the receiver that came nearest to its limit. */
    static Counters fullestReceiver(ExchangeProfile exchange) {
        return exchange.receivers().stream()
                .map(ReceiverProfile::counters)
                .max(Comparator.comparingDouble(counters -> (double) counters.get(Counter.PEAK_BUFFERED_BYTES)
                        / Math.max(1, counters.get(Counter.BUFFER_LIMIT_BYTES))))
                .orElse(Counters.NONE);
    }

    private static ProfileJson sender(SenderProfile sender) {
        return new ProfileJson()
                .put("index", sender.index())
                .counters(sender.counters().values())
                .put("rowsByReceiver", sender.rowsByReceiver());
    }

    private static ProfileJson receiver(ReceiverProfile receiver) {
        return new ProfileJson()
                .put("index", receiver.index())
                .counters(receiver.counters().values())
                .objects("drivers", receiver.drivers(), driver -> new ProfileJson().counters(driver.values()));
    }

    private static ProfileJson stage(StageProfile stage) {
        return new ProfileJson()
                .text("name", stage.name())
                .put("inputs", stage.inputs().stream().map(ProfileJson::quote).toList())
                .put("outputs", stage.outputs().stream().map(ProfileJson::quote).toList())
                .times(stage::total)
                .objects(
                        "drivers",
                        stage.drivers(),
                        driver -> new ProfileJson()
                                .put("instance", driver.instance())
                                .put("driver", driver.driver())
                                .times(time -> time.applyAsLong(driver)));
    }

    private static ProfileJson filter(FilterProfile filter) {
        return new ProfileJson()
                .text("name", filter.name())
                .text("exchange", filter.exchange())
                .put("rowsChecked", filter.rowsChecked())
                .put("rowsDropped", filter.rowsDropped())
                .put("rowsUnchecked", filter.rowsUnchecked());
    }

    private ProfileJson times(ToLongFunction<ToLongFunction<DriverProfile>> read) {
        return put("workingNanos", read.applyAsLong(DriverProfile::workingNanos))
                .put("blockedNanos", read.applyAsLong(DriverProfile::blockedNanos))
                .put("starvedNanos", read.applyAsLong(DriverProfile::starvedNanos))
                .put("queuedNanos", read.applyAsLong(DriverProfile::queuedNanos));
    }

    private ProfileJson counters(Map<Counter, Long> values) {
        values.forEach((counter, value) -> put(
                WORD_START
                        .matcher(counter.name().toLowerCase(Locale.ROOT))
                        .replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT)),
                value));
        return this;
    }

    private ProfileJson text(String name, String value) {
        return put(name, quote(value));
    }

    private <T> ProfileJson objects(String name, List<T> items, Function<T, ProfileJson> describe) {
        String lines = items.stream().map(item -> "\n" + describe.apply(item)).collect(Collectors.joining(","));
        return put(name, "[" + lines.replace("\n", "\n  ") + "]");
    }

    /** The value's {@code toString()} must be JSON already, as that of a number or a list of numbers is. */
    private ProfileJson put(String name, Object value) {
        fields.add('"' + name + "\": " + value);
        return this;
    }

    /** Escapes all but printable ASCII, so that the text survives any encoding, as does a lone surrogate. */
    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        text.chars().forEach(c -> {
            if (c < ' ' || c > '~') {
                quoted.append(String.format(Locale.ROOT, "\\u%04x", c));
            } else {
                quoted.append(c == '"' || c == '\\' ? "\\" : "").append((char) c);
            }
        });
        return quoted.append('"').toString();
    }

    @Override
    public String toString() {
        return "{" + String.join(", ", fields) + "}";
    }
}
