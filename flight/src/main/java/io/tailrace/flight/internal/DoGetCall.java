package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.jspecify.annotations.Nullable;

/**
 * One partition's DoGet. It takes a batch only when the last has left for the client. A reader that disconnects wants
 * no more, and the rest of its partition is discarded; if it had been sent no rows yet, another may take its place.
 */
final class DoGetCall extends StreamCall<Ticket, FlightData> {
    private volatile @Nullable Ticket ticket;

    private boolean tookRows;

    DoGetCall(ServerCall<Ticket, FlightData> call, GatewayServices services) {
        super(call, services);
    }

    @Override
    protected void serve() throws InterruptedException {
        awaitFirstMessage(() -> ticket != null);
        String text = ticket == null ? "" : requireNonNull(ticket).getTicket().toStringUtf8();
        int slash = text.lastIndexOf('/');
        if (slash < 0) {
            throw GrpcStatuses.invalid(
                    "DoGet takes a ticket of the exchange's name and the partition's number, such as x/0.");
        }
        HostedExchange exchange = services.catalog().find(text.substring(0, slash));
        int partition = exchange.claimReader(text.substring(slash + 1));
        stopWith(exchange);
        try {
            awaitDone(exchange.started);
            RunningExchange running = exchange.started.join();
            send(exchange, running, running.source(partition));
        } catch (InterruptedException | RuntimeException | Error e) {
            if (!call.isCancelled() || exchange.failure.isDone()) {
                exchange.fail(GrpcStatuses.of(e));
                throw exchange.failure.getNow(GrpcStatuses.of(e)).asRuntimeException();
            }
            if (!tookRows) {
                exchange.readerWithdrew(partition);
                return;
            }
        }
        exchange.started.join().source(partition).close();
        exchange.readerDone(partition);
    }

    private void send(HostedExchange exchange, RunningExchange running, Source source) throws InterruptedException {
        BatchEncoder encoder = new BatchEncoder(running.schema(), call::sendMessage);
        call.sendHeaders(new Metadata());
        encoder.writeSchema();
        while (!source.isFinished()) {
            await(() -> call.isReady() && !call.isCancelled());
            try (Batch batch = source.poll()) {
                if (batch == null) {
                    awaitDone(source.ready());
                } else {
                    tookRows = true;
                    encoder.write(batch);
                    services.counters().rowsGot().add(batch.rowCount());
                    exchange.touch();
                }
            }
        }
    }

    @Override
    public void onMessage(Ticket message) {
        ticket = message;
        wake();
    }
}
