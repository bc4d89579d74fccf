package io.tailrace;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.util.MemoryUtil;
import org.junit.jupiter.api.Test;

/** The layers of docs/architecture.md. */
class LayeringTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("io.tailrace");

    private static final List<String> VALUES = List.of(".spec", ".data", ".profile", ".error");

    private static final List<List<String>> LAYERS = List.of(
            List.of(".pipeline"),
            List.of(""),
            List.of(".internal.query"),
            List.of(".internal.send", ".internal.receive"),
            List.of(".internal.transport", ".internal.spill"),
            List.of(".internal.wire", ".internal.memory", ".internal.meter"),
            List.of(".internal.column"),
            VALUES);

    private static int layerOf(JavaClass type) {
        String name = type.getPackageName().substring("io.tailrace".length());
        return IntStream.range(0, LAYERS.size())
                .filter(layer -> LAYERS.get(layer).contains(name))
                .findFirst()
                .orElseThrow(() -> new AssertionError(type.getPackageName() + " is in no layer"));
    }

    @Test
    void aPackageUsesOnlyTheLayersBelowIt() {
        assertThat(CLASSES.stream().flatMap(type -> type.getDirectDependenciesFromSelf().stream()))
                .filteredOn(use -> use.getTargetClass().getPackageName().startsWith("io.tailrace"))
                .filteredOn(use -> !use.getTargetClass()
                        .getPackageName()
                        .equals(use.getOriginClass().getPackageName()))
                .isNotEmpty()
                .filteredOn(use -> layerOf(use.getTargetClass()) <= layerOf(use.getOriginClass()))
                .isEmpty();
    }

    @Test
    void theStateMachinesKnowNoSockets() {
        noClasses()
                .that()
                .resideInAnyPackage("..send", "..receive", "..query")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty..", "java.net..")
                .check(CLASSES);
    }

    @Test
    void onlyTheKernelsTouchRawMemory() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.tailrace.internal.column")
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(MemoryUtil.class)
                .orShould()
                .dependOnClassesThat()
                .resideInAPackage("sun.misc")
                .check(CLASSES);
    }
}
