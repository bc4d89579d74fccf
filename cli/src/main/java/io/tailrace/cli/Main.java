package io.tailrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.cli.internal.Commands;
import io.tailrace.cli.internal.SignalHandler;
import io.tailrace.cli.internal.StandardOutput;
import io.tailrace.jobs.internal.launch.LibraryPreloader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The {@code tailrace} command. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        // Arrow otherwise keeps only the last of a struct's fields that share a name.
        System.setProperty("arrow.struct.conflict.policy", "CONFLICT_APPEND");
        // No flag needs picocli's converters for these, which are slow to load.
        System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
        boolean runsAJob = Commands.runsAJob(arguments);
        if (runsAJob) {
            // Netty would log that it cannot load its native code, which it does without.
            System.setProperty("java.util.logging.config.file", "/dev/null");
        }
        CompletableFuture<Void> loaded =
                runsAJob ? LibraryPreloader.loadAhead() : CompletableFuture.completedFuture(null);
        PrintWriter out = new StandardOutput(new FileOutputStream(FileDescriptor.out));
        PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        System.exit(SignalHandler.during(() -> {
            int status = run(out, err, arguments);
            loaded.join();
            return status;
        }));
    }

    /** Runs a command on this thread, and returns its exit status. An interrupt stops it cleanly. */
    public static int run(PrintWriter out, PrintWriter err, String... arguments) {
        try {
            return Commands.commandLineFor(arguments).setOut(out).setErr(err).execute(arguments);
        } catch (LinkageError | VirtualMachineError e) {
            return Commands.explain(e, List.of(arguments).contains("--verbose"), err);
        } finally {
            out.flush();
            err.flush();
        }
    }
}
