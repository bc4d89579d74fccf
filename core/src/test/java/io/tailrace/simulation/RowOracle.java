package io.tailrace.simulation;

import static org.assertj.core.api.Assertions.fail;

import io.tailrace.HotKeySampler;
import io.tailrace.Partitioner;
import io.tailrace.data.Batch;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.testing.Columns;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Makes one exchange's rows, and holds each row that is read against what was written. */
final class RowOracle {
    static final Schema SCHEMA = new Schema(List.of(
            Field.nullable("k", new ArrowType.Int(64, true)),
            Field.nullable("id", new ArrowType.Int(64, true)),
            Field.nullable("text", ArrowType.Utf8.INSTANCE)));

    static final int HUGE_ROW_BYTES = 9000;

    /** The keys 1 and 2. */
    static final HotKeys HOT_KEYS = hotKeys();

    private record Row(int sender, long key, int textLength) {}

    final Exchange exchange;
    final List<Address> senders;

    /** The member that counts open senders, or null if they are listed. */
    final Address counter;

    private boolean counted;

    private final boolean hugeRows;
    private final boolean anyPartition;
    private final List<Row> rows = new ArrayList<>();
    private final long[] lastKeys;

    /** For each partition, the rows that it is owed. Round robin may pay anywhere, so it has one account. */
    private final List<BitSet> owed = new ArrayList<>();

    /** For each account, the drivers that have not reported the end. One that closes early never does. */
    private final int[] unfinishedDrivers;

    private final Map<List<Integer>, Integer> lastRead = new HashMap<>();
    private int unfinishedSinks;

    /** Rows that any one partition may get. */
    private final BitSet owedAnywhere = new BitSet();

    private int unfinishedDriversInAll;

    private static HotKeys hotKeys() {
        try (BufferAllocator allocator = new RootAllocator();
                Batch keys = Columns.batch(Columns.longs(allocator, "k", 1, 2))) {
            return HotKeySampler.hotKeysOf(keys.root(), keys.dictionaries(), new double[2]);
        }
    }

    RowOracle(Exchange exchange, List<Address> senders, Address counter, boolean hugeRows) {
        this.senders = senders;
        this.counter = counter;
        counted = counter == null;
        unfinishedDriversInAll = exchange.receivers().size() * exchange.driversPerReceiver();
        this.exchange = exchange;
        this.hugeRows = hugeRows;
        anyPartition = exchange.partitioning() instanceof Partitioning.RoundRobin
                || exchange.partitioning() instanceof Partitioning.FollowCredit;
        lastKeys = new long[senders.size()];
        unfinishedDrivers = new int[anyPartition ? 1 : exchange.partitions()];
        for (int account = 0; account < unfinishedDrivers.length; account++) {
            owed.add(new BitSet());
            unfinishedDrivers[account] =
                    exchange.receivers().size() * exchange.driversPerReceiver() / unfinishedDrivers.length;
        }
    }

    boolean hasHugeRows() {
        return hugeRows;
    }

    void counted() {
        counted = true;
    }

    void sinkPlanned() {
        unfinishedSinks++;
    }

    void sinkFinished() {
        unfinishedSinks--;
    }

    /** A sender's next rows, whose keys ascend. */
    Batch write(int sender, boolean firstOfSink, int count, Random random, BufferAllocator allocator) {
        int first = rows.size();
        for (int row = 0; row < count; row++) {
            lastKeys[sender] += random.nextInt(3);
            boolean huge = hugeRows && random.nextInt(40) == 0;
            rows.add(new Row(sender, lastKeys[sender], random.nextInt(huge ? HUGE_ROW_BYTES : 40)));
        }
        VarCharVector text = new VarCharVector("text", allocator);
        text.allocateNew(64, Math.max(1, count));
        for (int row = 0; row < count; row++) {
            if (rows.get(first + row).textLength() > 0) {
                text.setSafe(row, new byte[rows.get(first + row).textLength()]);
            }
        }
        text.setValueCount(count);
        Batch batch = Columns.batch(
                Columns.longs(
                        allocator, "k", count, row -> rows.get(first + row).key()),
                Columns.longs(allocator, "id", count, row -> first + row),
                text);
        Partitioning partitioning = exchange.partitioning();
        if (!partitioning.columns().isEmpty()) {
            int[] partitions =
                    Partitioner.hash(partitioning.columns(), owed.size()).partition(batch.root());
            for (int row = 0; row < count; row++) {
                int id = first + row;
                boolean hot = rows.get(id).key() == 1 || rows.get(id).key() == 2;
                boolean nullOrAny = rows.get(id).textLength() == 0 || (firstOfSink && row == 0);
                if (partitioning instanceof Partitioning.SpreadHotKeys && hot) {
                    owedAnywhere.set(id);
                } else if ((partitioning instanceof Partitioning.ReplicateHotKeys && hot)
                        || (partitioning instanceof Partitioning.ReplicateNullsAndAny && nullOrAny)) {
                    owed.forEach(account -> account.set(id));
                } else {
                    owed.get(partitions[row]).set(id);
                }
            }
        } else {
            owed.forEach(account -> account.set(first, first + count));
        }
        return batch;
    }

    private int account(int receiver, int driver) {
        if (anyPartition) {
            return 0;
        }
        return exchange.isDriverLevel() ? receiver * exchange.driversPerReceiver() + driver : receiver;
    }

    void read(int receiver, int driver, Batch batch) {
        BigIntVector keys = (BigIntVector) batch.root().getVector(0);
        BigIntVector ids = (BigIntVector) batch.root().getVector(1);
        VarCharVector text = (VarCharVector) batch.root().getVector(2);
        BitSet account = owed.get(account(receiver, driver));
        require(batch.rowCount() > 0 && batch.rowCount() <= exchange.batchRows(), "a batch has a wrong size");
        for (int place = 0; place < batch.rowCount(); place++) {
            int id = (int) ids.get(place);
            require(account.get(id) || owedAnywhere.get(id), "a row came twice, or to the wrong partition");
            account.clear(id);
            owedAnywhere.clear(id);
            Row row = rows.get(id);
            require(row.key() == keys.get(place) && row.textLength() == text.getValueLength(place), "a row changed");
            if (exchange.keepsOrder()) {
                Integer last = lastRead.put(List.of(receiver, driver, row.sender()), id);
                require(last == null || last < id, "a sender's rows changed order");
            }
            if (exchange.isMerging()) {
                require(counted, "a merge yielded a row before it had the count");
                Integer last = lastRead.put(List.of(receiver), id);
                Row before = last == null ? row : rows.get(last);
                require(
                        before.key() < row.key() || (before.key() == row.key() && before.sender() <= row.sender()),
                        "the merge is out of order");
            }
        }
    }

    /** The driver's source says that it has had all its rows. */
    void finished(int receiver, int driver) {
        int account = account(receiver, driver);
        require(counted, "a source finished before its senders were counted");
        require(--unfinishedDriversInAll > 0 || owedAnywhere.isEmpty(), "a hot key's row was lost");
        require(unfinishedSinks == 0, "a source finished before every sink had");
        require(--unfinishedDrivers[account] > 0 || owed.get(account).isEmpty(), "a short result looks complete");
    }

    private void require(boolean addToLedgers, String breach) {
        if (!addToLedgers) {
            fail("In " + exchange + ", " + breach);
        }
    }
}
