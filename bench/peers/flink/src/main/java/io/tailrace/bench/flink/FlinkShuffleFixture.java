package io.tailrace.bench.flink;

import static java.util.Objects.requireNonNull;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.Rounds;
import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.input.Input;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.typeutils.ValueTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Two senders and eight receivers on two task managers in this process. Four receivers are on each, so half of the rows
 * cross Netty. The clock runs from the first row to the last, which leaves out the job's deployment.
 */
public final class FlinkShuffleFixture implements Fixture {
    private static final int SENDERS = 2;
    private static final int RECEIVERS = 8;

    /** Flink serialises its operators, so they find the round here. */
    private static final AtomicReference<@Nullable Job> RUNNING = new AtomicReference<>();

    private final Input input;
    private final MiniCluster cluster;

    private record Job(Input input, Round round, CyclicBarrier start, AtomicInteger receiving) {}

    private FlinkShuffleFixture(Input input) throws Exception {
        this.input = input;
        Configuration configuration = new Configuration();
        configuration.setString("rest.bind-port", "0");
        for (String key :
                new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host"
                }) {
            configuration.setString(key, "127.0.0.1");
        }
        configuration.setString("taskmanager.memory.network.min", "256m");
        configuration.setString("taskmanager.memory.network.max", "256m");
        configuration.setString("taskmanager.memory.segment-size", System.getProperty("flink.segment", "128k"));
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration)
                .setCommonBindAddress("127.0.0.1")
                .setNumTaskManagers(SENDERS)
                .setNumSlotsPerTaskManager(RECEIVERS / SENDERS)
                .build());
        cluster.start();
    }

    public static void main(String[] arguments) {
        Rounds.report(arguments, FlinkShuffleFixture::new);
    }

    @Override
    public int warmUpRounds() {
        return 3;
    }

    @Override
    public double roundSeconds() {
        return 1;
    }

    @Override
    public void run(Round round) throws Exception {
        RUNNING.set(new Job(input, round, new CyclicBarrier(SENDERS, round::startClock), new AtomicInteger(RECEIVERS)));
        StreamExecutionEnvironment environment = new StreamExecutionEnvironment();
        environment.getConfig().enableObjectReuse();
        environment.setParallelism(SENDERS);
        Partitioner<Integer> given = (partition, partitions) -> partition;
        // Small integers are cached, so choosing the partition in the selector boxes nothing.
        KeySelector<NarrowRow, Integer> byHash =
                row -> (int) ((((row.key * 0x9E3779B97F4A7C15L) >>> 32) * RECEIVERS) >>> 32);
        environment
                .fromSequence(1, SENDERS)
                .transform("send", new ValueTypeInfo<>(NarrowRow.class), new Sender())
                .partitionCustom(given, byHash)
                .transform("receive", Types.LONG, new Receiver())
                .setParallelism(RECEIVERS);
        cluster.executeJobBlocking(environment.getStreamGraph().getJobGraph());
    }

    /** Emits its share in one tight loop, which costs less than any of Flink's source interfaces. */
    private static final class Sender extends AbstractStreamOperator<NarrowRow>
            implements OneInputStreamOperator<Long, NarrowRow>, BoundedOneInput {
        private static final long serialVersionUID = 1;

        @Override
        public void processElement(StreamRecord<Long> ignored) {}

        @Override
        public void endInput() throws Exception {
            Job job = requireNonNull(RUNNING.get());
            int sender = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            StreamRecord<NarrowRow> reused = new StreamRecord<>(new NarrowRow());
            job.start().await();
            for (int pass = 0; pass < job.round().passes(); pass++) {
                job.input().share(sender, SENDERS).forEach(batch -> emit(batch, reused));
            }
        }

        private void emit(VectorSchemaRoot batch, StreamRecord<NarrowRow> reused) {
            BigIntVector keys = (BigIntVector) batch.getVector(0);
            BigIntVector counts = (BigIntVector) batch.getVector(1);
            Float8Vector amounts = (Float8Vector) batch.getVector(2);
            NarrowRow row = reused.getValue();
            for (int index = 0; index < batch.getRowCount(); index++) {
                row.key = keys.get(index);
                row.count = counts.get(index);
                row.amount = amounts.get(index);
                output.collect(reused);
            }
        }
    }

    private static final class Receiver extends AbstractStreamOperator<Long>
            implements OneInputStreamOperator<NarrowRow, Long>, BoundedOneInput {
        private static final long serialVersionUID = 1;

        private transient @Nullable RowChecksum tally;

        @Override
        public void open() {
            tally = requireNonNull(RUNNING.get()).round().newTally();
        }

        @Override
        public void processElement(StreamRecord<NarrowRow> element) {
            NarrowRow row = element.getValue();
            requireNonNull(tally).addRow(row.key, row.count, Double.doubleToRawLongBits(row.amount));
        }

        @Override
        public void endInput() {
            Job job = requireNonNull(RUNNING.get());
            if (job.receiving().decrementAndGet() == 0) {
                job.round().stopClock();
            }
        }
    }
}
