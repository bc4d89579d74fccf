package io.tailrace.jobs.internal.input;

import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.fetch.ChunkedGather;
import io.tailrace.jobs.internal.input.fetch.Concurrently;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the objects that an {@code s3://} name, prefix or glob stands for, by the rules of {@link InputFileFinder}. */
final class ObjectFinder {
    private static final int FIRST_KEY_SEGMENT = "s3://bucket".split("/", -1).length;
    private static final Pattern TABLE_LOG =
            Pattern.compile("/(?:(_delta_log)/|(\\.hoodie)/|metadata/[^/]*\\.metadata\\.json(?:\\.gz)?$)");

    /** An Iceberg table's metadata folder also holds its manifests. */
    private static final int MAX_METADATA_KEYS = 1000;

    /** How the name of the object starts that a job holds while it commits its result. */
    private static final String COMMIT_LEASE = "_tailrace_commit-";

    private final Storage storage;
    private final String input;

    /**
     * What one input names.
     *
     * @param root the deepest folder that the input names with no wildcard, other than a {@code key=value} one
     * @param objects in name order
     */
    record Found(String root, List<StoredObject> objects) {}

    private ObjectFinder(Storage storage, String input) {
        this.storage = storage;
        this.input = input;
    }

    /** A collective step. Worker 0 also lists the inputs again before the commit, and fails the job if one has changed. */
    static List<Found> findOnFirstWorker(List<String> inputs, WorkerContext context) {
        // Another tool's URL may hold keys, which must not reach a peer or a message.
        if (inputs.stream().anyMatch(input -> !input.matches("(?s)s3://[\\w.-]+(/.*)?"))) {
            throw JobException.refused(
                    "An S3 input is s3://bucket/prefix, with only a bucket's name before the first slash:"
                            + " give keys in the AWS_ variables.");
        }
        return context.withPeers(
                Map.of("the input", String.join(", ", inputs)),
                worker -> ChunkedGather.concat(worker, "listing", Found.class, () -> {
                    List<Found> all = new ArrayList<>();
                    context.progress().enter("listing the input");
                    for (String input : context.rank() == 0 ? inputs : List.<String>of()) {
                        context.keepAlive();
                        all.add(new ObjectFinder(context.s3(), input).findAndWatch(context));
                    }
                    return all;
                }));
    }

    private Found findAndWatch(WorkerContext context) throws IOException {
        Found found = find();
        AtomicBoolean closed = new AtomicBoolean();
        context.onClose(() -> closed.set(true));
        context.addInputCheck(() -> {
            if (!closed.get()) {
                checkUnchanged(found);
            }
        });
        return found;
    }

    private void checkUnchanged(Found found) {
        try {
            Set<StoredObject> now = new HashSet<>(list().objects());
            for (StoredObject object : found.objects()) {
                if (!now.contains(object)) {
                    throw StorageException.changed(object.location());
                }
            }
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }

    private Found find() throws IOException {
        Found listed = list();
        String folder = listed.root();
        if (listed.objects().isEmpty()) {
            throw JobException.refused("There are no input files in " + input + ": check the path.");
        }
        if (!isOneObject(listed)) {
            refuseEnclosingTable(folder, !folder.equals(asFolder(input)));
        }
        while (depth(folder) > FIRST_KEY_SEGMENT && nameOf(folder).indexOf('=') > 0) {
            folder = parentOf(folder);
        }
        return new Found(folder, listed.objects());
    }

    private boolean isOneObject(Found listed) {
        return listed.objects().get(0).location().equals(input);
    }

    /** A name is first taken as it is written, and only then as a glob. */
    private Found list() throws IOException {
        Optional<StoredObject> exact = storage.find(input);
        if (exact.isPresent() && !isAlsoFolder(exact.get())) {
            return new Found(parentOf(input), List.of(exact.get()));
        }
        List<StoredObject> below = storage.list(asFolder(input));
        Matcher wildcard = InputFileFinder.WILDCARD.matcher(input);
        if (!below.isEmpty() || !wildcard.find()) {
            return matching(asFolder(input), below, List.of());
        }
        String prefix = input.substring(0, wildcard.start());
        String root = prefix.substring(0, prefix.lastIndexOf('/') + 1);
        return matching(
                root,
                storage.list(prefix),
                List.of(input.substring(root.length()).split("/")));
    }

    /** An empty object may mark the folder of its name. Any other leaves it unclear which of the two is meant. */
    private boolean isAlsoFolder(StoredObject object) throws IOException {
        if (listIfAllowed(asFolder(input), 1).isEmpty()) {
            return false;
        }
        if (object.bytes() > 0) {
            throw JobException.refused(input
                    + " is both an object and a folder: end it with a slash for the folder, or rename the object.");
        }
        return true;
    }

    /** A key may be allowed to list only the input's own prefix, or nothing. */
    private List<StoredObject> listIfAllowed(String prefix, int limit) throws IOException {
        try {
            return storage.list(prefix, limit);
        } catch (StorageException e) {
            if (e.kind() != StorageException.Kind.REFUSED) {
                throw e;
            }
            return List.of();
        }
    }

    private Found matching(String root, List<StoredObject> objects, List<String> pattern) throws IOException {
        List<Predicate<String>> globs = pattern.stream().map(this::glob).toList();
        List<StoredObject> found = objects.stream()
                .filter(object -> matches(
                        pattern,
                        globs,
                        List.of(object.location().substring(root.length()).split("/", -1))))
                .toList();
        refuseTables(objects, found);
        for (StoredObject object : objects) {
            String folder = parentOf(object.location());
            if (object.location().startsWith(COMMIT_LEASE, folder.length())
                    && found.stream().anyMatch(file -> file.location().startsWith(folder))) {
                refuseIfUncommitted(folder);
            }
        }
        return new Found(root, found);
    }

    private Predicate<String> glob(String name) {
        try {
            PathMatcher matcher = FileSystems.getDefault().getPathMatcher("glob:" + name);
            return segment ->
                    segment.equals(name) || (!InputFileFinder.isHidden(segment) && matcher.matches(Path.of(segment)));
        } catch (IllegalArgumentException e) {
            throw JobException.refused("Cannot search " + input + " (" + JobErrors.reason(e) + "): check the path.", e);
        }
    }

    /** What the pattern matches may be a folder, which stands for all that is visible in it. */
    private static boolean matches(List<String> pattern, List<Predicate<String>> globs, List<String> path) {
        if (pattern.isEmpty()) {
            // Hadoop marks a folder with an empty object beside it.
            return path.stream().noneMatch(name -> InputFileFinder.isHidden(name) || name.endsWith("_$folder$"));
        }
        boolean anyDepth = pattern.get(0).equals("**");
        if (anyDepth && matches(rest(pattern), rest(globs), path)) {
            return true;
        }
        return !path.isEmpty()
                && !path.get(0).endsWith("_$folder$")
                && globs.get(0).test(path.get(0))
                && (anyDepth ? matches(pattern, globs, rest(path)) : matches(rest(pattern), rest(globs), rest(path)));
    }

    private static <T> List<T> rest(List<T> list) {
        return list.subList(1, list.size());
    }

    /** Refuses the input if a listed object is the log of a table that holds a file which was found. */
    private static void refuseTables(List<StoredObject> listed, List<StoredObject> found) {
        Set<String> tables = new HashSet<>();
        for (StoredObject object : listed) {
            Matcher log = TABLE_LOG.matcher(object.location());
            if (log.find()) {
                String table = object.location().substring(0, log.start());
                if (tables.add(table)
                        && found.stream().anyMatch(file -> file.location().startsWith(table + "/"))) {
                    throw tableFormat(table, log);
                }
            }
        }
    }

    private static JobException tableFormat(String table, Matcher log) {
        return InputFileFinder.tableFormat(
                table, log.group(1) != null ? "a Delta" : log.group(2) != null ? "a Hudi" : "an Iceberg");
    }

    /** @param itself whether the listing may have missed a log in the folder itself */
    private void refuseEnclosingTable(String folder, boolean itself) {
        List<String> folders = new ArrayList<>(itself ? List.of(folder) : List.of());
        for (String child = folder;
                depth(child) > FIRST_KEY_SEGMENT
                        && InputFileFinder.TABLE_SUBFOLDER
                                .matcher(nameOf(child))
                                .matches();
                child = parentOf(child)) {
            folders.add(parentOf(child));
        }
        List<String> logs = folders.stream()
                .flatMap(table ->
                        Stream.of(table + "_delta_log/", table + ".hoodie/", table + "metadata/", table + COMMIT_LEASE))
                .toList();
        Concurrently.forEach(logs, Concurrently.REQUESTS, this::refuseIfLog);
    }

    private void refuseIfLog(String prefix) {
        try {
            for (StoredObject object : listIfAllowed(prefix, prefix.endsWith("/metadata/") ? MAX_METADATA_KEYS : 1)) {
                Matcher log = TABLE_LOG.matcher(object.location());
                if (log.find()) {
                    throw tableFormat(object.location().substring(0, log.start()), log);
                }
                if (prefix.endsWith(COMMIT_LEASE)) {
                    refuseIfUncommitted(parentOf(prefix));
                }
            }
        } catch (IOException e) {
            throw JobErrors.explain(e);
        }
    }

    /** For a folder that holds a lease, whose parts may be only some of a result, or of two. */
    private void refuseIfUncommitted(String folder) throws IOException {
        if (storage.find(folder + "_SUCCESS").isEmpty()) {
            throw JobException.refused(
                    folder + " is a result whose commit has not ended: wait for its job, or run that again.");
        }
    }

    private static String asFolder(String location) {
        return location.endsWith("/") ? location : location + "/";
    }

    private static String parentOf(String location) {
        return location.substring(0, location.lastIndexOf('/', location.length() - 2) + 1);
    }

    private static String nameOf(String folder) {
        return folder.substring(parentOf(folder).length(), folder.length() - 1);
    }

    private static long depth(String folder) {
        return folder.chars().filter(c -> c == '/').count();
    }
}
