package io.tailrace.jobs.internal.output;

import java.io.IOException;
import java.util.List;

/**
 * How one kind of destination keeps a result out of sight and then shows it. {@link OutputCommitter} calls the methods in
 * this order, with those of {@link FileSink} after {@link #join}. It holds the vote between {@link #sync} and {@link #publish}.
 */
interface CommitProtocol extends FileSink {
    /** On worker 0: refuses a destination that cannot take the result. Returns what the workers need to join. */
    String prepare() throws IOException;

    /** On every worker. */
    void join(String prepared) throws IOException;

    /** Makes this worker's files durable, and returns them with what {@link #publish} needs to know. */
    List<WrittenFile> sync(List<WrittenFile> own) throws IOException;

    /** On worker 0, once all have voted: makes every worker's files visible. */
    void publish(List<WrittenFile> all) throws IOException;

    /**
     * Removes what has not been published. Any thread may call this, at any point, and more than once.
     *
     * @param voted on worker 0 after the vote, every worker's files, and otherwise only those that tasks have made
     */
    void cleanUp(List<WrittenFile> voted);
}
