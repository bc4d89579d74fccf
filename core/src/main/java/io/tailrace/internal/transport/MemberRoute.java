package io.tailrace.internal.transport;

import io.tailrace.internal.concurrent.DeferredActions;
import io.tailrace.internal.wire.Message;

/**
 * The way from this member of a query to another, or to itself. Each message arrives once, or the query fails. Posting
 * calls nothing back, so it is safe under a lock, and that is how state machines keep their messages in order.
 */
public interface MemberRoute extends DeferredActions.Flushable {
    /** Queues a control message. These keep their order, and may overtake messages with rows. */
    void post(Message message, DeferredActions deferred);

    /**
     * Queues a stream's data or its end, in order, taking ownership. {@code settled} runs with no lock held once the
     * message has been acknowledged or dropped.
     */
    void postInOrder(Message.ToReceiver message, Runnable settled, DeferredActions deferred);

    /** Sends what is queued. On a local route that delivers it, so call it with no lock held. */
    @Override
    void flush();

    /** Whether blocks change owner here without passing through a socket. */
    boolean isLocal();

    /** The state of the link that this route shares with other queries. */
    LinkLoad load();
}
