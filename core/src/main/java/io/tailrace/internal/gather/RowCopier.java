package io.tailrace.internal.gather;

import io.tailrace.data.Batch;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.block.BlockReader;
import io.tailrace.internal.column.BatchView;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.column.SmallDictionaries;
import io.tailrace.internal.schema.ResolvedSchema;
import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Copies some rows of a batch of any type into a new one. One thread at a time may use it. */
public final class RowCopier {
    private final BatchView table;
    private final RowGather gather;
    private final BlockBuilder builder;
    private final SmallDictionaries dictionaries;
    private final BlockReader reader;
    private final long wholeDictionaryBytes;

    /** Without a provider to take it from, a dictionary-encoded field has the type of its values. */
    public RowCopier(Schema schema, @Nullable DictionaryProvider provider) {
        this(BlockLayout.of(new ResolvedSchema(schema, provider)));
    }

    public RowCopier(BlockLayout layout) {
        this(layout, SmallDictionaries.MAX_BYTES);
    }

    /** Dictionaries that together pass so many bytes are cut down to the entries in use. */
    public RowCopier(BlockLayout layout, long wholeDictionaryBytes) {
        this.wholeDictionaryBytes = wholeDictionaryBytes;
        table = new BatchView(layout);
        gather = new RowGather(layout);
        builder = new BlockBuilder(layout);
        dictionaries = new SmallDictionaries(layout);
        reader = new BlockReader(layout);
    }

    /**
     * Returns a batch, which the caller owns, of the rows listed in that part of {@code rows}, in any order. Where
     * {@code rows} is null, they are the rows from {@code from} on.
     */
    public Batch copy(
            VectorSchemaRoot root,
            DictionaryProvider provider,
            int @Nullable [] rows,
            int from,
            int count,
            BufferAllocator allocator) {
        table.borrow(root, provider);
        Objects.checkFromIndexSize(from, count, rows == null ? table.rows : rows.length);
        for (int i = 0; rows != null && i < count; i++) {
            Objects.checkIndex(rows[from + i], table.rows);
        }
        if (count == 0) {
            return table.layout.newBatch(allocator);
        }
        return reader.read(block(table, rows, from, count, allocator::buffer), true, allocator);
    }

    /** Borrows a block, and returns a checked one of the rows that are selected, or null if none is. */
    public @Nullable Block filter(Block raw, boolean trusted, RowSelector selector, BufferAllocator allocator) {
        try (Batch batch = reader.read(raw.share(), trusted, allocator)) {
            int kept = selector.select(batch.root(), batch.dictionaries());
            if (kept == raw.rows()) {
                return raw.share();
            }
            return kept == 0 ? null : block(reader.table, selector.rows(), 0, kept, allocator::buffer);
        }
    }

    /** A block, which the caller owns, of at least one picked row of a checked table. */
    public Block block(BatchView source, int @Nullable [] rows, int from, int count, BlockAllocator memory) {
        dictionaries.read(source, wholeDictionaryBytes);
        for (int i = 0; i < source.dictionaries.length; i++) {
            gather.carryWhole(i, dictionaries.isWhole(i));
        }
        builder.clear();
        gather.rows(source, rows, from, count, builder);
        if (builder.isUnrepresentable() || builder.bytes() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("These " + count + " rows are too large for one batch.");
        }
        builder.fit(memory);
        gather.rows(source, rows, from, count, builder);
        builder.commit();
        return builder.seal();
    }
}
