package io.tailrace.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.error.ExchangeException;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A member's profile as bytes, for its peers. Numbers are base-128 varints, and a list or a text starts with its
 * length. The counters' names come first, so a release that has more of them can talk to one that has fewer. It is not
 * Jackson's JSON, in which the profile of many drivers would not fit an all-gather's value.
 */
public final class ProfileCodec {
    private static final List<Counter> COUNTERS = List.of(Counter.values());
    private static final List<String> NAMES =
            COUNTERS.stream().map(Counter::name).toList();

    private ProfileCodec() {}

    public static byte[] encode(Profile profile) {
        Out out = new Out();
        out.list(NAMES, out::text);
        out.list(profile.exchanges(), out::exchange);
        out.list(profile.stages(), out::stage);
        out.list(profile.filters(), out::filter);
        return out.bytes.toByteArray();
    }

    /** Throws an {@link ExchangeException} of kind CORRUPT if the bytes are no profile. */
    public static Profile decode(byte[] bytes) {
        try {
            In in = new In(ByteBuffer.wrap(bytes));
            return Profile.of(in.list(in::exchange), in.list(in::stage), in.list(in::filter));
        } catch (BufferUnderflowException | IndexOutOfBoundsException | ArithmeticException e) {
            throw new ExchangeException(ExchangeException.Kind.CORRUPT, "A member's profile is malformed.", e);
        }
    }

    private static final class Out {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

        void exchange(ExchangeProfile exchange) {
            text(exchange.name());
            text(exchange.partitioning());
            list(exchange.senders(), sender -> {
                number(sender.index());
                counters(sender.counters());
                list(sender.rowsByReceiver(), this::number);
            });
            list(exchange.receivers(), receiver -> {
                number(receiver.index());
                counters(receiver.counters());
                list(receiver.drivers(), this::counters);
            });
        }

        void stage(StageProfile stage) {
            text(stage.name());
            list(stage.inputs(), this::text);
            list(stage.outputs(), this::text);
            list(stage.drivers(), driver -> {
                number(driver.instance());
                number(driver.driver());
                number(driver.workingNanos());
                number(driver.blockedNanos());
                number(driver.starvedNanos());
                number(driver.queuedNanos());
            });
        }

        void filter(FilterProfile filter) {
            text(filter.name());
            text(filter.exchange());
            number(filter.rowsChecked());
            number(filter.rowsDropped());
            number(filter.rowsUnchecked());
        }

        private void counters(Counters counters) {
            list(List.copyOf(counters.values().keySet()), counter -> {
                number(COUNTERS.indexOf(counter));
                number(counters.get(counter));
            });
        }

        <T> void list(List<T> items, Consumer<T> write) {
            number(items.size());
            items.forEach(write);
        }

        void text(String text) {
            byte[] utf8 = text.getBytes(UTF_8);
            number(utf8.length);
            bytes.writeBytes(utf8);
        }

        private void number(long value) {
            long rest = value;
            for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
                bytes.write((int) rest | 0x80);
            }
            bytes.write((int) rest);
        }
    }

    private static final class In {
        private final ByteBuffer bytes;
        private final List<String> names;

        In(ByteBuffer bytes) {
            this.bytes = bytes;
            names = list(this::text);
        }

        ExchangeProfile exchange() {
            return new ExchangeProfile(
                    text(),
                    text(),
                    list(() -> new SenderProfile(index(), counters(), list(this::number))),
                    list(() -> new ReceiverProfile(index(), counters(), list(this::counters))));
        }

        StageProfile stage() {
            return new StageProfile(
                    text(),
                    list(this::text),
                    list(this::text),
                    list(() -> new DriverProfile(index(), index(), number(), number(), number(), number())));
        }

        FilterProfile filter() {
            return new FilterProfile(text(), text(), number(), number(), number());
        }

        private Counters counters() {
            Map<Counter, Long> values = new EnumMap<>(Counter.class);
            for (int left = length(); left > 0; left--) {
                int known = NAMES.indexOf(names.get(index()));
                long value = number();
                if (known >= 0) {
                    values.put(COUNTERS.get(known), value);
                }
            }
            return new Counters(values);
        }

        <T> List<T> list(Supplier<T> read) {
            List<T> items = new ArrayList<>();
            for (int left = length(); left > 0; left--) {
                items.add(read.get());
            }
            return items;
        }

        private String text() {
            byte[] utf8 = new byte[length()];
            bytes.get(utf8);
            return new String(utf8, UTF_8);
        }

        /** Every item takes a byte at least, which bounds what a length can make this allocate. */
        private int length() {
            int length = index();
            if (length < 0 || length > bytes.remaining()) {
                throw new BufferUnderflowException();
            }
            return length;
        }

        private int index() {
            return Math.toIntExact(number());
        }

        private long number() {
            long value = 0;
            for (int shift = 0; ; shift += 7) {
                byte next = bytes.get();
                value |= (next & 0x7FL) << shift;
                if (next >= 0) {
                    return value;
                }
            }
        }
    }
}
