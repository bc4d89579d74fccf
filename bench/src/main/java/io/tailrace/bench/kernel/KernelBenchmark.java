package io.tailrace.bench.kernel;

import io.tailrace.bench.harness.LaunchSettings;
import io.tailrace.bench.input.Input;
import io.tailrace.bench.input.Workload;
import io.tailrace.internal.block.BufferPool;
import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** What the kernels' benchmarks share. Each call handles one batch, and the score is nanoseconds for a row. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(Workload.BATCH_ROWS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters, and then calls the set-up.
public abstract class KernelBenchmark {
    static final DictionaryProvider NO_DICTIONARIES = new DictionaryProvider.MapDictionaryProvider();

    @Param({"NARROW", "WIDE", "NESTED"})
    public Workload workload;

    Input input;
    BlockLayout layout;

    private final BufferPool pool = new BufferPool(64 << 20);
    private int turn;

    @Setup
    public void readInput() throws IOException {
        String data = System.getProperty("bench.data", LaunchSettings.home() + "/target/data");
        input = Input.read(workload.file(Path.of(data)));
        layout = ExchangeKernels.layout(exchange(1));
        pool.keepIdleBuffers(true);
        prepare();
    }

    abstract void prepare();

    final Exchange exchange(int lanes) {
        return Exchange.builder("kernel", input.schema())
                .partitioning(Partitioning.hash(workload.key()))
                .senders(List.of(Address.loopback(1)))
                .receivers(List.of(Address.loopback(1)))
                .driversPerReceiver(lanes)
                .build();
    }

    /** The batches come in turn, so each is read from memory and not from a cache. */
    final VectorSchemaRoot nextBatch() {
        turn = (turn + 1) % input.batches().size();
        return input.batches().get(turn);
    }

    final ArrowBuf allocate(int bytes) {
        return pool.allocate(input.allocator(), bytes);
    }
}
