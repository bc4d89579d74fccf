package io.tailrace.profile;

import java.util.List;

/**
 * The counters of one exchange.
 *
 * @param name the exchange's name
 * @param partitioning its partitioning, as text, without the map of buckets, which may be very long
 * @param senders the senders that the profile covers, by index
 * @param receivers the receivers that the profile covers, by index
 * @param hotKeys the hot keys of its partitioning, most frequent first
 */
public record ExchangeProfile(
        String name,
        String partitioning,
        List<SenderProfile> senders,
        List<ReceiverProfile> receivers,
        List<HotKeyProfile> hotKeys) {
    public ExchangeProfile {
        senders = List.copyOf(senders);
        receivers = List.copyOf(receivers);
        hotKeys = List.copyOf(hotKeys);
    }

    /** An exchange with no hot keys. */
    public ExchangeProfile(
            String name, String partitioning, List<SenderProfile> senders, List<ReceiverProfile> receivers) {
        this(name, partitioning, senders, receivers, List.of());
    }

    /** The total over senders, receivers and drivers. */
    public Counters total() {
        Counters total = Counters.NONE;
        for (SenderProfile sender : senders) {
            total = total.plus(sender.counters());
        }
        for (ReceiverProfile receiver : receivers) {
            total = receiver.drivers().stream().reduce(total.plus(receiver.counters()), Counters::plus);
        }
        return total;
    }

    /**
     * One sender.
     *
     * @param index its place among the senders
     * @param counters the total over its sinks
     * @param rowsByReceiver the rows that it handed to each receiver
     */
    public record SenderProfile(int index, Counters counters, List<Long> rowsByReceiver) {
        public SenderProfile {
            rowsByReceiver = List.copyOf(rowsByReceiver);
        }
    }

    /**
     * One receiver.
     *
     * @param index its place among the receivers
     * @param counters its own counters, without its drivers'
     * @param drivers the counters of each driver
     */
    public record ReceiverProfile(int index, Counters counters, List<Counters> drivers) {
        public ReceiverProfile {
            drivers = List.copyOf(drivers);
        }
    }

    /**
     * One hot key.
     *
     * @param share the sampler's estimate of the fraction of the probe side's rows that have it
     * @param value the key as text, or empty unless the sampler was asked to keep values
     */
    public record HotKeyProfile(double share, String value) {}
}
