package io.tailrace.internal.partition;

import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.PhysicalType;
import io.tailrace.internal.hash.ValueHasher;
import io.tailrace.internal.order.EncodedKey;
import io.tailrace.internal.order.RowComparator;
import io.tailrace.internal.order.SortKeyEncoder;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Implements {@link SplitPoints} as encoded keys, which hold no Arrow memory. */
public final class EncodedSplitPoints implements SplitPoints {
    /**
     * A boundary between two partitions.
     *
     * @param shareBelow from 0 to 1: the share of the rows with exactly this key that go to the earlier partition
     */
    record Cut(EncodedKey key, double shareBelow) {}

    /** A share, a sort prefix and a length. */
    private static final int CUT_BYTES = 20;

    private final List<SortKey> keys;
    private final Schema keySchema;
    final List<Cut> cuts;

    EncodedSplitPoints(BlockLayout layout, List<SortKey> keys, List<Cut> cuts) {
        this(
                keys,
                new Schema(keys.stream()
                        .map(key -> decoded(layout, key.column(), layout.column(key.column())))
                        .toList()),
                cuts);
    }

    private EncodedSplitPoints(List<SortKey> keys, Schema keySchema, List<Cut> cuts) {
        this.keys = List.copyOf(keys);
        this.keySchema = keySchema;
        this.cuts = List.copyOf(cuts);
    }

    /** The points without their keys and schema, for {@link #fromBytes}. */
    public static byte[] toBytes(SplitPoints points) {
        List<Cut> cuts = of(points).cuts;
        ByteBuffer out = ByteBuffer.allocate(cuts.stream()
                .mapToInt(cut -> CUT_BYTES + cut.key().bytes.length)
                .sum());
        cuts.forEach(cut -> out.putDouble(cut.shareBelow())
                .putLong(cut.key().prefix)
                .putInt(cut.key().bytes.length)
                .put(cut.key().bytes));
        return out.array();
    }

    public static EncodedSplitPoints fromBytes(List<SortKey> keys, Schema keySchema, byte[] bytes) {
        List<Cut> cuts = new ArrayList<>();
        for (ByteBuffer in = ByteBuffer.wrap(bytes); in.hasRemaining(); ) {
            double shareBelow = in.getDouble();
            long prefix = in.getLong();
            byte[] key = new byte[Objects.checkIndex(in.getInt(), in.remaining() + 1)];
            in.get(key);
            cuts.add(new Cut(new EncodedKey(prefix, key), shareBelow));
        }
        return new EncodedSplitPoints(keys, keySchema, cuts);
    }

    /**
     * Makes a split point of each row of a batch of the layout.
     *
     * @throws IllegalArgumentException if the rows are out of order
     */
    public static EncodedSplitPoints at(
            BlockLayout layout, List<SortKey> keys, VectorSchemaRoot root, DictionaryProvider dictionaries) {
        BatchView table = new BatchView(layout);
        table.borrow(root, dictionaries);
        RowComparator order = new RowComparator(layout, keys);
        SortKeyEncoder encoder = new SortKeyEncoder(order, Integer.MAX_VALUE);
        List<Cut> cuts = new ArrayList<>();
        for (int row = 0; row < table.rows; row++) {
            if (row > 0 && order.compare(0, table, row - 1, table, row) > 0) {
                throw new IllegalArgumentException("Split points must be in the order " + keys + ", but row " + row
                        + " belongs before row " + (row - 1) + ".");
            }
            cuts.add(new Cut(EncodedKey.of(order, encoder, table, row), 0));
        }
        return new EncodedSplitPoints(layout, keys, cuts);
    }

    static EncodedSplitPoints of(SplitPoints points) {
        if (points instanceof EncodedSplitPoints cuts) {
            return cuts;
        }
        throw new IllegalArgumentException("Split points must come from Partitioner.splitAt or a RangeSampler.");
    }

    private static Field decoded(BlockLayout layout, String name, PhysicalType type) {
        return switch (type.kind) {
            case DICTIONARY ->
                decoded(layout, name, layout.dictionaries.get(type.dictionary).values());
            case RUN_END -> decoded(layout, name, type.children.get(1));
            default ->
                new Field(
                        name,
                        type.field.getFieldType(),
                        type.children.stream()
                                .map(child -> decoded(layout, child.field.getName(), child))
                                .toList());
        };
    }

    @Override
    public List<SortKey> keys() {
        return keys;
    }

    @Override
    public Schema keySchema() {
        return keySchema;
    }

    @Override
    public int partitions() {
        return cuts.size() + 1;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof EncodedSplitPoints that
                && keys.equals(that.keys)
                && keySchema.equals(that.keySchema)
                && cuts.equals(that.cuts);
    }

    @Override
    public int hashCode() {
        return cuts.hashCode();
    }

    /** Nodes compare this text, so it ends with a digest of the points. */
    @Override
    public String toString() {
        long digest = ValueHasher.SEED;
        for (Cut cut : cuts) {
            digest = ValueHasher.fold(digest, Double.doubleToLongBits(cut.shareBelow()) + cut.key().bytes.length);
            for (byte next : cut.key().bytes) {
                digest = ValueHasher.fold(digest, next);
            }
        }
        return keys.stream().map(SortKey::toString).collect(Collectors.joining(", ")) + "; " + cuts.size()
                + " split points #" + Long.toHexString(digest);
    }
}
