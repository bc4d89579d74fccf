package io.tailrace.internal.block;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.ReferenceManager;

/**
 * A batch as self-contained bytes: the one form in which rows are queued, sent and spilled. Its bytes are its parts
 * laid end to end, each from 0 to its capacity. A block has one owner, who closes it exactly once.
 */
public final class Block implements AutoCloseable {
    private final int rows;
    private final int bytes;
    private final int rawBytes;
    private final long retainedBytes;
    private final List<ArrowBuf> parts;

    private Block(int rows, int bytes, int rawBytes, long retainedBytes, List<ArrowBuf> parts) {
        this.rows = rows;
        this.bytes = bytes;
        this.rawBytes = rawBytes;
        this.retainedBytes = retainedBytes;
        this.parts = parts;
    }

    /** The first {@code bytes} of a buffer. It takes over the caller's reference. */
    public static Block of(int rows, ArrowBuf buffer, int bytes, int rawBytes) {
        return new Block(
                rows, bytes, rawBytes, buffer.getReferenceManager().getSize(), List.of(buffer.slice(0, bytes)));
    }

    /** A raw block in several parts. It takes over one reference to each. */
    public static Block ofParts(int rows, List<ArrowBuf> parts) {
        Set<ReferenceManager> distinct = Collections.newSetFromMap(new IdentityHashMap<>(parts.size()));
        int bytes = 0;
        long retainedBytes = 0;
        for (ArrowBuf part : parts) {
            bytes = Math.toIntExact(bytes + part.capacity());
            if (distinct.add(part.getReferenceManager())) {
                retainedBytes += part.getReferenceManager().getSize();
            }
        }
        return new Block(rows, bytes, bytes, retainedBytes, List.copyOf(parts));
    }

    public int rows() {
        return rows;
    }

    public int bytes() {
        return bytes;
    }

    /** The size once decoded, which is {@link #bytes()} for a raw block. */
    public int rawBytes() {
        return rawBytes;
    }

    /** The parts, which still belong to this block. */
    public List<ArrowBuf> parts() {
        return parts;
    }

    /** The size of all the memory that this block keeps from being freed. */
    public long retainedBytes() {
        return retainedBytes;
    }

    /** A second owner's handle on the same memory. */
    public Block share() {
        parts.forEach(part -> part.getReferenceManager().retain());
        return new Block(rows, bytes, rawBytes, retainedBytes, parts);
    }

    /** Charges the memory to another allocator of the same root, even past its limit. The result replaces this block. */
    public Block moveTo(BufferAllocator owner) {
        List<ArrowBuf> moved = new ArrayList<>(parts.size());
        for (ArrowBuf part : parts) {
            moved.add(part.getReferenceManager().transferOwnership(part, owner).getTransferredBuffer());
        }
        close();
        return new Block(rows, bytes, rawBytes, retainedBytes, moved);
    }

    /** Copies the bytes to the start of {@code target}, and takes over the caller's reference to it. */
    public Block copyInto(ArrowBuf target) {
        long position = 0;
        for (ArrowBuf part : parts) {
            target.setBytes(position, part, 0, part.capacity());
            position += part.capacity();
        }
        return of(rows, target, bytes, rawBytes);
    }

    @Override
    public void close() {
        parts.forEach(ArrowBuf::close);
    }
}
