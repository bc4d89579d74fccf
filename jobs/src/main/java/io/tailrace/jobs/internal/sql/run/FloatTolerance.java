package io.tailrace.jobs.internal.sql.run;

import io.tailrace.jobs.internal.sql.analysis.SqlColumn;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells whether two texts of a value differ only as floating-point sums do when their terms come in another order. */
final class FloatTolerance {
    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+(e[-+]?\\d+)?|e[-+]?\\d+)");
    private static final double DOUBLE_TOLERANCE = 1e-9;
    private static final double FLOAT_TOLERANCE = 1e-5;
    /** Terms that cancel leave an error that is small relative to them, but not relative to their sum. */
    private static final double ABSOLUTE_TOLERANCE = 1e-12;

    private FloatTolerance() {}

    static boolean isWithinTolerance(SqlColumn column, String one, String other) {
        if (!column.isApproximate()
                || !NUMBER.matcher(one)
                        .replaceAll("#")
                        .equals(NUMBER.matcher(other).replaceAll("#"))) {
            return false;
        }
        double tolerance = column.type().contains("FLOAT") ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE;
        Matcher ours = NUMBER.matcher(one);
        Matcher theirs = NUMBER.matcher(other);
        while (ours.find() && theirs.find()) {
            double a = Double.parseDouble(ours.group());
            double b = Double.parseDouble(theirs.group());
            if (Math.abs(a - b) > tolerance * Math.max(Math.abs(a), Math.abs(b)) + ABSOLUTE_TOLERANCE) {
                return false;
            }
        }
        return true;
    }
}
