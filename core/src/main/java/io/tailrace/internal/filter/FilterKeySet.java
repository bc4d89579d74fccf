package io.tailrace.internal.filter;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The contents of a runtime filter: a range for each key column, and the keys' hashes. As those grow in number they are
 * kept as a list, which is cheap to send; then as a Bloom filter of the full size; and then not at all. Not thread-safe,
 * but once {@linkplain #merge merged} it no longer changes.
 */
public final class FilterKeySet {
    /** A Bloom filter with a higher false-positive rate than this is dropped. */
    private static final double MAX_FALSE_POSITIVES = 0.018;

    /** A merged filter is made as small as this allows, so that it stays in cache. */
    private static final double TARGET_FALSE_POSITIVES = 0.005;

    private static final int LIST = 0;
    private static final int BLOOM = 1;
    private static final int RANGES_ONLY = 2;

    private final int bloomBytes;
    final List<KeyRange> ranges = new ArrayList<>();
    private int form = LIST;
    private long[] list = new long[0];
    private int listed;
    private @Nullable BloomFilter bloom;
    private long addedSinceCheck;

    /** The Bloom filter takes at most {@code maxBytes}, which is at least 32. */
    public FilterKeySet(int maxBytes) {
        bloomBytes = Integer.highestOneBit(maxBytes);
    }

    /** Whether it was built from no rows. */
    boolean isEmpty() {
        return ranges.isEmpty();
    }

    /** Null if there were too many keys. */
    @Nullable
    BloomFilter bloom() {
        return bloom;
    }

    /** False once hashing the keys would be wasted. */
    boolean takesHashes() {
        return form != RANGES_ONLY;
    }

    void addRanges(List<KeyRange> more) {
        if (ranges.isEmpty()) {
            ranges.addAll(more);
        } else if (more.size() == ranges.size()) {
            for (int i = 0; i < more.size(); i++) {
                ranges.set(i, ranges.get(i).union(more.get(i)));
            }
        } else if (!more.isEmpty()) {
            throw new IllegalArgumentException(
                    "One part of the filter has " + ranges.size() + " keys, and another has " + more.size() + ".");
        }
    }

    void addHashes(long[] hashes, int count) {
        if (form == LIST && (long) (listed + count) * Long.BYTES <= bloomBytes) {
            if (listed + count > list.length) {
                list = Arrays.copyOf(list, Math.min(2 * (listed + count), bloomBytes / Long.BYTES));
            }
            System.arraycopy(hashes, 0, list, listed, count);
            listed += count;
            return;
        }
        BloomFilter filter = toBloom();
        for (int i = 0; filter != null && i < count; i++) {
            filter.add(hashes[i]);
        }
        addedSinceCheck += count;
        if (addedSinceCheck > bloomBytes / 4) {
            giveUpIfFull();
        }
    }

    private @Nullable BloomFilter toBloom() {
        if (form == LIST) {
            BloomFilter filter = new BloomFilter(bloomBytes);
            for (int i = 0; i < listed; i++) {
                filter.add(list[i]);
            }
            become(BLOOM, filter);
        }
        return bloom;
    }

    private void giveUpIfFull() {
        addedSinceCheck = 0;
        if (bloom != null && bloom.falsePositiveRate() > MAX_FALSE_POSITIVES) {
            become(RANGES_ONLY, null);
        }
    }

    private void become(int next, @Nullable BloomFilter filter) {
        form = next;
        bloom = filter;
        list = new long[0];
        listed = 0;
    }

    /** At most the filter's size, and a few hundred bytes for each key column. */
    public byte[] encode() {
        giveUpIfFull();
        long[] words = bloom == null ? list : bloom.words;
        int count = bloom == null ? listed : words.length;
        ByteArrayOutputStream header = new ByteArrayOutputStream();
        try (DataOutputStream out = new DataOutputStream(header)) {
            out.writeInt(bloomBytes);
            out.writeInt(ranges.size());
            for (KeyRange range : ranges) {
                range.write(out);
            }
            out.writeByte(form);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ByteBuffer bytes = ByteBuffer.allocate(header.size() + count * Long.BYTES);
        bytes.put(header.toByteArray()).asLongBuffer().put(words, 0, count);
        return bytes.array();
    }

    /**
     * The union of encoded sets, ready to be applied.
     *
     * @throws IllegalArgumentException if they differ in size or in their number of keys, or one is malformed
     */
    public static FilterKeySet merge(int maxBytes, Iterator<byte[]> parts) {
        FilterKeySet all = new FilterKeySet(maxBytes);
        while (parts.hasNext()) {
            try {
                all.addEncoded(parts.next());
            } catch (IOException | NumberFormatException e) {
                throw new IllegalArgumentException("A part of the filter is malformed.", e);
            }
        }
        all.toBloom();
        all.giveUpIfFull();
        all.bloom = all.bloom == null ? null : all.bloom.shrunkTo(TARGET_FALSE_POSITIVES);
        return all;
    }

    private void addEncoded(byte[] part) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(part));
        int otherBytes = in.readInt();
        if (otherBytes != bloomBytes) {
            throw new IllegalArgumentException(
                    "One member gave the filter " + bloomBytes + " bytes, and another " + otherBytes + ".");
        }
        List<KeyRange> more = new ArrayList<>();
        for (int keys = in.readInt(); more.size() < keys; ) {
            more.add(KeyRange.read(in));
        }
        addRanges(more);
        int otherForm = in.readByte();
        int bytes = in.available();
        long[] words = new long[bytes / Long.BYTES];
        ByteBuffer.wrap(part, part.length - bytes, bytes).asLongBuffer().get(words);
        if (otherForm == LIST && bytes % Long.BYTES == 0) {
            addHashes(words, words.length);
        } else if (otherForm == BLOOM && bytes == bloomBytes) {
            BloomFilter filter = toBloom();
            for (int i = 0; filter != null && i < words.length; i++) {
                filter.words[i] |= words[i];
            }
        } else if (otherForm == RANGES_ONLY) {
            become(RANGES_ONLY, null);
        } else {
            throw new IOException("form " + otherForm + " cannot have " + bytes + " bytes");
        }
    }
}
