package io.tailrace.jobs.internal.launch;

import io.tailrace.Node;
import io.tailrace.jobs.Workers;
import io.tailrace.spec.Address;
import java.security.SecureRandom;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * One worker's place in a job.
 *
 * @param rank its rank
 * @param configureNode gives its node an address
 * @param discovery finds the others
 */
record WorkerSlot(int rank, Consumer<Node.Builder> configureNode, Workers.Discovery discovery) {
    /** The slots of the workers that this process runs. */
    static List<WorkerSlot> of(Workers workers) {
        if (workers instanceof Workers.Peers fixed) {
            Address own = fixed.peers().get(fixed.rank());
            return List.of(new WorkerSlot(
                    fixed.rank(), node -> node.listen(fixed.listen()).advertise(own), bound -> fixed.peers()));
        }
        if (workers instanceof Workers.Discovered found) {
            return List.of(new WorkerSlot(found.rank(), node -> node.listen(found.listen()), found.discovery()));
        }
        byte[] secret = new byte[32];
        new SecureRandom().nextBytes(secret);
        Address[] addresses = new Address[workers.count()];
        CountDownLatch bound = new CountDownLatch(addresses.length);
        return IntStream.range(0, addresses.length)
                .mapToObj(rank -> new WorkerSlot(rank, node -> node.secret(secret), own -> {
                    addresses[rank] = own;
                    bound.countDown();
                    bound.await();
                    return List.of(addresses);
                }))
                .toList();
    }
}
