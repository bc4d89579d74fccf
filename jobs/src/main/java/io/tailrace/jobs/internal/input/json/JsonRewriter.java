package io.tailrace.jobs.internal.input.json;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.tailrace.jobs.internal.input.ColumnNames;
import java.io.IOException;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Copies lines that have been checked into the form in which DuckDB reads their values exactly. */
final class JsonRewriter {
    private JsonRewriter() {}

    /** @param columns the columns to keep, by their keys as SQL compares them */
    static void rewrite(JsonLineReader lines, Map<String, JsonType> columns, Path target) throws IOException {
        try (JsonGenerator out = JsonLineReader.JSON.createGenerator(Files.newOutputStream(target))) {
            out.setRootValueSeparator(null);
            for (JsonParser next; (next = lines.next()) != null; ) {
                try (JsonParser in = next) {
                    object(in, columns, out);
                    out.writeRaw('\n');
                }
            }
        }
    }

    private static void object(JsonParser in, Map<String, JsonType> fields, JsonGenerator out) throws IOException {
        out.writeStartObject();
        for (String key; (key = in.nextFieldName()) != null; ) {
            JsonType field = fields.get(ColumnNames.fold(key));
            in.nextToken();
            if (field == null) {
                in.skipChildren();
            } else {
                out.writeFieldName(field.key());
                value(in, field, out);
            }
        }
        out.writeEndObject();
    }

    private static void value(JsonParser in, JsonType type, JsonGenerator out) throws IOException {
        JsonToken token = in.currentToken();
        if (token == JsonToken.VALUE_NULL) {
            out.writeNull();
        } else if (type.form() == JsonType.Form.TEXT) {
            out.writeString(token.isStructStart() ? json(in) : in.getText());
        } else if (type.form() == JsonType.Form.DECIMAL) {
            out.writeString(new BigDecimal(in.getText()).toPlainString());
        } else if (token == JsonToken.START_OBJECT) {
            object(in, type.children(), out);
        } else if (token == JsonToken.START_ARRAY) {
            out.writeStartArray();
            while (in.nextToken() != JsonToken.END_ARRAY) {
                value(in, requireNonNull(type.children().get("")), out);
            }
            out.writeEndArray();
        } else {
            copyToken(in, out);
        }
    }

    /** The object or array that starts here, without spaces. */
    private static String json(JsonParser in) throws IOException {
        StringWriter text = new StringWriter();
        try (JsonGenerator out = JsonLineReader.JSON.createGenerator(text)) {
            for (int depth = 0; ; in.nextToken()) {
                copyToken(in, out);
                depth += in.currentToken().isStructStart()
                        ? 1
                        : in.currentToken().isStructEnd() ? -1 : 0;
                if (depth == 0) {
                    break;
                }
            }
        }
        return text.toString();
    }

    /** A number keeps its digits. */
    private static void copyToken(JsonParser in, JsonGenerator out) throws IOException {
        if (in.currentToken().isNumeric()) {
            out.writeNumber(in.getText());
        } else {
            out.copyCurrentEvent(in);
        }
    }
}
