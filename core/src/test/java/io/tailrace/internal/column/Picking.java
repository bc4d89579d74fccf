package io.tailrace.internal.column;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.data.Batch;
import io.tailrace.spec.Exchange;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;

/** Copies rows in any order, which Arrow's own copying cannot do for every type. */
public final class Picking {
    private Picking() {}

    /** A new batch of the listed rows, with the dictionaries whole or with only the entries in use. */
    public static Batch pick(
            BufferAllocator allocator,
            Exchange exchange,
            Batch source,
            int[] rows,
            int from,
            int count,
            boolean whole) {
        Layout layout = Layout.of(exchange.schema(), exchange.dictionaryFields());
        Table table = new Table(layout);
        table.borrow(source.root(), source.dictionaries());
        Gather gather = new Gather(layout);
        for (int i = 0; whole && i < table.dictionaries.length; i++) {
            new ColumnCheck().whole(table.dictionaries[i]);
            gather.carryWhole(i, true);
        }
        Draft draft = new Draft(layout);
        gather.rows(table, rows, from, count, draft);
        int[] rooms = IntStream.range(0, layout.buffers().size())
                .map(i -> (int) BlockFormat.align(draft.size(i)))
                .toArray();
        draft.arrange(allocator.buffer(draft.bytes()), (int) draft.bytes(), rooms);
        gather.rows(table, rows, from, count, draft);
        assertThat(draft.succeeded()).isTrue();
        draft.commit();
        Batch picked = layout.newBatch(allocator);
        try (Block block = draft.seal()) {
            new BlockReader(layout).load(block, false, picked);
        }
        return picked;
    }
}
