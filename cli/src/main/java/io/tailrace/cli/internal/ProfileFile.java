package io.tailrace.cli.internal;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.cli.internal.html.ProfilePage;
import io.tailrace.jobs.JobResult;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Where a job's profile goes. */
record ProfileFile(Path path) {
    ProfileFile {
        if (!path.toString().matches("(?is).*\\.(json|html)")) {
            throw new IllegalArgumentException("The profile " + path + " must end in .json or .html.");
        }
        var unused = new ReportFile("profile", path);
    }

    void write(JobResult result) {
        new ReportFile("profile", path)
                .write(
                        path.toString().matches("(?is).*\\.json")
                                ? json(result)
                                : ProfilePage.render(result.profile(), result.tasks()));
    }

    /** With a checkpoint, the job and each of its stages also have their tasks. */
    private static String json(JobResult result) {
        if (result.tasks().isEmpty()) {
            return result.profile().toJson();
        }
        try {
            ObjectMapper mapper = new ObjectMapper();
            ObjectNode profile = (ObjectNode) mapper.readTree(result.profile().toJson());
            JobSummary.putTasks(profile.putObject("tasks"), result.tasks());
            for (JsonNode stage : profile.path("stages")) {
                JobSummary.putTasks(
                        ((ObjectNode) stage).putObject("tasks"),
                        result.tasks().stream()
                                .filter(tasks ->
                                        tasks.stage().equals(stage.path("name").asText()))
                                .toList());
            }
            return mapper.writerWithDefaultPrettyPrinter()
                            .with(JsonWriteFeature.ESCAPE_NON_ASCII)
                            .writeValueAsString(profile)
                    + "\n";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
