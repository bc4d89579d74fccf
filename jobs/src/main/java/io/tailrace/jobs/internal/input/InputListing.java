package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.Storage;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.input.fetch.StandardInput;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The files that a table's inputs name, none of which has been opened. They are in the same order on every worker. */
public record InputListing(List<Entry> entries) {
    /**
     * One file.
     *
     * @param location as the user would write it
     * @param relative its path below the folder under which {@code key=value} folders are columns, which is the same
     *     wherever a worker mounts it
     * @param path where it is, if it is local
     * @param object its version, if it is in an object store
     */
    public record Entry(
            String location,
            String relative,
            @Nullable Path path,
            @Nullable StoredObject object) {
        boolean isStandardInput() {
            return location.equals(StandardInput.NAME) && relative.equals(StandardInput.INPUT);
        }
    }

    /** It is a collective step if an input is on S3, which worker 0 lists for all. */
    public static InputListing of(List<String> inputs, WorkerContext context) {
        if (inputs.isEmpty()) {
            throw JobException.refused("A job needs at least one input.");
        }
        if (context.runsTasks() && inputs.contains(StandardInput.INPUT)) {
            throw JobException.refused(
                    "Standard input cannot be read again, so --checkpoint cannot take it: save it as a file.");
        }
        Map<String, InputFileFinder.Found> local = new HashMap<>();
        inputs.stream()
                .filter(input -> !Storage.isS3(input) && !input.equals(StandardInput.INPUT))
                .forEach(input -> local.put(input, InputFileFinder.find(input)));
        List<String> remote = inputs.stream().filter(Storage::isS3).toList();
        List<ObjectFinder.Found> listed =
                remote.isEmpty() ? List.of() : ObjectFinder.findOnFirstWorker(remote, context);
        String localBase = commonFolder(
                local.values().stream().map(found -> found.root().toString()).toList());
        String remoteBase =
                commonFolder(listed.stream().map(ObjectFinder.Found::root).toList());
        Iterator<ObjectFinder.Found> nextListed = listed.iterator();
        List<Entry> entries = new ArrayList<>();
        for (String input : inputs) {
            if (input.equals(StandardInput.INPUT)) {
                entries.add(new Entry(StandardInput.NAME, input, StandardInput.save(context), null));
            } else if (Storage.isS3(input)) {
                for (StoredObject object : nextListed.next().objects()) {
                    entries.add(new Entry(
                            object.location(), object.location().substring(remoteBase.length()), null, object));
                }
            } else {
                for (Path path : requireNonNull(local.get(input)).files()) {
                    Path relative =
                            Path.of(localBase).relativize(path.toAbsolutePath().normalize());
                    entries.add(new Entry(path.toString(), relative.toString(), path, null));
                }
            }
        }
        InputListing listing = new InputListing(entries);
        context.journal().addListing(inputs, listing::version);
        return listing;
    }

    /** A digest that changes when a file is added, removed or written. Hosts that share the files agree on it. */
    public String version() {
        StringBuilder text = new StringBuilder();
        for (Entry entry : entries) {
            Path path = entry.path();
            try {
                text.append(entry.location())
                        .append('\0')
                        .append(
                                path == null
                                        ? entry.object()
                                        : new TreeMap<>(
                                                Files.readAttributes(path, "unix:size,lastModifiedTime,ctime,ino")));
            } catch (IOException e) {
                throw InputFile.unreadable(entry.location(), e);
            }
        }
        return PlanJournal.digest(text.toString());
    }

    /** The deepest folder that is or holds them all, with a slash at its end. */
    private static String commonFolder(List<String> folders) {
        String common = null;
        for (String folder : folders) {
            String closed = folder.endsWith("/") ? folder : folder + "/";
            common = common == null ? closed : common;
            while (!closed.startsWith(common)) {
                common = common.substring(0, common.lastIndexOf('/', common.length() - 2) + 1);
            }
        }
        return common == null ? "" : common;
    }
}
