package io.tailrace.internal.receive;

import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.concurrent.DeferredActions;
import java.util.ArrayDeque;
import java.util.Iterator;

/**
 * Credit-based flow control: how much each sender may send to one receiver. Not thread-safe.
 *
 * <p>For each sender, {@code freed <= arrived <= granted} are totals that only grow. The sum of {@code granted - freed}
 * never passes the capacity, and that is the receiver's bound. If the capacity holds a frame for every sender, each has
 * an equal window that is granted ahead. Otherwise nothing is granted until a sender asks for a frame that it already
 * has, and those who ask are served in turn.
 *
 * <p>A frame beyond the largest size needs a permit in place of credit. One permit is out at a time, or one for each
 * sender when merging.
 */
final class CreditLedger {
    private static final int MAX_FRAME_BYTES = 2 << 20;

    /** Tells a sender of its new totals. */
    @FunctionalInterface
    interface Grants {
        void send(int sender, long position, long permits, DeferredActions deferred);
    }

    private static final class Account {
        long granted;
        long arrived;
        long freed;
        long wanted;
        long permits;
        int wantedOversizedBytes;
        int permittedBytes;
        boolean permitUsed;
        boolean waiting;
    }

    private final Account[] accounts;
    private final Grants grants;
    private final boolean merging;
    private final long capacityBytes;
    private final long windowBytes;
    final int largestFrameBytes;
    private final ArrayDeque<Integer> waiting = new ArrayDeque<>();

    private long committedBytes;
    private long permittedBytes;

    CreditLedger(int senders, long capacityBytes, int frameBytes, boolean merging, Grants grants) {
        this.capacityBytes = capacityBytes;
        this.merging = merging;
        this.grants = grants;
        accounts = new Account[senders];
        for (int sender = 0; sender < senders; sender++) {
            accounts[sender] = new Account();
        }
        windowBytes = capacityBytes / senders >= frameBytes ? capacityBytes / senders : 0;
        int roomy = BufferPool.capacityWithin(Math.min(windowBytes / 2, MAX_FRAME_BYTES));
        largestFrameBytes = merging ? frameBytes : Math.max(frameBytes, roomy);
    }

    /** The most that may be allocated now, oversized frames included. */
    long allowedBytes() {
        return capacityBytes + permittedBytes;
    }

    /** Whether a sender has a frame that it may not send. */
    boolean isWithholding() {
        return !waiting.isEmpty();
    }

    void open(int sender, DeferredActions deferred) {
        grant(sender, windowBytes, deferred);
    }

    /** Returns false if the demand breaks the protocol. */
    boolean demand(int sender, long position, int oversizedBytes, DeferredActions deferred) {
        Account account = accounts[sender];
        if (position - account.granted > largestFrameBytes) {
            return false;
        }
        account.wanted = Math.max(account.wanted, position);
        account.wantedOversizedBytes = oversizedBytes;
        if (!account.waiting) {
            account.waiting = true;
            waiting.add(sender);
        }
        serve(true, deferred);
        return true;
    }

    /** The sender that has waited longest. Call it only while withholding. */
    int firstWaiting() {
        return waiting.element();
    }

    boolean isWaiting(int sender) {
        return accounts[sender].waiting;
    }

    boolean allows(int sender, int charge, boolean oversized) {
        Account account = accounts[sender];
        return oversized
                ? !account.permitUsed && charge <= account.permittedBytes
                : charge <= largestFrameBytes && account.arrived + charge <= account.granted;
    }

    void arrive(int sender, int charge, boolean oversized) {
        if (oversized) {
            accounts[sender].permitUsed = true;
        } else {
            accounts[sender].arrived += charge;
        }
    }

    /** A frame has left the buffer. Call {@link #serve} after one or several. */
    void free(int sender, int charge, boolean oversized, DeferredActions deferred) {
        Account account = accounts[sender];
        if (oversized) {
            permittedBytes -= account.permittedBytes;
            account.permittedBytes = 0;
            account.permitUsed = false;
            return;
        }
        account.freed += charge;
        committedBytes -= charge;
        // Credit goes back a quarter of a window at a time, to save messages.
        if (windowBytes > 0 && account.freed + windowBytes - account.granted >= windowBytes / 4) {
            grant(sender, account.freed + windowBytes, deferred);
        }
    }

    /** Answers the demands that can be met. If {@code eager}, even with less than a quarter of a window. */
    void serve(boolean eager, DeferredActions deferred) {
        boolean turnTaken = false;
        for (Iterator<Integer> senders = waiting.iterator(); senders.hasNext(); ) {
            int sender = senders.next();
            Account account = accounts[sender];
            long shortBytes = account.wanted - account.granted;
            if (shortBytes > 0 && windowBytes == 0) {
                turnTaken |= committedBytes + shortBytes > capacityBytes;
                if (!turnTaken) {
                    grant(sender, account.wanted, deferred);
                }
            } else if (shortBytes > 0 && eager && account.freed + windowBytes >= account.wanted) {
                grant(sender, account.freed + windowBytes, deferred);
            }
            if (account.wantedOversizedBytes > 0 && (merging ? account.permittedBytes : permittedBytes) == 0) {
                permit(sender, deferred);
            }
            if (account.wanted <= account.granted && account.wantedOversizedBytes == 0) {
                account.waiting = false;
                senders.remove();
            }
        }
    }

    private void permit(int sender, DeferredActions deferred) {
        Account account = accounts[sender];
        account.permittedBytes = account.wantedOversizedBytes;
        permittedBytes += account.permittedBytes;
        account.wantedOversizedBytes = 0;
        grants.send(sender, account.granted, ++account.permits, deferred);
    }

    private void grant(int sender, long position, DeferredActions deferred) {
        Account account = accounts[sender];
        committedBytes += position - account.granted;
        account.granted = position;
        grants.send(sender, position, account.permits, deferred);
    }
}
