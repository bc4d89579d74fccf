package io.tailrace.internal.transport;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.DataHeader;
import io.tailrace.internal.wire.MessageEnvelope;
import org.apache.arrow.memory.ArrowBuf;
import org.jspecify.annotations.Nullable;

/** Receives the messages of all inbound links. It is called on I/O threads with no lock held, and does not throw. */
public interface InboundHandler {
    /** A buffer for a payload, charged to its query, or null if nobody wants it. */
    @Nullable
    ArrowBuf allocate(LinkOrigin origin, DataHeader header);

    /**
     * Takes ownership of a message. Those of one origin come once each, in order.
     *
     * @param afterBurst collects the wake-ups that rows cause, so that a driver is woken once for all that came together
     */
    void deliver(LinkOrigin origin, MessageEnvelope envelope, DeferredActions afterBurst);

    /** Nothing more will come from this origin. */
    void lost(LinkOrigin origin, String clause);
}
