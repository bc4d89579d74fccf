package io.tailrace.testing;

import java.util.Random;
import java.util.SplittableRandom;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Runs a property on fixed seeds. {@code -Dseed=N} runs one seed, and {@code -Dseeds=K} runs K times as many. */
public final class Seeds {
    private Seeds() {}

    public static <T> T oneOf(Random random, T[] choices) {
        return choices[random.nextInt(choices.length)];
    }

    public static void forEach(int count, ThrowingConsumer<Random> property) {
        Long only = Long.getLong("seed");
        long end = only != null ? only + 1 : count * Long.getLong("seeds", 1);
        for (long seed = only != null ? only : 0; seed < end; seed++) {
            try {
                property.accept(new Random(new SplittableRandom(seed).nextLong()));
            } catch (Throwable e) {
                throw new AssertionError("Failed with -Dseed=" + seed + ": " + e.getMessage(), e);
            }
        }
    }
}
