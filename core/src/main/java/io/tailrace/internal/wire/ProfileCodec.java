package io.tailrace.internal.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.error.ExchangeException;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A member's profile as bytes, for its peers. A record is its components in order, numbers are base-128 varints, and a
 * list or a text starts with its length. The counters' names come first, so a release that has more of them can talk to
 * one that has fewer. In Jackson's JSON, the profile of many drivers would not fit an all-gather's value.
 */
public final class ProfileCodec {
    private static final List<Counter> COUNTERS = List.of(Counter.values());
    private static final List<String> NAMES =
            COUNTERS.stream().map(Counter::name).toList();

    private final ByteBuffer in;
    private final List<String> names;

    private ProfileCodec(byte[] bytes) throws ReflectiveOperationException {
        in = ByteBuffer.wrap(bytes);
        names = readList(String.class);
    }

    public static byte[] encode(Profile profile) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        List.of(NAMES, profile.exchanges(), profile.stages(), profile.filters()).forEach(list -> write(list, out));
        return out.toByteArray();
    }

    /** Throws an {@link ExchangeException} of kind CORRUPT if the bytes are not a profile. */
    public static Profile decode(byte[] bytes) {
        try {
            ProfileCodec codec = new ProfileCodec(bytes);
            List<ExchangeProfile> exchanges = codec.readList(ExchangeProfile.class);
            return Profile.of(exchanges, codec.readList(StageProfile.class), codec.readList(FilterProfile.class));
        } catch (ReflectiveOperationException | RuntimeException e) {
            throw new ExchangeException(ExchangeException.Kind.CORRUPT, "A member's profile is malformed.", e);
        }
    }

    private static void write(Object value, ByteArrayOutputStream out) {
        if (value instanceof Double fraction) {
            write(Double.doubleToLongBits(fraction), out);
        } else if (value instanceof Number number) {
            long rest = number.longValue();
            for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
                out.write((int) rest | 0x80);
            }
            out.write((int) rest);
        } else if (value instanceof String text) {
            byte[] utf8 = text.getBytes(UTF_8);
            write(utf8.length, out);
            out.writeBytes(utf8);
        } else if (value instanceof List<?> list) {
            write(list.size(), out);
            list.forEach(item -> write(item, out));
        } else if (value instanceof Counters counters) {
            write(counters.values().size(), out);
            for (Counter counter : counters.values().keySet()) {
                write(COUNTERS.indexOf(counter), out);
                write(counters.get(counter), out);
            }
        } else {
            try {
                for (RecordComponent component : value.getClass().getRecordComponents()) {
                    write(component.getAccessor().invoke(value), out);
                }
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("A profile's records are public.", e);
            }
        }
    }

    private Object read(Type type) throws ReflectiveOperationException {
        if (type instanceof ParameterizedType list) {
            return readList(list.getActualTypeArguments()[0]);
        } else if (type.equals(long.class) || type.equals(Long.class)) {
            return readLong();
        } else if (type.equals(double.class)) {
            return Double.longBitsToDouble(readLong());
        } else if (type.equals(int.class)) {
            return Math.toIntExact(readLong());
        } else if (type.equals(String.class)) {
            byte[] utf8 = new byte[readLength()];
            in.get(utf8);
            return new String(utf8, UTF_8);
        } else if (type.equals(Counters.class)) {
            return readCounters();
        }
        RecordComponent[] components = ((Class<?>) type).getRecordComponents();
        Class<?>[] types = new Class<?>[components.length];
        Object[] values = new Object[components.length];
        for (int i = 0; i < components.length; i++) {
            types[i] = components[i].getType();
            values[i] = read(components[i].getGenericType());
        }
        return ((Class<?>) type).getConstructor(types).newInstance(values);
    }

    private Counters readCounters() {
        Map<Counter, Long> values = new EnumMap<>(Counter.class);
        for (int left = readLength(); left > 0; left--) {
            int known = NAMES.indexOf(names.get(Math.toIntExact(readLong())));
            long value = readLong();
            if (known >= 0) {
                values.put(COUNTERS.get(known), value);
            }
        }
        return new Counters(values);
    }

    @SuppressWarnings("unchecked") // The items are read as that type.
    private <T> List<T> readList(Type itemType) throws ReflectiveOperationException {
        List<T> items = new ArrayList<>();
        for (int left = readLength(); left > 0; left--) {
            items.add((T) read(itemType));
        }
        return items;
    }

    /** Every item takes a byte at least, which bounds what a length can make this allocate. */
    private int readLength() {
        return (int) Objects.checkIndex(readLong(), in.remaining() + 1L);
    }

    private long readLong() {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }
}
