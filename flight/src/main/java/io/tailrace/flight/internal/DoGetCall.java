package io.tailrace.flight.internal;

import static java.util.Objects.requireNonNull;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.tailrace.Source;
import io.tailrace.data.Batch;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.vector.types.pojo.Schema;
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
        Source source = null;
        try {
            awaitDone(exchange.started);
            Schema schema = exchange.started.join();
            source = exchange.rows.read(schema, partition);
            BatchEncoder encoder = new BatchEncoder(schema, call::sendMessage);
            call.sendHeaders(new Metadata());
            encoder.writeSchema();
            sendParked(exchange, partition);
            if (source != null) {
                send(exchange, encoder, source);
            }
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
        exchange.rows.parked.discard(partition);
        if (source != null) {
            source.close();
        }
        exchange.readerDone(partition);
    }

    private void sendParked(HostedExchange exchange, int partition) throws InterruptedException {
        ParkedRows parked = exchange.rows.parked;
        while (parked.has(partition)) {
            await(() -> call.isReady() && !call.isCancelled());
            ParkedRows.Entry batch = parked.poll(partition);
            if (batch != null) {
                tookRows = true;
                batch.messages().forEach(call::sendMessage);
                services.counters().rowsGot().add(batch.rows());
                exchange.touch();
            }
        }
        // A failure discards the parked rows, which must not look like their end.
        if (exchange.failure.isDone()) {
            throw exchange.failure.join().asRuntimeException();
        }
    }

    private void send(HostedExchange exchange, BatchEncoder encoder, Source source) throws InterruptedException {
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
