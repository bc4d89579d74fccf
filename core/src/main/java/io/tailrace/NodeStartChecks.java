package io.tailrace;

import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.spec.Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.Buffer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;

/** What must hold before a node starts. Each fault would otherwise be noticed late, or never. */
final class NodeStartChecks {
    private NodeStartChecks() {}

    static void checkArrowCanRun() {
        checkArrowVersion();
        Module arrow = BufferAllocator.class.getModule();
        if (!Buffer.class.getModule().isOpen("java.nio", arrow)) {
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "Apache Arrow needs the JVM flag --add-opens=java.base/java.nio="
                            + (arrow.isNamed() ? arrow.getName() + "," : "") + "ALL-UNNAMED.");
        }
        try {
            new RootAllocator(0).close();
        } catch (LinkageError e) {
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "Apache Arrow has no working allocator: add org.apache.arrow:arrow-memory-unsafe to the class path.",
                    e);
        }
    }

    /** It looks for a class that came with Arrow 18, because a shaded jar has no manifest to give the version. */
    private static void checkArrowVersion() {
        try {
            Class.forName(
                    "org.apache.arrow.vector.complex.RunEndEncodedVector", false, FieldVector.class.getClassLoader());
        } catch (ClassNotFoundException e) {
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "Tailrace needs Apache Arrow 18 or later, and the class path has an older one.",
                    e);
        }
    }

    static void checkListenAddress(Address address, boolean mayBePublic) {
        InetAddress host;
        try {
            host = InetAddress.getByName(address.host());
        } catch (UnknownHostException e) {
            throw new ExchangeException(
                    Kind.CONFIGURATION, "Cannot listen on " + address + ": its name does not resolve.", e);
        }
        if (!host.isLoopbackAddress() && !mayBePublic) {
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "Listening on " + address + " would let anyone on the network in: set a secret or TLS, or choose "
                            + "to be insecure.");
        }
    }
}
