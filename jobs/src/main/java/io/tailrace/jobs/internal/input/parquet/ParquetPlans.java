package io.tailrace.jobs.internal.input.parquet;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.error.JobErrors;
import io.tailrace.jobs.internal.input.InputFile;
import io.tailrace.jobs.internal.input.TableSource;
import io.tailrace.jobs.internal.input.fetch.LocalCopies;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/** Asks DuckDB's optimizer what a statement would read of Parquet files that hold only their footers. */
final class ParquetPlans {
    private static final String SCAN = "READ_PARQUET";

    private static final class JsonHolder {
        static final ObjectMapper MAPPER = new ObjectMapper();
    }

    /**
     * One scan in a plan.
     *
     * @param description names every column that it yields or tests
     * @param filters conditions that its rows meet, as DuckDB prints them
     */
    record Scan(String description, List<String> filters) {}

    private ParquetPlans() {}

    static List<Scan> scans(DuckDbSession session, String statement) {
        List<Scan> scans = new ArrayList<>();
        for (List<String> plan : session.texts("EXPLAIN (FORMAT JSON) " + statement)) {
            try {
                for (JsonNode info : JsonHolder.MAPPER.readTree(plan.get(1)).findValues("extra_info")) {
                    if (info.path("Function").asText().equals(SCAN)) {
                        JsonNode printed = info.path("Filters");
                        List<String> filters =
                                new ArrayList<>(printed.isTextual() ? List.of(printed.asText()) : List.of());
                        printed.forEach(filter -> filters.add(filter.asText()));
                        filters.replaceAll(filter -> filter.replaceFirst("^optional: ", ""));
                        scans.add(new Scan(info.toString(), filters));
                    }
                }
            } catch (JsonProcessingException e) {
                throw JobException.failed("DuckDB's plan cannot be read (" + JobErrors.reason(e) + ").", e);
            }
        }
        return scans;
    }

    /**
     * Those of the row groups whose minimums and maximums do not rule out every row. Each is shown to DuckDB as a file of
     * its own, so that a condition means here what it means in the scan.
     *
     * @param names see {@link ParquetFooter#readPart}
     * @param select gives a SELECT with the condition, from a file of that path
     */
    static BitSet mayMatch(
            InputFile file,
            BitSet rowGroups,
            @Nullable IntFunction<String> names,
            Function<Path, String> select,
            TableSource source) {
        FileMetaData footer = ParquetFooter.readPart(file, rowGroups, names);
        Iterator<RowGroup> groups = footer.getRow_groups().iterator();
        Path path = source.copies().newPath(file.location());
        String statement = "SELECT 1 FROM (" + select.apply(path) + ")";
        BitSet matching = new BitSet();
        try (DuckDbSession session = source.context().duckDb().session()) {
            for (int index : rowGroups.stream().toArray()) {
                RowGroup group = groups.next();
                ParquetFooter.writeAlone(
                        footer.setRow_groups(List.of(group)).setNum_rows(group.getNum_rows()), path, 0);
                matching.set(index, !isProvedEmpty(session, statement));
                Files.delete(path);
            }
        } catch (IOException e) {
            throw LocalCopies.cannotCopy("the footer of " + file, e);
        }
        return matching;
    }

    /** If the statement is refused, the scan says why. */
    private static boolean isProvedEmpty(DuckDbSession session, String statement) {
        try {
            String plan = session.texts("EXPLAIN (FORMAT JSON) " + statement).toString();
            return plan.contains("\"EMPTY_RESULT\"") && !plan.contains(SCAN);
        } catch (JobException e) {
            if (!e.isRefusal()) {
                throw e;
            }
            return false;
        }
    }
}
