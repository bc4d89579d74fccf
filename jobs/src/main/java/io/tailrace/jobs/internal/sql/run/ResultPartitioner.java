package io.tailrace.jobs.internal.sql.run;

import static java.util.stream.Collectors.joining;

import io.tailrace.RangeSampler;
import io.tailrace.RangeSampler.FrequentKeys;
import io.tailrace.Sink;
import io.tailrace.Source;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.OrderByClause;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.duckdb.SqlText;
import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import io.tailrace.jobs.internal.sql.plan.StageExchange;
import io.tailrace.jobs.internal.worker.JobExchanges;
import io.tailrace.jobs.internal.worker.Task;
import io.tailrace.jobs.internal.worker.Worker;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import io.tailrace.spec.SplitPoints;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.stream.IntStream;
import org.apache.arrow.vector.ipc.ArrowReader;

/**
 * Cuts a result into files that keep its order. Each worker stores its rows in a table, and gets a run of the files, in
 * proportion to those rows. Rows that are yet to be sorted first go to the worker that has their range of the keys.
 */
final class ResultPartitioner {
    private static final String ROWS = "tailrace result rows";
    private static final String SORTED_ROWS = "tailrace sorted result rows";
    private static final String EXCHANGE = "ranges of the result";
    private static final int SAMPLE_ROWS = 20_000;

    private final Worker worker;
    private final int files;
    private final int maxBatchRows;

    /**
     * One worker's part of a result.
     *
     * @param table its rows, in order
     */
    record Share(ResultQuery table, long rows, int firstFile, int files) {
        /** The rows of one of its files, counted from 0. */
        String select(int file) {
            return table.select() + " WHERE rowid >= " + firstRow(file) + " AND rowid < " + firstRow(file + 1);
        }

        private long firstRow(int file) {
            return rows / files * file + Math.min(file, rows % files);
        }
    }

    ResultPartitioner(Worker worker, int files, int maxBatchRows) {
        this.worker = worker;
        this.files = files;
        this.maxBatchRows = maxBatchRows;
    }

    /** For a result that worker 0 has all of. */
    Share whole(DuckDbSession session, ResultQuery result) {
        ResultQuery table = result.materializeAs(session, ROWS);
        return new Share(table, table.count(session), 0, files);
    }

    /**
     * A collective step, for a result of which each worker has a part.
     *
     * @param keys the result's last columns, by which to sort it, and which are then left out
     */
    Share spread(DuckDbSession session, ResultQuery result, List<SortKey> keys) throws Exception {
        ResultQuery stored = result.materializeAs(session, ROWS);
        ResultQuery table = keys.isEmpty() ? stored : sortByRanges(session, stored, keys);
        List<Long> rows = worker.collectives().allGather("result rows", Long.class, () -> table.count(session));
        int[] shares = allot(rows);
        int rank = worker.context().rank();
        return new Share(table, rows.get(rank), Arrays.stream(shares, 0, rank).sum(), shares[rank]);
    }

    /** How many files each worker writes. There are at least as many as workers. */
    private int[] allot(List<Long> rows) {
        int[] shares = rows.stream().mapToInt(count -> count > 0 ? 1 : 0).toArray();
        Queue<Integer> largestFilesFirst = new PriorityQueue<>(
                Comparator.comparingDouble(rank -> -rows.get(rank) / (double) Math.max(1, shares[rank])));
        IntStream.range(0, shares.length).forEach(largestFilesFirst::add);
        for (int left = files - Arrays.stream(shares).sum(); left > 0; left--) {
            int rank = largestFilesFirst.remove();
            shares[rank]++;
            largestFilesFirst.add(rank);
        }
        return shares;
    }

    private ResultQuery sortByRanges(DuckDbSession session, ResultQuery stored, List<SortKey> keys) throws Exception {
        List<String> types = stored.rowSchema().sqlTypes();
        List<String> names =
                IntStream.range(0, types.size()).mapToObj(SqlText::positional).toList();
        String sent = IntStream.range(0, types.size())
                .mapToObj(i -> new SqlColumn(names.get(i), types.get(i)).exchangeExpression())
                .collect(joining(", ", "SELECT ", stored.from()));
        RowSchema schema = new RowSchema(session.schema(sent), names, types);
        long bufferBytes = StageExchange.bufferBytes(2, worker.context());
        Exchange exchange = JobExchanges.build(worker.exchanges()
                .allToAll(EXCHANGE, schema.schema())
                .partitioning(Partitioning.range(splitPoints(session, stored, schema, keys)))
                .sinkBufferBytes(bufferBytes)
                .receiverBufferBytes(bufferBytes));
        int rank = worker.context().rank();
        Source source = worker.query().openReceiver(exchange, rank).source(0);
        Sink sink = worker.query().openSink(exchange, rank);
        int width = names.size() - keys.size();
        Task send = () -> {
            try (DuckDbSession own = worker.context().duckDb().session();
                    ArrowReader rows = StreamingResultReader.open(
                            own, sent, schema, maxBatchRows, worker.context().allocator())) {
                while (rows.loadNextBatch()) {
                    sink.write(rows.getVectorSchemaRoot());
                }
            }
            sink.finish();
        };
        Task sort = () -> {
            try (DuckDbSession own = worker.context().duckDb().session()) {
                own.execute("SET SESSION preserve_insertion_order = true");
                own.execute("CREATE OR REPLACE TABLE " + SqlText.identifier(SORTED_ROWS) + " AS SELECT "
                        + String.join(", ", names.subList(0, width)) + " FROM ("
                        + own.register(source.asReader(), schema) + ")" + OrderByClause.of(keys, SqlText::identifier));
            }
        };
        worker.tasks().runAll(List.of(send, sort));
        session.execute("DROP TABLE " + SqlText.identifier(ROWS));
        return new ResultQuery(
                stored.rowSchema()
                        .withNames(stored.rowSchema().names().subList(0, width))
                        .visible(),
                " FROM " + SqlText.identifier(SORTED_ROWS));
    }

    private SplitPoints splitPoints(DuckDbSession session, ResultQuery stored, RowSchema schema, List<SortKey> keys)
            throws IOException, InterruptedException {
        int workers = worker.context().workers();
        RangeSampler sampler = RangeSampler.of(schema.schema(), keys, workers);
        double weight = Math.max(1, stored.count(session) / (double) SAMPLE_ROWS);
        String columns = keys.stream().map(SortKey::column).collect(joining(", "));
        try (ArrowReader sample =
                session.query("SELECT " + columns + stored.from() + " WHERE random() * " + weight + " < 1")) {
            while (sample.loadNextBatch()) {
                sampler.add(sample.getVectorSchemaRoot(), sample, weight);
            }
        }
        return sampler.gather(worker.query(), EXCHANGE, FrequentKeys.SPREAD, allot(Collections.nCopies(workers, 1L)));
    }
}
