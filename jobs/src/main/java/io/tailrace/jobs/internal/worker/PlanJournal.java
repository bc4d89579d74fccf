package io.tailrace.jobs.internal.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;

/**
 * The decisions that went into the plan of a job with a checkpoint, in order: listings, types, samples, the clock. One
 * process records them as it plans. Every other process, and every later run, goes through the same planning code and
 * is given the recorded results, so it reaches the same plan without reading the rows. Outside planning, and in a job
 * with no checkpoint, each step simply runs. For the thread that plans.
 */
public final class PlanJournal {
    private enum Mode {
        OFF,
        RECORDING,
        REPLAYING
    }

    private static final class JsonHolder {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    private final List<Decision> decisions = new ArrayList<>();
    private final List<Listing> listings = new ArrayList<>();
    private volatile Mode mode = Mode.OFF;
    private int replayed;

    /** A step's name, and its result as JSON. */
    public record Decision(String step, String json) {}

    /** A table's inputs as the user named them, and a digest of their files' names and versions. */
    public record Listing(List<String> inputs, String version) {}

    /** Planning did not go as it was recorded. */
    public static final class MismatchException extends RuntimeException {
        private static final long serialVersionUID = 1L;

        public MismatchException(String what) {
            super(what);
        }
    }

    /** From now on, steps run and are appended. */
    public void record() {
        mode = Mode.RECORDING;
    }

    /** From now on, steps are skipped. The decisions start with those that this journal already has. */
    public void replay(List<Decision> recorded) {
        replayed = decisions.size();
        decisions.addAll(recorded.subList(replayed, recorded.size()));
        mode = Mode.REPLAYING;
    }

    public void stop() {
        mode = Mode.OFF;
    }

    public List<Decision> decisions() {
        return List.copyOf(decisions);
    }

    public List<Listing> listings() {
        return List.copyOf(listings);
    }

    /** Runs a step whose only effect is its result, or returns what it gave when the plan was made. */
    public <T> T settle(String name, Class<T> type, Callable<T> step) throws Exception {
        return mode == Mode.OFF ? step.call() : JsonHolder.MAPPER.readValue(json(name, step), type);
    }

    /** Like {@link #settle}, for a list. */
    public <T> List<T> settleList(String name, Class<T> type, Callable<List<T>> step) throws Exception {
        return mode == Mode.OFF
                ? step.call()
                : JsonHolder.MAPPER.readerForListOf(type).readValue(json(name, step));
    }

    /** Throws a {@link MismatchException} with this label unless the text is what it was when the plan was made. */
    public void expect(String label, String text) throws Exception {
        String digest = digest(text);
        if (!settle(label, String.class, () -> digest).equals(digest)) {
            throw new MismatchException(label);
        }
    }

    /** Remembers the version of some inputs, so that a later run can tell whether they have changed. */
    public void addListing(List<String> inputs, Supplier<String> version) {
        if (mode == Mode.RECORDING) {
            listings.add(new Listing(inputs, version.get()));
        }
    }

    private String json(String name, Callable<?> step) throws Exception {
        if (mode == Mode.REPLAYING) {
            if (replayed == decisions.size() || !decisions.get(replayed).step().equals(name)) {
                throw new MismatchException("the steps of planning");
            }
            return decisions.get(replayed++).json();
        }
        // A replay skips the steps within this one too.
        mode = Mode.OFF;
        try {
            String json = JsonHolder.MAPPER.writeValueAsString(step.call());
            decisions.add(new Decision(name, json));
            return json;
        } finally {
            mode = Mode.RECORDING;
        }
    }

    /** 32 hexadecimal digits, which differ for different texts. */
    public static String digest(String text) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)), 0, 16);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JRE has SHA-256.", e);
        }
    }
}
