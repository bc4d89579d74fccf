package io.tailrace.bench.kernel;

import static java.util.Objects.requireNonNull;

import io.tailrace.internal.block.Block;
import io.tailrace.internal.block.BlockWrapper;
import io.tailrace.internal.wire.BlockDecoder;
import io.tailrace.internal.wire.BlockEncoder;
import io.tailrace.internal.wire.BlockEncoding;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import java.util.ArrayList;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;

/** Encoding and decoding blocks that are in cache, as those just gathered or just received are. */
@SuppressWarnings("NullAway.Init")
public class EncodingBenchmark extends KernelBenchmark {
    private static final int BLOCKS = 8;

    /** The level for columns, and the compression of the frame. */
    @Param({"SAMPLED+NONE", "SAMPLED+ZSTD", "OFF+LZ4", "OFF+ZSTD"})
    public String setting;

    private final List<Block> raw = new ArrayList<>();
    private final List<Block> encoded = new ArrayList<>();
    private BlockEncoding encoding;
    private BlockEncoder encoder;
    private BlockDecoder decoder;
    private int turn;

    @Override
    void prepare() {
        String[] names = setting.split("\\+", 2);
        encoding = new BlockEncoding(ColumnEncoding.valueOf(names[0]), Compression.valueOf(names[1]));
        encoder = new BlockEncoder(layout, this::allocate);
        decoder = new BlockDecoder(layout, this::allocate);
        while (raw.size() < BLOCKS) {
            try (Block parts =
                    requireNonNull(BlockWrapper.wrap(layout, nextBatch(), NO_DICTIONARIES, this::allocate))) {
                Block block = parts.copyInto(allocate(parts.bytes()));
                raw.add(block);
                encoded.add(requireNonNull(encoder.encode(block, encoding)));
            }
        }
        System.out.printf("(%s %s is %.2f times smaller) ", workload, setting, bytes(raw) / bytes(encoded));
    }

    private static double bytes(List<Block> blocks) {
        return blocks.stream().mapToDouble(Block::bytes).sum();
    }

    @Benchmark
    public void encode() {
        requireNonNull(encoder.encode(raw.get(turn++ & (BLOCKS - 1)), encoding)).close();
    }

    @Benchmark
    public void decode() {
        decoder.decode(encoded.get(turn++ & (BLOCKS - 1))).close();
    }
}
