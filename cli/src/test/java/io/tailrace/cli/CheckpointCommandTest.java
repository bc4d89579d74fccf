package io.tailrace.cli;

import static io.tailrace.cli.Outcome.tailrace;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.jobs.internal.checkpoint.TaskSizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code --checkpoint} with the command's other flags. */
class CheckpointCommandTest {
    @TempDir
    Path folder;

    private Path input;
    private Path out;
    private Path checkpoint;

    @BeforeEach
    void writeInput() {
        input = folder.resolve("in.parquet");
        out = folder.resolve("out");
        checkpoint = folder.resolve("checkpoint");
        Duck.rows("COPY (SELECT i AS k, i %% 5 AS v FROM range(16384) t(i)) TO %s (ROW_GROUP_SIZE 2048)", input);
    }

    @BeforeAll
    static void lowerTaskSize() {
        System.setProperty(TaskSizes.TASK_BYTES_PROPERTY, "30000");
    }

    @AfterAll
    static void restoreTaskSize() {
        System.clearProperty(TaskSizes.TASK_BYTES_PROPERTY);
    }

    private List<Object> shuffle(Path store) {
        return List.of("shuffle", input, "--by", "k", "--partitions", 3, "--out", out, "--checkpoint", store);
    }

    private static List<Outcome> onPeers(List<Object> first, List<Object> second) {
        String peers = Ports.peers(Ports.free(2));
        CompletableFuture<Outcome> other = CompletableFuture.supplyAsync(
                () -> tailrace(second, "--peers", peers, "--rank", 1), task -> new Thread(task).start());
        return List.of(tailrace(first, "--peers", peers, "--rank", 0), other.join());
    }

    @Test
    void peersShareTheTasksAndEachReportsThem() throws IOException {
        Path json = folder.resolve("profile.json");
        Path html = folder.resolve("profile.html");
        List<Outcome> outcomes = onPeers(
                List.of(shuffle(checkpoint), "--summary", "-", "--profile", json),
                List.of(shuffle(checkpoint), "--summary", "-", "--profile", html, "--memory", "100M"));
        JsonNode profile = new ObjectMapper().readTree(json.toFile());
        int total = profile.at("/tasks/total").asInt();
        for (Outcome outcome : outcomes) {
            JsonNode summary = new ObjectMapper().readTree(outcome.succeeds().out());
            assertThat(summary.get("tasks")).isEqualTo(profile.get("tasks"));
            assertThat(summary.get("rowsReadByWorker")).hasToString("[8192,8192]");
            assertThat(outcome.err()).contains(total + " tasks: " + total + " run, 0 reused");
        }
        assertThat(profile.at("/stages/0/tasks")).hasToString("{\"total\":8,\"reused\":0,\"retried\":0}");
        assertThat(profile.at("/stages/0/drivers")).hasSize(2);
        assertThat(html).content().contains("<td>read<td>8<td>8<td>0<td>0");
        Duck.assertSameRows(input, out);
        assertThat(checkpoint).isEmptyDirectory();
    }

    @Test
    void peersMustShareTheCheckpoint() {
        onPeers(shuffle(checkpoint), shuffle(folder.resolve("other")))
                .forEach(outcome -> outcome.fails("a --checkpoint that they share"));
        assertThat(out).doesNotExist();
    }

    @Test
    void allPeersRefuseAnOutputThatIsInUse() throws IOException {
        Files.writeString(Files.createDirectory(out).resolve("mine.txt"), "mine");
        onPeers(shuffle(checkpoint), shuffle(checkpoint)).forEach(outcome -> outcome.isRefused(out.toString()));
        assertThat(checkpoint).isEmptyDirectory();
    }

    @Test
    void aCheckpointThatCannotBeAFolderIsRefused() throws IOException {
        tailrace(shuffle(input)).isRefused("Cannot keep a checkpoint in " + input);
        Path dangling = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("nowhere"));
        tailrace(shuffle(dangling)).isRefused("Cannot keep a checkpoint in " + dangling);
        tailrace("sort", input, "--by", "k", "--out", out, "--checkpoint", "hdfs://host/path")
                .isRefused("s3://bucket/prefix");
    }
}
