package io.tailrace.bench.flink;

import java.io.IOException;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.types.Value;

/** A mutable row that serialises itself, so that Flink boxes none of its fields. */
public final class NarrowRow implements Value {
    private static final long serialVersionUID = 1;

    long key;
    long count;
    double amount;

    @Override
    public void write(DataOutputView out) throws IOException {
        out.writeLong(key);
        out.writeLong(count);
        out.writeDouble(amount);
    }

    @Override
    public void read(DataInputView in) throws IOException {
        key = in.readLong();
        count = in.readLong();
        amount = in.readDouble();
    }
}
