package io.tailrace.internal.column;

import io.tailrace.data.Batch;
import io.tailrace.internal.schema.ResolvedSchema;
import java.util.Objects;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Copies some rows of a batch of any type into a new one. One thread at a time may use it. */
public final class RowCopier {
    private final Table table;
    private final Gather gather;
    private final Draft draft;
    private final WholeDictionaries dictionaries;
    private final BlockReader reader;
    private final long wholeDictionaryBytes;

    /** Without a provider to take it from, a dictionary-encoded field has the type of its values. */
    public RowCopier(Schema schema, @Nullable DictionaryProvider provider) {
        this(Layout.of(new ResolvedSchema(schema, provider)));
    }

    public RowCopier(Layout layout) {
        this(layout, WholeDictionaries.LIMIT_BYTES);
    }

    /** Dictionaries that together pass so many bytes are cut down to the entries in use. */
    public RowCopier(Layout layout, long wholeDictionaryBytes) {
        this.wholeDictionaryBytes = wholeDictionaryBytes;
        table = new Table(layout);
        gather = new Gather(layout);
        draft = new Draft(layout);
        dictionaries = new WholeDictionaries(layout);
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

    /** A block, which the caller owns, of at least one picked row of a checked table. */
    Block block(Table source, int @Nullable [] rows, int from, int count, BlockMemory memory) {
        dictionaries.read(source, wholeDictionaryBytes);
        for (int i = 0; i < source.dictionaries.length; i++) {
            gather.carryWhole(i, dictionaries.isWhole(i));
        }
        draft.clear();
        gather.rows(source, rows, from, count, draft);
        if (draft.isUnrepresentable() || draft.bytes() > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("These " + count + " rows are too large for one batch.");
        }
        draft.fit(memory);
        gather.rows(source, rows, from, count, draft);
        draft.commit();
        return draft.seal();
    }
}
