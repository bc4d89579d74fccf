package io.tailrace.flight.internal;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import io.tailrace.data.Batch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.message.ArrowDictionaryBatch;
import org.apache.arrow.vector.ipc.message.ArrowMessage;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Writes one reader's IPC stream. Any batch may bring other dictionaries, which then replace the earlier ones. */
final class BatchEncoder {
    private static final ByteString PADDING = ByteString.copyFrom(new byte[8]);

    private final Schema schema;
    private final Consumer<FlightData> client;
    private final Map<Long, HashCode> sentDictionaries = new HashMap<>();

    /** @param client must be done with a message when it returns, because the message points into the batch */
    BatchEncoder(Schema schema, Consumer<FlightData> client) {
        this.schema = schema;
        this.client = client;
    }

    void writeSchema() {
        client.accept(FlightData.newBuilder()
                .setDataHeader(ByteString.copyFrom(MessageSerializer.serializeMetadata(schema, IpcOption.DEFAULT)))
                .build());
    }

    /** Borrows the batch. */
    void write(Batch batch) {
        var unused = writeDictionaries(schema.getFields(), batch);
        try (ArrowRecordBatch rows = new VectorUnloader(batch.root()).getRecordBatch()) {
            client.accept(message(rows, rows));
        }
    }

    /** Returns whether any was sent. A dictionary follows those that its values use, and is sent again when they are. */
    private boolean writeDictionaries(List<Field> fields, Batch batch) {
        boolean any = false;
        for (Field field : fields) {
            boolean sent = writeDictionaries(field.getChildren(), batch);
            if (field.getDictionary() != null) {
                long id = field.getDictionary().getId();
                sent = writeDictionary(id, batch.dictionaries().lookup(id).getVector(), sent);
            }
            any |= sent;
        }
        return any;
    }

    private boolean writeDictionary(long id, FieldVector values, boolean evenIfUnchanged) {
        VectorSchemaRoot root =
                new VectorSchemaRoot(List.of(values.getField()), List.of(values), values.getValueCount());
        try (ArrowDictionaryBatch entries =
                new ArrowDictionaryBatch(id, new VectorUnloader(root).getRecordBatch(), /* isDelta= */ false)) {
            FlightData message = message(entries, entries.getDictionary());
            Hasher hasher = Hashing.sha256()
                    .newHasher()
                    .putBytes(message.getDataHeader().asReadOnlyByteBuffer());
            for (ByteBuffer piece : message.getDataBody().asReadOnlyByteBufferList()) {
                hasher.putBytes(piece);
            }
            HashCode digest = hasher.hash();
            boolean send = !digest.equals(sentDictionaries.put(id, digest)) || evenIfUnchanged;
            if (send) {
                client.accept(message);
            }
            return send;
        }
    }

    private static FlightData message(ArrowMessage header, ArrowRecordBatch body) {
        List<ByteString> pieces = new ArrayList<>();
        for (ArrowBuf buffer : body.getBuffers()) {
            if (buffer.readableBytes() > 0) {
                pieces.add(UnsafeByteOperations.unsafeWrap(buffer.nioBuffer()));
                pieces.add(PADDING.substring(0, (int) -buffer.readableBytes() & 7));
            }
        }
        return FlightData.newBuilder()
                .setDataHeader(ByteString.copyFrom(MessageSerializer.serializeMetadata(header, IpcOption.DEFAULT)))
                .setDataBody(ByteString.copyFrom(pieces))
                .build();
    }
}
