package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.internal.duckdb.DeclaredSchema.Categories;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Collects the values of a text dictionary from its column's dictionary pages, where Arrow's writers store them all. */
final class ParquetCategories {
    private static final int MAX_BYTES = 256 << 10;

    private final Set<String> values = new LinkedHashSet<>();
    private long bytes;
    private @Nullable List<String> first;
    private boolean uniform = true;
    private boolean complete = true;

    void add(FileChannel channel, ParquetChunk chunk) {
        try {
            for (ParquetPageReader page = new ParquetPageReader(channel, chunk); complete && page.next(); ) {
                if (page.header().isSetDictionary_page_header()) {
                    add(entries(page));
                } else {
                    complete = page.isDictionaryEncoded();
                }
            }
        } catch (IOException | IndexOutOfBoundsException undecodable) {
            complete = false;
        }
    }

    private void add(List<String> entries) {
        first = first == null ? entries : first;
        uniform &= entries.equals(first);
        for (String entry : entries) {
            bytes += values.add(entry) ? entry.length() + Integer.BYTES : 0;
        }
        complete = bytes <= MAX_BYTES;
    }

    private static List<String> entries(ParquetPageReader page) throws IOException {
        List<String> entries = new ArrayList<>();
        try (InputStream in = page.open()) {
            ByteBuffer plain = ByteBuffer.wrap(in.readNBytes(MAX_BYTES)).order(ByteOrder.LITTLE_ENDIAN);
            while (entries.size() < page.header().getDictionary_page_header().getNum_values()) {
                int length = plain.remaining() < Integer.BYTES ? -1 : plain.getInt();
                if (length < 0 || length > plain.remaining()) {
                    throw new IOException("the dictionary is too large, or damaged");
                }
                entries.add(StandardCharsets.UTF_8
                        .newDecoder()
                        .decode(plain.slice(plain.position(), length))
                        .toString());
                plain.position(plain.position() + length);
            }
        }
        return entries;
    }

    /** Nothing if there are too many values, or some are outside the dictionaries. */
    Optional<Categories> result() {
        return complete ? Optional.of(new Categories(List.copyOf(values), uniform)) : Optional.empty();
    }
}
