package io.tailrace.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.spec.Address;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An input changes after the job has found it. The two versions have the same size, ends and modification time. */
class ChangedInputTest {
    @TempDir
    Path folder;

    private enum Change {
        REPLACED,
        REWRITTEN,
        REMOVED
    }

    private JobOptions.Builder options() {
        return JobOptions.builder().memoryBytes(256L << 20).threads(1).temp(folder.resolve("temp"));
    }

    private Path version(String middle, Format format) throws IOException, InterruptedException {
        String rows = "1,same\n".repeat(1000);
        Path csv = Files.writeString(folder.resolve(middle + ".csv"), "k,v\n" + rows + "2," + middle + "\n" + rows);
        if (format == Format.CSV) {
            return csv;
        }
        Output output = Output.to(folder.resolve(middle)).withFormat(format).withCompression("none");
        var unused = new ShuffleJob(List.of(csv.toString()), List.of(), 1, output)
                .run(options().build());
        return output.folder().resolve("part-00000." + format);
    }

    private static void change(Change change, Path input, Path next) {
        try {
            FileTime modified = Files.getLastModifiedTime(input);
            switch (change) {
                case REPLACED ->
                    Files.move(Files.setLastModifiedTime(next, modified), input, StandardCopyOption.ATOMIC_MOVE);
                case REWRITTEN -> Files.setLastModifiedTime(Files.write(input, Files.readAllBytes(next)), modified);
                case REMOVED -> Files.delete(input);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ShuffleJob shuffle(Path input) {
        return new ShuffleJob(List.of(input.toString()), List.of("k"), 2, Output.to(folder.resolve("out")));
    }

    @ParameterizedTest
    @CsvSource({"CSV,REPLACED", "CSV,REMOVED", "PARQUET,REPLACED", "ARROW,REWRITTEN"})
    void theJobFailsAndNamesTheFile(Format format, Change change) throws Exception {
        Path input = version("old", format);
        Path next = version("new", format);
        // A worker sets up its node after it has opened the input, and before it reads the rows.
        JobOptions options = options().node(node -> change(change, input, next)).build();

        assertThatThrownBy(() -> shuffle(input).run(options)).hasMessageContaining(input + " changed");
        assertThat(folder.resolve("out")).doesNotExist();
    }

    @Test
    void aChangeBetweenTheStartsOfTwoWorkersFailsBoth() throws Exception {
        Path input = version("old", Format.CSV);
        Path next = version("new", Format.CSV);
        Address loopback = new Address("127.0.0.1", 0);
        CompletableFuture<Address> early = new CompletableFuture<>();
        CompletableFuture<Address> late = new CompletableFuture<>();
        FutureTask<JobResult> second = new FutureTask<>(() -> shuffle(input)
                .run(options()
                        .workers(Workers.discovered(2, 1, loopback, own -> {
                            late.complete(own);
                            return List.of(early.join(), own);
                        }))
                        .build()));
        Workers first = Workers.discovered(2, 0, loopback, own -> {
            early.complete(own);
            change(Change.REPLACED, input, next);
            new Thread(second).start();
            return List.of(own, late.join());
        });

        assertThatThrownBy(() -> shuffle(input).run(options().workers(first).build()))
                .hasMessageContaining(input + " changed");
        assertThatThrownBy(second::get).hasMessageContaining(input + " changed");
        assertThat(folder.resolve("out")).doesNotExist();
    }
}
