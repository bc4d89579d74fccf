package io.tailrace.jobs.internal.storage;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The process that holds a {@link LockedFolder}, as its lock file names it.
 *
 * @param kernel Linux's boot id, which a host's containers share
 * @param device the folder's device number, since two mounts of one file system may each have their own locks
 * @param process its id, and its start time, since ids are reused
 */
public record LockOwner(String kernel, String device, String process) {
    private static final String UNKNOWN = "?";
    private static final String THIS_KERNEL = bootId();

    static LockOwner current(Path folder) throws IOException {
        return new LockOwner(
                THIS_KERNEL, device(folder), identify(ProcessHandle.current()).orElse(UNKNOWN));
    }

    /** This process, for a lock that is not a file. In place of a device it has what makes its id mean this process. */
    public static String describeThisProcess() {
        return new LockOwner(
                        THIS_KERNEL,
                        processScope(),
                        identify(ProcessHandle.current()).orElse(UNKNOWN))
                .toString();
    }

    /** Whether a process that {@link #describeThisProcess} described is sure to have ended. */
    public static boolean hasEnded(String description) {
        LockOwner owner = parse(description);
        return owner.isOnThisHost()
                && !owner.device.equals(UNKNOWN)
                && owner.device.equals(processScope())
                && owner.process.matches("\\d{1,18}@.*")
                && owner.withSameId().isEmpty();
    }

    /** Another container has other ids, and another user's processes may be hidden. */
    private static String processScope() {
        try {
            Path self = Path.of("/proc/self");
            return Files.readSymbolicLink(self.resolve("ns/pid")) + "/" + Files.getAttribute(self, "unix:uid");
        } catch (IOException notLinux) {
            return UNKNOWN;
        }
    }

    static LockOwner parse(String text) {
        String[] words = text.split(" ", -1);
        return words.length == 3
                ? new LockOwner(words[0], words[1], words[2])
                : new LockOwner(UNKNOWN, UNKNOWN, UNKNOWN);
    }

    /** Whether the owner's lock, if it still held one, would be visible to this process. */
    boolean sharesLocks(Path folder) throws IOException {
        return isOnThisHost() && device.equals(device(folder));
    }

    /** Whether the owner is seen to be running. One on another host or in another container cannot be seen. */
    boolean isRunningHere() {
        return isOnThisHost() && process.matches("\\d{1,18}@.*") && withSameId().equals(Optional.of(process));
    }

    private Optional<String> withSameId() {
        return ProcessHandle.of(Long.parseLong(process.substring(0, process.indexOf('@'))))
                .flatMap(LockOwner::identify);
    }

    private boolean isOnThisHost() {
        return !kernel.equals(UNKNOWN) && kernel.equals(THIS_KERNEL);
    }

    /** Empty for a zombie, which has no command. */
    private static Optional<String> identify(ProcessHandle process) {
        ProcessHandle.Info info = process.info();
        return info.command()
                .flatMap(command -> info.startInstant())
                .map(at -> process.pid() + "@" + at.toEpochMilli());
    }

    private static String device(Path folder) throws IOException {
        return THIS_KERNEL.equals(UNKNOWN) ? UNKNOWN : String.valueOf(Files.getAttribute(folder, "unix:dev"));
    }

    private static String bootId() {
        try {
            return Files.readString(Path.of("/proc/sys/kernel/random/boot_id"), US_ASCII)
                    .strip();
        } catch (IOException notLinux) {
            return UNKNOWN;
        }
    }

    @Override
    public String toString() {
        return kernel + " " + device + " " + process;
    }
}
