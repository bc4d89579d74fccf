package io.tailrace.flight.internal;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.base.Throwables;
import io.grpc.DecompressorRegistry;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.error.PortInUseException;
import io.tailrace.spec.Address;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Set;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/** The gateway's gRPC server. gRPC's callbacks run on its event loops, and none of them waits. */
public final class GrpcServer implements AutoCloseable {
    private static final long PING_SECONDS = 30;
    private static final long LINGER_SECONDS = 3;

    private final Server server;
    private final Address address;

    public GrpcServer(Address listen, AccessControl access, GatewayBudget budget, GatewayServices services) {
        NettyServerBuilder builder = NettyServerBuilder.forAddress(new InetSocketAddress(listen.host(), listen.port()))
                .directExecutor()
                .addService(service(services))
                .intercept(authenticator(access, services.counters()))
                // Sizes are checked as the bytes arrive, which gRPC's own compression would hide.
                .addStreamTracerFactory(InboundMessageTracer.factory(services.incoming()))
                .addStreamTracerFactory(StreamResetter.FACTORY)
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .decompressorRegistry(DecompressorRegistry.emptyInstance())
                .flowControlWindow(budget.streamBytes())
                // Pings find the client whose host has vanished without closing its connection.
                .keepAliveTime(PING_SECONDS, SECONDS)
                .keepAliveTimeout(PING_SECONDS, SECONDS)
                .permitKeepAliveTime(1, SECONDS)
                .permitKeepAliveWithoutCalls(true);
        access.sslContext().ifPresent(builder::sslContext);
        try {
            server = builder.build().start();
        } catch (IOException e) {
            Throwable root = Throwables.getRootCause(e);
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "Cannot listen on " + listen + " (" + root.getMessage() + ").",
                    PortInUseException.classify(root));
        }
        address = new Address(listen.host(), server.getPort());
    }

    private static ServerServiceDefinition service(GatewayServices services) {
        ServerServiceDefinition.Builder service = ServerServiceDefinition.builder(FlightServiceGrpc.SERVICE_NAME)
                .addMethod(
                        FlightServiceGrpc.getDoPutMethod().toBuilder(
                                        FlightMessage.DETACHING, ProtoUtils.marshaller(PutResult.getDefaultInstance()))
                                .build(),
                        (call, headers) -> services.streams().start(new DoPutCall(call, services)))
                .addMethod(
                        FlightServiceGrpc.getDoGetMethod(),
                        (call, headers) -> services.streams().start(new DoGetCall(call, services)));
        Set<String> streams = Set.of(
                FlightServiceGrpc.getDoPutMethod().getFullMethodName(),
                FlightServiceGrpc.getDoGetMethod().getFullMethodName());
        new ControlCalls(services.catalog())
                .bindService().getMethods().stream()
                        .filter(method ->
                                !streams.contains(method.getMethodDescriptor().getFullMethodName()))
                        .forEach(service::addMethod);
        return service.build();
    }

    private static ServerInterceptor authenticator(AccessControl access, GatewayCounters counters) {
        return new ServerInterceptor() {
            @Override
            public <I, O> ServerCall.Listener<I> interceptCall(
                    ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
                if (access.admits(headers)) {
                    return next.startCall(call, headers);
                }
                counters.refusedCalls().increment();
                call.close(
                        Status.UNAUTHENTICATED.withDescription(
                                "The token is wrong or missing: send the header 'authorization: Bearer TOKEN'."),
                        new Metadata());
                return new ServerCall.Listener<>() {};
            }
        };
    }

    public Address address() {
        return address;
    }

    /** Gives clients a few seconds to receive the status of their calls. */
    @Override
    @SuppressWarnings("CheckReturnValue") // Either way, nothing more can be done.
    public void close() {
        boolean interrupted = Thread.interrupted();
        try {
            server.shutdown().awaitTermination(LINGER_SECONDS, SECONDS);
            server.shutdownNow().awaitTermination(LINGER_SECONDS, SECONDS);
        } catch (InterruptedException e) {
            server.shutdownNow();
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
