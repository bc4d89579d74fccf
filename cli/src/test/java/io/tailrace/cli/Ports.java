package io.tailrace.cli;

import static java.util.stream.Collectors.joining;

import io.tailrace.spec.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Loopback addresses for workers. */
final class Ports {
    /** Below the range from which the system picks, so that no outgoing connection takes one in the meantime. */
    private static final AtomicInteger NEXT =
            new AtomicInteger(20_000 + (int) (ProcessHandle.current().pid() % 100) * 100);

    private Ports() {}

    static List<Address> free(int count) {
        List<Address> found = new ArrayList<>();
        while (found.size() < count) {
            try (ServerSocket probe = new ServerSocket(NEXT.getAndIncrement(), 1, InetAddress.getLoopbackAddress())) {
                found.add(Address.loopback(probe.getLocalPort()));
            } catch (IOException taken) {
                // The next may be free.
            }
        }
        return found;
    }

    static String peers(List<Address> addresses) {
        return addresses.stream().map(Address::toString).collect(joining(","));
    }
}
