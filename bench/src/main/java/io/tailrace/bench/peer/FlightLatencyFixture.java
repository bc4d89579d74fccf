package io.tailrace.bench.peer;

import io.tailrace.bench.harness.LatencyFixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightDescriptor;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.vector.VectorSchemaRoot;

/** A small batch there and back on one open DoExchange. */
public final class FlightLatencyFixture extends LatencyFixture {
    private final VectorSchemaRoot outgoing;
    private final FlightClient.ExchangeReaderWriter exchange;

    public FlightLatencyFixture(Input input) throws IOException {
        super(input);
        outgoing = VectorSchemaRoot.create(input.schema(), input.allocator());
        exchange = new FlightPair(input.allocator(), new Echo()).connect().doExchange(FlightDescriptor.path("echo"));
        exchange.getWriter().start(outgoing);
    }

    @Override
    public void run(Round round) throws Exception {
        time(round, (ping, tally) -> {
            Input.load(ping, outgoing);
            exchange.getWriter().putNext();
            if (exchange.getReader().next()) {
                tally.add(exchange.getReader().getRoot());
            }
        });
    }

    private static final class Echo extends NoOpFlightProducer {
        @Override
        public void doExchange(CallContext context, FlightStream reader, ServerStreamListener writer) {
            writer.start(reader.getRoot());
            while (reader.next()) {
                writer.putNext();
            }
            writer.completed();
        }
    }
}
