package io.tailrace.jobs.internal.input.arrow;

import io.tailrace.internal.gather.RowCopier;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.arrow.BatchReader;
import io.tailrace.jobs.internal.arrow.ForwardingReader;
import io.tailrace.jobs.internal.duckdb.DuckDbErrors;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.DuckDbTypeSupport;
import io.tailrace.jobs.internal.duckdb.RowSchema;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Runs a query in DuckDB over some columns of one batch, so that the other columns keep their Arrow types. */
final class BatchQuery {
    private final RowSchema columns;
    private final RowCopier copier;
    private final UnaryOperator<String> query;
    private final WorkerContext context;

    /** The rows of a query, all in the loaded batch. */
    static final class Result extends ForwardingReader {
        private final DuckDbSession session;

        private Result(ArrowReader rows, DuckDbSession session, WorkerContext context) {
            super(rows, context.allocator());
            this.session = session;
        }

        @Override
        protected void release() {
            session.close();
        }
    }

    /**
     * @param fields the columns as in an IPC message, under the names that the query uses
     * @param query gives the query for a SELECT of the columns. It yields a row for each of theirs, in order.
     */
    BatchQuery(List<Field> fields, UnaryOperator<String> query, WorkerContext context) {
        columns = RowSchema.of(new Schema(fields));
        DuckDbTypeSupport.checkReadable(columns.schema());
        copier = ValidatingBatchCopier.copierOf(columns.schema());
        this.query = query;
        this.context = context;
    }

    /** Refuses a query that cannot run. */
    List<List<String>> describe() {
        try (DuckDbSession session = context.duckDb().session()) {
            String select =
                    session.register(new BatchReader(columns.schema(), context.allocator(), () -> null), columns);
            return session.texts("DESCRIBE " + query.apply(select));
        }
    }

    /** Borrows the vectors, of which there is at least one row. The caller closes the result. */
    Result run(List<FieldVector> vectors, DictionaryProvider dictionaries, int from, int rows) throws IOException {
        List<Field> fields = RowSchema.rename(
                vectors.stream().map(FieldVector::getField).toList(), vectors.size(), columns.names()::get);
        VectorSchemaRoot batch =
                new VectorSchemaRoot(fields, vectors, vectors.get(0).getValueCount());
        Supplier<ArrowReader> copy = () -> {
            AtomicBoolean given = new AtomicBoolean();
            return new BatchReader(
                    columns.schema(),
                    context.allocator(),
                    () -> given.getAndSet(true)
                            ? null
                            : copier.copy(batch, dictionaries, null, from, rows, context.allocator()));
        };
        try {
            return run(copy.get(), rows);
        } catch (JobException e) {
            if (DuckDbErrors.is(e, DuckDbErrors.Kind.LOST_MESSAGE)) {
                // A statement that does not stream its result keeps the message.
                try (DuckDbSession session = context.duckDb().session()) {
                    session.execute(
                            "CREATE TEMP TABLE failure AS " + query.apply(session.register(copy.get(), columns)));
                }
            }
            throw e;
        }
    }

    private Result run(ArrowReader once, int rows) throws IOException {
        DuckDbSession session = context.duckDb().session();
        Result result = null;
        try {
            session.execute("SET SESSION preserve_insertion_order = true");
            result = new Result(session.query(query.apply(session.register(once, columns)), rows), session, context);
            if (!result.loadNextBatch() || result.getVectorSchemaRoot().getRowCount() != rows) {
                throw JobException.failed("DuckDB did not return the " + rows + " rows of an Arrow batch together.");
            }
            return result;
        } catch (IOException | RuntimeException e) {
            try (session) {
                if (result != null) {
                    result.close();
                }
            }
            throw e;
        }
    }
}
