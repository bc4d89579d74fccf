package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.tailrace.cli.internal.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The archive as a stranger gets it, and the manual's commands. */
class ArchiveIT {
    private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

    /** A block of shell in which the first command is {@code ./tailrace}. */
    private static final Pattern EXAMPLE =
            Pattern.compile("```(?:sh|bash|shell)?\\n(\\./tailrace .*?)```", Pattern.DOTALL);

    @TempDir
    static Path elsewhere;

    private static Path home;

    @TempDir
    Path folder;

    @BeforeAll
    static void unpack() throws Exception {
        String name = "tailrace-" + System.getProperty("tailrace.version");
        Path spaced = Files.createDirectory(elsewhere.resolve("with space"));
        Launched.run(spaced, Map.of(), "tar", "xzf", ROOT.resolve("cli/target/" + name + ".tar.gz"))
                .succeeds();
        home = spaced.resolve(name);
    }

    @Test
    void itRunsThroughALinkInTheCLocaleWithNoWarning() throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("tailrace"), home.resolve("bin/tailrace"));
        Files.writeString(folder.resolve("run.sh"), """
                printf 'größe\\n1\\n' > 数据.csv
                "$1" shuffle 数据.csv --by größe --partitions 1 --workers 2 --out 出 --quiet && cat 出/part-00000.csv
                rm -r 数据.csv 出
                """);
        assertThat(Launched.run(folder, Map.of("LC_ALL", "C"), "sh", "run.sh", link))
                .isEqualTo(new Outcome(0, "größe\n1\n", ""));
    }

    @Test
    void theBuildsOwnCopyStartsFromArchivedClassesAndTheArchiveHasNone() throws Exception {
        assertThat(home.resolve("bin/tailrace-prepare")).isExecutable();
        assertThat(home.resolve("cache")).doesNotExist();
        assumeTrue(System.getProperty("java.vm.info").contains("sharing"), "This Java can share classes");

        Outcome outcome =
                Launched.run(folder, Map.of("TAILRACE_JAVA_OPTS", "-Xlog:class+load"), Launched.TAILRACE, "--version");

        assertThat(outcome.succeeds().out()).contains("source: shared objects file (top)");
    }

    @Test
    void preparingThroughALinkIsRefusedAndTouchesNothingBesideTheLink() throws Exception {
        Path kept =
                Files.writeString(Files.createDirectory(folder.resolve("cache")).resolve("log"), "kept");
        Path link = Files.createSymbolicLink(
                Files.createDirectory(folder.resolve("bin")).resolve("prepare"), home.resolve("bin/tailrace-prepare"));

        Outcome outcome = Launched.run(folder, Map.of(), link);

        assertThat(outcome.status()).isEqualTo(2);
        assertThat(outcome.err()).contains("not as a link");
        assertThat(kept).hasContent("kept");
    }

    @Test
    void itHasCompletionAndANoticeForEveryLibrary() throws IOException {
        assertThat(home.resolve("completion/tailrace.bash")).content().contains("--partitions", "sort");
        assertThat(home.resolve("LICENSE")).exists();
        List<PathMatcher> covered = Pattern.compile("\\[(\\S+)]")
                .matcher(Files.readString(home.resolve("NOTICE")))
                .results()
                .map(files -> home.getFileSystem().getPathMatcher("glob:" + files.group(1)))
                .toList();
        assertThat(Duck.names(home.resolve("lib")))
                .allMatch(name -> covered.stream().anyMatch(files -> files.matches(Path.of(name))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"README.md", "docs/command-line.md"})
    void theManualsCommandsWork(String page) throws Exception {
        Files.createSymbolicLink(folder.resolve("tailrace"), Launched.TAILRACE);
        Files.createSymbolicLink(folder.resolve("examples"), ROOT.resolve("examples"));
        List<String> blocks = EXAMPLE.matcher(Files.readString(ROOT.resolve(page)))
                .results()
                .map(block -> block.group(1))
                .toList();
        assertThat(blocks).isNotEmpty();
        for (String block : blocks) {
            Launched.run(folder, Map.of(), "sh", "-ec", block.replaceAll("(?m)^mvn .*", ""))
                    .succeeds();
        }
    }

    @Test
    void theManualNamesEveryFlagOfAJob() throws IOException {
        StringBuilder manual = new StringBuilder();
        for (String page : List.of("command-line", "input", "output", "memory")) {
            manual.append(Files.readString(ROOT.resolve("docs/" + page + ".md")));
        }
        for (String command : List.of("shuffle", "sort")) {
            Commands.commandLine()
                    .getSubcommands()
                    .get(command)
                    .getCommandSpec()
                    .options()
                    .forEach(flag -> assertThat(manual).contains(flag.longestName()));
        }
    }
}
