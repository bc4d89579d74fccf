package io.tailrace.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class ShuffleExampleTest {
    @Test
    void everyRowOfTheExampleArrives() throws Exception {
        PrintStream console = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            ShuffleExample.main(new String[0]);
        } finally {
            System.setOut(console);
        }

        assertThat(printed.toString(UTF_8).strip()).isEqualTo("2000 rows arrived");
    }

    @Test
    void theReadmeShowsTheExampleAsItIs() throws IOException {
        String readme = Files.readString(Path.of("../README.md"));
        int start = readme.indexOf("```java\n") + "```java\n".length();
        String snippet = readme.substring(start, readme.indexOf("```", start));

        assertThat(snippet).contains("openSink");
        assertThat(Files.readString(Path.of("src/test/java/io/tailrace/examples/ShuffleExample.java")))
                .containsIgnoringWhitespaces(snippet);
    }
}
