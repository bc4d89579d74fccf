package io.tailrace.bench.exchange;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.bench.input.Input;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.apache.arrow.vector.types.pojo.Schema;

/** Nodes in this process. */
final class Cluster {
    private final List<Node> nodes = new ArrayList<>();
    private final Schema schema;

    Cluster(Input input, int size, Link link) throws Exception {
        schema = input.schema();
        for (int rank = 0; rank < size; rank++) {
            nodes.add(link.start(Node.builder().allocator(input.allocator())));
        }
    }

    List<Address> addresses() {
        return nodes.stream().map(Node::address).toList();
    }

    /** An exchange of the input's rows from one rank to another. */
    Exchange gather(String name, int from, int to) {
        return Exchange.builder(name, schema)
                .partitioning(Partitioning.gather())
                .senders(List.of(nodes.get(from).address()))
                .receivers(List.of(nodes.get(to).address()))
                .build();
    }

    /** Opens a new query, and returns each member's part by rank. */
    List<Query> openQuery() {
        return openQuery(UUID.randomUUID().toString(), addresses());
    }

    List<Query> openQuery(String id, List<Address> members) {
        return nodes.stream().map(node -> node.openQuery(id, members)).toList();
    }

    static void finish(List<Query> queries) throws InterruptedException, ExecutionException {
        CompletableFuture.allOf(queries.stream().map(Query::finishAsync).toArray(CompletableFuture<?>[]::new))
                .get();
        queries.forEach(Query::close);
    }
}
