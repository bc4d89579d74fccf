package io.tailrace.testing;

import io.tailrace.data.Batch;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.gather.RowCopier;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.RandomSchemas.Use;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Random orders, and random batches that the model has put in them. */
public final class SortedBatches {
    private SortedBatches() {}

    /** From one to three keys named k0, k1 and so on. */
    public static List<SortKey> keys(Random random) {
        return IntStream.range(0, random.nextBoolean() ? 1 : 2 + random.nextInt(2))
                .mapToObj(i -> new SortKey("k" + i, random.nextBoolean(), random.nextBoolean()))
                .toList();
    }

    /** Columns for the keys, and up to {@code most} others. */
    public static Schema schema(Random random, List<SortKey> keys, int most) {
        RandomSchemas schemas = new RandomSchemas(random);
        return schemas.schema(
                most,
                keys.stream()
                        .map(key -> schemas.field(key.column(), Use.SORT_KEY))
                        .toArray(Field[]::new));
    }

    /** Batches of so many rows in all, in order from first to last, which the caller owns. */
    public static List<Batch> batches(
            Random random, BufferAllocator allocator, Exchange exchange, List<SortKey> keys, int rows, int mostAtOnce) {
        try (Batch batch = new RandomBatches(random, allocator).batch(exchange, rows)) {
            List<List<Object>> values = Rows.of(batch);
            int[] sorted = IntStream.range(0, rows)
                    .boxed()
                    .sorted(Comparator.comparing(values::get, Rows.order(exchange.schema(), keys)))
                    .mapToInt(Integer::intValue)
                    .toArray();
            List<Batch> batches = new ArrayList<>();
            int from = 0;
            while (from < rows) {
                int count = Math.min(rows - from, 1 + random.nextInt(mostAtOnce));
                RowCopier copier = new RowCopier(ExchangeKernels.layout(exchange), random.nextInt(3) > 0 ? 1 << 16 : 0);
                batches.add(copier.copy(batch.root(), batch.dictionaries(), sorted, from, count, allocator));
                from += count;
            }
            return batches;
        }
    }
}
