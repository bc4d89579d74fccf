package io.tailrace.bench.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.JitMonitor;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.harness.Round;
import io.tailrace.bench.input.Input;
import io.tailrace.pipeline.DriverExecutor;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * The shuffle of {@link ShuffleFixture}, with its two senders in a process of their own. That process prints its nodes'
 * ports, then answers each line of a query's id and passes with the CPU time that it took, and ends with its input.
 */
public final class TwoProcessFixture implements Fixture {
    private static final int LANES = 8;

    private final Input input;
    private final ShuffleFixture.Shape shape;
    private final Cluster receivers;
    private final List<Address> members = new ArrayList<>();
    private final PrintStream requests;
    private final BufferedReader replies;
    private final DriverExecutor executor = ShuffleFixture.newExecutor();

    public TwoProcessFixture(Input input, String key, boolean sharedMemory) throws Exception {
        this.input = input;
        shape = shape(key);
        receivers = new Cluster(input, 2, sharedMemory ? Link.SAME_HOST : Link.LOOPBACK);
        List<String> command = JvmLauncher.likeThisOne(TwoProcessFixture.class);
        command.addAll(List.of(input.file().toString(), key));
        receivers.addresses().forEach(address -> command.add("" + address.port()));
        Process senders = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        requests = new PrintStream(senders.getOutputStream(), true, UTF_8);
        replies = new BufferedReader(new InputStreamReader(senders.getInputStream(), UTF_8));
        members.add(Address.loopback((int) reply()));
        members.add(Address.loopback((int) reply()));
        members.addAll(receivers.addresses());
    }

    private static ShuffleFixture.Shape shape(String key) {
        return new ShuffleFixture.Shape(key, 4, LANES, Compression.AUTO);
    }

    /** Skips what the JVM itself prints. */
    private long reply() throws IOException {
        for (String line = replies.readLine(); line != null; line = replies.readLine()) {
            if (line.matches("\\d+")) {
                return Long.parseLong(line);
            }
        }
        throw new IOException("The senders' process has ended.");
    }

    @Override
    public void run(Round round) throws Exception {
        String id = UUID.randomUUID().toString();
        requests.println(id + " " + round.passes());
        ShuffleFixture.execute(
                ShuffleFixture.plan(input, shape, members, round), receivers.openQuery(id, members), executor);
        round.stopClock();
        round.addCpuNanos(reply());
    }

    /** The harness watches only this process's compiler. The other catches up after each round. */
    @Override
    public int warmUpRounds() {
        return 12;
    }

    /** The senders' process. Takes the input, the key and the receivers' ports. */
    public static void main(String[] arguments) {
        try {
            send(
                    Input.read(Path.of(arguments[0])),
                    arguments[1],
                    Stream.of(arguments).skip(2));
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace(System.err);
            System.exit(1);
        }
    }

    private static void send(Input input, String key, Stream<String> ports) throws Exception {
        Cluster senders = new Cluster(input, 2, Link.SAME_HOST);
        senders.addresses().forEach(address -> System.out.println(address.port()));
        List<Address> members = new ArrayList<>(senders.addresses());
        ports.forEach(port -> members.add(Address.loopback(Integer.parseInt(port))));
        DriverExecutor executor = ShuffleFixture.newExecutor();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            int space = line.indexOf(' ');
            Round round = new Round(Integer.parseInt(line.substring(space + 1)), false);
            long cpuNanos = Round.processCpuNanos();
            ShuffleFixture.execute(
                    ShuffleFixture.plan(input, shape(key), members, round),
                    senders.openQuery(line.substring(0, space), members),
                    executor);
            long spent = Round.processCpuNanos() - cpuNanos;
            JitMonitor.catchUp();
            System.out.println(spent);
        }
    }
}
