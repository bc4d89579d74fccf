package io.tailrace.jobs.internal.input.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.io.NumberOutput;
import io.tailrace.jobs.internal.input.ByteRanges;
import io.tailrace.jobs.internal.input.ColumnNames;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.Split;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses every line of some consecutive ranges, and collects the shape of their rows. Not thread-safe. */
final class JsonShapeCollector {
    /** More are most likely the keys of a map. */
    static final int MAX_FIELDS = 10_000;

    static final String KEEP_AS_TEXT = "keep the column as JSON text with --types COLUMN=VARCHAR";

    /** As for Parquet, where the value itself is a level. */
    private static final int MAX_DEPTH = 63;

    private static final int MAX_DOUBLE_DIGITS = 15;
    private static final long MAX_DOUBLE_INTEGER = 1L << 53;

    /** Counts of digits stop here, since no type has so many. */
    private static final int TOO_MANY_DIGITS = 1000;

    private static final Pattern TIME = Pattern.compile("(?!0000)(\\d{4})-(0[1-9]|1[0-2])-(\\d\\d)"
            + "([T ](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(\\.\\d{1,9})?(Z|[+-](?:0\\d|1[0-4])(?::?[0-5]\\d)?)?)?");

    private final JsonShape rows = new JsonShape();
    private final Set<String> untyped;
    private final Runnable keepAlive;
    private final Matcher time = TIME.matcher("");
    private int fields;
    private long objects;
    private int range;
    private long line;

    /**
     * What a range holds.
     *
     * @param textBytes its length once it is decompressed
     * @param columns the keys of its rows as SQL compares them, or null if they are those of the range before
     * @param problem what is wrong with its last line, at which reading stopped
     */
    record Range(
            long start,
            long end,
            long textBytes,
            long lines,
            long rows,
            int maxLineBytes,
            boolean hasByteOrderMark,
            @Nullable List<String> columns,
            @Nullable String problem) {}

    /** The ranges up to the first that has a problem, and the shape of their rows. */
    record Collected(List<Range> ranges, JsonShape rows) {}

    /** @param untyped the columns whose values are not looked at, as SQL compares their names */
    JsonShapeCollector(Set<String> untyped, Runnable keepAlive) {
        this.untyped = untyped;
        this.keepAlive = keepAlive;
    }

    /** @param first the place of the first of these ranges among the table's */
    Collected collect(List<Split> ranges, int first) {
        List<Range> found = new ArrayList<>();
        List<String> previous = null;
        for (Split cut : ranges) {
            range = first + found.size();
            try {
                Split lines = ByteRanges.lines(cut);
                try (JsonLineReader reader = new JsonLineReader(cut.file().open(lines), keepAlive)) {
                    long[] count = {0};
                    String problem = read(reader, count);
                    List<String> columns = rows.fields.entrySet().stream()
                            .filter(column -> column.getValue().lastRange == range)
                            .map(Map.Entry::getKey)
                            .toList();
                    found.add(new Range(
                            lines.offset(),
                            lines.offset() + lines.bytes(),
                            reader.bytes(),
                            reader.lines(),
                            count[0],
                            reader.maxLineBytes(),
                            reader.sawByteOrderMark(),
                            columns.equals(previous) ? null : columns,
                            problem));
                    previous = columns;
                    if (problem != null) {
                        break;
                    }
                }
            } catch (IOException e) {
                throw InputFile.unreadable(cut.file(), e);
            }
        }
        return new Collected(found, rows);
    }

    /** Counts the rows, and returns what is wrong with the line at which it stopped. */
    private @Nullable String read(JsonLineReader reader, long[] count) throws IOException {
        try {
            for (JsonParser next; (next = reader.next()) != null; count[0]++) {
                try (JsonParser parser = next) {
                    line = reader.lines();
                    object(rows, parser, 0);
                    if (parser.nextToken() != null) {
                        return "has more after its object: write one object on each line";
                    }
                }
            }
            return null;
        } catch (JsonLineReader.BadLineException e) {
            return e.getMessage();
        } catch (JsonEOFException e) {
            return "ends inside its object: write each object on one line, as jq -c does, or check that the file is whole";
        } catch (JsonProcessingException e) {
            String reason = e.getOriginalMessage()
                    .replaceFirst("(?s)(: | \\((for|start marker|from)|\\R).*", "")
                    .replaceAll("\\p{Cntrl}", "?");
            return "is not valid JSON (" + reason + "): fix the line, and check that the file is whole and in UTF-8";
        }
    }

    private void object(JsonShape shape, JsonParser parser, int depth) throws IOException {
        long object = ++objects;
        for (String key; (key = parser.nextFieldName()) != null; ) {
            JsonShape field = shape.byKey.get(key);
            if (field == null) {
                field = addKey(shape, key);
            }
            if (field.lastObject == object) {
                throw new JsonLineReader.BadLineException(
                        "has the key '" + key + "' twice in one object, in some letter case: rename one"
                                + (depth > 0 ? ", or " + KEEP_AS_TEXT : ""));
            }
            field.lastObject = object;
            field.lastRange = range;
            JsonToken token = parser.nextToken();
            if (depth == 0 && !untyped.isEmpty() && untyped.contains(ColumnNames.fold(key))) {
                parser.skipChildren();
            } else {
                value(field, token, parser, depth + 1);
            }
        }
    }

    private JsonShape addKey(JsonShape shape, String key) throws IOException {
        if (++fields > MAX_FIELDS) {
            throw new JsonLineReader.BadLineException(
                    "takes the rows past the limit of " + MAX_FIELDS + " keys with '" + key + "': " + KEEP_AS_TEXT);
        }
        JsonShape field = shape.fields.get(ColumnNames.fold(key));
        if (field == null) {
            field = new JsonShape();
            field.name = key;
            shape.fields.put(ColumnNames.fold(key), field);
        } else {
            field.flags |= JsonShape.RESPELLED;
        }
        shape.byKey.put(key, field);
        return field;
    }

    private void value(JsonShape shape, JsonToken token, JsonParser parser, int depth) throws IOException {
        if (depth > MAX_DEPTH) {
            throw new JsonLineReader.BadLineException(
                    "is nested deeper than the limit of " + MAX_DEPTH + " levels: " + KEEP_AS_TEXT);
        }
        switch (token) {
            case START_OBJECT -> {
                see(shape, JsonShape.Kind.OBJECT);
                object(shape, parser, depth);
            }
            case START_ARRAY -> {
                see(shape, JsonShape.Kind.ARRAY);
                if (shape.element == null) {
                    shape.element = new JsonShape();
                }
                JsonShape element = shape.element;
                for (JsonToken next; (next = parser.nextToken()) != JsonToken.END_ARRAY; ) {
                    value(element, next, parser, depth + 1);
                }
            }
            case VALUE_STRING -> string(shape, parser);
            case VALUE_NUMBER_INT -> integer(shape, parser);
            case VALUE_NUMBER_FLOAT -> fraction(shape, parser);
            case VALUE_TRUE, VALUE_FALSE -> see(shape, JsonShape.Kind.BOOLEAN);
            default -> {}
        }
    }

    private void see(JsonShape shape, JsonShape.Kind kind) {
        if (shape.lastKind != kind) {
            shape.lastKind = kind;
            shape.kinds.putIfAbsent(kind, new JsonShape.Place(range, line));
        }
    }

    private void string(JsonShape shape, JsonParser parser) throws IOException {
        see(shape, JsonShape.Kind.STRING);
        char[] chars = parser.getTextCharacters();
        int end = parser.getTextOffset() + parser.getTextLength();
        for (int i = parser.getTextOffset(); i < end; i++) {
            if (Character.isSurrogate(chars[i]) && (++i == end || !Character.isSurrogatePair(chars[i - 1], chars[i]))) {
                throw new JsonLineReader.BadLineException(
                        "has a string with half of a surrogate pair, which is no character: fix the line");
            }
        }
        if (!shape.has(JsonShape.TEXT)) {
            shape.flags |= timeFlags(parser.getText());
        }
    }

    private int timeFlags(String text) {
        if (!time.reset(text).matches()) {
            return JsonShape.TEXT;
        }
        int year = Integer.parseInt(text, 0, time.end(1), 10);
        YearMonth month = YearMonth.of(year, Integer.parseInt(text, time.start(2), time.end(2), 10));
        if (!month.isValidDay(Integer.parseInt(text, time.start(3), time.end(3), 10))) {
            return JsonShape.TEXT;
        }
        return (time.start(4) < 0 ? JsonShape.DATE : time.start(6) < 0 ? JsonShape.TIMESTAMP : JsonShape.INSTANT)
                | (time.end(5) - time.start(5) > ".123456".length() ? JsonShape.NANOSECONDS : 0)
                | (year < 1678 || year > 2261 ? JsonShape.FAR_YEAR : 0);
    }

    private void integer(JsonShape shape, JsonParser parser) throws IOException {
        see(shape, JsonShape.Kind.NUMBER);
        int digits = parser.getTextLength() - (parser.getTextCharacters()[parser.getTextOffset()] == '-' ? 1 : 0);
        shape.wholeDigits = Math.max(shape.wholeDigits, digits);
        if (digits > MAX_DOUBLE_DIGITS) {
            if (parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER) {
                shape.flags |= JsonShape.EXCEEDS_LONG | JsonShape.EXCEEDS_DOUBLE;
            } else if (parser.getLongValue() > MAX_DOUBLE_INTEGER || parser.getLongValue() < -MAX_DOUBLE_INTEGER) {
                shape.flags |= JsonShape.EXCEEDS_DOUBLE;
            }
        }
    }

    private void fraction(JsonShape shape, JsonParser parser) throws IOException {
        see(shape, JsonShape.Kind.NUMBER);
        shape.flags |= JsonShape.FRACTION;
        String text = parser.getText();
        if (!Character.isDigit(text.charAt(text.length() - 1))) {
            if (!text.matches("NaN|-?Infinity")) {
                throw new JsonLineReader.BadLineException("is not valid JSON, because of '" + text + "': fix the line");
            }
            shape.flags |= JsonShape.NOT_FINITE;
            return;
        }
        BigDecimal number;
        try {
            number = new BigDecimal(text);
        } catch (NumberFormatException hugeExponent) {
            number = BigDecimal.ONE.scaleByPowerOfTen(TOO_MANY_DIGITS);
        }
        long whole = (long) number.precision() - number.scale();
        shape.wholeDigits = (int) Math.max(shape.wholeDigits, Math.min(TOO_MANY_DIGITS, whole));
        shape.scale = Math.max(shape.scale, Math.min(TOO_MANY_DIGITS, number.scale()));
        boolean fewDigits = number.precision() <= MAX_DOUBLE_DIGITS && Math.abs(whole) < 300;
        if (!fewDigits && !shape.has(JsonShape.EXCEEDS_DOUBLE) && !isPrintedDouble(number, Double.parseDouble(text))) {
            shape.flags |= JsonShape.EXCEEDS_DOUBLE;
        }
    }

    /** Whether the number is how programs print the nearest double: in the fewest digits, as Java did, or rounded. */
    private static boolean isPrintedDouble(BigDecimal number, double nearest) {
        return Double.isFinite(nearest)
                && (new BigDecimal(NumberOutput.toString(nearest, true)).compareTo(number) == 0
                        || BigDecimal.valueOf(nearest).compareTo(number) == 0
                        || new BigDecimal(nearest)
                                        .round(new MathContext(number.precision(), RoundingMode.HALF_EVEN))
                                        .compareTo(number)
                                == 0);
    }
}
