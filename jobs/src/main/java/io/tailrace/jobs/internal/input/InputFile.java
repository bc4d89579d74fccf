package io.tailrace.jobs.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import io.tailrace.jobs.Format;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.fetch.RemoteFile;
import io.tailrace.jobs.internal.worker.WorkerContext;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.io.input.BoundedInputStream;
import org.jspecify.annotations.Nullable;

/** One version of a file of a job's input, on disk or in an object store. A file that is named twice is two of these. */
public final class InputFile {
    private static final int END_BYTES = 4096;

    /** Most Parquet footers come with the first request. */
    private static final int REMOTE_TAIL_BYTES = 64 << 10;

    private static final int PARQUET_TRAILER_BYTES = 8;
    private static final int MAX_PLAUSIBLE_FOOTER_BYTES = 1 << 24;
    private static final int REQUESTS_PER_COPY = 4;
    private static final long COPY_STEP_BYTES = 16 << 20;
    private static final Pattern JSON_OBJECT = Pattern.compile("(\357\273\277)?\\s*\\{\\s*[\"}]");
    private static final Pattern JSON_ARRAY = Pattern.compile("(\357\273\277)?\\s*\\[\\s*\\{");
    private static final Pattern JSON_IN_UTF_16 = Pattern.compile("(\377\376|\376\377)?\0?\\{\0\"");
    private static final Map<String, String> OTHER_FORMATS = Map.of(
            "PK\3\4", "a zip archive or a spreadsheet",
            "\320\317\21\340", "a spreadsheet",
            "(\265/\375", "compressed with Zstandard",
            "\3757zXZ", "compressed with xz",
            "Obj\1", "Avro",
            "PARE", "encrypted Parquet");

    private final InputListing.Entry entry;
    private final @Nullable RemoteFile remote;

    /** A local file's size, times and file key, from before it was first read. */
    private final Map<String, Object> version;

    private final long bytes;
    private final Format format;
    private final boolean gzipped;
    private final boolean empty;

    /** By this, workers tell files of one name and size apart: the checksum of its ends, or the object's version. */
    private final String fingerprint;

    private InputFile(InputListing.Entry entry, @Nullable RemoteFile remote) throws IOException {
        this.entry = entry;
        this.remote = remote;
        version = remote == null ? versionOf(path()) : Map.of();
        byte[] head;
        byte[] tail;
        if (remote == null) {
            try (RandomAccessFile file = new RandomAccessFile(path().toFile(), "r")) {
                bytes = file.length();
                head = new byte[(int) Math.min(bytes, END_BYTES)];
                tail = new byte[head.length];
                file.readFully(head);
                file.seek(bytes - tail.length);
                file.readFully(tail);
            }
            CRC32C checksum = new CRC32C();
            checksum.update(head);
            checksum.update(tail);
            fingerprint = "checksum " + Long.toHexString(checksum.getValue());
        } else {
            bytes = remote.object().bytes();
            remote.keepTail(REMOTE_TAIL_BYTES);
            tail = remote.read(Math.max(0, bytes - END_BYTES), END_BYTES);
            int footerBytes = parquetFooterBytes(tail, bytes);
            // A Parquet file's end shows what it is, which saves a request.
            head = footerBytes > 0 ? Arrays.copyOf("PAR1".getBytes(ISO_8859_1), END_BYTES) : remote.read(0, END_BYTES);
            remote.keepTail(footerBytes);
            fingerprint = "version " + remote.object().version();
        }
        gzipped = new String(head, ISO_8859_1).startsWith("\37\213");
        if (gzipped) {
            try (InputStream in = open()) {
                head = in.readNBytes(END_BYTES);
            }
        }
        empty = head.length == 0;
        String start = new String(head, ISO_8859_1);
        if (gzipped) {
            format = textFormatOf(start);
        } else {
            format = isLegacyIpcStream(head, bytes) ? Format.ARROWS : formatOf(start, new String(tail, ISO_8859_1));
        }
    }

    static InputFile examine(InputListing.Entry entry, WorkerContext context) {
        StoredObject object = entry.object();
        try {
            return new InputFile(
                    entry, object == null ? null : new RemoteFile(context.s3(), object, context::keepAlive));
        } catch (IOException e) {
            throw unreadable(entry.location(), e);
        }
    }

    /** A local file on its own. */
    public static InputFile of(Path path) throws IOException {
        return new InputFile(
                new InputListing.Entry(path.toString(), String.valueOf(path.getFileName()), path, null), null);
    }

    /** How much of its end a Parquet footer takes, or 0 if it has none. No text has such a length, whose last byte is 0. */
    private static int parquetFooterBytes(byte[] tail, long bytes) {
        if (tail.length < PARQUET_TRAILER_BYTES || !new String(tail, ISO_8859_1).endsWith("PAR1")) {
            return 0;
        }
        int length = ByteBuffer.wrap(tail).order(ByteOrder.LITTLE_ENDIAN).getInt(tail.length - PARQUET_TRAILER_BYTES);
        return length > 0 && length < Math.min(MAX_PLAUSIBLE_FOOTER_BYTES, bytes - PARQUET_TRAILER_BYTES)
                ? length + PARQUET_TRAILER_BYTES
                : 0;
    }

    /** Where it is, as the user would write it: a path or a URI. */
    public String location() {
        return entry.location();
    }

    /** See {@link InputListing.Entry#relative}. */
    String relative() {
        return entry.relative();
    }

    /** Whether it is in an object store, and so has no {@link #path}. */
    public boolean isRemote() {
        return remote != null;
    }

    /** Where a local file is. */
    public Path path() {
        return requireNonNull(entry.path());
    }

    /** The object, of a file that {@link #isRemote}. */
    public RemoteFile remote() {
        return requireNonNull(remote);
    }

    public long bytes() {
        return bytes;
    }

    /** What its content says that it is. */
    public Format format() {
        return format;
    }

    public boolean gzipped() {
        return gzipped;
    }

    String identity() {
        return relative() + " (" + bytes + " bytes, " + fingerprint + ")";
    }

    @Override
    public String toString() {
        return location();
    }

    /** The change time reveals a rewrite that restores the modification time, as {@code cp -p} does. */
    private static Map<String, Object> versionOf(Path path) throws IOException {
        return Files.readAttributes(path, "unix:size,lastModifiedTime,ctime,fileKey");
    }

    /** Throws if a local file has been replaced, rewritten or removed since it was found. Worker 0 checks the objects. */
    void checkUnchanged() {
        // Saved standard input is the job's own file, which is gone when a failure's cause is sought.
        if (isRemote() || entry.isStandardInput()) {
            return;
        }
        Path path = path();
        String change = " changed while the job was reading it: run the job again when nothing is changing the file.";
        try {
            // NFS refreshes its cached attributes when a file is opened.
            new FileInputStream(path.toFile()).close();
            if (!versionOf(path).equals(version)) {
                throw JobException.failed(path + change);
            }
        } catch (IOException e) {
            throw path.toFile().exists() ? unreadable(this, e) : JobException.failed(path + change, e);
        }
    }

    /** For one thread to read. The caller closes it. */
    public FileChannel channel() throws IOException {
        return remote == null ? FileChannel.open(path()) : remote.channel();
    }

    /** Copies stored bytes to the target's position. */
    void copy(long offset, long length, FileChannel target, Runnable keepAlive) throws IOException {
        if (remote != null) {
            remote.download(
                    List.of(new RemoteFile.Range(offset, length, target.position())), target, REQUESTS_PER_COPY);
            return;
        }
        try (FileChannel source = channel()) {
            copy(source, offset, offset + length, target, keepAlive);
        }
    }

    /** Copies a range of a local file to the target's position, and calls {@code keepAlive} between steps. */
    public static void copy(FileChannel source, long start, long end, FileChannel target, Runnable keepAlive)
            throws IOException {
        for (long at = start; at < end; keepAlive.run()) {
            long copied = source.transferTo(at, Math.min(COPY_STEP_BYTES, end - at), target);
            if (copied == 0) {
                throw new EOFException("the file ends at byte " + at);
            }
            at += copied;
        }
    }

    /** The text of a split: the decompressed file, or a range of one that is not compressed. */
    public InputStream open(Split split) throws IOException {
        if (split.isAllOfFile()) {
            return open();
        }
        return BoundedInputStream.builder()
                .setInputStream(Channels.newInputStream(channel().position(split.offset())))
                .setMaxCount(split.bytes())
                .get();
    }

    /** The decompressed bytes. The JDK's gzip reader is not used, because it ignores a damaged member after the first. */
    public InputStream open() throws IOException {
        InputStream in =
                remote == null ? new FileInputStream(path().toFile()) : Channels.newInputStream(remote.channel());
        try {
            return gzipped
                    ? GzipCompressorInputStream.builder()
                            .setInputStream(new BufferedInputStream(in, 1 << 16))
                            .setDecompressConcatenated(true)
                            .get()
                    : in;
        } catch (IOException e) {
            in.close();
            throw e;
        }
    }

    /** Whether it has no bytes, or decompresses to none. */
    boolean isEmpty() {
        return empty;
    }

    /** Before Arrow 0.15, a stream had no marker: it starts with the length of a padded flatbuffer, and its root offset. */
    private static boolean isLegacyIpcStream(byte[] head, long bytes) {
        if (head.length < 8) {
            return false;
        }
        ByteBuffer words = ByteBuffer.wrap(head).order(ByteOrder.LITTLE_ENDIAN);
        int length = words.getInt();
        int root = words.getInt();
        return length % 4 == 0 && length <= bytes - 4 && root % 4 == 0 && root >= 4 && root < Math.min(length, 256);
    }

    /** The refusal of a file that cannot be read or is damaged, unless the cause is its store's and has its own sentence. */
    public static JobException unreadable(Object file, Throwable cause) {
        if (cause instanceof StorageException || cause.getCause() instanceof StorageException) {
            return JobErrors.explain(cause);
        }
        return JobException.refused(
                "Cannot read " + file + " (" + JobErrors.reason(cause) + "): check the file, or copy it again.", cause);
    }

    private Format formatOf(String head, String tail) {
        // A CSV file's first column may be named PAR1.
        if (head.startsWith("PAR1") && (head.length() == 4 || head.chars().anyMatch(c -> c < '\t'))) {
            return whole(Format.PARQUET, head.length() >= 12 && tail.endsWith("PAR1"));
        }
        if (head.startsWith("ARROW1\0")) {
            return whole(Format.ARROW, head.length() >= 18 && tail.endsWith("ARROW1"));
        }
        if (head.startsWith("\377\377\377\377")) {
            return Format.ARROWS;
        }
        OTHER_FORMATS.forEach((magic, what) -> {
            if (head.startsWith(magic)) {
                throw JobException.refused(
                        this + " is " + what + ": save it as Parquet, CSV, JSON Lines or Arrow IPC.");
            }
        });
        return textFormatOf(head);
    }

    private Format textFormatOf(String head) {
        if (JSON_ARRAY.matcher(head).lookingAt()) {
            throw JobException.refused(
                    this + " is JSON with its rows in one array: save it as JSON Lines, as jq -c '.[]' does.");
        }
        if (JSON_IN_UTF_16.matcher(head).lookingAt()) {
            throw JobException.refused(this + " is JSON in UTF-16: save it as UTF-8.");
        }
        return JSON_OBJECT.matcher(head).lookingAt() ? Format.JSONL : Format.CSV;
    }

    private Format whole(Format format, boolean hasFooter) {
        if (!hasFooter) {
            throw JobException.refused(
                    this + " is truncated, for it starts as " + format + " but has no footer: copy it again.");
        }
        return format;
    }
}
