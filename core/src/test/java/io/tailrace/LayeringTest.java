package io.tailrace;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.tailrace.spec.Exchange;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.util.MemoryUtil;
import org.junit.jupiter.api.Test;

/** The layers of docs/architecture.md. */
class LayeringTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("io.tailrace");

    private static final List<List<String>> LAYERS = List.of(
            List.of(".pipeline"),
            List.of("", ".stored"),
            List.of(".internal.query", ".internal.stored"),
            List.of(".internal.send", ".internal.receive"),
            List.of(".internal.endpoint", ".internal.transport.netty"),
            List.of(".internal.transport", ".internal.spill"),
            List.of(".internal.wire", ".internal.memory", ".internal.meter", ".internal.concurrent"),
            List.of(".internal.sort", ".internal.filter"),
            List.of(".internal.partition"),
            List.of(".internal.gather", ".internal.hash", ".internal.order"),
            List.of(".internal.block"),
            List.of(".internal.column"),
            List.of(".spec", ".data", ".profile", ".internal.error"),
            List.of(".error", ".internal.schema", ".internal.storage"));

    private static final String[] KERNELS = Stream.of(
                    "sort", "filter", "partition", "gather", "hash", "order", "block", "column")
            .map(name -> "io.tailrace.internal." + name)
            .toArray(String[]::new);

    private static final int MAX_CLASSES_PER_PACKAGE = 25;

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
    void noPublicSignatureShowsAnInternalType() {
        assertThat(CLASSES.stream().filter(LayeringTest::isApi).flatMap(LayeringTest::signatures))
                .anyMatch(signature -> signature.contains("io.tailrace.Node.openQuery("))
                .noneMatch(signature -> signature.contains("io.tailrace.internal."));
    }

    private static boolean isApi(JavaClass type) {
        return !type.getPackageName().contains(".internal")
                && type.getModifiers().contains(JavaModifier.PUBLIC)
                && type.getEnclosingClass().map(LayeringTest::isApi).orElse(true);
    }

    /** With their type arguments, and the members that are inherited. */
    private static Stream<String> signatures(JavaClass api) {
        Class<?> type = api.reflect();
        return Stream.of(
                        Stream.of(type.toGenericString() + " extends " + type.getGenericSuperclass() + " implements "
                                + Arrays.toString(type.getGenericInterfaces())),
                        Arrays.stream(type.getConstructors()).map(Constructor::toGenericString),
                        Arrays.stream(type.getMethods()).map(Method::toGenericString),
                        Arrays.stream(type.getFields()).map(Field::toGenericString))
                .flatMap(signatures -> signatures);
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
    void theKernelsKnowNoExchange() {
        noClasses()
                .that()
                .resideInAnyPackage(KERNELS)
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Exchange.class)
                .check(CLASSES);
    }

    @Test
    void anInternalPackageIsSmallAndNoTwoClassesShareAName() {
        List<JavaClass> types = CLASSES.stream()
                .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                .toList();

        assertThat(types).map(JavaClass::getSimpleName).doesNotHaveDuplicates();
        assertThat(types.stream()
                        .map(JavaClass::getPackageName)
                        .filter(name -> name.contains(".internal"))
                        .collect(Collectors.groupingBy(name -> name, Collectors.counting())))
                .allSatisfy((name, count) -> assertThat(count).as(name).isLessThanOrEqualTo(MAX_CLASSES_PER_PACKAGE));
    }

    @Test
    void onlyTheKernelsTouchRawMemory() {
        noClasses()
                .that()
                .resideOutsideOfPackages(KERNELS)
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(MemoryUtil.class)
                .orShould()
                .dependOnClassesThat()
                .resideInAPackage("sun.misc")
                .check(CLASSES);
    }
}
