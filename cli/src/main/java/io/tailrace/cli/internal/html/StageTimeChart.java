package io.tailrace.cli.internal.html;

import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;

/** Each stage's time as a stacked bar, for its mean driver and for its busiest, all on one scale. */
final class StageTimeChart {
    private static final List<String> STATES = List.of("working", "queued", "blocked", "starved");

    private StageTimeChart() {}

    static void draw(HtmlBuilder page, List<StageProfile> stages) {
        long maxNanos = stages.stream()
                .flatMap(stage -> stage.drivers().stream())
                .mapToLong(driver -> LongStream.of(times(driver)).sum())
                .reduce(1, Math::max);
        page.add("""
                <p class="legend"><span><i class="working"></i>working</span>
                <span><i class="queued"></i>waiting for a thread</span>
                <span><i class="blocked"></i>blocked by its output</span>
                <span><i class="starved"></i>starved of input</span></p>
                <table class="times"><tr><th>Stage<th>Drivers<th class="wide">Mean driver, and below it the busiest
                """);
        STATES.forEach(state -> page.add("<th>{}", state));
        for (StageProfile stage : stages) {
            long[] mean = new long[STATES.size()];
            for (int state = 0; state < mean.length; state++) {
                int index = state;
                mean[state] = stage.total(driver -> times(driver)[index])
                        / Math.max(1, stage.drivers().size());
            }
            page.add(
                    "\n<tr><td>{}<td>{}<td class=\"wide\">",
                    stage.name(),
                    stage.drivers().size());
            drawBar(page, "bar", "mean", mean, maxNanos);
            if (stage.drivers().size() > 1) {
                DriverProfile busiest = stage.drivers().stream()
                        .max(Comparator.comparingLong(DriverProfile::workingNanos))
                        .orElseThrow();
                String label = "driver " + busiest.driver() + " of instance " + busiest.instance();
                drawBar(page, "bar thin", label, times(busiest), maxNanos);
            }
            LongStream.of(mean).forEach(nanos -> page.add("<td>{}", QuantityFormat.NANOS.of(nanos)));
        }
        page.add("</table>\n");
    }

    private static long[] times(DriverProfile driver) {
        return new long[] {driver.workingNanos(), driver.queuedNanos(), driver.blockedNanos(), driver.starvedNanos()};
    }

    private static void drawBar(HtmlBuilder page, String style, String label, long[] nanos, long maxNanos) {
        page.add("<div class=\"{}\">", style);
        for (int state = 0; state < nanos.length; state++) {
            page.add(
                    "<i class=\"{}\" style=\"width:{}%\" title=\"{}: {} for {}\"></i>",
                    STATES.get(state),
                    100.0 * nanos[state] / maxNanos,
                    label,
                    STATES.get(state),
                    QuantityFormat.NANOS.of(nanos[state]));
        }
        page.add("</div>");
    }
}
