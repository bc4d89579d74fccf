package io.tailrace.jobs.internal.input.parquet;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.parquet.format.ConvertedType;
import org.jspecify.annotations.Nullable;

/**
 * The marks by which Spark tells which calendar a file's dates are in. Before version 3.0, and for INT96 before 3.1, it
 * wrote Julian dates up to 1582, and local mean time up to 1900; later versions mark a file that they write that way.
 */
final class SparkMetadata {
    static final String SCHEMA = "org.apache.spark.sql.parquet.row.metadata";

    private static final String VERSION = "org.apache.spark.version";
    private static final String LEGACY_DATES = "org.apache.spark.legacyDateTime";
    private static final String LEGACY_INT96 = "org.apache.spark.legacyINT96";
    private static final String ZONE = "org.apache.spark.timeZone";

    /** The marks that an output needs, for each calendar that the input's dates are in. */
    private final Set<Map<String, String>> calendars = new HashSet<>();

    private @Nullable String version;
    private boolean allHaveVersion = true;

    static boolean isFromSpark(Map<String, String> metadata) {
        return metadata.containsKey(VERSION) || metadata.containsKey(SCHEMA);
    }

    /** Takes the marks out of one file's metadata. */
    void extract(Map<String, String> metadata, List<ParquetNode> leaves) {
        String own = metadata.remove(VERSION);
        String zone = metadata.remove(ZONE);
        // Spark compares versions as text, too.
        boolean legacyDates = metadata.remove(LEGACY_DATES) != null || (own != null && own.compareTo("3.0.0") < 0);
        boolean legacyInt96 = metadata.remove(LEGACY_INT96) != null || (own != null && own.compareTo("3.1.0") < 0);
        allHaveVersion &= own != null;
        version = own != null && (version == null || own.compareTo(version) > 0) ? own : version;
        // INT96 is written as INT64, to which the mark for dates applies.
        Map<String, String> legacy = zone == null ? Map.of(LEGACY_DATES, "") : Map.of(LEGACY_DATES, "", ZONE, zone);
        if (leaves.stream().anyMatch(ParquetColumns::isInt96)) {
            calendars.add(legacyInt96 ? legacy : Map.of());
        }
        if (leaves.stream().anyMatch(SparkMetadata::isRebased)) {
            calendars.add(legacyDates ? legacy : Map.of());
        }
    }

    /** Whether Spark converts the leaf's values between calendars, as it does dates and instants. */
    private static boolean isRebased(ParquetNode leaf) {

        return leaf.element().isSetLogicalType()
                ? leaf.isAnnotated(type -> type.isSetDATE()
                        || (type.isSetTIMESTAMP() && type.getTIMESTAMP().isIsAdjustedToUTC()))
                : leaf.element().getConverted_type() == ConvertedType.DATE || ParquetColumns.isBareTimestamp(leaf);
    }

    /** Adds the marks that hold for all the files, or else a line for the summary. */
    void addTo(Map<String, String> metadata, List<String> notes) {
        if (calendars.size() > 1) {
            notes.add(
                    "The input mixes Spark's legacy calendar with another calendar or zone, so the output has no calendar"
                            + " mark: Spark may shift its dates before 1582 and its timestamps before 1900.");
        } else if (version != null && allHaveVersion) {
            metadata.put(VERSION, version);
            calendars.forEach(marks -> metadata.putAll(new TreeMap<>(marks)));
        }
    }
}
