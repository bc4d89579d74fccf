package io.tailrace.bench.report;

import java.util.List;

/** Results as an SVG bar chart. A bar's length is a system's speed as a share of the fastest in its case. */
public final class SvgChart {
    private static final int WIDTH = 820;
    private static final int SYSTEM_X = 240;
    private static final int LONGEST_BAR = 420;
    private static final int LINE = 18;
    private static final int GAP = 12;

    private final StringBuilder shapes = new StringBuilder();
    private int top = GAP;

    private SvgChart() {}

    public static String of(List<Result> results) {
        SvgChart chart = new SvgChart();
        chart.text(GAP, "fill=\"#57606a\"", "Speed within each case. Longer is faster.");
        chart.top += LINE + GAP;
        Result.byCase(results).forEach(chart::draw);
        return """
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %s %s" font-family="sans-serif" font-size="13">
                <title>Tailrace beside its peers</title>
                <rect width="100%%" height="100%%" fill="#fff"/>
                %s</svg>
                """.formatted(WIDTH, chart.top, chart.shapes);
    }

    private void draw(String caseName, List<Result> systems) {
        double fastest = systems.stream().mapToDouble(Result::speed).max().orElseThrow();
        text(GAP, "font-weight=\"bold\"", caseName);
        for (Result result : systems) {
            int length = (int) Math.max(1, LONGEST_BAR * result.speed() / fastest);
            String colour = result.system().equals("tailrace") ? "#0b6bcb" : "#afb8c1";
            text(SYSTEM_X - 6, "text-anchor=\"end\"", result.system());
            shapes.append("<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\"/>\n"
                    .formatted(SYSTEM_X, top, length, LINE - 3, colour));
            text(SYSTEM_X + length + 6, "fill=\"#57606a\"", result.headline());
            top += LINE;
        }
        top += GAP;
    }

    private void text(int x, String style, String words) {
        shapes.append("<text x=\"%s\" y=\"%s\" %s>%s</text>\n".formatted(x, top + LINE - 6, style, words));
    }
}
