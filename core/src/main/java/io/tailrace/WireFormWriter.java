package io.tailrace;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.internal.partition.EncodedSplitPoints;
import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.internal.wire.Protocol;
import io.tailrace.profile.Profile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import io.tailrace.spec.SortKey;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Writes a {@link WireForm}: the magic number, the version, the kind of value, its fields, and a CRC32C of all that.
 * Numbers take 8 bytes, and a text, a list or a byte string starts with its length.
 */
final class WireFormWriter {
    static final int MAGIC = 0x544C5246; // "TLRF"
    static final int VERSION = 1;

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    private WireFormWriter() {}

    static byte[] write(String kind, Consumer<WireFormWriter> fields) {
        WireFormWriter writer = new WireFormWriter();
        writer.numbers(MAGIC, VERSION);
        writer.text(kind);
        fields.accept(writer);
        writer.numbers(Protocol.checksum(ByteBuffer.wrap(writer.out.toByteArray())));
        return writer.out.toByteArray();
    }

    void exchange(Exchange exchange) {
        text(exchange.name());
        List<Field> fields = withValueTypes(exchange.schema().getFields(), exchange.dictionaryFields());
        bytes(new Schema(fields, exchange.schema().getCustomMetadata()).serializeAsMessage());
        partitioning(exchange.partitioning());
        list(exchange.receivers(), this::address);
        numbers(
                exchange.driversPerReceiver(),
                exchange.isDriverLevel() ? 1 : 0,
                exchange.offset(),
                exchange.batchRows());
        numbers(exchange.receiverBufferBytes(), exchange.sinkBufferBytes(), exchange.maxRowBytes());
        duration(exchange.flushDelay());
        text(exchange.compression().name());
        text(exchange.columnEncoding().name());
        list(exchange.senders(), this::address);
        list(exchange.mergeKeys(), this::sortKey);
        numbers(exchange.keepsOrder() ? 1 : 0, exchange.limit().orElse(-1));
    }

    /** As in an IPC message, where a dictionary-encoded field has the type of its values. */
    private static List<Field> withValueTypes(List<Field> fields, Map<Long, Field> dictionaries) {
        List<Field> converted = new ArrayList<>();
        for (Field field : fields) {
            DictionaryEncoding encoding = field.getDictionary();
            Field values = encoding == null ? field : Objects.requireNonNull(dictionaries.get(encoding.getId()));
            converted.add(new Field(
                    field.getName(),
                    new FieldType(field.isNullable(), values.getType(), encoding, field.getMetadata()),
                    withValueTypes(values.getChildren(), dictionaries)));
        }
        return converted;
    }

    void partitioning(Partitioning partitioning) {
        text(partitioning.getClass().getSimpleName());
        list(partitioning.columns(), this::text);
        list(partitioning.hotKeys().keys(), key -> {
            numbers(key.hash(), Double.doubleToLongBits(key.share()));
            text(key.value());
        });
        if (partitioning instanceof Partitioning.Bucket bucket) {
            list(bucket.partitionOfBucket(), partition -> numbers(partition));
        } else if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            text(bucket.hash().name());
            list(bucket.partitionOfBucket(), partition -> numbers(partition));
        } else if (partitioning instanceof Partitioning.Range range) {
            list(range.points().keys(), this::sortKey);
            bytes(range.points().keySchema().serializeAsMessage());
            bytes(EncodedSplitPoints.toBytes(range.points()));
        } else if (partitioning instanceof Partitioning.Custom custom) {
            text(custom.name());
        } else if (partitioning instanceof Partitioning.ReplicateNullsAndAny nulls) {
            partitioning(nulls.byKey());
        }
    }

    void options(QueryOptions options) {
        numbers(options.memoryLimitBytes(), options.minMemoryBytes());
        duration(options.startTimeout());
        list(options.stallTimeout().stream().toList(), this::duration);
        list(options.deadline().stream().toList(), this::duration);
        list(options.coordinator().stream().toList(), this::address);
    }

    void statistics(Statistics statistics) {
        numbers(statistics.rowsScanned(), statistics.bytesScanned(), statistics.cpuNanos());
        numbers(statistics.spilledBytes(), statistics.peakMemoryBytes());
    }

    void profile(Profile profile) {
        bytes(ProfileCodec.encode(profile));
    }

    private void sortKey(SortKey key) {
        text(key.column());
        numbers(key.descending() ? 1 : 0, key.nullsFirst() ? 1 : 0);
    }

    private void address(Address address) {
        text(address.host());
        numbers(address.port());
    }

    private void duration(Duration duration) {
        numbers(duration.toNanos());
    }

    private <T> void list(List<T> items, Consumer<T> item) {
        numbers(items.size());
        items.forEach(item);
    }

    private void text(String text) {
        bytes(text.getBytes(UTF_8));
    }

    private void bytes(byte[] bytes) {
        numbers(bytes.length);
        out.writeBytes(bytes);
    }

    private void numbers(long... numbers) {
        for (long number : numbers) {
            out.writeBytes(ByteBuffer.allocate(Long.BYTES).putLong(number).array());
        }
    }
}
