package io.tailrace.cli.internal;

import io.tailrace.spec.SortKey;
import java.nio.charset.Charset;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the values of flags. Each method throws {@link IllegalArgumentException} with what it expected. */
final class FlagValueParser {
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d+(?:\\.\\d+)?) ?(?:([kmgt])i?)?b?");
    private static final Pattern TIME = Pattern.compile("(\\d{1,9}(?:\\.\\d+)?)(ms|s|m|h)?");
    private static final Pattern DIRECTION = Pattern.compile("(?is)(.+):(asc|desc|nulls[-_]first|nulls[-_]last)");

    private FlagValueParser() {}

    static <T> ITypeConverter<T> converter(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new TypeConversionException(e.getMessage());
            }
        };
    }

    /** Such as {@code 512M} or {@code 1.5G}, in powers of 1024. */
    static long bytes(String flag, String text) {
        Matcher size = SIZE.matcher(text);
        if (!size.matches()) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a size: give " + flag + " one such as 512M or 2G.");
        }
        int power = size.group(2) == null ? 0 : "kmgt".indexOf(size.group(2).toLowerCase(Locale.ROOT)) + 1;
        return (long) Math.min(0x1p60, Double.parseDouble(size.group(1)) * Math.pow(1024, power));
    }

    static Duration duration(String text) {
        Matcher time = TIME.matcher(text);
        if (!time.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a time such as 30s or 5m");
        }
        long unitMillis = switch (Objects.requireNonNullElse(time.group(2), "s")) {
            case "ms" -> 1;
            case "s" -> 1000;
            case "m" -> 60_000;
            default -> 3_600_000;
        };
        return Duration.ofMillis(Math.max(1, (long) (Double.parseDouble(time.group(1)) * unitMillis)));
    }

    static char delimiter(String text) {
        if (text.equalsIgnoreCase("tab") || text.equals("\\t")) {
            return '\t';
        }
        if (text.length() != 1) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a delimiter: give --delimiter one character, or 'tab'.");
        }
        return text.charAt(0);
    }

    static Charset encoding(String name) {
        try {
            return Charset.forName(name.replaceFirst("(?i)^latin-1$", "latin1").replaceFirst("(?i)-sig$", ""));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "'" + name
                            + "' is not a known encoding: give --encoding one such as UTF-8, UTF-16 or windows-1252.",
                    e);
        }
    }

    /** Names separated by commas. One that contains a comma is in double quotes. */
    static List<String> columns(List<String> lists) {
        return items(lists, false).stream().map(FlagValueParser::unquoted).toList();
    }

    /** Such as {@code price:desc:nulls-first,id}. */
    static List<SortKey> sortKeys(List<String> lists) {
        List<SortKey> keys = new ArrayList<>();
        for (String item : items(lists, false)) {
            Set<String> words = new HashSet<>();
            String name = item;
            for (Matcher suffix = DIRECTION.matcher(name); suffix.matches(); suffix = DIRECTION.matcher(name)) {
                words.add(suffix.group(2).toLowerCase(Locale.ROOT).replace('_', '-'));
                name = suffix.group(1);
            }
            if (words.containsAll(List.of("asc", "desc")) || words.containsAll(List.of("nulls-first", "nulls-last"))) {
                throw new IllegalArgumentException("The key '" + item + "' has two orders: leave one out.");
            }
            keys.add(new SortKey(unquoted(name), words.contains("desc"), words.contains("nulls-first")));
        }
        return keys;
    }

    /** Such as {@code id=VARCHAR,price=DECIMAL(9,2)}. */
    static Map<String, String> types(List<String> lists) {
        Map<String, String> types = new HashMap<>();
        for (String item : items(lists, true)) {
            int equals = item.lastIndexOf('=');
            if (equals < 1) {
                throw new IllegalArgumentException(
                        "'" + item + "' names no type: write --types as COL=TYPE, as in id=VARCHAR.");
            }
            types.put(
                    unquoted(item.substring(0, equals).strip()),
                    item.substring(equals + 1).strip());
        }
        return types;
    }

    private static List<String> items(List<String> lists, boolean typed) {
        Pattern item = Pattern.compile(
                "\\G((?:\"(?:[^\"]|\"\")*\")?" + (typed ? "(?:\\(\\d+, ?\\d+\\)|[^,])*" : "[^,]*") + ")(,|\\z)");
        List<String> items = new ArrayList<>();
        for (String list : lists) {
            Matcher next = item.matcher(list);
            while (next.find()) {
                items.add(next.group(1));
                if (next.group(2).isEmpty()) {
                    break;
                }
            }
        }
        return items;
    }

    private static String unquoted(String name) {
        return name.matches("\"(?:[^\"]|\"\")*\"")
                ? name.substring(1, name.length() - 1).replace("\"\"", "\"")
                : name;
    }
}
