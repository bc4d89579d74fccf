package io.tailrace.flight.internal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.grpc.Status;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/**
 * The memory of batches between the socket and their exchange. gRPC tells a message's size only as it arrives, and cannot
 * pause it then. So senders wait their turn with the size that they expect, and the allocator's limit is the hard bound
 * for when they expected too little. Thread-safe.
 */
public final class IncomingMemory implements AutoCloseable {
    static final Status FULL = Status.RESOURCE_EXHAUSTED.withDescription(
            "The batches that arrived together do not fit the gateway's memory: send smaller batches, or give it more.");

    private final BufferAllocator allocator;
    final int messageBytes;

    @GuardedBy("this")
    private final Set<Runnable> waiting = new LinkedHashSet<>();

    @GuardedBy("this")
    private final Set<Claim> holders = new HashSet<>();

    @GuardedBy("this")
    private long reservedBytes;

    IncomingMemory(GatewayBudget budget) {
        allocator = new RootAllocator(AllocationListener.NOOP, budget.incomingBytes(), bytes -> (bytes + 63) & -64);
        messageBytes = budget.messageBytes();
    }

    public BufferAllocator allocator() {
        return allocator;
    }

    @Override
    public void close() {
        allocator.close();
    }

    /** One sender's reservation of the memory. Only its own thread uses it. */
    final class Claim implements AutoCloseable {
        private final HostedExchange exchange;
        private final Runnable wake;
        private long heldBytes;

        Claim(HostedExchange exchange, Runnable wake) {
            this.exchange = exchange;
            this.wake = wake;
        }

        /** Call while holding nothing. After a refusal, the sender is woken when it is worth trying again. */
        boolean tryTake(long bytes) {
            synchronized (IncomingMemory.this) {
                if (reservedBytes > 0 && reservedBytes + bytes > allocator.getLimit()) {
                    waiting.add(wake);
                    return false;
                }
                hold(bytes);
                return true;
            }
        }

        /** Whether any sender of this one's exchange holds a reservation. */
        boolean isHeldForItsExchange() {
            synchronized (IncomingMemory.this) {
                return holders.stream().anyMatch(holder -> holder.exchange.equals(exchange));
            }
        }

        /** Holds this much from now on, whether or not there is room. */
        void hold(long bytes) {
            List<Runnable> woken = List.of();
            synchronized (IncomingMemory.this) {
                reservedBytes += bytes - heldBytes;
                if (bytes < heldBytes) {
                    woken = List.copyOf(waiting);
                    waiting.clear();
                }
                heldBytes = bytes;
                if (bytes > 0) {
                    holders.add(this);
                } else {
                    holders.remove(this);
                }
            }
            woken.forEach(Runnable::run);
        }

        @Override
        public void close() {
            hold(0);
        }
    }
}
