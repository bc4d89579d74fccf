package io.tailrace.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.data.Batch;
import io.tailrace.pipeline.DriverContext;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.pipeline.Pipeline;
import io.tailrace.pipeline.Plan;
import io.tailrace.pipeline.Processor;
import io.tailrace.pipeline.SinkOperator;
import io.tailrace.pipeline.SourceOperator;
import io.tailrace.profile.Profile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Address;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A distributed hash join with a runtime filter and a top-N, on three nodes:
 *
 * <pre>
 * SELECT order_id, name, amount FROM orders JOIN customers ON customer_id = id
 * WHERE tier = 0 ORDER BY amount DESC, order_id LIMIT 10
 * </pre>
 */
public final class HashJoin {
    static final long CUSTOMER_COUNT = 100_000;
    static final long ORDER_COUNT = 2_000_000;
    static final int TOP = 10;

    private static final int DRIVERS = 2;
    private static final Schema CUSTOMERS = new Schema(List.of(number("id"), number("tier"), text("name")));
    private static final Schema NAMES = new Schema(List.of(number("id"), text("name")));
    private static final Schema ORDERS =
            new Schema(List.of(number("order_id"), number("customer_id"), number("amount")));
    private static final Schema SALES = new Schema(List.of(number("order_id"), text("name"), number("amount")));

    record Sale(long orderId, String name, long amount) {
        static final Comparator<Sale> BEST_FIRST =
                Comparator.comparingLong(Sale::amount).reversed().thenComparingLong(Sale::orderId);
    }

    record Result(List<Sale> sales, Statistics statistics, Profile profile) {}

    private HashJoin() {}

    public static void main(String[] arguments) throws Exception {
        try (Node a = Node.builder().start();
                Node b = Node.builder().start();
                Node c = Node.builder().start()) {
            Result result = run(List.of(a, b, c));
            result.sales().forEach(System.out::println);
            System.out.println(result.profile());
        }
    }

    /** A thread stands in for each node's process. The first node gets the answer. */
    static Result run(List<Node> nodes) throws Exception {
        List<Address> members = nodes.stream().map(Node::address).toList();
        ExecutorService processes = Executors.newCachedThreadPool();
        try {
            List<Future<Result>> results = new ArrayList<>();
            nodes.forEach(node -> results.add(processes.submit(() -> runShare(node, members))));
            for (Future<Result> result : results) {
                result.get();
            }
            return results.get(0).get();
        } finally {
            processes.shutdown();
        }
    }

    /** What every node does. */
    private static Result runShare(Node node, List<Address> members) throws InterruptedException {
        List<Sale> sales = new ArrayList<>();
        try (DriverExecutor executor = new DriverExecutor(2);
                Query query = node.openQuery("best-sales", members)) {
            Statistics statistics = plan(members, sales::add).run(query, executor);
            Profile profile = query.gatherProfile();
            query.finish();
            return new Result(sales, statistics, profile);
        }
    }

    private static Plan plan(List<Address> nodes, Consumer<Sale> output) {
        Pipeline scanCustomers = Pipeline.from(
                        CUSTOMERS,
                        context -> new Scan(
                                context, CUSTOMERS, CUSTOMER_COUNT, List.of(id -> id, HashJoin::tierOf, id -> id)))
                .filter(batch -> {
                    BigIntVector tiers = numbers(batch, "tier");
                    return row -> tiers.get(row) == 0;
                })
                .project("id", "name")
                .buildFilter("customer ids", "id")
                .toExchange("customers");
        Pipeline scanOrders = Pipeline.from(
                        ORDERS,
                        context -> new Scan(
                                context,
                                ORDERS,
                                ORDER_COUNT,
                                List.of(id -> id, HashJoin::customerOf, HashJoin::amountOf)))
                .drivers(DRIVERS)
                .toExchange("orders");
        Pipeline build =
                Pipeline.fromExchange("customers", NAMES).drivers(DRIVERS).to(Build::new);
        Pipeline probe = Pipeline.fromExchange("orders", ORDERS)
                .drivers(DRIVERS)
                .then(SALES, Probe::new)
                .then(SALES, TopN::new)
                .toExchange("best");
        Pipeline collect = Pipeline.fromExchange("best", SALES)
                .to(context -> SinkOperator.of(batch -> salesOf(batch).forEach(output)));
        return Plan.builder()
                .exchange("customers", NAMES, exchange -> exchange.partitioning(Partitioning.hash("id")))
                .exchange("orders", ORDERS, exchange -> exchange.partitioning(Partitioning.hash("customer_id")))
                .exchange(
                        "best",
                        SALES,
                        exchange -> exchange.partitioning(Partitioning.gather())
                                .mergeBy(List.of(SortKey.descending("amount"), SortKey.ascending("order_id")))
                                .limit(TOP))
                .fragment("scan customers", nodes, scanCustomers)
                .fragment("scan orders", nodes, scanOrders)
                .fragment("join", nodes, probe)
                .feeder("build", "join", build)
                .fragment("collect", nodes.subList(0, 1), collect)
                .applyFilter("customer ids", "orders", List.of("customer_id"), Duration.ofMinutes(1))
                .build();
    }

    /** Both sides are hashed alike down to the driver, so each pair of drivers shares a table that needs no lock. */
    private static final class Table {
        final Map<Long, String> nameOfId = new HashMap<>();
        final CompletableFuture<Void> built = new CompletableFuture<>();

        static Table of(DriverContext context) {
            return context.shared("table " + context.driver(), Table.class, Table::new);
        }
    }

    private static final class Build implements SinkOperator {
        private final Table table;

        Build(DriverContext context) {
            table = Table.of(context);
        }

        @Override
        public void push(Batch batch) {
            try (batch) {
                BigIntVector ids = numbers(batch, "id");
                for (int row = 0; row < batch.rowCount(); row++) {
                    table.nameOfId.put(ids.get(row), nameAt(batch, row));
                }
            }
        }

        @Override
        public void finish() {
            table.built.complete(null);
        }

        @Override
        public boolean isFinished() {
            return table.built.isDone();
        }
    }

    private static final class Probe implements Processor {
        private final DriverContext context;
        private final Table table;
        private final List<Sale> matches = new ArrayList<>();
        private boolean built;
        private boolean inputEnded;

        Probe(DriverContext context) {
            this.context = context;
            table = Table.of(context);
        }

        @Override
        public boolean needsInput() {
            built = table.built.isDone();
            return built && matches.isEmpty();
        }

        @Override
        public CompletableFuture<?> ready() {
            return built ? null : table.built;
        }

        @Override
        public void push(Batch batch) {
            try (batch) {
                BigIntVector orders = numbers(batch, "order_id");
                BigIntVector customers = numbers(batch, "customer_id");
                BigIntVector amounts = numbers(batch, "amount");
                for (int row = 0; row < batch.rowCount(); row++) {
                    String name = table.nameOfId.get(customers.get(row));
                    if (name != null) {
                        matches.add(new Sale(orders.get(row), name, amounts.get(row)));
                    }
                }
            }
        }

        @Override
        public Batch poll() {
            Batch batch = matches.isEmpty() ? null : batchOf(matches, context);
            matches.clear();
            return batch;
        }

        @Override
        public void finish() {
            inputEnded = true;
        }

        @Override
        public boolean isFinished() {
            return inputEnded && matches.isEmpty();
        }
    }

    /** Each driver keeps its best rows and sends them in order, and the exchange merges them. */
    private static final class TopN implements Processor {
        private final DriverContext context;
        private final PriorityQueue<Sale> worstFirst = new PriorityQueue<>(Sale.BEST_FIRST.reversed());
        private boolean inputEnded;

        TopN(DriverContext context) {
            this.context = context;
        }

        @Override
        public void push(Batch batch) {
            try (batch) {
                for (Sale sale : salesOf(batch)) {
                    worstFirst.add(sale);
                    if (worstFirst.size() > TOP) {
                        worstFirst.remove();
                    }
                }
            }
        }

        @Override
        public Batch poll() {
            if (!inputEnded) {
                return null;
            }
            List<Sale> best = worstFirst.stream().sorted(Sale.BEST_FIRST).toList();
            worstFirst.clear();
            return batchOf(best, context);
        }

        @Override
        public void finish() {
            inputEnded = true;
        }

        @Override
        public boolean isFinished() {
            return inputEnded && worstFirst.isEmpty();
        }
    }

    /** Makes up one driver's share of a table, with a function of the row's number for each column. */
    private static final class Scan implements SourceOperator {
        private final DriverContext context;
        private final Schema schema;
        private final List<LongUnaryOperator> columns;
        private final long end;
        private long next;

        Scan(DriverContext context, Schema schema, long rows, List<LongUnaryOperator> columns) {
            this.context = context;
            this.schema = schema;
            this.columns = columns;
            int share = context.instance() * context.drivers() + context.driver();
            int shares = context.instances() * context.drivers();
            next = rows * share / shares;
            end = rows * (share + 1) / shares;
        }

        @Override
        public Batch poll() {
            if (isFinished()) {
                return null;
            }
            int rows = (int) Math.min(4096, end - next);
            VectorSchemaRoot root = VectorSchemaRoot.create(schema, context.allocator());
            for (int column = 0; column < columns.size(); column++) {
                for (int row = 0; row < rows; row++) {
                    long value = columns.get(column).applyAsLong(next + row);
                    if (root.getVector(column) instanceof VarCharVector names) {
                        names.setSafe(row, nameOf(value).getBytes(UTF_8));
                    } else {
                        ((BigIntVector) root.getVector(column)).setSafe(row, value);
                    }
                }
            }
            root.setRowCount(rows);
            next += rows;
            context.report(Statistics.scanned(rows, 0));
            return Batch.of(root);
        }

        @Override
        public boolean isFinished() {
            return next == end;
        }
    }

    static long tierOf(long customer) {
        return customer % 100;
    }

    static String nameOf(long customer) {
        return "Customer " + customer;
    }

    static long customerOf(long order) {
        return order * 7919 % CUSTOMER_COUNT;
    }

    static long amountOf(long order) {
        return order * 104_729 % 999_983;
    }

    private static List<Sale> salesOf(Batch batch) {
        BigIntVector orders = numbers(batch, "order_id");
        BigIntVector amounts = numbers(batch, "amount");
        List<Sale> sales = new ArrayList<>();
        for (int row = 0; row < batch.rowCount(); row++) {
            sales.add(new Sale(orders.get(row), nameAt(batch, row), amounts.get(row)));
        }
        return sales;
    }

    private static Batch batchOf(List<Sale> sales, DriverContext context) {
        VectorSchemaRoot root = VectorSchemaRoot.create(SALES, context.allocator());
        for (int row = 0; row < sales.size(); row++) {
            Sale sale = sales.get(row);
            ((BigIntVector) root.getVector(0)).setSafe(row, sale.orderId());
            ((VarCharVector) root.getVector(1)).setSafe(row, sale.name().getBytes(UTF_8));
            ((BigIntVector) root.getVector(2)).setSafe(row, sale.amount());
        }
        root.setRowCount(sales.size());
        return Batch.of(root);
    }

    private static BigIntVector numbers(Batch batch, String column) {
        return (BigIntVector) batch.root().getVector(column);
    }

    private static String nameAt(Batch batch, int row) {
        return new String(((VarCharVector) batch.root().getVector("name")).get(row), UTF_8);
    }

    private static Field number(String name) {
        return Field.notNullable(name, new ArrowType.Int(64, true));
    }

    private static Field text(String name) {
        return Field.notNullable(name, ArrowType.Utf8.INSTANCE);
    }
}
