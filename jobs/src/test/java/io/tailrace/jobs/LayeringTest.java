package io.tailrace.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The layers of docs/architecture.md. */
class LayeringTest {
    private static final String ROOT = "io.tailrace.jobs";
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages(ROOT);

    /** The public package is both the top layer, with the jobs, and the bottom one, with their options and results. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("jobs"),
            List.of("shuffle", "sort", "sql"),
            List.of("sql.run"),
            List.of("sql.distribute"),
            List.of("sql.plan"),
            List.of("sql.algebra"),
            List.of("sql.analysis"),
            List.of("sql.script"),
            List.of("checkpoint"),
            List.of("launch"),
            List.of("output"),
            List.of("output.partition"),
            List.of("spill"),
            List.of("input.format"),
            List.of("input.parquet", "input.csv", "input.json", "input.arrow"),
            List.of("input"),
            List.of("input.fetch"),
            List.of("worker"),
            List.of("duckdb"),
            List.of("arrow"),
            List.of("storage"),
            List.of("error"),
            List.of("values"));

    private static String partOf(JavaClass type) {
        if (type.getPackageName().equals(ROOT)) {
            return type.getBaseComponentType().getName().matches(".*\\.\\w*Job(\\$.*)?") ? "jobs" : "values";
        }
        return type.getPackageName().replace(ROOT + ".internal.", "");
    }

    private static int layerOf(JavaClass type) {
        return IntStream.range(0, LAYERS.size())
                .filter(layer -> LAYERS.get(layer).contains(partOf(type)))
                .findFirst()
                .orElseThrow(() -> new AssertionError(type.getPackageName() + " is in no layer"));
    }

    private static Stream<Dependency> dependencies() {
        return CLASSES.stream().flatMap(type -> type.getDirectDependenciesFromSelf().stream());
    }

    @Test
    void aPackageUsesOnlyTheLayersBelowIt() {
        assertThat(dependencies())
                .filteredOn(use -> use.getTargetClass().getPackageName().startsWith(ROOT))
                .filteredOn(use -> !partOf(use.getTargetClass()).equals(partOf(use.getOriginClass())))
                .isNotEmpty()
                .filteredOn(use -> layerOf(use.getTargetClass()) <= layerOf(use.getOriginClass()))
                .isEmpty();
    }

    @Test
    void duckDbsDriverIsUsedOnlyToPreloadItAndBehindSessions() {
        assertThat(dependencies())
                .filteredOn(use -> use.getTargetClass().getPackageName().startsWith("org.duckdb"))
                .isNotEmpty()
                .allMatch(use -> List.of("duckdb", "launch").contains(partOf(use.getOriginClass())));
    }
}
