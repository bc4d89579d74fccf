package io.tailrace.internal.send;

import io.tailrace.internal.transport.LinkLoad;
import io.tailrace.internal.transport.Route;
import io.tailrace.internal.wire.Encoding;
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

    Encoding choose(Route route) {
        return route.isLocal() ? Encoding.NONE : choose(route.load());
    }

    Encoding choose(LinkLoad load) {
        if (compression == Compression.NONE || (compression == Compression.AUTO && load == LinkLoad.KEEPING_UP)) {
            return columns == ColumnEncoding.FORCED ? new Encoding(columns, Compression.NONE) : Encoding.NONE;
        } else if (compression != Compression.AUTO) {
            return new Encoding(columns, compression);
        } else if (load == LinkLoad.VERY_SLOW) {
            return new Encoding(columns, Compression.ZSTD);
        }
        // Column encoding applies LZ4 only to the columns that gain by it, which is cheaper than to the whole block.
        return new Encoding(columns, columns == ColumnEncoding.OFF ? Compression.LZ4 : Compression.NONE);
    }
}
