package io.tailrace.flight.internal;

import io.grpc.StatusRuntimeException;
import io.tailrace.data.Batch;
import io.tailrace.internal.column.EmptyVectors;
import io.tailrace.spec.Exchange;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.ValueVectorUtility;
import org.apache.arrow.vector.util.VectorBatchAppender;

/** Loads one sender's IPC messages into vectors of the exchange's schema. The sink checks what is in them. */
final class BatchDecoder implements AutoCloseable {
    private final BufferAllocator allocator;
    private final Map<Long, Field> dictionaryFields;
    private final Map<Long, List<Long>> ownIdsBySendersId = new HashMap<>();
    private final Batch vectors;

    private VectorSchemaRoot root;

    BatchDecoder(Schema senders, Exchange exchange, BufferAllocator allocator) {
        this.allocator = allocator;
        dictionaryFields = exchange.dictionaryFields();
        pair(senders.getFields(), SenderSchemas.withOwnDictionaryIds(senders).getFields());
        vectors = EmptyVectors.batch(exchange.schema(), dictionaryFields, allocator);
        root = vectors.root();
    }

    private void pair(List<Field> senders, List<Field> own) {
        for (int i = 0; i < senders.size(); i++) {
            if (senders.get(i).getDictionary() != null) {
                ownIdsBySendersId
                        .computeIfAbsent(senders.get(i).getDictionary().getId(), id -> new ArrayList<>())
                        .add(own.get(i).getDictionary().getId());
            }
            pair(senders.get(i).getChildren(), own.get(i).getChildren());
        }
    }

    /** Borrows the message, and returns whether it was a batch of rows. */
    boolean load(FlightMessage data) {
        Message message = data.header();
        try {
            if (message == null) {
                return false;
            } else if (message.headerType() == MessageHeader.DictionaryBatch) {
                loadDictionary((DictionaryBatch) message.header(new DictionaryBatch()), data);
                return false;
            } else if (message.headerType() != MessageHeader.RecordBatch) {
                throw GrpcStatuses.invalid("After its schema, a stream may have only dictionaries and batches.");
            }
            try (ArrowRecordBatch rows = RecordBatchUnpacker.unpack(
                    (RecordBatch) message.header(new RecordBatch()), data.body(), allocator)) {
                load(rows, vectors.root().getSchema(), vectors.root().getFieldVectors());
                root = new VectorSchemaRoot(
                        vectors.root().getSchema(), vectors.root().getFieldVectors(), rows.getLength());
            }
            return true;
        } catch (StatusRuntimeException | OutOfMemoryException e) {
            throw e;
        } catch (IOException | RuntimeException e) {
            if (e.getCause() instanceof OutOfMemoryException full) {
                throw full;
            }
            throw GrpcStatuses.invalid("A batch is not valid Arrow for the stream's schema ("
                    + Objects.requireNonNullElse(e.getMessage(), "it is damaged") + ").");
        }
    }

    private void loadDictionary(DictionaryBatch message, FlightMessage data) throws IOException {
        List<Long> ids = ownIdsBySendersId.get(message.id());
        if (ids == null) {
            throw new IOException("the schema has no dictionary " + message.id());
        }
        try (ArrowRecordBatch entries = RecordBatchUnpacker.unpack(message.data(), data.body(), allocator)) {
            for (long id : ids) {
                Field field = Objects.requireNonNull(dictionaryFields.get(id));
                FieldVector values = dictionaries().lookup(id).getVector();
                if (message.isDelta() && values.getValueCount() > 0) {
                    append(entries, field, values);
                } else {
                    load(entries, field, values);
                }
            }
        }
    }

    private void append(ArrowRecordBatch entries, Field field, FieldVector values) {
        try (FieldVector more = EmptyVectors.create(field, allocator);
                FieldVector all = EmptyVectors.create(field, allocator)) {
            load(entries, field, more);
            // Arrow's appender trusts the offsets, and cannot grow a vector that was loaded.
            ValueVectorUtility.validateFull(values);
            ValueVectorUtility.validateFull(more);
            all.setInitialCapacity(values.getValueCount() + more.getValueCount());
            all.allocateNew();
            VectorBatchAppender.batchAppend(all, values, more);
            all.makeTransferPair(values).transfer();
        }
    }

    private static void load(ArrowRecordBatch entries, Field field, FieldVector values) {
        load(entries, new Schema(List.of(field)), List.of(values));
    }

    private static void load(ArrowRecordBatch batch, Schema schema, List<FieldVector> columns) {
        new VectorLoader(new VectorSchemaRoot(schema, columns, 0) {
                    /** Arrow would pad a column that is too short, and cut a dense union's children that are longer. */
                    @Override
                    public void setRowCount(int rows) {}
                })
                .load(batch);
    }

    VectorSchemaRoot root() {
        return root;
    }

    DictionaryProvider dictionaries() {
        return vectors.dictionaries();
    }

    @Override
    public void close() {
        vectors.close();
    }
}
