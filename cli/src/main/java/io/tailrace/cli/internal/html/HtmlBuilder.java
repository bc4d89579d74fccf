package io.tailrace.cli.internal.html;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Locale;

/** HTML under construction. Only templates are markup: every value that fills one is escaped, so names stay text. */
final class HtmlBuilder {
    private final StringBuilder html = new StringBuilder();

    /** Appends a constant template, with a value for each {@code {}}. Attributes must be in double quotes. */
    @CanIgnoreReturnValue
    HtmlBuilder add(String template, Object... values) {
        int from = 0;
        for (Object value : values) {
            int placeholder = template.indexOf("{}", from);
            html.append(template, from, placeholder);
            escape(value instanceof Double number ? String.format(Locale.ROOT, "%.2f", number) : value.toString());
            from = placeholder + 2;
        }
        html.append(template, from, template.length());
        return this;
    }

    private void escape(String text) {
        text.codePoints().forEach(c -> {
            if (Character.isISOControl(c) || Character.getType(c) == Character.SURROGATE) {
                html.append("&#xfffd;");
            } else if (c > '~' || "<>&\"'".indexOf(c) >= 0) {
                html.append("&#").append(c).append(';');
            } else {
                html.append((char) c);
            }
        });
    }

    @Override
    public String toString() {
        return html.toString();
    }
}
