package io.tailrace.internal.receive;

import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.concurrent.DeferredActions;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;

/**
 * Credit-based flow control: how much each sender may send to one receiver. Not thread-safe.
 *
 * <p>For each sender, {@code freed <= arrived <= granted} are totals that only grow while it lasts. The sum of {@code
 * granted - freed} never passes the capacity, and that is the receiver's bound. The capacity has two parts:
 *
 * <ul>
 *   <li>A <em>window</em> is one sender's own, and is granted ahead. Listed senders each have an equal one if the capacity
 *       holds a frame for all. Open senders get one while they last, until only the pool is left.
 *   <li>The rest is the <em>pool</em>. Nothing is granted from it until a sender asks for a frame that it already has, and
 *       those who ask are served in turn. In a merge of open senders, its last frame is kept for the sender that the merge
 *       needs next.
 * </ul>
 *
 * <p>A frame beyond the largest size needs a permit in place of credit. One permit is out at a time, or one for each
 * sender when merging.
 */
final class CreditLedger {
    private static final int MAX_FRAME_BYTES = 2 << 20;
    private static final int OPEN_WINDOWS = 8;
    private static final int NOBODY = -1;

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
        long windowBytes;
        long permits;
        int wantedOversizedBytes;
        int permittedBytes;
        boolean permitUsed;
        boolean waiting;
        boolean ended;

        long outstanding() {
            return granted - freed;
        }
    }

    /** The senders that have opened, until they have ended and their frames have left. */
    private final Map<Integer, Account> accounts = new HashMap<>();

    private final Grants grants;
    private final boolean merging;

    /** Zero for open senders. */
    private final int listedSenders;

    private final int frameBytes;
    final int largestFrameBytes;
    private final ArrayDeque<Integer> waiting = new ArrayDeque<>();
    private long capacityBytes;
    private long windowedBytes;

    /** What is outstanding from the pool. */
    private long committedBytes;

    private long permittedBytes;
    private int neededByMerge = NOBODY;

    CreditLedger(int listedSenders, long capacityBytes, int frameBytes, boolean merging, Grants grants) {
        this.listedSenders = listedSenders;
        this.capacityBytes = capacityBytes;
        this.frameBytes = frameBytes;
        this.merging = merging;
        this.grants = grants;
        int roomy = BufferPool.capacityWithin(Math.min(windowBytes() / 2, MAX_FRAME_BYTES));
        largestFrameBytes = merging || listedSenders == 0 ? frameBytes : Math.max(frameBytes, roomy);
    }

    /** The size of a window, or zero if one would not hold a frame. */
    private long windowBytes() {
        long share = listedSenders > 0
                ? capacityBytes / listedSenders
                : merging ? 2L * frameBytes : capacityBytes / OPEN_WINDOWS;
        return share >= frameBytes ? share : 0;
    }

    private Account account(int sender) {
        return Objects.requireNonNull(accounts.get(sender));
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
        Account account = new Account();
        accounts.put(sender, account);
        widen(account);
        grant(sender, account.windowBytes, deferred);
    }

    /** Gives the account a full window, if there is room for one. */
    private void widen(Account account) {
        long window = windowBytes();
        long windowed = windowedBytes - account.windowBytes + window;
        long committed = committedBytes - (account.windowBytes == 0 ? account.outstanding() : 0);
        long leastPool = listedSenders > 0 ? 0 : Math.max(frameBytes, capacityBytes / 4);
        if (window > account.windowBytes
                && window >= account.outstanding()
                && windowed + Math.max(committed + keptBytes(), leastPool) <= capacityBytes) {
            account.windowBytes = window;
            windowedBytes = windowed;
            committedBytes = committed;
        }
    }

    /** The part of the pool that only the sender which a merge needs may have. */
    private long keptBytes() {
        return merging && listedSenders == 0 ? frameBytes : 0;
    }

    /** Each sender's window follows when it next asks for credit. Call {@link #serve} afterwards. */
    void raiseCapacity(long bytes) {
        capacityBytes = bytes;
    }

    /** The merge cannot go on without this sender's next frame. Call {@link #serve} afterwards. */
    void need(int sender) {
        neededByMerge = sender;
    }

    boolean isNeeded(int sender) {
        return neededByMerge == sender;
    }

    /** Returns false if the demand breaks the protocol. */
    boolean demand(int sender, long position, int oversizedBytes, DeferredActions deferred) {
        Account account = account(sender);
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
        return account(sender).waiting;
    }

    boolean allows(int sender, int charge, boolean oversized) {
        Account account = account(sender);
        return oversized
                ? !account.permitUsed && charge <= account.permittedBytes
                : charge <= largestFrameBytes && account.arrived + charge <= account.granted;
    }

    void arrive(int sender, int charge, boolean oversized) {
        if (oversized) {
            account(sender).permitUsed = true;
        } else {
            account(sender).arrived += charge;
        }
    }

    /** A frame has left the buffer. Call {@link #serve} after one or several. */
    void free(int sender, int charge, boolean oversized, DeferredActions deferred) {
        Account account = account(sender);
        neededByMerge = neededByMerge == sender ? NOBODY : neededByMerge;
        if (oversized) {
            permittedBytes -= account.permittedBytes;
            account.permittedBytes = 0;
            account.permitUsed = false;
        } else {
            account.freed += charge;
            long window = account.windowBytes;
            if (window == 0) {
                committedBytes -= charge;
            } else if (window - account.outstanding() >= window / 4) {
                // Credit goes back a quarter of a window at a time, to save messages.
                grant(sender, account.freed + window, deferred);
            }
        }
        forgetIfOver(sender, account);
    }

    /** All the sender's frames have come, so its window and unused credit go to the pool. Call {@link #serve} afterwards. */
    void end(int sender) {
        Account account = account(sender);
        committedBytes += account.arrived - (account.windowBytes > 0 ? account.freed : account.granted);
        windowedBytes -= account.windowBytes;
        account.windowBytes = 0;
        account.granted = account.arrived;
        account.ended = true;
        if (account.waiting) {
            waiting.removeFirstOccurrence(sender);
        }
        forgetIfOver(sender, account);
    }

    private void forgetIfOver(int sender, Account account) {
        if (account.ended && account.outstanding() == 0 && !account.permitUsed) {
            permittedBytes -= account.permittedBytes;
            accounts.remove(sender);
        }
    }

    /** Answers the demands that can be met. If {@code eager}, even with less than a quarter of a window. */
    void serve(boolean eager, DeferredActions deferred) {
        boolean turnTaken = false;
        for (Iterator<Integer> senders = waiting.iterator(); senders.hasNext(); ) {
            int sender = senders.next();
            Account account = account(sender);
            widen(account);
            long shortBytes = account.wanted - account.granted;
            if (shortBytes > 0 && account.windowBytes == 0) {
                long leftBytes = capacityBytes - windowedBytes - committedBytes - shortBytes;
                turnTaken |= leftBytes < keptBytes();
                if (!turnTaken || (isNeeded(sender) && account.outstanding() == 0 && leftBytes >= 0)) {
                    grant(sender, account.wanted, deferred);
                }
            } else if (shortBytes > 0 && eager && account.freed + account.windowBytes >= account.wanted) {
                grant(sender, account.freed + account.windowBytes, deferred);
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
        Account account = account(sender);
        account.permittedBytes = account.wantedOversizedBytes;
        permittedBytes += account.permittedBytes;
        account.wantedOversizedBytes = 0;
        grants.send(sender, account.granted, ++account.permits, deferred);
    }

    private void grant(int sender, long position, DeferredActions deferred) {
        Account account = account(sender);
        committedBytes += account.windowBytes == 0 ? position - account.granted : 0;
        account.granted = position;
        grants.send(sender, position, account.permits, deferred);
    }
}
