package io.tailrace.profile;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;

/** A profile as JSON. The names of the fields never change; a counter's is its constant in camel case. */
final class ProfileJson {
    private static final Pattern WORD_START = Pattern.compile("_(.)");

    private ProfileJson() {}

    static String of(Profile profile) {
        ObjectNode json = JsonNodeFactory.instance.objectNode().put("bottleneck", profile.bottleneck());
        putObjects(json, "exchanges", profile.exchanges(), ProfileJson::exchange);
        putObjects(json, "stages", profile.stages(), ProfileJson::stage);
        putObjects(
                json,
                "filters",
                profile.filters(),
                (filter, out) -> out.put("name", filter.name())
                        .put("exchange", filter.exchange())
                        .put("rowsChecked", filter.rowsChecked())
                        .put("rowsDropped", filter.rowsDropped())
                        .put("rowsUnchecked", filter.rowsUnchecked()));
        try {
            // In ASCII the text survives any encoding, even with a lone surrogate in a name.
            ObjectWriter writer = new ObjectMapper().writerWithDefaultPrettyPrinter();
            return writer.with(JsonWriteFeature.ESCAPE_NON_ASCII).writeValueAsString(json) + "\n";
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void exchange(ExchangeProfile exchange, ObjectNode json) {
        Counters total = exchange.total();
        Counters fullest = exchange.receivers().stream()
                .map(ReceiverProfile::counters)
                .max(Comparator.comparingDouble(counters -> (double) counters.get(Counter.PEAK_BUFFERED_BYTES)
                        / Math.max(1, counters.get(Counter.BUFFER_LIMIT_BYTES))))
                .orElse(Counters.NONE);
        long filtered = total.get(Counter.ROWS_FILTERED_AT_SINK) + total.get(Counter.ROWS_FILTERED_AT_SOURCE);
        json.put("name", exchange.name()).put("partitioning", exchange.partitioning());
        json.put("rowsFiltered", filtered);
        for (Counter counter : Counter.values()) {
            boolean ofFullest = counter == Counter.PEAK_BUFFERED_BYTES || counter == Counter.BUFFER_LIMIT_BYTES;
            json.put(fieldName(counter), (ofFullest ? fullest : total).get(counter));
        }
        putObjects(json, "hotKeys", exchange.hotKeys(), (key, out) -> {
            out.put("share", key.share());
            if (!key.value().isEmpty()) {
                out.put("value", key.value());
            }
        });
        putObjects(json, "senders", exchange.senders(), (sender, out) -> {
            counters(sender.counters(), out.put("index", sender.index()));
            sender.rowsByReceiver().forEach(out.putArray("rowsByReceiver")::add);
        });
        putObjects(json, "receivers", exchange.receivers(), (receiver, out) -> {
            counters(receiver.counters(), out.put("index", receiver.index()));
            putObjects(out, "drivers", receiver.drivers(), ProfileJson::counters);
        });
    }

    private static void stage(StageProfile stage, ObjectNode json) {
        json.put("name", stage.name());
        stage.inputs().forEach(json.putArray("inputs")::add);
        stage.outputs().forEach(json.putArray("outputs")::add);
        times(stage::total, json);
        putObjects(json, "drivers", stage.drivers(), (driver, out) -> {
            out.put("instance", driver.instance()).put("driver", driver.driver());
            times(time -> time.applyAsLong(driver), out);
        });
    }

    private static void times(ToLongFunction<ToLongFunction<DriverProfile>> read, ObjectNode json) {
        json.put("workingNanos", read.applyAsLong(DriverProfile::workingNanos))
                .put("blockedNanos", read.applyAsLong(DriverProfile::blockedNanos))
                .put("starvedNanos", read.applyAsLong(DriverProfile::starvedNanos))
                .put("queuedNanos", read.applyAsLong(DriverProfile::queuedNanos));
    }

    private static void counters(Counters counters, ObjectNode json) {
        counters.values().forEach((counter, value) -> json.put(fieldName(counter), value));
    }

    private static String fieldName(Counter counter) {
        String words = counter.name().toLowerCase(Locale.ROOT);
        return WORD_START.matcher(words).replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT));
    }

    private static <T> void putObjects(ObjectNode json, String name, List<T> items, BiConsumer<T, ObjectNode> fill) {
        ArrayNode array = json.putArray(name);
        items.forEach(item -> fill.accept(item, array.addObject()));
    }
}
