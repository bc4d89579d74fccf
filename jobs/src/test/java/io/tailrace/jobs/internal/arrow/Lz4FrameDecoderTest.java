package io.tailrace.jobs.internal.arrow;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4FrameOutputStream;
import net.jpountz.lz4.LZ4FrameOutputStream.BLOCKSIZE;
import net.jpountz.lz4.LZ4FrameOutputStream.FLG.Bits;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The optional parts of a frame. Linked blocks are tested with pyarrow's files. */
class Lz4FrameDecoderTest {
    private static final byte[] TEXT = IntStream.range(0, 20_000)
            .mapToObj(i -> "row " + i)
            .collect(Collectors.joining())
            .getBytes(US_ASCII);

    private static byte[] decode(byte[] frame) {
        ByteBuffer out = ByteBuffer.allocate(TEXT.length);
        new Lz4FrameDecoder().decode(ByteBuffer.wrap(frame), out);
        return out.array();
    }

    @ParameterizedTest
    @EnumSource(names = {"BLOCK_CHECKSUM", "CONTENT_CHECKSUM"})
    void aChecksumCatchesAChangedLiteral(Bits checksum) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new LZ4FrameOutputStream(
                bytes, BLOCKSIZE.SIZE_64KB, TEXT.length, Bits.BLOCK_INDEPENDENCE, Bits.CONTENT_SIZE, checksum)) {
            out.write(TEXT);
        }
        byte[] frame = bytes.toByteArray();
        assertThat(decode(frame)).isEqualTo(TEXT);
        frame[bytes.toString(US_ASCII).indexOf("row ")] = 'R';
        assertThatThrownBy(() -> decode(frame)).isInstanceOf(LZ4Exception.class);
    }
}
