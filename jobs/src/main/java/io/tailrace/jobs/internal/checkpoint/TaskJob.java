package io.tailrace.jobs.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Output;
import io.tailrace.jobs.internal.worker.PlanJournal;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * A job that can run as tasks, before any of its files is opened.
 *
 * @param command equal for calls that ask for the same result
 * @param output empty if the result is handed to the caller
 * @param program opens the inputs
 */
public record TaskJob(String command, Optional<Output> output, Function<WorkerContext, TaskProgram> program) {
    private static final Map<Class<?>, Function<Object, TaskJob>> BY_CLASS = new ConcurrentHashMap<>();

    /** Lets {@link #of} reach a public job's tasks, which are no part of its API. */
    public static <J> void register(Class<J> type, Function<J, TaskJob> tasks) {
        BY_CLASS.put(type, tasks.compose(type::cast));
    }

    /** The tasks of a public {@code Job}. It refuses one that cannot run as tasks. */
    public static TaskJob of(Object job) {
        return requireNonNull(BY_CLASS.get(job.getClass())).apply(job);
    }

    /** One spelling of each input, for the command and for the program to open. */
    public static List<String> canonical(List<String> inputs) {
        return inputs.stream().map(TaskJob::canonical).toList();
    }

    /** A local path as an absolute one. Links are not followed, and what is no path is left for the program to judge. */
    private static String canonical(String location) {
        Path working = Path.of("").toAbsolutePath();
        // The key=value folders that a path names are columns, and those of the working folder are not.
        if (location.matches("(?s)-?|[a-z][a-z0-9]+://.*") || working.toString().contains("=")) {
            return location;
        }
        Path absolute;
        try {
            absolute = working.resolve(location);
        } catch (InvalidPathException e) {
            return location;
        }
        Path reached = requireNonNull(absolute.getRoot());
        for (Path name : absolute) {
            if (name.toString().equals("..") && !Files.isDirectory(reached, LinkOption.NOFOLLOW_LINKS)) {
                return absolute.toString();
            }
            reached = reached.resolve(name).normalize();
        }
        return reached.toString();
    }

    /** An output's part of the command. Whether it replaces an earlier result changes no task. */
    public static String describe(Output output) {
        return canonical(output.location()) + " "
                + List.of(output.format(), output.compression(), output.partitionBy(), output.maxFileBytes());
    }

    boolean overwrites() {
        return output.filter(Output::overwrites).isPresent();
    }

    /** Names the job in a checkpoint. It does not depend on workers, memory or the inputs' content. */
    String id(JobOptions options) {
        return PlanJournal.digest(String.join(
                "\0",
                command,
                options.csv().toString(),
                options.csvByTable().toString(),
                String.valueOf(options.unionByName())));
    }
}
