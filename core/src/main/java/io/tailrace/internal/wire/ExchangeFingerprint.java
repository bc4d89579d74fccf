package io.tailrace.internal.wire;

import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * All that nodes must agree on about an exchange. Only the digest travels unless two differ, and then the lines say
 * how. So no node ever parses a schema from a peer.
 *
 * @param digest the digest of all the lines, before they are truncated
 * @param lines one setting or column each, truncated to a bounded number and length
 */
public record ExchangeFingerprint(Digest digest, List<String> lines) {
    static final int MAX_LINES = 2048;
    private static final int MAX_LINE_CHARS = 300;

    public static ExchangeFingerprint of(Exchange exchange) {
        List<String> lines = new ArrayList<>();
        lines.add(exchange.hasOpenSenders() ? "open senders" : "senders " + exchange.senders());
        lines.add("receivers " + exchange.receivers());
        lines.add(exchange.driversPerReceiver() + " drivers per receiver");
        lines.add("partitioning " + exchange.partitioning() + hotKeys(exchange.partitioning()));
        lines.add(exchange.isDriverLevel() ? "a lane for each driver" : "a shared lane");
        lines.add("merge keys " + exchange.mergeKeys());
        lines.add(exchange.keepsOrder() ? "order kept" : "order not kept");
        lines.add("offset " + exchange.offset());
        lines.add(exchange.limit().isPresent() ? "limit " + exchange.limit().getAsLong() : "no limit");
        lines.add(exchange.batchRows() + " rows per batch");
        lines.add("a receiver buffer of " + exchange.receiverBufferBytes() + " bytes");
        lines.add("rows of up to " + exchange.maxRowBytes() + " bytes");
        List<Field> fields = exchange.schema().getFields();
        lines.add(fields.size() + " columns");
        fields.forEach(field -> lines.add("column " + field));
        exchange.dictionaryFields().values().forEach(field -> lines.add("dictionary " + field));
        return new ExchangeFingerprint(
                Digest.of(String.join("\n", lines)),
                lines.stream().limit(MAX_LINES).map(ExchangeFingerprint::cut).toList());
    }

    /** A digest, because the lines appear in errors and the keys are the user's data. */
    private static String hotKeys(Partitioning partitioning) {
        List<HotKeys.HotKey> keys = partitioning.hotKeys().keys();
        List<Long> hashes = keys.stream().map(HotKeys.HotKey::hash).sorted().toList();
        return keys.isEmpty()
                ? ""
                : " #" + Long.toHexString(Digest.of(hashes.toString()).high());
    }

    private static String cut(String line) {
        return line.length() <= MAX_LINE_CHARS
                ? line
                : line.substring(0, MAX_LINE_CHARS) + "... #"
                        + Long.toHexString(Digest.of(line).high());
    }

    /** The first difference from another description, as a clause that names who holds each. */
    public String difference(String holder, List<String> other, String otherHolder) {
        for (int i = 0; i < Math.min(lines.size(), other.size()); i++) {
            if (!lines.get(i).equals(other.get(i))) {
                return holder + " has " + lines.get(i) + ", but " + otherHolder + " has " + other.get(i);
            }
        }
        return holder + " and " + otherHolder + " have different columns near the end of the schema";
    }
}
