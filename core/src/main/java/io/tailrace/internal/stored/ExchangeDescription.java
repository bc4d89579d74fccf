package io.tailrace.internal.stored;

import static java.util.Objects.requireNonNull;

import io.tailrace.error.ExchangeException;
import io.tailrace.internal.partition.EncodedSplitPoints;
import io.tailrace.internal.schema.ResolvedSchema;
import io.tailrace.internal.wire.Digest;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HashFunction;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * All that the writers and readers of a stored exchange must agree on, as text. It is part of the stored format, so it
 * uses no {@code toString} of another class.
 *
 * @param digest of the whole text
 * @param text its start, which commit records hold so that a mismatch can be explained
 */
public record ExchangeDescription(String name, Digest digest, String text) {
    private static final int MAX_TEXT_CHARS = 4096;

    public static ExchangeDescription of(Exchange exchange) {
        List<String> lines = new ArrayList<>();
        lines.add("name " + exchange.name());
        lines.add("partitions " + exchange.partitions());
        lines.add("partitioning " + partitioning(exchange.partitioning()));
        lines.add("order " + order(exchange.mergeKeys()));
        lines.add("batch rows " + exchange.batchRows());
        lines.add("columns " + exchange.schema().getFields().size());
        for (Field field : exchange.schema().getFields()) {
            lines.add("column " + field(field, exchange.dictionaryFields()));
        }
        String text = String.join("\n", lines);
        return new ExchangeDescription(exchange.name(), Digest.of(text), start(text));
    }

    private static String start(String text) {
        return text.length() <= MAX_TEXT_CHARS ? text : text.substring(0, text.lastIndexOf('\n', MAX_TEXT_CHARS));
    }

    /** Throws unless the record is of this exchange. Its text may be empty. */
    public void check(CommitRecord record, String storedText) {
        if (record.description().equals(digest)) {
            return;
        }
        String[] own = text.split("\n", -1);
        String[] stored = storedText.split("\n", -1);
        int line = Arrays.mismatch(own, stored);
        String difference = storedText.isEmpty() || line < 0 || line >= Math.min(own.length, stored.length)
                ? "another name, schema, partitioning or order"
                : "'" + stored[line] + "', but is now described with '" + own[line] + "'";
        throw new ExchangeException(
                ExchangeException.Kind.MISMATCH,
                "Task " + record.task() + " of stored exchange '" + name + "' was written with " + difference + ".");
    }

    private static String partitioning(Partitioning partitioning) {
        String keys = list(partitioning.columns(), ExchangeDescription::quote);
        if (partitioning instanceof Partitioning.Gather) {
            return "gather";
        } else if (partitioning instanceof Partitioning.Broadcast) {
            return "broadcast";
        } else if (partitioning instanceof Partitioning.RoundRobin) {
            return "round-robin";
        } else if (partitioning instanceof Partitioning.Hash) {
            return "hash" + keys;
        } else if (partitioning instanceof Partitioning.Bucket bucket) {
            return "bucket" + keys + digest(list(bucket.partitionOfBucket(), String::valueOf));
        } else if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            return lower(bucket.hash()) + "-bucket" + keys + digest(list(bucket.partitionOfBucket(), String::valueOf));
        } else if (partitioning instanceof Partitioning.Range range) {
            return "range" + order(range.points().keys())
                    + digest(HexFormat.of().formatHex(EncodedSplitPoints.toBytes(range.points())));
        } else if (partitioning instanceof Partitioning.Custom custom) {
            return "custom(" + quote(custom.name()) + ")";
        } else if (partitioning instanceof Partitioning.ReplicateNullsAndAny nulls) {
            return "replicate-nulls " + partitioning(nulls.byKey());
        } else if (partitioning instanceof Partitioning.SpreadHotKeys) {
            return "spread-hot-keys" + keys + hotKeys(partitioning);
        } else if (partitioning instanceof Partitioning.ReplicateHotKeys) {
            return "replicate-hot-keys" + keys + hotKeys(partitioning);
        }
        throw new IllegalArgumentException("A stored exchange cannot be partitioned by " + partitioning + ".");
    }

    private static String hotKeys(Partitioning partitioning) {
        List<Long> hashes = partitioning.hotKeys().keys().stream()
                .map(HotKeys.HotKey::hash)
                .sorted()
                .toList();
        return digest(list(hashes, String::valueOf));
    }

    private static String order(List<SortKey> keys) {
        return list(
                keys,
                key -> quote(key.column())
                        + (key.descending() ? " desc" : "")
                        + (key.nullsFirst() ? " nulls first" : ""));
    }

    private static String field(Field field, Map<Long, Field> dictionaries) {
        return quote(String.valueOf(field.getName())) + " " + type(field, dictionaries)
                + (field.isNullable() ? "" : " not null");
    }

    private static String type(Field field, Map<Long, Field> dictionaries) {
        String text = format(ResolvedSchema.storage(field.getType()));
        if (!field.getChildren().isEmpty()) {
            text += list(field.getChildren(), child -> field(child, dictionaries));
        }
        String extension = field.getType() instanceof ArrowType.ExtensionType registered
                ? registered.extensionName()
                : field.getMetadata().get(ArrowType.ExtensionType.EXTENSION_METADATA_KEY_NAME);
        if (extension != null) {
            text += " extension " + quote(extension);
        }
        DictionaryEncoding encoding = field.getDictionary();
        if (encoding != null) {
            text += (encoding.isOrdered() ? " ordered" : "") + " dictionary " + encoding.getId() + " of ("
                    + type(requireNonNull(dictionaries.get(encoding.getId())), dictionaries) + ")";
        }
        return text;
    }

    /** The type's format string in Arrow's C data interface. */
    private static String format(ArrowType type) {
        return switch (type.getTypeID()) {
            case Null -> "n";
            case Bool -> "b";
            case Int -> {
                ArrowType.Int integer = (ArrowType.Int) type;
                yield letter(
                        integer.getIsSigned() ? "csil" : "CSIL",
                        Integer.numberOfTrailingZeros(integer.getBitWidth() / 8));
            }
            case FloatingPoint ->
                letter("efg", ((ArrowType.FloatingPoint) type).getPrecision().getFlatbufID());
            case Binary -> "z";
            case LargeBinary -> "Z";
            case BinaryView -> "vz";
            case Utf8 -> "u";
            case LargeUtf8 -> "U";
            case Utf8View -> "vu";
            case FixedSizeBinary -> "w:" + ((ArrowType.FixedSizeBinary) type).getByteWidth();
            case Decimal -> {
                ArrowType.Decimal decimal = (ArrowType.Decimal) type;
                yield "d:" + decimal.getPrecision() + "," + decimal.getScale() + "," + decimal.getBitWidth();
            }
            case Date -> "td" + letter("Dm", ((ArrowType.Date) type).getUnit().getFlatbufID());
            case Time -> "tt" + letter("smun", ((ArrowType.Time) type).getUnit().getFlatbufID());
            case Timestamp -> {
                ArrowType.Timestamp timestamp = (ArrowType.Timestamp) type;
                yield "ts" + letter("smun", timestamp.getUnit().getFlatbufID()) + ":"
                        + Objects.toString(timestamp.getTimezone(), "");
            }
            case Duration ->
                "tD" + letter("smun", ((ArrowType.Duration) type).getUnit().getFlatbufID());
            case Interval ->
                "ti" + letter("MDn", ((ArrowType.Interval) type).getUnit().getFlatbufID());
            case List -> "+l";
            case LargeList -> "+L";
            case ListView -> "+vl";
            case LargeListView -> "+vL";
            case FixedSizeList -> "+w:" + ((ArrowType.FixedSizeList) type).getListSize();
            case Struct -> "+s";
            case Map -> "+m";
            case RunEndEncoded -> "+r";
            case Union -> {
                ArrowType.Union union = (ArrowType.Union) type;
                int[] ids = Objects.requireNonNullElse(union.getTypeIds(), new int[0]);
                yield "+u" + letter("sd", union.getMode().getFlatbufID()) + ":"
                        + Arrays.stream(ids).mapToObj(String::valueOf).collect(Collectors.joining(","));
            }
            default -> throw new IllegalArgumentException("A stored exchange cannot hold the type " + type + ".");
        };
    }

    private static String letter(String letters, int place) {
        return letters.substring(place, place + 1);
    }

    private static String lower(HashFunction hash) {
        return hash.name().toLowerCase(Locale.ROOT);
    }

    private static <T> String list(List<T> items, Function<T, String> print) {
        return items.stream().map(print).collect(Collectors.joining(", ", "(", ")"));
    }

    private static String quote(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    private static String digest(String text) {
        Digest digest = Digest.of(text);
        return " #" + HexFormat.of().toHexDigits(digest.high()) + HexFormat.of().toHexDigits(digest.low());
    }
}
