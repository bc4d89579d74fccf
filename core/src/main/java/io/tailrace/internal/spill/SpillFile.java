package io.tailrace.internal.spill;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockAllocator;
import io.tailrace.internal.wire.Protocol;
import java.io.EOFException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One receiver's queues on disk: a single file, in which each lane's records form a linked list. So any number of lanes
 * needs one descriptor, and two offsets each in memory. The file only grows until every lane is empty, and then it
 * goes. Thread-safe; every method may block on the disk.
 *
 * <pre>record:  next offset (8) | rows (4) | bytes (4) | raw bytes (4) | block's CRC32C (4) | seal (4) | block</pre>
 *
 * The next offset is rewritten when a lane grows, so no checksum covers it. Instead the seal, which is a CRC32C of the
 * four fields before it, also covers the lane and the record's place in the lane: a wrong link leads to a wrong seal.
 */
public final class SpillFile {
    private static final int HEADER_BYTES = 28;
    private static final int PIECE_BYTES = 64 << 10;

    private static final class Chain {
        long first;
        long last;
        long appended;
        long taken;
    }

    private final SpillFolder folder;

    @GuardedBy("this")
    private final Map<Integer, Chain> chains = new HashMap<>();

    @GuardedBy("this")
    private @Nullable RandomAccessFile file;

    @GuardedBy("this")
    private byte[] piece = new byte[0];

    @GuardedBy("this")
    private long size;

    @GuardedBy("this")
    private boolean closed;

    public SpillFile(SpillFolder folder) {
        this.folder = folder;
    }

    /** Appends as many of the blocks as the quota allows, and returns how many. The caller keeps them. */
    public synchronized int append(int lane, List<Block> blocks) {
        long start = size;
        long last = start;
        Chain chain = chains.getOrDefault(lane, new Chain());
        List<ByteBuffer> pieces = new ArrayList<>();
        int count = 0;
        while (!closed
                && count < blocks.size()
                && folder.tryUse(HEADER_BYTES + (long) blocks.get(count).bytes())) {
            last = size;
            size += HEADER_BYTES + (long) blocks.get(count).bytes();
            addRecord(blocks.get(count++), size, lane, chain.appended++, pieces);
        }
        if (count > 0) {
            try {
                write(lane, chain, start, last, pieces.toArray(ByteBuffer[]::new));
            } catch (IOException e) {
                throw folder.failure("write", e);
            }
        }
        return count;
    }

    private static void addRecord(Block block, long next, int lane, long place, List<ByteBuffer> pieces) {
        ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).putLong(next);
        header.putInt(block.rows()).putInt(block.bytes()).putInt(block.rawBytes());
        pieces.add(header);
        block.parts().forEach(part -> pieces.add(part.nioBuffer(0, (int) part.capacity())));
        header.putInt(Protocol.checksum(block));
        header.putInt(seal(header, lane, place)).flip();
    }

    @GuardedBy("this")
    private void write(int lane, Chain chain, long start, long last, ByteBuffer[] pieces) throws IOException {
        if (file == null) {
            file = folder.newFile();
            piece = new byte[PIECE_BYTES];
        }
        FileChannel channel = file.getChannel().position(start);
        for (int first = 0; first < pieces.length; first++) {
            while (pieces[first].hasRemaining()) {
                channel.write(pieces, first, pieces.length - first);
            }
        }
        if (chains.putIfAbsent(lane, chain) == null) {
            chain.first = start;
        } else {
            ByteBuffer link = ByteBuffer.allocate(8).putLong(0, start);
            while (link.hasRemaining()) {
                channel.write(link, chain.last + link.position());
            }
        }
        chain.last = last;
    }

    /** Removes the lane's oldest block, which the caller owns. Returns null if the lane has been dropped. */
    public synchronized @Nullable Block take(int lane, BlockAllocator memory) {
        Chain chain = chains.get(lane);
        if (chain == null) {
            return null;
        }
        try {
            ByteBuffer header = read(ByteBuffer.allocate(HEADER_BYTES), chain.first);
            verify(seal(header, lane, chain.taken) == header.getInt(24));
            int bytes = header.getInt(12);
            try (Block block = Block.of(header.getInt(8), memory.allocate(bytes), bytes, header.getInt(16))) {
                ByteBuffer body = read(block.parts().get(0).nioBuffer(0, bytes), chain.first + HEADER_BYTES);
                verify(Protocol.checksum(body) == header.getInt(20));
                advance(lane, chain, header.getLong(0));
                return block.share();
            }
        } catch (IOException e) {
            throw folder.failure("read", e);
        }
    }

    @GuardedBy("this")
    private void advance(int lane, Chain chain, long next) {
        if (++chain.taken == chain.appended) {
            drop(lane);
        } else {
            verify(next > chain.first && next <= chain.last);
            chain.first = next;
        }
    }

    /** Not through the channel: reads run on users' threads, where an interrupt would close it for every lane. */
    @GuardedBy("this")
    private ByteBuffer read(ByteBuffer target, long position) throws IOException {
        Objects.requireNonNull(file).seek(position);
        while (target.hasRemaining()) {
            int count = file.read(piece, 0, Math.min(piece.length, target.remaining()));
            if (count < 0) {
                throw new EOFException("it is shorter than what was written");
            }
            target.put(piece, 0, count);
        }
        return target.flip();
    }

    private static int seal(ByteBuffer header, int lane, long place) {
        ByteBuffer sealed = ByteBuffer.allocate(28).put(header.slice(8, 16));
        return Protocol.checksum(sealed.putInt(lane).putLong(place).flip());
    }

    private static void verify(boolean intact) {
        if (!intact) {
            throw new ExchangeException(Kind.CORRUPT, "A spill file changed on disk: it fails its checksum.");
        }
    }

    /** Forgets a lane's blocks. */
    public synchronized void drop(int lane) {
        chains.remove(lane);
        if (chains.isEmpty()) {
            removeFile();
        }
    }

    /** Removes the file. Nothing is appended afterwards. */
    public synchronized void close() {
        closed = true;
        chains.clear();
        removeFile();
    }

    @GuardedBy("this")
    private void removeFile() {
        folder.giveBack(size);
        size = 0;
        if (file != null) {
            try {
                file.close();
            } catch (IOException e) {
                // Nothing in the file is wanted any more, and its descriptor is released all the same.
            }
            file = null;
            piece = new byte[0];
        }
    }
}
