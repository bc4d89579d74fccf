package io.tailrace.flight.internal;

import com.google.common.io.ByteStreams;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import io.grpc.Detachable;
import io.grpc.MethodDescriptor.Marshaller;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flight.impl.Flight.FlightData;
import org.apache.arrow.flight.impl.Flight.FlightDescriptor;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** A {@link FlightData} whose body is in Arrow's memory. Protobuf's own parser would put it on the heap, uncounted. */
final class FlightMessage implements AutoCloseable {
    /** Hands over gRPC's buffers as they are, so that the call's own thread copies them. The receiver closes them. */
    static final Marshaller<InputStream> DETACHING = new Marshaller<>() {
        @Override
        public InputStream stream(InputStream message) {
            return message;
        }

        @Override
        public InputStream parse(InputStream message) {
            return ((Detachable) message).detach();
        }
    };

    private static final int MAX_HEADER_BYTES = 16 << 20;
    private static final int COPY_BYTES = 16 << 10;

    private @Nullable FlightDescriptor descriptor;
    private @Nullable Message header;
    private ArrowBuf body;

    private FlightMessage(BufferAllocator allocator) {
        body = allocator.getEmpty();
    }

    /** Reads and closes the message. */
    static FlightMessage open(InputStream message, BufferAllocator allocator) {
        FlightMessage data = new FlightMessage(allocator);
        try (message) {
            for (int first = message.read(); first >= 0; first = message.read()) {
                data.readField(CodedInputStream.readRawVarint32(first, message), message, allocator);
            }
            return data;
        } catch (IOException | IndexOutOfBoundsException e) {
            data.close();
            throw GrpcStatuses.invalid("A message is not valid FlightData (" + e.getMessage() + ").");
        } catch (RuntimeException | Error e) {
            data.close();
            throw e;
        }
    }

    private void readField(int tag, InputStream in, BufferAllocator allocator) throws IOException {
        if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            throw new IOException("field " + WireFormat.getTagFieldNumber(tag) + " has no length");
        }
        int length = CodedInputStream.readRawVarint32(in.read(), in);
        if (length < 0 || length > in.available()) {
            throw new IOException("a field is longer than the message");
        }
        switch (WireFormat.getTagFieldNumber(tag)) {
            case FlightData.FLIGHT_DESCRIPTOR_FIELD_NUMBER ->
                descriptor = FlightDescriptor.parseFrom(small(in, length));
            case FlightData.DATA_HEADER_FIELD_NUMBER ->
                header = length == 0 ? null : Message.getRootAsMessage(ByteBuffer.wrap(small(in, length)));
            case FlightData.DATA_BODY_FIELD_NUMBER -> {
                close();
                body = allocator.getEmpty();
                body = allocator.buffer(length);
                fill(body, in, length);
            }
            default -> in.skipNBytes(length);
        }
    }

    private static byte[] small(InputStream in, int length) throws IOException {
        if (length > MAX_HEADER_BYTES) {
            throw new IOException("its header has more than " + MAX_HEADER_BYTES + " bytes");
        }
        return in.readNBytes(length);
    }

    /** Appends exactly that many bytes. */
    static void fill(ArrowBuf target, InputStream in, long length) throws IOException {
        byte[] piece = new byte[(int) Math.min(length, COPY_BYTES)];
        for (long left = length; left > 0; left -= piece.length) {
            int count = (int) Math.min(left, piece.length);
            ByteStreams.readFully(in, piece, 0, count);
            target.writeBytes(piece, 0, count);
        }
    }

    @Nullable
    FlightDescriptor descriptor() {
        return descriptor;
    }

    /** The IPC message, or null if there is only a descriptor or application metadata. */
    @Nullable
    Message header() {
        return header;
    }

    ArrowBuf body() {
        return body;
    }

    @Override
    public void close() {
        body.close();
    }
}
