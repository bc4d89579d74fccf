package io.tailrace;

import io.tailrace.profile.Profile;
import io.tailrace.profile.Statistics;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.PartitionFunction;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import java.util.Map;

/**
 * The values that a coordinator and its workers send each other, as bytes. What is read equals what was written. The
 * form has a version and a checksum, and like the protocol may change between releases, so do not store it.
 *
 * <p>Reading throws an {@link IllegalArgumentException} for bytes that are damaged, of another version, or of another kind
 * of value. A schema's extension types must be registered with Arrow in the same way at both ends.
 */
public final class WireForm {
    private WireForm() {}

    public static byte[] toBytes(Exchange exchange) {
        return WireFormWriter.write("Exchange", out -> out.exchange(exchange));
    }

    /** A way to send split points or hot keys by themselves. */
    public static byte[] toBytes(Partitioning partitioning) {
        return WireFormWriter.write("Partitioning", out -> out.partitioning(partitioning));
    }

    public static byte[] toBytes(QueryOptions options) {
        return WireFormWriter.write("QueryOptions", out -> out.options(options));
    }

    public static byte[] toBytes(Statistics statistics) {
        return WireFormWriter.write("Statistics", out -> out.statistics(statistics));
    }

    public static byte[] toBytes(Profile profile) {
        return WireFormWriter.write("Profile", out -> out.profile(profile));
    }

    /** For an exchange with no custom partitioning. */
    public static Exchange readExchange(byte[] bytes) {
        return readExchange(bytes, Map.of());
    }

    /** A {@linkplain Partitioning#custom custom} function travels by its name, which must be among {@code functions}. */
    public static Exchange readExchange(byte[] bytes, Map<String, PartitionFunction> functions) {
        return WireFormReader.read("Exchange", bytes, in -> in.exchange(functions));
    }

    /** See {@link #readExchange(byte[], Map)}. */
    public static Partitioning readPartitioning(byte[] bytes, Map<String, PartitionFunction> functions) {
        return WireFormReader.read("Partitioning", bytes, in -> in.partitioning(functions));
    }

    public static QueryOptions readQueryOptions(byte[] bytes) {
        return WireFormReader.read("QueryOptions", bytes, WireFormReader::options);
    }

    public static Statistics readStatistics(byte[] bytes) {
        return WireFormReader.read("Statistics", bytes, WireFormReader::statistics);
    }

    public static Profile readProfile(byte[] bytes) {
        return WireFormReader.read("Profile", bytes, WireFormReader::profile);
    }
}
