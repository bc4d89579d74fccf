package io.tailrace.bench.peer;

import org.apache.arrow.flight.BackpressureStrategy;
import org.apache.arrow.flight.FlightProducer.ServerStreamListener;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;

/** The sending end of one DoGet, with zero-copy writes, that waits for a callback when its client is behind. */
final class FlightOutput {
    private final ServerStreamListener listener;
    private final BackpressureStrategy backpressure = new BackpressureStrategy.CallbackBackpressureStrategy();
    private final VectorSchemaRoot root;

    FlightOutput(ServerStreamListener listener, Schema schema, BufferAllocator allocator) {
        this.listener = listener;
        root = VectorSchemaRoot.create(schema, allocator);
        backpressure.register(listener);
        listener.setUseZeroCopy(true);
        listener.start(root);
    }

    /** The vectors to fill. After {@link #send} their buffers are on the way, so they need new ones. */
    VectorSchemaRoot root() {
        return root;
    }

    void send() {
        BackpressureStrategy.WaitResult result = backpressure.waitForListener(0);
        if (result != BackpressureStrategy.WaitResult.READY) {
            throw new IllegalStateException("A Flight stream ended early: " + result);
        }
        listener.putNext();
    }

    void finish() {
        listener.completed();
        root.close();
    }
}
