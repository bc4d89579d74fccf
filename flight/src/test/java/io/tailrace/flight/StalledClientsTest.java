package io.tailrace.flight;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.Ticket;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.junit.jupiter.api.Test;

/** Clients that stay connected and do nothing, which takes gRPC's own client: Arrow's reads ahead. */
class StalledClientsTest extends GatewayFixture {
    @Test
    void aReaderThatStopsReadingAndCallsThatSayNothingLoseTheirStreamsAndGetErrors() throws Exception {
        start(Gateway.builder().idleTimeout(Duration.ofSeconds(2)));
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        "127.0.0.1", gateway.address().port())
                .usePlaintext()
                .flowControlWindow(1024)
                .build();
        try {
            CompletableFuture<Status> silentGet = endOf(call(channel, FlightServiceGrpc.getDoGetMethod()));
            CompletableFuture<Status> silentPut = endOf(call(channel, FlightServiceGrpc.getDoPutMethod()));
            create("{'name': 'x', 'senders': 1}");
            put("x", 0, LongStream.range(0, 4000));
            ClientCall<Ticket, FlightData> reader = call(channel, FlightServiceGrpc.getDoGetMethod());
            CompletableFuture<Status> read = endOf(reader);
            reader.sendMessage(Ticket.newBuilder()
                    .setTicket(ByteString.copyFromUtf8("x/0"))
                    .build());
            reader.halfClose();
            await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_GOT) == 4000);

            await(() -> gateway.metric(GatewayMetric.OPEN_STREAMS) == 0);

            reader.request(Integer.MAX_VALUE);
            assertThat(read.get().getCode()).isEqualTo(Status.Code.CANCELLED);
            assertThat(silentGet.get().getDescription()).contains("named no exchange");
            assertThat(silentPut.get().getDescription()).contains("named no exchange");
        } finally {
            channel.shutdownNow();
        }
    }

    /** As a two-way stream, whose headers are sent without waiting for a message. */
    private static <I, O> ClientCall<I, O> call(ManagedChannel channel, MethodDescriptor<I, O> method) {
        return channel.newCall(
                method.toBuilder()
                        .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
                        .build(),
                CallOptions.DEFAULT);
    }

    private static <O> CompletableFuture<Status> endOf(ClientCall<?, O> call) {
        CompletableFuture<Status> end = new CompletableFuture<>();
        call.start(
                new ClientCall.Listener<O>() {
                    @Override
                    public void onClose(Status status, Metadata trailers) {
                        end.complete(status);
                    }
                },
                new Metadata());
        return end;
    }
}
