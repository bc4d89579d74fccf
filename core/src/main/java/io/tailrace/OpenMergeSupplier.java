package io.tailrace;

import io.tailrace.internal.receive.ReceivedBlock;
import io.tailrace.internal.receive.ReceiverEndpoint;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The merge of open senders, which yields nothing until they are all known: a late one may have the first row. */
final class OpenMergeSupplier implements BlockSupplier {
    private final ReceiverEndpoint endpoint;
    private final Function<List<Integer>, BlockSupplier> mergeOfLanes;
    private @Nullable BlockSupplier merge;

    OpenMergeSupplier(ReceiverEndpoint endpoint, Function<List<Integer>, BlockSupplier> mergeOfLanes) {
        this.endpoint = endpoint;
        this.mergeOfLanes = mergeOfLanes;
    }

    private @Nullable BlockSupplier merge() {
        List<Integer> lanes = merge == null ? endpoint.mergedLanes() : null;
        if (lanes != null) {
            merge = mergeOfLanes.apply(lanes);
        }
        return merge;
    }

    @Override
    public @Nullable ReceivedBlock next() {
        BlockSupplier started = merge();
        return started == null ? null : started.next();
    }

    @Override
    public boolean isExhausted() {
        BlockSupplier started = merge();
        return started != null && started.isExhausted();
    }

    @Override
    public CompletableFuture<Void> ready() {
        BlockSupplier started = merge();
        return started == null ? endpoint.sendersKnown() : started.ready();
    }

    @Override
    public void close() {
        if (merge != null) {
            merge.close();
        }
    }
}
