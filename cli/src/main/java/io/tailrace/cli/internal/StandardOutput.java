package io.tailrace.cli.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.jobs.JobException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/** The process's standard output, which takes bytes as well as text. Unlike {@code System.out}, it shows failed writes. */
public final class StandardOutput extends PrintWriter {
    private final OutputStream bytes;

    public StandardOutput(OutputStream bytes) {
        super(bytes, false, UTF_8);
        this.bytes = bytes;
    }

    /** The bytes behind a command's output. A caller's own writer, such as Spark's, takes only UTF-8 text. */
    static OutputStream bytesOf(PrintWriter out) {
        return out instanceof StandardOutput standard ? standard.bytes : new TextOnly(out);
    }

    private static final class TextOnly extends OutputStream {
        private final PrintWriter out;
        private final CharsetDecoder decoder = UTF_8.newDecoder();
        private ByteBuffer undecoded = ByteBuffer.allocate(0);

        TextOnly(PrintWriter out) {
            this.out = out;
        }

        @Override
        public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] more, int offset, int length) {
            undecoded = ByteBuffer.allocate(undecoded.remaining() + length)
                    .put(undecoded)
                    .put(more, offset, length)
                    .flip();
            CharBuffer text = CharBuffer.allocate(undecoded.remaining());
            if (decoder.decode(undecoded, text, false).isError()) {
                throw JobException.refused(
                        "Standard output takes only text here: give --format csv or jsonl with no codec, or another --out.");
            }
            out.write(text.array(), 0, text.position());
        }

        @Override
        public void flush() throws IOException {
            if (out.checkError()) {
                throw new IOException("it is closed or full");
            }
        }
    }
}
