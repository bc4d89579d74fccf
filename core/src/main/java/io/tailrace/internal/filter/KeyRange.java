package io.tailrace.internal.filter;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.math.BigDecimal;

/**
 * What a runtime filter knows of one key column. {@link KeyRangeConverter} converts the bounds to numbers that all
 * types of one family share, so that keys of one width can be tested against keys of another.
 *
 * @param family equal values of two columns hash alike only if the columns have the same one
 * @param least no value is less; it is above {@code greatest} if there are only nulls
 */
record KeyRange(long family, BigDecimal least, BigDecimal greatest, boolean hasNull) {
    /** Beyond every value of every type. */
    static final BigDecimal INFINITY = new BigDecimal("1E+300");

    /** The family of a union of ranges whose families differ. It equals no column's. */
    static final long MIXED = 0;

    KeyRange union(KeyRange other) {
        return new KeyRange(
                family == other.family ? family : MIXED,
                least.min(other.least),
                greatest.max(other.greatest),
                hasNull || other.hasNull);
    }

    void write(DataOutput out) throws IOException {
        out.writeLong(family);
        out.writeUTF(least.toString());
        out.writeUTF(greatest.toString());
        out.writeBoolean(hasNull);
    }

    static KeyRange read(DataInput in) throws IOException {
        return new KeyRange(in.readLong(), readBound(in), readBound(in), in.readBoolean());
    }

    private static BigDecimal readBound(DataInput in) throws IOException {
        BigDecimal bound = new BigDecimal(in.readUTF());
        if (bound.precision() > 300 || Math.abs((long) bound.scale()) > 300) {
            throw new IOException("a bound is out of range");
        }
        return bound;
    }
}
