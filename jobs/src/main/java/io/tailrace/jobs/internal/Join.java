package io.tailrace.jobs.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The meeting of a job's workers: they check that they run the same job, and rank 0 gives it an id. */
final class Join {
    private static final int LONGEST_SHOWN = 120;

    private Join() {}

    /** Returns the job's query. */
    static Query open(Node node, List<Address> members, Map<String, String> identity, QueryOptions options)
            throws InterruptedException {
        List<String> own = new ArrayList<>(List.of(ClaimedFolder.newId()));
        identity.forEach((label, text) -> own.addAll(List.of(label, abridged(text))));
        List<List<String>> all;
        try (Query meeting = node.openQuery("job", members, options)) {
            all = meeting.allGather("identity", Texts.encode(own)).stream()
                    .map(Texts::decode)
                    .toList();
            meeting.finish();
        }
        for (int rank = 1; rank < all.size(); rank++) {
            compare(labelled(all.get(0)), labelled(all.get(rank)), rank, members);
        }
        return node.openQuery(all.get(0).get(0), members, options);
    }

    private static void compare(Map<String, String> first, Map<String, String> other, int rank, List<Address> members) {
        Set<String> labels = new LinkedHashSet<>(first.keySet());
        labels.addAll(other.keySet());
        for (String label : labels) {
            if (!Objects.equals(first.get(label), other.get(label))) {
                throw JobException.refused("The workers differ in " + label + ": worker 0 (" + members.get(0) + ") has "
                        + first.getOrDefault(label, "none") + ", but worker " + rank + " (" + members.get(rank)
                        + ") has "
                        + other.getOrDefault(label, "none")
                        + "; start them all with the same command on the same files.");
            }
        }
    }

    private static Map<String, String> labelled(List<String> texts) {
        Map<String, String> identity = new LinkedHashMap<>();
        for (int i = 1; i + 1 < texts.size(); i += 2) {
            identity.put(texts.get(i), texts.get(i + 1));
        }
        return identity;
    }

    /** Short enough for a message, and different for different texts. */
    private static String abridged(String text) {
        if (text.length() <= LONGEST_SHOWN && !text.contains("\n")) {
            return text;
        }
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
            return text.substring(0, Math.min(text.length(), LONGEST_SHOWN / 2)).replaceAll("\\s+", " ")
                    + "... (digest " + HexFormat.of().formatHex(digest, 0, 12) + ")";
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JRE has SHA-256.", e);
        }
    }
}
