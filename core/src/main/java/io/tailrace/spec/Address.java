package io.tailrace.spec;

/**
 * Where a node listens. Addresses are compared as written, and a name is resolved anew for each connection.
 *
 * @param host a name, or an IPv4 or IPv6 address without brackets
 * @param port 0 asks a node to pick a free port
 */
public record Address(String host, int port) {
    public Address {
        if (host.isBlank()) {
            throw new IllegalArgumentException("An address needs a host, as in 127.0.0.1:" + port + ".");
        }
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException("Port " + port + " of " + host + " is not between 0 and 65535.");
        }
    }

    /** A port on {@code 127.0.0.1}. */
    public static Address loopback(int port) {
        return new Address("127.0.0.1", port);
    }

    /** Reads {@code host:port} or {@code [IPv6]:port}. */
    public static Address parse(String text) {
        int colon = text.lastIndexOf(':');
        String host = text.substring(0, Math.max(colon, 0));
        String port = text.substring(colon + 1);
        boolean bracketed = host.startsWith("[") && host.endsWith("]");
        if (host.isEmpty() || !port.matches("[0-9]{1,5}") || (host.contains(":") && !bracketed)) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not an address: write HOST:PORT, or [HOST]:PORT for IPv6.");
        }
        return new Address(bracketed ? host.substring(1, host.length() - 1) : host, Integer.parseInt(port));
    }

    /** The form that {@link #parse} reads. */
    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
