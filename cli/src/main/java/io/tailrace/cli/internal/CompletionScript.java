package io.tailrace.cli.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.AutoComplete;

/** Writes the completion script for Bash and Zsh, when the archive is built. */
public final class CompletionScript {
    private CompletionScript() {}

    /** Takes the file to write. */
    public static void main(String[] arguments) throws IOException {
        Files.writeString(Path.of(arguments[0]), AutoComplete.bash("tailrace", Commands.commandLine()));
    }
}
