package io.tailrace.cli.internal.html;

import io.tailrace.profile.Counter;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Stages and exchanges as an SVG graph that flows from left to right, each box as near its reader as it can be. */
final class PlanGraphSvg {
    private static final int WIDTH = 148;
    private static final int HEIGHT = 58;
    private static final int COLUMN_STEP = WIDTH + 26;
    private static final int ROW_STEP = HEIGHT + 16;
    private static final int MAX_LABEL_LENGTH = 20;

    private final List<Box> boxes = new ArrayList<>();
    private final Set<Box> placed = new LinkedHashSet<>();
    private int rows;

    private static final class Box {
        final String style;
        final List<String> lines;
        final List<Box> inputs = new ArrayList<>();
        int stepsFromEnd;
        double row;

        Box(String style, String... lines) {
            this.style = style;
            this.lines = List.of(lines);
        }
    }

    PlanGraphSvg(List<StageProfile> stages, List<ExchangeProfile> exchanges) {
        Map<String, Box> byName = new HashMap<>();
        long work = stages.stream()
                .mapToLong(stage -> stage.total(DriverProfile::workingNanos))
                .sum();
        for (StageProfile stage : stages) {
            int drivers = stage.drivers().size();
            long share = Math.round(100.0 * stage.total(DriverProfile::workingNanos) / Math.max(1, work));
            Box box = new Box(
                    "stage", stage.name(), drivers + (drivers == 1 ? " driver" : " drivers"), share + "% of the work");
            boxes.add(box);
            byName.put(stage.name(), box);
        }
        // A name that both a stage and an exchange have means the exchange.
        for (ExchangeProfile exchange : exchanges) {
            String traffic = QuantityFormat.COUNT.of(exchange.total().get(Counter.ROWS_SENT)) + " rows, "
                    + QuantityFormat.BYTES.of(exchange.total().get(Counter.RAW_BYTES));
            Box box = new Box("exchange", exchange.name(), exchange.partitioning(), traffic);
            boxes.add(box);
            byName.put(exchange.name(), box);
        }
        for (int index = 0; index < stages.size(); index++) {
            Box box = boxes.get(index);
            stages.get(index).inputs().stream()
                    .filter(byName::containsKey)
                    .forEach(name -> box.inputs.add(byName.get(name)));
            for (String name : stages.get(index).outputs()) {
                Box output = byName.get(name);
                if (output != null) {
                    output.inputs.add(box);
                }
            }
        }
        boxes.stream()
                .filter(box -> boxes.stream().noneMatch(reader -> reader.inputs.contains(box)))
                .forEach(this::place);
        boxes.forEach(this::place);
        assignColumns();
    }

    /** A box sits level with the inputs that it is the first to read, and one with none starts a new row. */
    private void place(Box box) {
        if (!placed.add(box)) {
            return;
        }
        int firstRow = rows;
        box.inputs.forEach(this::place);
        rows = Math.max(rows, firstRow + 1);
        box.row = (firstRow + rows - 1) / 2.0;
    }

    /** The passes are bounded, because reported stages may form a cycle. */
    private void assignColumns() {
        for (int pass = 0; pass < boxes.size(); pass++) {
            for (Box box : boxes) {
                box.inputs.forEach(input -> input.stepsFromEnd =
                        Math.min(boxes.size(), Math.max(input.stepsFromEnd, box.stepsFromEnd + 1)));
            }
        }
    }

    void draw(HtmlBuilder page) {
        int last = boxes.stream().mapToInt(box -> box.stepsFromEnd).max().orElse(0);
        int width = last * COLUMN_STEP + WIDTH + 2;
        page.add("""
                <div class="scroll"><svg class="plan" role="img" aria-label="The plan" viewBox="-1 -1 {} {}"
                 style="max-width:{}px;min-width:{}px"><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4"
                 markerWidth="5" markerHeight="5" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
                """, width, (rows - 1) * ROW_STEP + HEIGHT + 2, width, width * 2 / 3);
        for (Box box : boxes) {
            for (Box input : box.inputs) {
                int fromX = (last - input.stepsFromEnd) * COLUMN_STEP + WIDTH;
                int toX = (last - box.stepsFromEnd) * COLUMN_STEP;
                double fromY = input.row * ROW_STEP + HEIGHT / 2.0;
                double toY = box.row * ROW_STEP + HEIGHT / 2.0;
                page.add(
                        "<path class=\"edge\" d=\"M{} {}H{}C{} {} {} {} {} {}H{}\" marker-end=\"url(#tip)\"/>\n",
                        fromX,
                        fromY,
                        toX - 26,
                        toX - 12,
                        fromY,
                        toX - 22,
                        toY,
                        toX - 8,
                        toY,
                        toX);
            }
        }
        for (Box box : boxes) {
            page.add(
                    "<g class=\"{}\" transform=\"translate({} {})\"><title>{}</title>",
                    box.style,
                    (last - box.stepsFromEnd) * COLUMN_STEP,
                    box.row * ROW_STEP,
                    String.join(": ", box.lines));
            page.add("<rect width=\"{}\" height=\"{}\" rx=\"{}\"/>", WIDTH, HEIGHT, box.style.equals("stage") ? 4 : 20);
            for (int line = 0; line < box.lines.size(); line++) {
                page.add("<text x=\"{}\" y=\"{}\">{}</text>", WIDTH / 2, 18 + 15 * line, shorten(box.lines.get(line)));
            }
            page.add("</g>\n");
        }
        page.add("</svg></div>\n");
    }

    private static String shorten(String label) {
        return label.codePointCount(0, label.length()) <= MAX_LABEL_LENGTH + 2
                ? label
                : label.substring(0, label.offsetByCodePoints(0, MAX_LABEL_LENGTH)) + "\u2026";
    }
}
