package io.tailrace.jobs.internal.output;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A run may be killed between any two renames. */
class StagingFolderTest {
    @TempDir
    Path folder;

    private StagingFolder staged(boolean inside) throws IOException {
        Path target = Files.createDirectory(folder.resolve("out"));
        for (String name : List.of("part-00000.csv", "part-00001.csv", "_SUCCESS")) {
            Files.writeString(target.resolve(name), "old");
        }
        StagingFolder hidden = new StagingFolder((inside ? target : folder).resolve(".hidden"), target);
        Files.writeString(Files.createDirectories(hidden.parts()).resolve("part-00000.csv"), "new");
        return hidden;
    }

    private List<String> files() throws IOException {
        List<String> found = new ArrayList<>();
        try (Stream<Path> tree = Files.walk(folder)) {
            for (Path file : tree.filter(Files::isRegularFile).sorted().toList()) {
                found.add(folder.relativize(file) + " " + Files.readString(file));
            }
        }
        return found;
    }

    private void assertOldResult() throws IOException {
        assertThat(files()).containsExactly("out/_SUCCESS old", "out/part-00000.csv old", "out/part-00001.csv old");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPublishedResultReplacesTheOldOne(boolean inside) throws IOException {
        StagingFolder hidden = staged(inside);
        hidden.publish();
        hidden.discard();
        assertThat(files()).containsExactly("out/_SUCCESS ", "out/part-00000.csv new");
    }

    /** Earlier releases replaced the output folder with two renames. */
    @Test
    void theOldResultComesBackAfterAKillBetweenTheTwoRenames() throws IOException {
        StagingFolder hidden = staged(false);
        Files.createFile(hidden.parts().resolve("_SUCCESS"));
        Files.move(hidden.target(), hidden.path().resolve("old"));
        hidden.discard();
        assertOldResult();
    }

    @Test
    void theOldResultComesBackAfterAKillBeforeTheMarkerMoved() throws IOException {
        StagingFolder hidden = staged(true);
        hidden.publish();
        Files.move(hidden.target().resolve("_SUCCESS"), hidden.parts().resolve("_SUCCESS"));
        hidden.discard();
        assertOldResult();
    }

    @Test
    void theOldResultComesBackAfterAKillWhileItWasMovingOut() throws IOException {
        StagingFolder hidden = staged(true);
        Path old = Files.createDirectory(hidden.path().resolve("old"));
        for (String name : List.of("_SUCCESS", "part-00000.csv")) {
            Files.move(hidden.target().resolve(name), old.resolve(name));
        }
        hidden.discard();
        assertOldResult();
    }
}
