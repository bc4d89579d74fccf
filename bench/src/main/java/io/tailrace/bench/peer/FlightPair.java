package io.tailrace.bench.peer;

import io.grpc.netty.NettyChannelBuilder;
import java.io.IOException;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightProducer;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.Location;
import org.apache.arrow.memory.BufferAllocator;

/** A Flight server and clients of it, on loopback, with the settings under which they were fastest. */
final class FlightPair {
    private static final String HOST = "127.0.0.1";
    private static final int WINDOW_BYTES = Integer.getInteger("flight.window", 4 << 20);
    private static final int QUEUED_BYTES = Integer.getInteger("flight.queued", 2 << 20);

    private final BufferAllocator allocator;
    private final FlightServer server;

    FlightPair(BufferAllocator allocator, FlightProducer producer) throws IOException {
        this.allocator = allocator;
        server = FlightServer.builder(allocator, Location.forGrpcInsecure(HOST, 0), producer)
                .backpressureThreshold(QUEUED_BYTES)
                .build()
                .start();
    }

    /** A client with a connection of its own. */
    FlightClient connect() {
        NettyChannelBuilder channel = NettyChannelBuilder.forAddress(HOST, server.getPort())
                .usePlaintext()
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .flowControlWindow(WINDOW_BYTES);
        if (Boolean.parseBoolean(System.getProperty("flight.direct", "true"))) {
            channel.directExecutor();
        }
        return FlightGrpcUtils.createFlightClient(allocator, channel.build());
    }
}
