package io.tailrace;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.internal.partition.EncodedSplitPoints;
import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.profile.Profile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.PartitionFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.Schema;

/** Reads what {@link WireFormWriter} wrote. Every value passes through its builder or constructor, which checks it. */
final class WireFormReader {
    private final ByteBuffer in;

    private WireFormReader(ByteBuffer in) {
        this.in = in;
    }

    static <T> T read(String kind, byte[] bytes, Function<WireFormReader, T> fields) {
        ByteBuffer in = ByteBuffer.wrap(bytes);
        int end = bytes.length - Long.BYTES;
        require(end >= 2 * Long.BYTES && in.getLong() == WireFormWriter.MAGIC, "These bytes are not a wire form");
        long version = in.getLong();
        require(
                version == WireFormWriter.VERSION,
                "This wire form has version " + version + ", but this release reads version " + WireFormWriter.VERSION);
        require(in.getLong(end) == Protocol.checksum(in.slice(0, end)), "This wire form is damaged or cut short");
        WireFormReader reader = new WireFormReader(in.limit(end));
        try {
            String found = reader.text();
            require(found.equals(kind), "This is the wire form of " + found + ", not of " + kind);
            T value = fields.apply(reader);
            require(!in.hasRemaining(), "This wire form has bytes after its value");
            return value;
        } catch (IllegalArgumentException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new IllegalArgumentException("This wire form of " + kind + " is malformed.", e);
        }
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalArgumentException(problem + ".");
        }
    }

    Exchange exchange(Map<String, PartitionFunction> functions) {
        Exchange.Builder builder = Exchange.builder(text(), schema())
                .partitioning(partitioning(functions))
                .receivers(list(this::address))
                .driversPerReceiver(integer())
                .driverLevel(flag())
                .offset(in.getLong())
                .batchRows(integer())
                .receiverBufferBytes(in.getLong())
                .sinkBufferBytes(in.getLong())
                .maxRowBytes(integer())
                .flushDelay(duration())
                .compression(Compression.valueOf(text()))
                .columnEncoding(ColumnEncoding.valueOf(text()));
        List<Address> senders = list(this::address);
        if (senders.isEmpty()) {
            builder.openSenders();
        } else {
            builder.senders(senders);
        }
        List<SortKey> mergeKeys = list(this::sortKey);
        boolean keepsOrder = flag();
        if (!mergeKeys.isEmpty()) {
            builder.mergeBy(mergeKeys);
        } else if (keepsOrder) {
            builder.keepOrder();
        }
        long limit = in.getLong();
        return (limit < 0 ? builder : builder.limit(limit)).build();
    }

    Partitioning partitioning(Map<String, PartitionFunction> functions) {
        return partitioning(functions, true);
    }

    private Partitioning partitioning(Map<String, PartitionFunction> functions, boolean outermost) {
        String kind = text();
        List<String> columns = list(this::text);
        HotKeys hotKeys = new HotKeys(list(() -> new HotKeys.HotKey(in.getLong(), in.getDouble(), text())));
        return switch (kind) {
            case "Gather" -> Partitioning.gather();
            case "Broadcast" -> Partitioning.broadcast();
            case "RoundRobin" -> Partitioning.roundRobin();
            case "FollowCredit" -> Partitioning.followCredit();
            case "Hash" -> Partitioning.hash(columns);
            case "Bucket" -> Partitioning.bucket(columns, list(this::integer));
            case "ExternalBucket" -> Partitioning.bucket(HashFunction.valueOf(text()), columns, list(this::integer));
            case "SpreadHotKeys" -> Partitioning.spreadHotKeys(columns, hotKeys);
            case "ReplicateHotKeys" -> Partitioning.replicateHotKeys(columns, hotKeys);
            case "Range" -> Partitioning.range(EncodedSplitPoints.fromBytes(list(this::sortKey), schema(), bytes()));
            case "Custom" -> custom(text(), functions);
            default -> {
                require(outermost && kind.equals("ReplicateNullsAndAny"), "There is no partitioning " + kind + " here");
                yield Partitioning.replicateNullsAndAny(partitioning(functions, false));
            }
        };
    }

    private static Partitioning custom(String name, Map<String, PartitionFunction> functions) {
        PartitionFunction function = functions.get(name);
        if (function == null) {
            throw new IllegalArgumentException(
                    "The partition function '" + name + "' is not among those given: " + functions.keySet() + ".");
        }
        return Partitioning.custom(name, function);
    }

    QueryOptions options() {
        QueryOptions.Builder builder = QueryOptions.builder()
                .memoryLimitBytes(in.getLong())
                .minMemoryBytes(in.getLong())
                .startTimeout(duration())
                .noStallTimeout();
        list(this::duration).forEach(builder::stallTimeout);
        list(this::duration).forEach(builder::deadline);
        list(this::address).forEach(builder::coordinator);
        return builder.build();
    }

    Statistics statistics() {
        return new Statistics(in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong());
    }

    Profile profile() {
        return ProfileCodec.decode(bytes());
    }

    private Schema schema() {
        return Schema.deserializeMessage(ByteBuffer.wrap(bytes()));
    }

    private SortKey sortKey() {
        return new SortKey(text(), flag(), flag());
    }

    private Address address() {
        return new Address(text(), integer());
    }

    private Duration duration() {
        return Duration.ofNanos(in.getLong());
    }

    private <T> List<T> list(Supplier<T> item) {
        List<T> items = new ArrayList<>();
        for (int left = length(); left > 0; left--) {
            items.add(item.get());
        }
        return items;
    }

    private String text() {
        return new String(bytes(), UTF_8);
    }

    private byte[] bytes() {
        byte[] bytes = new byte[length()];
        in.get(bytes);
        return bytes;
    }

    private int length() {
        return Objects.checkIndex(integer(), in.remaining() + 1);
    }

    private boolean flag() {
        return in.getLong() != 0;
    }

    private int integer() {
        return Math.toIntExact(in.getLong());
    }
}
