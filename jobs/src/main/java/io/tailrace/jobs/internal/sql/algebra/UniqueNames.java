package io.tailrace.jobs.internal.sql.algebra;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Hands out names that differ from one another in any case, and are made of lower-case letters, digits and underscores. */
public final class UniqueNames {
    private static final int MAX_STEM_LENGTH = 48;
    private static final Pattern OTHER_CHARACTERS = Pattern.compile("[^a-z0-9]+");

    private final Set<String> taken = new HashSet<>();
    private final Map<String, Integer> lastSuffix = new HashMap<>();

    public void reserve(String name) {
        taken.add(name.toLowerCase(Locale.ROOT));
    }

    /** A new name that resembles the hint. */
    public String next(String hint) {
        String stem = OTHER_CHARACTERS
                .matcher(hint.toLowerCase(Locale.ROOT))
                .replaceAll("_")
                .replaceFirst("_$", "");
        stem = stem.isEmpty() ? "_" : stem.substring(0, Math.min(stem.length(), MAX_STEM_LENGTH));
        String name = stem;
        while (!taken.add(name)) {
            name = stem + "_" + (lastSuffix.merge(stem, 1, Integer::sum) + 1);
        }
        return name;
    }
}
