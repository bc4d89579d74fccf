package io.tailrace.jobs.internal.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.storage.LockedFolder;
import io.tailrace.jobs.internal.worker.Collectives;
import io.tailrace.spec.Address;
import io.tailrace.spec.QueryOptions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The first step of a job's workers: they check that they run the same job, and rank 0 gives it an id. */
final class Rendezvous {
    private static final int MAX_LABEL_CHARS = 120;

    private record Handshake(String jobId, Map<String, String> identity) {}

    private Rendezvous() {}

    /** Returns the job's query. */
    static Query open(String name, Node node, List<Address> members, Map<String, String> identity, QueryOptions options)
            throws Exception {
        Map<String, String> labels = new LinkedHashMap<>();
        identity.forEach((label, text) -> labels.put(label, abbreviate(text)));
        List<Handshake> all;
        try (Query bootstrap = node.openQuery(name, members, options)) {
            all = new Collectives(bootstrap)
                    .allGather("identity", Handshake.class, () -> new Handshake(LockedFolder.newId(), labels));
            bootstrap.finish();
        }
        for (int rank = 1; rank < all.size(); rank++) {
            compare(all.get(0).identity(), all.get(rank).identity(), rank, members);
        }
        return node.openQuery(all.get(0).jobId(), members, options);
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

    /** Short enough for a message, and different for different texts. */
    private static String abbreviate(String text) {
        if (text.length() <= MAX_LABEL_CHARS && !text.contains("\n")) {
            return text;
        }
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
            return text.substring(0, Math.min(text.length(), MAX_LABEL_CHARS / 2))
                            .replaceAll("\\s+", " ") + "... (digest "
                    + HexFormat.of().formatHex(digest, 0, 12) + ")";
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JRE has SHA-256.", e);
        }
    }
}
