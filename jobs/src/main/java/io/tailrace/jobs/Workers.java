package io.tailrace.jobs;

import io.tailrace.spec.Address;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Which of a job's workers this process runs, and how they find the others. Later releases may add alternatives. */
public sealed interface Workers {
    /** All the workers run in this process, joined by loopback TCP under a secret made for the run. */
    static Workers inProcess(int count) {
        return new InProcess(count);
    }

    /** This process is one worker, and listens on its own entry in {@code peers}. */
    static Workers peers(List<Address> peers, int rank) {
        checkRank(rank, peers.size());
        return peers(peers, rank, peers.get(rank));
    }

    /** This process is one worker, which listens on {@code listen} and is reached at its entry in {@code peers}. */
    static Workers peers(List<Address> peers, int rank, Address listen) {
        return new Peers(peers, rank, listen);
    }

    /**
     * This process is one worker of {@code count}, whose launcher tells it the others' addresses once it has bound
     * {@code listen}, usually on port 0.
     */
    static Workers discovered(int count, int rank, Address listen, Discovery discovery) {
        return new Discovered(count, rank, listen, discovery);
    }

    /** How many workers the whole job has. */
    int count();

    /** Exchanges addresses among the workers. */
    @FunctionalInterface
    interface Discovery {
        /** Publishes this worker's address, waits for the others, and returns every worker's by rank. */
        List<Address> peers(Address own) throws InterruptedException;
    }

    /** See {@link #inProcess}. */
    record InProcess(int count) implements Workers {
        public InProcess {
            if (count < 1 || count > 1024) {
                throw new IllegalArgumentException("A process runs from 1 to 1024 workers, not " + count + ".");
            }
        }
    }

    /** See {@link #peers(List, int, Address)}. */
    record Peers(List<Address> peers, int rank, Address listen) implements Workers {
        public Peers {
            peers = List.copyOf(peers);
            checkRank(rank, peers.size());
            Set<Address> seen = new HashSet<>();
            for (Address peer : peers) {
                if (peer.port() == 0 || !seen.add(peer)) {
                    throw new IllegalArgumentException(
                            "Each peer needs a fixed port of its own, which " + peer + " is not.");
                }
            }
        }

        @Override
        public int count() {
            return peers.size();
        }
    }

    /** See {@link #discovered}. */
    record Discovered(int count, int rank, Address listen, Discovery discovery) implements Workers {
        public Discovered {
            checkRank(rank, count);
        }
    }

    private static void checkRank(int rank, int count) {
        if (rank < 0 || rank >= count) {
            throw new IllegalArgumentException(
                    "Rank " + rank + " is not among the " + count + " workers, whose ranks start at 0.");
        }
    }
}
