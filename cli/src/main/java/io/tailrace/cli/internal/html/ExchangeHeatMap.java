package io.tailrace.cli.internal.html;

import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import java.util.List;
import java.util.stream.LongStream;

/**
 * An exchange's rows by sender and receiver, and by driver. Colour is measured against an even share, not against the
 * greatest cell, so an even exchange is pale all over and only skew is dark. Where there are too many to draw, neighbours
 * share a cell, which shows the greatest of them, so that one hot receiver is not averaged away.
 */
final class ExchangeHeatMap {
    private static final int MAX_CELLS = 32;
    private static final int MAX_LABELLED_CELLS = 8;
    private static final int MAX_BARS = 128;

    private ExchangeHeatMap() {}

    static void draw(HtmlBuilder page, ExchangeProfile exchange) {
        List<SenderProfile> senders = exchange.senders();
        int receivers = senders.stream()
                .mapToInt(sender -> sender.rowsByReceiver().size())
                .max()
                .orElse(0);
        if (receivers > 0) {
            drawCells(page, senders, receivers);
        }
        long[] byDriver = exchange.receivers().stream()
                .flatMap(receiver -> receiver.drivers().stream())
                .mapToLong(driver -> driver.get(Counter.ROWS_RECEIVED))
                .toArray();
        if (byDriver.length > 1) {
            drawDrivers(page, byDriver);
        }
    }

    private static void drawCells(HtmlBuilder page, List<SenderProfile> senders, int receivers) {
        int sendersPerCell = groupSize(senders.size(), MAX_CELLS);
        int receiversPerCell = groupSize(receivers, MAX_CELLS);
        boolean labelled = receivers <= MAX_LABELLED_CELLS && senders.size() <= 2 * MAX_LABELLED_CELLS;
        double evenShare = (double) senders.stream()
                        .flatMap(sender -> sender.rowsByReceiver().stream())
                        .mapToLong(Long::longValue)
                        .sum()
                / senders.size()
                / receivers;
        page.add(
                "<table class=\"heat {}\"><caption>Rows from each sender (down) to each receiver (across)</caption><tr><th>",
                labelled ? "labelled" : "dense");
        for (int column = 0; column < receivers; column += receiversPerCell) {
            page.add("<th>{}", labelled || column / receiversPerCell % 4 == 0 ? column : "");
        }
        for (int row = 0; row < senders.size(); row += sendersPerCell) {
            List<SenderProfile> group = senders.subList(row, Math.min(row + sendersPerCell, senders.size()));
            page.add(
                    "\n<tr><th>{}",
                    labelled || row / sendersPerCell % 4 == 0 ? group.get(0).index() : "");
            for (int column = 0; column < receivers; column += receiversPerCell) {
                long skipped = column;
                long rows = group.stream()
                        .flatMap(sender ->
                                sender.rowsByReceiver().stream().skip(skipped).limit(receiversPerCell))
                        .reduce(0L, Math::max);
                page.add(
                        "<td class=\"{}\" title=\"sender {} to receiver {}: {}{} rows\">{}",
                        shade(rows, evenShare),
                        rangeLabel(
                                group.get(0).index(),
                                group.get(group.size() - 1).index()),
                        rangeLabel(column, Math.min(column + receiversPerCell, receivers) - 1),
                        sendersPerCell * receiversPerCell > 1 ? "up to " : "",
                        QuantityFormat.exact(rows),
                        labelled ? QuantityFormat.COUNT.of(rows) : "");
            }
        }
        page.add("</table>\n");
    }

    private static void drawDrivers(HtmlBuilder page, long[] rows) {
        int driversPerBar = groupSize(rows.length, MAX_BARS);
        long maxRows = LongStream.of(rows).reduce(1, Math::max);
        double evenShare = LongStream.of(rows).average().orElse(0);
        page.add(
                "<p class=\"note\">Rows taken by each of {} drivers: {} to {}</p><div class=\"drivers\">",
                QuantityFormat.exact(rows.length),
                QuantityFormat.COUNT.of(LongStream.of(rows).min().orElse(0)),
                QuantityFormat.COUNT.of(LongStream.of(rows).max().orElse(0)));
        for (int first = 0; first < rows.length; first += driversPerBar) {
            long greatest =
                    LongStream.of(rows).skip(first).limit(driversPerBar).max().orElse(0);
            page.add(
                    "<i class=\"{}\" style=\"height:{}%\" title=\"driver {}: {}{} rows\"></i>",
                    shade(greatest, evenShare),
                    100.0 * greatest / maxRows,
                    rangeLabel(first, Math.min(first + driversPerBar, rows.length) - 1),
                    driversPerBar > 1 ? "up to " : "",
                    QuantityFormat.exact(greatest));
        }
        page.add("</div>\n");
    }

    private static int groupSize(int items, int maxGroups) {
        return (items + maxGroups - 1) / maxGroups;
    }

    private static String rangeLabel(int first, int last) {
        return first == last ? Integer.toString(first) : first + "\u2013" + last;
    }

    /** The legend in {@link #drawLegend} gives these bounds. */
    private static String shade(long rows, double evenShare) {
        double share = rows / evenShare;
        return rows == 0
                ? "h0"
                : share < 0.75 ? "h1" : share < 1.25 ? "h2" : share < 1.5 ? "h3" : share < 2 ? "h4" : "h5";
    }

    static void drawLegend(HtmlBuilder page) {
        page.add("""
                <p class="legend"><span>Against an even share:</span><span><i class="h0"></i>none</span>
                <span><i class="h1"></i>under 0.75&times;</span><span><i class="h2"></i>about even</span>
                <span><i class="h3"></i>1.25&times;</span><span><i class="h4"></i>1.5&times;</span>
                <span><i class="h5"></i>2&times; or more</span></p>
                """);
    }
}
