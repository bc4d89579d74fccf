package io.tailrace.cli.internal.html;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;

/** Numbers to three significant digits, with their units. */
enum QuantityFormat {
    COUNT(1000, List.of("", "k", "M", "G", "T")),
    BYTES(1024, List.of(" B", " KiB", " MiB", " GiB", " TiB")),
    NANOS(1000, List.of(" ns", " \u00b5s", " ms", " s"));

    private final int step;

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> units;

    QuantityFormat(int step, List<String> units) {
        this.step = step;
        this.units = units;
    }

    String of(long value) {
        double scaled = (double) value;
        int unit = 0;
        for (; scaled >= 999.5 && unit < units.size() - 1; unit++) {
            scaled /= step;
        }
        BigDecimal rounded = new BigDecimal(scaled, new MathContext(3)).stripTrailingZeros();
        return value == 0 ? "0" : rounded.toPlainString() + units.get(unit);
    }

    static String exact(long value) {
        return String.format(Locale.ROOT, "%,d", value);
    }
}
