package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells whether two texts of a value differ only as floating-point sums do when their terms come in another order. */
final class FloatTolerance {
    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+(e[-+]?\\d+)?|e[-+]?\\d+)");
    private static final double OF_DOUBLE = 1e-9;
    private static final double OF_FLOAT = 1e-5;
    /** Terms that cancel leave a rest which is small beside them, but not beside the sum. */
    private static final double NEAR_ZERO = 1e-12;

    private FloatTolerance() {}

    static boolean explains(SqlColumn column, String one, String other) {
        if (!column.isApproximate()
                || !NUMBER.matcher(one)
                        .replaceAll("#")
                        .equals(NUMBER.matcher(other).replaceAll("#"))) {
            return false;
        }
        double share = column.type().contains("FLOAT") ? OF_FLOAT : OF_DOUBLE;
        Matcher ours = NUMBER.matcher(one);
        Matcher theirs = NUMBER.matcher(other);
        while (ours.find() && theirs.find()) {
            double a = Double.parseDouble(ours.group());
            double b = Double.parseDouble(theirs.group());
            if (Math.abs(a - b) > share * Math.max(Math.abs(a), Math.abs(b)) + NEAR_ZERO) {
                return false;
            }
        }
        return true;
    }
}
