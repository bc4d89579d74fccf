package io.tailrace.flight;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.flight.impl.Flight.PutResult;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.Text;
import org.junit.jupiter.api.Test;

class DamagedMessagesTest extends GatewayFixture {
    private static final Schema WORDS = new Schema(List.of(Field.nullable("k", new ArrowType.Utf8())));

    @Test
    void aDamagedStreamIsRefusedAsTheSendersFaultOrPassesAndNothingLeaks() throws Exception {
        start(Gateway.builder().memoryLimitBytes(32 << 20));
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1", gateway.address().port())
                .usePlaintext()
                .build();
        try {
            ByteString schema = ByteString.copyFrom(MessageSerializer.serializeMetadata(WORDS, IpcOption.DEFAULT));
            FlightData batch = batch();
            assertThat(send(channel, schema, batch).isOk()).isTrue();

            int refused = 0;
            for (int seed = 0; seed < 300; seed++) {
                Random random = new Random(seed);
                FlightData.Builder rows = batch.toBuilder();
                if (seed % 3 == 1) {
                    rows.setDataHeader(damage(batch.getDataHeader(), random));
                } else if (seed % 3 == 2) {
                    rows.setDataBody(damage(batch.getDataBody(), random));
                }
                Status status = send(channel, seed % 3 == 0 ? damage(schema, random) : schema, rows.build());
                assertThat(status.getCode())
                        .as("seed %d: %s", seed, status)
                        .isIn(Status.Code.OK, Status.Code.INVALID_ARGUMENT, Status.Code.RESOURCE_EXHAUSTED);
                refused += status.isOk() ? 0 : 1;
            }
            assertThat(refused).isGreaterThan(100);
            await(() -> gateway.metric(GatewayMetric.INCOMING_BYTES) == 0);
        } finally {
            channel.shutdownNow();
        }
    }

    private static ByteString damage(ByteString intact, Random random) {
        byte[] bytes = intact.toByteArray();
        for (int i = 0; i < 2; i++) {
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
        }
        return ByteString.copyFrom(bytes);
    }

    private FlightData batch() throws IOException {
        try (VectorSchemaRoot root = VectorSchemaRoot.create(WORDS, allocator)) {
            IntStream.range(0, 20)
                    .forEach(row -> ((VarCharVector) root.getVector(0)).setSafe(row, new Text("w" + row)));
            root.setRowCount(20);
            try (ArrowRecordBatch rows = new VectorUnloader(root).getRecordBatch()) {
                ByteArrayOutputStream body = new ByteArrayOutputStream();
                MessageSerializer.writeBatchBuffers(new WriteChannel(Channels.newChannel(body)), rows);
                return FlightData.newBuilder()
                        .setDataHeader(
                                ByteString.copyFrom(MessageSerializer.serializeMetadata(rows, IpcOption.DEFAULT)))
                        .setDataBody(ByteString.copyFrom(body.toByteArray()))
                        .build();
            }
        }
    }

    private Status send(ManagedChannel channel, ByteString schema, FlightData batch) throws Exception {
        create("{'name': 'x', 'senders': 1, 'partitions': 2, 'by': ['k']}");
        CompletableFuture<Status> answer = new CompletableFuture<>();
        StreamObserver<FlightData> put = FlightServiceGrpc.newStub(channel).doPut(new StreamObserver<>() {
            @Override
            public void onNext(PutResult result) {}

            @Override
            public void onError(Throwable failure) {
                answer.complete(Status.fromThrowable(failure));
            }

            @Override
            public void onCompleted() {
                answer.complete(Status.OK);
            }
        });
        put.onNext(FlightData.newBuilder()
                .setFlightDescriptor(FlightDescriptor.newBuilder().addPath("x").addPath("0"))
                .build());
        put.onNext(FlightData.newBuilder().setDataHeader(schema).build());
        put.onNext(batch);
        put.onCompleted();
        Status status = answer.get();
        act("cancel", "x");
        return status;
    }
}
