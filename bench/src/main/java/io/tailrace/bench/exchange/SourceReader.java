package io.tailrace.bench.exchange;

import io.tailrace.Source;
import io.tailrace.data.Batch;
import java.util.function.Consumer;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Reads a source on the calling thread. */
final class SourceReader {
    private SourceReader() {}

    static void all(Source source, Consumer<VectorSchemaRoot> consumer) throws InterruptedException {
        while (true) {
            try (Batch batch = source.take()) {
                if (batch == null) {
                    return;
                }
                consumer.accept(batch.root());
            }
        }
    }
}
