package io.tailrace.internal.send;

import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.MemberRoute;
import io.tailrace.internal.wire.BlockEncoding;
import io.tailrace.spec.ColumnEncoding;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;

/** Chooses a block's encoding from the exchange's settings and the load on its link. Immutable. */
final class EncodingPolicy {
    private final Compression compression;
    private final ColumnEncoding columns;

    EncodingPolicy(Exchange exchange) {
        compression = exchange.compression();
        columns = exchange.columnEncoding();
    }

    BlockEncoding choose(MemberRoute route) {
        return route.isLocal() ? BlockEncoding.NONE : choose(route.load());
    }

    BlockEncoding choose(LinkLoad load) {
        if (compression == Compression.NONE || (compression == Compression.AUTO && load == LinkLoad.KEEPING_UP)) {
            return columns == ColumnEncoding.FORCED ? new BlockEncoding(columns, Compression.NONE) : BlockEncoding.NONE;
        } else if (compression != Compression.AUTO) {
            return new BlockEncoding(columns, compression);
        } else if (load == LinkLoad.VERY_SLOW) {
            return new BlockEncoding(columns, Compression.ZSTD);
        }
        // Column encoding applies LZ4 only to the columns that gain by it, which is cheaper than to the whole block.
        return new BlockEncoding(columns, columns == ColumnEncoding.OFF ? Compression.LZ4 : Compression.NONE);
    }
}
