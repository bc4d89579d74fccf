package io.tailrace.jobs.internal.input.fetch;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.Query;
import io.tailrace.jobs.internal.worker.Worker;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** An all-gather of lists that grow with the input, and so may pass the limit of one. */
public final class ChunkedGather {
    /** JSON holds these in Base64. */
    private static final int CHUNK_BYTES = Query.MAX_GATHER_BYTES / 2;

    private static final class JsonHolder {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    @SuppressWarnings("ArrayRecordComponent") // It is only sent.
    private record Chunk(byte[] bytes, boolean last) {}

    private ChunkedGather() {}

    /** A collective step, which returns the workers' items in order of rank. */
    public static <T> List<T> concat(Worker worker, String name, Class<T> type, Callable<List<T>> step)
            throws Exception {
        int workers = worker.query().members().size();
        if (workers == 1) {
            return worker.context().journal().settleList(name, type, step);
        }
        ByteBuffer[] own = new ByteBuffer[1];
        List<ByteArrayOutputStream> received =
                Stream.generate(ByteArrayOutputStream::new).limit(workers).toList();
        List<Chunk> chunks;
        do {
            chunks = worker.collectives().allGather(name, Chunk.class, () -> {
                if (own[0] == null) {
                    own[0] = ByteBuffer.wrap(JsonHolder.MAPPER.writeValueAsBytes(step.call()));
                }
                byte[] bytes = new byte[Math.min(CHUNK_BYTES, own[0].remaining())];
                return new Chunk(bytes, !own[0].get(bytes).hasRemaining());
            });
            for (int rank = 0; rank < workers; rank++) {
                received.get(rank).writeBytes(chunks.get(rank).bytes());
            }
        } while (!chunks.stream().allMatch(Chunk::last));
        List<T> items = new ArrayList<>();
        for (ByteArrayOutputStream json : received) {
            items.addAll(JsonHolder.MAPPER.readerForListOf(type).<List<T>>readValue(json.toByteArray()));
        }
        return items;
    }
}
