package io.tailrace.jobs.internal.worker;

import io.tailrace.Sink;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;

/** Builds exchanges with the settings that all of a job's exchanges share. */
public record JobExchanges(List<Address> members, Compression compression) {
    /** Passing a batch to DuckDB takes as long as copying thousands of rows. */
    private static final int BATCH_ROWS = 1 << 15;

    /** Nobody waits for a job's first rows, and a reader that pauses for DuckDB must not send half-filled batches. */
    private static final Duration FLUSH_DELAY = Duration.ofSeconds(1);

    /** An exchange from all the workers to all of them. */
    public Exchange.Builder allToAll(String name, Schema schema) {
        return Exchange.builder(name, schema)
                .senders(members)
                .receivers(members)
                .batchRows(BATCH_ROWS)
                .flushDelay(FLUSH_DELAY)
                .compression(compression);
    }

    /** Borrows the reader, and finishes the sink. */
    public static void send(ArrowReader rows, Sink sink) throws IOException, InterruptedException {
        while (sink.wantsInput() && rows.loadNextBatch()) {
            sink.write(rows.getVectorSchemaRoot(), rows);
        }
        sink.finish();
    }

    /** Builds an exchange, and refuses the job if a column cannot be carried or cannot be a key. */
    public static Exchange build(Exchange.Builder exchange) {
        return JobErrors.refuseIfInvalid(exchange::build);
    }
}
