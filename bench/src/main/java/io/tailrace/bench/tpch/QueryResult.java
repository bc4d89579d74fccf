package io.tailrace.bench.tpch;

import java.math.BigDecimal;
import java.util.List;
import java.util.regex.Pattern;

/** A query's rows in order, each with a bar between its values. */
record QueryResult(List<String> rows) {
    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+)?([eE][-+]?\\d+)?");

    /** Equal, but that systems keep different numbers of digits after the point, and sum doubles in different orders. */
    boolean isCloseTo(QueryResult other) {
        if (rows.size() != other.rows.size()) {
            return false;
        }
        for (int row = 0; row < rows.size(); row++) {
            String[] ours = rows.get(row).split("\\|", 0);
            String[] theirs = other.rows.get(row).split("\\|", 0);
            if (ours.length != theirs.length) {
                return false;
            }
            for (int i = 0; i < ours.length; i++) {
                if (!isClose(ours[i].strip(), theirs[i].strip())) {
                    return false;
                }
            }
        }
        return true;
    }

    private static boolean isClose(String one, String other) {
        if (one.equals(other)
                || !NUMBER.matcher(one).matches()
                || !NUMBER.matcher(other).matches()) {
            return one.equals(other);
        }
        BigDecimal a = new BigDecimal(one);
        BigDecimal b = new BigDecimal(other);
        double lastDigit = Math.pow(10, -Math.max(2, Math.min(a.scale(), b.scale())));
        return a.subtract(b).abs().doubleValue() <= lastDigit / 2 + a.abs().doubleValue() * 1e-12;
    }
}
