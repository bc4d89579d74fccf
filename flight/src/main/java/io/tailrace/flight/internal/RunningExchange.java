package io.tailrace.flight.internal;

import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.spec.Exchange;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * An exchange that is running. Its receivers are open from the start, so that it can spill for readers that come late.
 *
 * @param schema as clients see it
 */
record RunningExchange(Schema schema, Query query, Exchange exchange, List<Receiver> receivers) {
    static RunningExchange open(Schema schema, Query query, Exchange exchange) {
        return new RunningExchange(
                schema,
                query,
                exchange,
                IntStream.range(0, exchange.receivers().size())
                        .mapToObj(receiver -> query.openReceiver(exchange, receiver))
                        .toList());
    }

    Sink openSink(int sender) {
        return query.openSink(exchange, sender);
    }

    Source source(int partition) {
        int drivers = exchange.driversPerReceiver();
        return receivers.get(partition / drivers).source(partition % drivers);
    }
}
