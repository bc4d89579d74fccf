package io.tailrace.bench.harness;

import io.tailrace.bench.input.Input;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.vector.VectorSchemaRoot;

/** The life of one launch: a round that checks every value, rounds that warm up, and rounds that count. */
public final class Rounds {
    private static final String REPORT = "measured: ";

    /** Warming up goes on while the JIT compiler works for more than this share of the time. */
    private static final double QUIET_COMPILER = 0.1;

    private static final Duration COLD_TIME = Duration.ofSeconds(3);

    private static final int FEWEST_STRETCHES = 2;
    private static final int MOST_STRETCHES = 20;

    private final Fixture fixture;
    private final List<VectorSchemaRoot> pass;
    private final long bytesPerPass;

    private Rounds(Fixture fixture, List<VectorSchemaRoot> pass) {
        this.fixture = fixture;
        this.pass = pass;
        bytesPerPass = pass.stream().mapToLong(Input::valueBytes).sum();
    }

    /**
     * The main method of a JVM that {@link InMemoryCandidate} launched. It ends the JVM, with whatever the fixture left
     * running.
     */
    public static void report(String[] arguments, Fixture.Factory factory) {
        report(() -> {
            Input input = Input.read(Path.of(arguments[0]));
            return measure(factory.start(input), input, Double.parseDouble(arguments[1]));
        });
    }

    /** The same for the first seconds of a system, counted from before it is started. */
    public static void reportCold(String[] arguments, Fixture.Factory factory) {
        report(() -> measureCold(factory, Input.read(Path.of(arguments[0])), COLD_TIME));
    }

    private static void report(Callable<Measurement> launch) {
        try {
            System.out.println(REPORT + launch.call().toLine());
            System.exit(0);
        } catch (Throwable failure) {
            failure.printStackTrace(System.err);
            System.exit(1);
        }
    }

    static Measurement readReport(String output) {
        return Measurement.parse(output.lines()
                .filter(line -> line.startsWith(REPORT))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("The launch reported nothing: " + output))
                .substring(REPORT.length()));
    }

    /** Returns the median round, and throws if any round delivered the wrong rows. */
    static Measurement measure(Fixture fixture, Input input, double seconds) throws Exception {
        Rounds rounds = new Rounds(fixture, fixture.pass(input));
        rounds.run(new Round(1, true), rounds.expected(true));
        RowChecksum expected = rounds.expected(false);

        int passes = rounds.warmUp(expected, seconds);
        List<Measurement> measured = new ArrayList<>();
        do {
            measured.add(rounds.run(new Round(passes, false), expected));
        } while (measured.stream().mapToDouble(Measurement::seconds).sum() < seconds);
        return Measurement.median(measured);
    }

    /** Counts the rows that have arrived after this time. The passes that had begun then must still arrive whole. */
    static Measurement measureCold(Fixture.Factory factory, Input input, Duration time) throws Exception {
        RowChecksum onePass = new RowChecksum(false);
        input.batches().forEach(onePass::add);
        long bytes = input.batches().stream().mapToLong(Input::valueBytes).sum();
        Round round = Round.openEnded();
        round.startClock();
        CompletableFuture<Measurement> measured = CompletableFuture.supplyAsync(
                () -> round.cutOff((double) bytes / onePass.rows()),
                CompletableFuture.delayedExecutor(time.toNanos(), TimeUnit.NANOSECONDS));
        factory.start(input).run(round);
        round.verify(onePass, bytes);
        return measured.get();
    }

    /** Runs stretches of half the time to measure. Returns how many passes make a round of the right length. */
    private int warmUp(RowChecksum expected, double seconds) throws Exception {
        double roundSeconds = Math.min(seconds, fixture.roundSeconds());
        double passSeconds = roundSeconds;
        int rounds = 0;
        boolean compiling = true;
        for (int stretch = 0;
                rounds < fixture.warmUpRounds() || stretch < (compiling ? MOST_STRETCHES : FEWEST_STRETCHES);
                stretch++) {
            double compiledBefore = JitMonitor.seconds();
            double spent = 0;
            for (; spent < seconds / 2; rounds++) {
                // Short rounds bring the compiler to the code that starts and ends one sooner.
                int passes = (int) Math.max(1, Math.round(roundSeconds / 2 / passSeconds));
                double took = run(new Round(passes, false), expected).seconds();
                JitMonitor.catchUp();
                spent += took;
                passSeconds = took / passes;
            }
            compiling = JitMonitor.seconds() - compiledBefore > spent * QUIET_COMPILER;
        }
        return (int) Math.max(1, Math.round(roundSeconds / passSeconds));
    }

    private RowChecksum expected(boolean thorough) {
        RowChecksum tally = new RowChecksum(thorough);
        pass.forEach(tally::add);
        return tally;
    }

    private Measurement run(Round round, RowChecksum expected) throws Exception {
        round.startClock();
        fixture.run(round);
        round.stopClock();
        Measurement measured = round.verify(expected, bytesPerPass);
        if (Boolean.getBoolean("bench.rounds")) {
            System.err.printf(
                    "%,.0f rows/s; %.2f s of compiling so far%n", measured.rowsPerSecond(), JitMonitor.seconds());
        }
        return measured;
    }
}
