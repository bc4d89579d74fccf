package io.tailrace.cli.internal.html;

import io.tailrace.jobs.JobResult;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** Writes a profile as one HTML page that needs no other file, no network and no script. */
public final class ProfilePage {
    private ProfilePage() {}

    /** The whole page, in ASCII. */
    public static String render(Profile profile) {
        return render(profile, List.of());
    }

    /** The page of a job that may have run as tasks. */
    public static String render(Profile profile, List<JobResult.StageTasks> tasks) {
        HtmlBuilder page = new HtmlBuilder().add("""
                <!DOCTYPE html>
                <html lang="en"><head><meta charset="utf-8">
                <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
                <meta name="viewport" content="width=device-width, initial-scale=1">
                <title>Tailrace profile</title>
                <style>
                """);
        page.add(styleSheet()).add("</style></head><body>\n<h1>Tailrace profile</h1>\n");
        page.add("<p class=\"bottleneck\">{}</p>\n", profile.bottleneck());
        List<StageProfile> stages = ProfileStages.of(profile);
        if (!stages.isEmpty()) {
            page.add("<h2>Plan</h2>\n");
            new PlanGraphSvg(stages, profile.exchanges()).draw(page);
            page.add("<h2>Time</h2>\n");
            StageTimeChart.draw(page, stages);
        }
        if (stages.size() > profile.stages().size()) {
            page.add("""
                    <p class="note">A stage named for writing or reading an exchange comes from that exchange's counters:
                    its work is the hashing, copying, encoding, decoding and filtering alone.</p>
                    """);
        }
        if (!tasks.isEmpty()) {
            page.add("<h2>Tasks</h2>\n<table class=\"counters\"><tr><td>stage<td>total<td>run<td>reused<td>retried\n");
            tasks.forEach(stage -> page.add(
                    "<tr><td>{}<td>{}<td>{}<td>{}<td>{}\n",
                    stage.stage(),
                    stage.total(),
                    stage.total() - stage.reused(),
                    stage.reused(),
                    stage.retried()));
            page.add("</table>\n");
        }
        if (!profile.exchanges().isEmpty()) {
            page.add("<h2>Exchanges</h2>\n");
            ExchangeHeatMap.drawLegend(page);
            page.add("<div class=\"cards\">\n");
            profile.exchanges().forEach(exchange -> drawExchange(page, exchange, profile.filters()));
            page.add("</div>\n");
        }
        return page.add("</body></html>\n").toString();
    }

    private static void drawExchange(HtmlBuilder page, ExchangeProfile exchange, List<FilterProfile> filters) {
        page.add("<section><h3>{} <small>{}</small></h3>\n", exchange.name(), exchange.partitioning());
        ExchangeHeatMap.draw(page, exchange);
        for (FilterProfile filter : filters) {
            if (filter.exchange().equals(exchange.name())) {
                page.add(
                        "<p class=\"note\">Filter <b>{}</b> dropped {} of the {} rows it checked; {} passed unchecked.</p>\n",
                        filter.name(),
                        QuantityFormat.COUNT.of(filter.rowsDropped()),
                        QuantityFormat.COUNT.of(filter.rowsChecked()),
                        QuantityFormat.COUNT.of(filter.rowsUnchecked()));
            }
        }
        Counters total = exchange.total();
        page.add("<div class=\"columns\"><table class=\"counters\">");
        total.values().forEach((counter, value) -> drawCounter(page, counter, value));
        page.add("</table></div></section>\n");
    }

    private static void drawCounter(HtmlBuilder page, Counter counter, long value) {
        String label = counter.name().toLowerCase(Locale.ROOT).replace('_', ' ');
        String amount = label.endsWith("nanos")
                ? QuantityFormat.NANOS.of(value)
                : label.endsWith("bytes") ? QuantityFormat.BYTES.of(value) : QuantityFormat.exact(value);
        page.add("<tr><td>{}<td>{}\n", label.replace("nanos", "time"), amount);
    }

    private static String styleSheet() {
        try (InputStream sheet = Objects.requireNonNull(ProfilePage.class.getResourceAsStream("profile.css"))) {
            return new String(sheet.readAllBytes(), StandardCharsets.US_ASCII);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
