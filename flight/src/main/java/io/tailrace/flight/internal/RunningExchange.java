package io.tailrace.flight.internal;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.Receiver;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.QueryOptions;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * An exchange that is running. Its receivers are open from the start, so that it can spill for readers that come late.
 *
 * @param schema as clients see it
 */
record RunningExchange(Schema schema, Query query, Exchange exchange, List<Receiver> receivers) {
    /** The catalog's expiry ends stalls, and can say which clients are missing. */
    private static final QueryOptions OPTIONS =
            QueryOptions.builder().noStallTimeout().build();

    private static final AtomicLong QUERIES = new AtomicLong();

    static RunningExchange open(ExchangeRequest request, Schema schema, Node node) {
        Exchange exchange = request.exchange(schema, node.address());
        Query query =
                node.openQuery(request.name() + "#" + QUERIES.incrementAndGet(), List.of(node.address()), OPTIONS);
        try {
            return new RunningExchange(
                    schema,
                    query,
                    exchange,
                    IntStream.range(0, exchange.receivers().size())
                            .mapToObj(receiver -> query.openReceiver(exchange, receiver))
                            .toList());
        } catch (RuntimeException e) {
            query.close();
            throw e;
        }
    }

    Sink openSink(int sender) {
        return query.openSink(exchange, sender);
    }

    Source source(int partition) {
        int drivers = exchange.driversPerReceiver();
        return receivers.get(partition / drivers).source(partition % drivers);
    }
}
