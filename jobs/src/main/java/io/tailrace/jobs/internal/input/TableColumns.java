package io.tailrace.jobs.internal.input;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.SqlText;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Matches the columns of a table's files by name, and picks those that a job needs.
 *
 * <p>Columns are numbered as they are read: the stored ones that are needed, and then those of {@code key=value} folders.
 * The chosen ones are some of these, in any order.
 */
public final class TableColumns {
    /** The position of a column that a file lacks. */
    public static final int MISSING = -1;

    private final TableSource source;
    private final List<String> allStored = new ArrayList<>();
    private final List<String> all;
    private final HivePartitionColumns folders;
    private final List<String> stored;
    private final List<String> names;
    private final List<Integer> chosen;
    private final Map<String, Integer> filtered = new LinkedHashMap<>();
    private final Map<List<String>, List<Integer>> positions = new HashMap<>();

    /**
     * Refuses files that differ in a needed column, unless the job takes their union.
     *
     * @param readsAll whether the stored columns that the job does not need are read too
     */
    public TableColumns(TableSource source, Function<InputFile, List<String>> namesOf, boolean readsAll) {
        this.source = source;
        Map<List<String>, InputFile> layouts = new LinkedHashMap<>();
        source.input().files().forEach(file -> layouts.putIfAbsent(namesOf.apply(file), file));
        List<InputFile> firstHolders = new ArrayList<>();
        layouts.forEach((own, file) -> {
            Set<Integer> matched = new HashSet<>(ColumnNames.match(allStored, own));
            IntStream.range(0, own.size()).filter(i -> !matched.contains(i)).forEach(i -> {
                allStored.add(own.get(i));
                firstHolders.add(file);
            });
        });
        folders = HivePartitionColumns.of(source, allStored, namesOf);
        all = folders.after(allStored);

        List<Integer> wanted = source.columns().isEmpty()
                ? IntStream.range(0, all.size()).boxed().toList()
                : source.columns().stream().map(this::findAmongAll).toList();
        if (Set.copyOf(wanted).size() < wanted.size()) {
            throw JobException.refused("--columns names a column twice: " + String.join(", ", source.columns()) + ".");
        }
        source.filter()
                .ifPresent(filter -> filter.columns(all).forEach(name -> filtered.put(name, findAmongAll(name))));
        if (Set.copyOf(filtered.values()).size()
                > filtered.keySet().stream().map(ColumnNames::fold).distinct().count()) {
            throw JobException.refused(
                    "--where cannot tell apart columns whose names differ only in case: " + filtered.keySet() + ".");
        }
        Set<Integer> needed = new HashSet<>(wanted);
        needed.addAll(filtered.values());
        List<Integer> read = IntStream.range(0, all.size())
                .filter(i -> readsAll || i >= allStored.size() || needed.contains(i))
                .boxed()
                .toList();
        names = read.stream().map(all::get).toList();
        stored = names.subList(0, names.size() - folders.names().size());
        chosen = wanted.stream().map(i -> Collections.binarySearch(read, i)).toList();
        filtered.replaceAll((name, i) -> Collections.binarySearch(read, i));

        layouts.forEach((own, file) -> {
            List<Integer> places = ColumnNames.match(allStored, own);
            for (int i = 0; i < places.size(); i++) {
                if (places.get(i) == MISSING && needed.contains(i) && !source.unionByName()) {
                    throw ColumnNames.lacking(all.get(i), firstHolders.get(i), file);
                }
            }
            positions.put(
                    own, read.stream().limit(stored.size()).map(places::get).toList());
        });
    }

    /** The place of the column that the user means among all that the table has, whether or not they are read. */
    @CanIgnoreReturnValue
    public int findAmongAll(String name) {
        return ColumnNames.find(all, name, source.input().first().location());
    }

    /** The place among the chosen columns of the one that the user means. */
    int findChosen(String name) {
        if (!source.columns().isEmpty() && !chosenNames().contains(all.get(findAmongAll(name)))) {
            throw JobException.refused("The job needs the column '" + name + "': add it to --columns.");
        }
        return ColumnNames.find(chosenNames(), name, source.input().first().location());
    }

    /** Whether any file holds a column of this name itself. */
    public boolean stores(String name) {
        return allStored.stream().anyMatch(name::equalsIgnoreCase);
    }

    public List<String> names() {
        return names;
    }

    /** The first of {@link #names}, which are in the files. */
    public List<String> stored() {
        return stored;
    }

    public HivePartitionColumns folders() {
        return folders;
    }

    /** The columns of the result, in order. */
    public List<Integer> chosen() {
        return chosen;
    }

    public List<String> chosenNames() {
        return chosen.stream().map(names::get).toList();
    }

    /** The columns that the filter reads. */
    public List<Integer> filtered() {
        return filtered.values().stream().distinct().toList();
    }

    /** Whether the result has exactly the stored columns, in their order. */
    public boolean isAsStored() {
        return chosenNames().equals(allStored);
    }

    /** For each stored column, its place in a file with these names, or {@link #MISSING}. */
    public List<Integer> positions(List<String> fileNames) {
        return requireNonNull(positions.get(fileNames));
    }

    /**
     * The columns of a scan through DuckDB. Each function gives SQL for a column, over the positional names.
     *
     * @param shown its value in the result
     * @param typed the value by which it is hashed or sorted, which becomes a hidden field where that is another
     * @param tested the value that the filter sees
     */
    public DuckDbScan.Columns project(
            List<String> storedTypes,
            List<Integer> keys,
            IntFunction<String> shown,
            IntFunction<String> typed,
            IntFunction<String> tested) {
        List<String> values = new ArrayList<>(chosen.stream().map(shown::apply).toList());
        int[] keyFields = IntStream.range(0, chosen.size()).toArray();
        for (int key : new LinkedHashSet<>(keys)) {
            String value = typed.apply(chosen.get(key));
            if (!value.equals(values.get(key))) {
                keyFields[key] = values.size();
                values.add(value);
            }
        }
        List<String> inputs = filtered().stream()
                .map(column -> tested.apply(column) + " AS " + SqlText.identifier(names.get(column)))
                .toList();
        return new DuckDbScan.Columns(
                chosenNames(), storedTypes, values, column -> keyFields[column], source.filter(), inputs);
    }
}
