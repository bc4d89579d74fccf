package io.tailrace.internal.send;

import io.tailrace.internal.endpoint.QueryContext;
import io.tailrace.internal.wire.StreamId;
import io.tailrace.spec.Exchange;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** Which stream and lane each partition is, and which partitions still want rows. Thread-safe; its lock is a leaf. */
final class Destinations {
    final List<SendStream> streams;
    final int lanesPerReceiver;
    final int partitions;
    final int localPartitions;
    private final BitSet stopped = new BitSet();

    private volatile int stoppedCount;
    private int turn;

    Destinations(QueryContext context, Exchange exchange, int sender, int frameBytes) {
        long key = StreamId.exchangeKey(exchange.name());
        streams = IntStream.range(0, exchange.receivers().size())
                .mapToObj(receiver -> new SendStream(
                        new StreamId(key, sender, receiver),
                        exchange.receivers().get(receiver),
                        context.route(exchange.receivers().get(receiver)),
                        frameBytes))
                .toList();
        partitions = exchange.partitions();
        lanesPerReceiver = partitions / streams.size();
        localPartitions = lanesPerReceiver
                * (int) streams.stream()
                        .filter(stream -> stream.route.isLocal())
                        .count();
        // Senders start their round-robin at different partitions, so that many short ones do not all feed partition 0.
        turn = exchange.hasOpenSenders()
                ? sender % partitions
                : (int) ((long) sender * partitions / exchange.senders().size());
    }

    SendStream streamOf(int partition) {
        return streams.get(partition / lanesPerReceiver);
    }

    int laneOf(int partition) {
        return partition % lanesPerReceiver;
    }

    boolean wants(int partition) {
        return stoppedCount == 0 || !isStopped(partition);
    }

    boolean wantsAny() {
        return stoppedCount < partitions;
    }

    int wantedPartitions() {
        return partitions - stoppedCount;
    }

    private synchronized boolean isStopped(int partition) {
        return stopped.get(partition);
    }

    /** Stops the lanes from {@code fromLane} up to, but not including, {@code toLane}. */
    synchronized void stop(int receiver, int fromLane, int toLane) {
        stopped.set(receiver * lanesPerReceiver + fromLane, receiver * lanesPerReceiver + toLane);
        stoppedCount = stopped.cardinality();
    }

    /** The next partition that wants rows or, if none does, any. */
    synchronized int nextInTurn() {
        int next = stopped.nextClearBit(turn);
        if (next >= partitions) {
            next = stopped.nextClearBit(0) % partitions;
        }
        turn = next + 1;
        return next;
    }
}
