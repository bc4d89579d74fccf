package io.tailrace.bench.peer;

import io.tailrace.bench.harness.RowChecksum;
import io.tailrace.bench.input.Input;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightStream;
import org.apache.arrow.flight.NoOpFlightProducer;
import org.apache.arrow.flight.Ticket;

/** A server whose DoGet streams are filled by a thread of the benchmark. DoPut has no back-pressure but spinning. */
final class FlightSender extends NoOpFlightProducer {
    private final Input input;
    private final BlockingQueue<FlightOutput> opened = new LinkedBlockingQueue<>();
    private final List<FlightClient> receivers = new ArrayList<>();

    private FlightSender(Input input) {
        this.input = input;
    }

    static FlightSender start(Input input, int receivers) throws IOException {
        FlightSender sender = new FlightSender(input);
        FlightPair pair = new FlightPair(input.allocator(), sender);
        for (int receiver = 0; receiver < receivers; receiver++) {
            sender.receivers.add(pair.connect());
        }
        return sender;
    }

    @Override
    public void getStream(CallContext context, Ticket ticket, ServerStreamListener listener) {
        opened.add(new FlightOutput(listener, input.schema(), input.allocator()));
    }

    /** Opens a stream from a receiver, and reads it to its end. */
    void read(int receiver, RowChecksum tally) throws Exception {
        FlightStream stream = receivers.get(receiver).getStream(new Ticket(new byte[0]));
        while (stream.next()) {
            tally.add(stream.getRoot());
        }
        stream.close();
    }

    /** Waits for the next stream that {@link #read} opens. */
    FlightOutput nextOutput() throws InterruptedException {
        return opened.take();
    }
}
