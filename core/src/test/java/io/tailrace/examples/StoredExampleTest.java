package io.tailrace.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredExampleTest {
    @Test
    void everyRowIsReadAndNothingIsLeft(@TempDir Path folder) throws IOException {
        assertThat(StoredExample.run(folder.toString())).isEqualTo(3000);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void theManualShowsTheExampleAsItIs() throws IOException {
        String manual = Files.readString(Path.of("../docs/stored-exchanges.md"));
        int start = manual.indexOf("```java\n") + "```java\n".length();
        String[] pieces = manual.substring(start, manual.indexOf("```", start)).split("\n\n", -1);

        assertThat(pieces).hasSize(3);
        assertThat(Files.readString(Path.of("src/test/java/io/tailrace/examples/StoredExample.java")))
                .containsIgnoringWhitespaces(pieces);
    }
}
