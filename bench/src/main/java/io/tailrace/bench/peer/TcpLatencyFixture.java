package io.tailrace.bench.peer;

import io.tailrace.bench.harness.LatencyFixture;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.harness.TaskGroup;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.arrow.vector.FieldVector;

/** The values of a small batch of three 64-bit columns, there and back between two threads on blocking sockets. */
public final class TcpLatencyFixture extends LatencyFixture {
    private static final int COLUMN_BYTES = PING_ROWS * Long.BYTES;

    private final SocketPair sockets = SocketPair.open();
    private final ByteBuffer out = newMessage();
    private final ByteBuffer back = newMessage();

    public TcpLatencyFixture(Input input) throws IOException {
        super(input);
        ByteBuffer echo = newMessage();
        new TaskGroup().start(() -> {
            while (sockets.far().isOpen()) {
                SocketPair.readFully(sockets.far(), echo.clear());
                sockets.far().write(echo);
            }
        });
    }

    private static ByteBuffer newMessage() {
        return ByteBuffer.allocateDirect(3 * COLUMN_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public void run(Round round) throws Exception {
        time(round, (ping, tally) -> {
            out.clear();
            for (FieldVector column : ping.getFieldVectors()) {
                out.put(column.getDataBuffer().nioBuffer(0, COLUMN_BYTES));
            }
            sockets.near().write(out.flip());
            SocketPair.readFully(sockets.near(), back.clear());
            for (int at = 0; at < COLUMN_BYTES; at += Long.BYTES) {
                tally.addRow(back.getLong(at), back.getLong(at + COLUMN_BYTES), back.getLong(at + 2 * COLUMN_BYTES));
            }
        });
    }
}
