package io.tailrace.jobs.internal.output;

import io.tailrace.jobs.JobResult;
import io.tailrace.jobs.Output;
import java.nio.file.Path;
import java.util.List;

/**
 * A file of the result that is complete but not yet committed. Workers exchange these as JSON.
 *
 * @param name its path below the output, with slashes
 * @param upload on S3, the id of its multipart upload, and otherwise empty
 * @param partTags on S3, the tags of that upload's parts
 */
public record WrittenFile(String name, long rows, long bytes, String upload, List<String> partTags) {
    public WrittenFile(String name, long rows, long bytes) {
        this(name, rows, bytes, "", List.of());
    }

    /** About the length of its JSON. */
    long chars() {
        return 100
                + name.length()
                + upload.length()
                + partTags.stream().mapToLong(tag -> tag.length() + 5).sum();
    }

    /** The file, once it has been committed there. */
    public JobResult.Part partOf(Output output) {
        String remote = output.stream().isPresent() ? output.location() : output.location() + "/" + name;
        return output.isFolder()
                ? new JobResult.Part(output.folder().resolve(name), rows, bytes)
                : new JobResult.Part(Path.of(remote), rows, bytes, remote);
    }
}
