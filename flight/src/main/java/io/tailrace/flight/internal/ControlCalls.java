package io.tailrace.flight.internal;

import com.google.protobuf.ByteString;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.function.Supplier;
import org.apache.arrow.flight.impl.Flight.Action;
import org.apache.arrow.flight.impl.Flight.ActionType;
import org.apache.arrow.flight.impl.Flight.Criteria;
import org.apache.arrow.flight.impl.Flight.Empty;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.FlightEndpoint;
import org.apache.arrow.flight.impl.Flight.FlightInfo;
import org.apache.arrow.flight.impl.Flight.Result;
import org.apache.arrow.flight.impl.Flight.SchemaResult;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.vector.types.pojo.Schema;

/** The calls that carry no rows: creating, cancelling, listing and describing exchanges. */
final class ControlCalls extends FlightServiceGrpc.FlightServiceImplBase {
    private static final List<ActionType> ACTIONS = List.of(
            ActionType.newBuilder()
                    .setType("create")
                    .setDescription("Makes an exchange from JSON such as " + ExchangeRequest.EXAMPLE + ".")
                    .build(),
            ActionType.newBuilder()
                    .setType("cancel")
                    .setDescription("Fails the exchange of this name, and discards its rows.")
                    .build());

    private final ExchangeCatalog catalog;

    ControlCalls(ExchangeCatalog catalog) {
        this.catalog = catalog;
    }

    @Override
    public void doAction(Action action, StreamObserver<Result> client) {
        String body = action.getBody().toStringUtf8();
        respond(client, () -> switch (action.getType()) {
            case "create" ->
                List.of(Result.newBuilder()
                        .setBody(report(catalog.create(ExchangeRequest.parse(body))))
                        .build());
            case "cancel" -> {
                catalog.cancel(body);
                yield List.of();
            }
            default ->
                throw GrpcStatuses.error(
                        Status.UNIMPLEMENTED,
                        "There is no action '" + action.getType() + "': the actions are create and cancel.");
        });
    }

    @Override
    public void listActions(Empty request, StreamObserver<ActionType> client) {
        respond(client, () -> ACTIONS);
    }

    @Override
    public void listFlights(Criteria criteria, StreamObserver<FlightInfo> client) {
        respond(client, () -> catalog.open().stream().map(ControlCalls::info).toList());
    }

    @Override
    public void getFlightInfo(FlightDescriptor descriptor, StreamObserver<FlightInfo> client) {
        respond(client, () -> List.of(info(find(descriptor))));
    }

    @Override
    public void getSchema(FlightDescriptor descriptor, StreamObserver<SchemaResult> client) {
        respond(
                client,
                () -> List.of(SchemaResult.newBuilder()
                        .setSchema(schema(find(descriptor)))
                        .build()));
    }

    private HostedExchange find(FlightDescriptor descriptor) {
        if (descriptor.getPathCount() != 1) {
            throw GrpcStatuses.invalid("An exchange is described by a path of its name alone, such as [\"x\"].");
        }
        return catalog.find(descriptor.getPath(0));
    }

    /** An endpoint with no location is read from the server that described it. */
    private static FlightInfo info(HostedExchange exchange) {
        ExchangeRequest request = exchange.request;
        FlightInfo.Builder info = FlightInfo.newBuilder()
                .setFlightDescriptor(FlightDescriptor.newBuilder()
                        .setType(FlightDescriptor.DescriptorType.PATH)
                        .addPath(request.name()))
                .setSchema(schema(exchange))
                .setTotalRecords(-1)
                .setTotalBytes(-1)
                .setAppMetadata(report(exchange));
        for (int partition = 0; partition < request.partitions(); partition++) {
            info.addEndpoint(FlightEndpoint.newBuilder()
                    .setTicket(
                            Ticket.newBuilder().setTicket(ByteString.copyFromUtf8(request.name() + "/" + partition))));
        }
        return info.build();
    }

    /** It has no columns until the first sender has called. */
    private static ByteString schema(HostedExchange exchange) {
        Schema schema = exchange.started.getNow(new Schema(List.of()));
        return ByteString.copyFrom(schema.serializeAsMessage());
    }

    private static ByteString report(HostedExchange exchange) {
        return ByteString.copyFromUtf8(exchange.report().toString());
    }

    private static <T> void respond(StreamObserver<T> client, Supplier<List<T>> work) {
        List<T> responses;
        try {
            responses = work.get();
        } catch (RuntimeException e) {
            client.onError(GrpcStatuses.of(e).asRuntimeException());
            return;
        }
        responses.forEach(client::onNext);
        client.onCompleted();
    }
}
