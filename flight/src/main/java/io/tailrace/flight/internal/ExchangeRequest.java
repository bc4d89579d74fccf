package io.tailrace.flight.internal;

import static java.util.Collections.nCopies;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Schema;

/** What the action {@code create} asks for. Everything is checked here but the columns, which come with a sender. */
record ExchangeRequest(
        ObjectNode json,
        String name,
        int senders,
        int partitions,
        Partitioning partitioning,
        List<SortKey> merge,
        long offset,
        OptionalLong limit) {
    static final String EXAMPLE = "{\"name\": \"x\", \"senders\": 2, \"partitions\": 4, \"by\": [\"k\"]}";

    private static final List<String> KEYS =
            List.of("name", "senders", "partitions", "by", "partitioning", "merge", "offset", "limit");
    private static final Pattern SORT_KEY = Pattern.compile("(?s)(.*?)(?::(asc|desc))?(?::nulls-(first|last))?");
    private static final int MAX_SLOTS = 10_000;
    private static final int MAX_NAME_CHARS = 200;

    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .build();

    static ExchangeRequest parse(String text) {
        ObjectNode json = object(text);
        json.fieldNames()
                .forEachRemaining(key -> require(
                        KEYS.contains(key),
                        "has an unknown key '" + key + "': the keys are " + String.join(", ", KEYS)));
        json.removeNulls();
        String name = json.path("name").isTextual() ? json.path("name").asText() : "";
        require(
                !name.isEmpty() && name.length() <= MAX_NAME_CHARS,
                "needs a 'name' of 1 to " + MAX_NAME_CHARS + " characters");
        require(json.has("senders"), "needs 'senders', or its readers could never know that they have every row");
        List<SortKey> merge =
                texts(json, "merge").stream().map(ExchangeRequest::sortKey).toList();
        require(
                !merge.isEmpty() || !(json.has("offset") || json.has("limit")),
                "has an 'offset' or a 'limit', which need 'merge'");
        return new ExchangeRequest(
                json,
                name,
                (int) number(json, "senders", 1, MAX_SLOTS).orElseThrow(),
                (int) number(json, "partitions", 1, MAX_SLOTS).orElse(1),
                partitioning(json),
                merge,
                number(json, "offset", 0, Long.MAX_VALUE).orElse(0),
                number(json, "limit", 0, Long.MAX_VALUE));
    }

    private static ObjectNode object(String text) {
        String problem = "";
        try {
            if (JSON.readTree(text) instanceof ObjectNode object) {
                return object;
            }
        } catch (JsonProcessingException e) {
            problem = " (" + e.getOriginalMessage() + ")";
        }
        throw GrpcStatuses.invalid("The action 'create' takes a JSON object such as " + EXAMPLE + problem + ".");
    }

    private static Partitioning partitioning(ObjectNode json) {
        List<String> by = texts(json, "by");
        String kind = json.path("partitioning").asText(by.isEmpty() ? "round-robin" : "hash");
        require(
                List.of("hash", "round-robin", "broadcast").contains(kind),
                "has the partitioning '" + kind + "', which is not hash, round-robin or broadcast");
        if (kind.equals("hash")) {
            require(!by.isEmpty(), "needs the columns to hash in 'by'");
            return Partitioning.hash(by);
        }
        require(by.isEmpty(), "has 'by', which is for hash partitioning and not for " + kind);
        return kind.equals("broadcast") ? Partitioning.broadcast() : Partitioning.roundRobin();
    }

    private static SortKey sortKey(String text) {
        Matcher key = SORT_KEY.matcher(text);
        require(key.matches(), "has the merge key '" + text + "', which is not COL[:desc][:nulls-first]");
        return new SortKey(key.group(1), "desc".equals(key.group(2)), "first".equals(key.group(3)));
    }

    private static List<String> texts(ObjectNode json, String key) {
        JsonNode list = json.path(key);
        List<String> texts = new ArrayList<>();
        list.forEach(item -> texts.add(item.textValue()));
        require(
                list.isMissingNode() || (list.isArray() && !texts.contains(null)),
                "needs a list of column names in '" + key + "', such as [\"k\"]");
        return List.copyOf(texts);
    }

    private static OptionalLong number(ObjectNode json, String key, long least, long most) {
        JsonNode value = json.path(key);
        if (value.isMissingNode()) {
            return OptionalLong.empty();
        }
        require(
                value.isIntegralNumber()
                        && value.canConvertToLong()
                        && value.asLong() >= least
                        && value.asLong() <= most,
                "needs a whole number from " + least + " to " + most + " in '" + key + "', not " + value);
        return OptionalLong.of(value.asLong());
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw GrpcStatuses.invalid("The exchange " + problem + ".");
        }
    }

    ObjectNode toJson() {
        return json.deepCopy();
    }

    /** The partitions are the lanes of one receiver and share its buffer, except that each merge needs its own. */
    Exchange exchange(Schema schema, Address node) {
        Exchange.Builder exchange =
                Exchange.builder(name, schema).partitioning(partitioning).senders(nCopies(senders, node));
        if (merge.isEmpty()) {
            exchange.receivers(List.of(node))
                    .driversPerReceiver(partitions)
                    .driverLevel(true)
                    .keepOrder();
        } else {
            exchange.receivers(nCopies(partitions, node)).mergeBy(merge).offset(offset);
            limit.ifPresent(exchange::limit);
        }
        return exchange.build();
    }
}
