package io.tailrace.spark.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.jspecify.annotations.Nullable;

/**
 * Loads the command with the libraries that are nested in {@code tailrace-spark.jar}, whatever versions of them Spark has.
 *
 * <pre>
 * Spark's loader:  Spark, Scala, SLF4J, Spark's Arrow and Netty     Main, IsolatedTask, this class
 *                                                                     |
 * this loader:     the rest of Tailrace, DuckDB, and its own Arrow, Netty, Jackson, codecs and S3 client
 * </pre>
 *
 * Only bytes, and types of the JDK and of Spark, pass between the two. Relocating the libraries instead would change the
 * Arrow types in the API that {@code SparkRunner}'s programs use, and would break the native libraries' bindings.
 */
public final class IsolatedClassLoader extends URLClassLoader {
    private static final String LIBRARIES = "META-INF/tailrace/lib/";

    /** These look for their optional parts by name, and must not find those of Spark's version. */
    private static final List<String> NEVER_FROM_SPARK = List.of("org.apache.arrow.", "io.netty.", "software.amazon.");

    /** One for the JVM, so that the native libraries are unpacked and loaded once. */
    private static @Nullable ClassLoader instance;

    static {
        registerAsParallelCapable();
    }

    private final ClassLoader spark;

    private IsolatedClassLoader(List<URL> jars, ClassLoader spark) {
        super("tailrace", jars.toArray(URL[]::new), getPlatformClassLoader());
        this.spark = spark;
    }

    /** The loader of the command. Where this class comes from a jar with no nested libraries, that is its own. */
    public static synchronized ClassLoader get() {
        if (instance == null) {
            ClassLoader own = IsolatedClassLoader.class.getClassLoader();
            URL libraries = own.getResource(LIBRARIES);
            instance = libraries != null && libraries.getProtocol().equals("jar")
                    ? new IsolatedClassLoader(unpack(libraries), own)
                    : own;
        }
        return instance;
    }

    /** Makes the call with the command's loader as the thread's, which is where libraries look for their plug-ins. */
    public static <T> T call(Supplier<T> action) {
        Thread thread = Thread.currentThread();
        ClassLoader previous = thread.getContextClassLoader();
        thread.setContextClassLoader(get());
        try {
            return action.get();
        } finally {
            thread.setContextClassLoader(previous);
        }
    }

    /** The jar that holds this folder, and then a temporary copy of each jar in the folder. */
    private static List<URL> unpack(URL libraries) {
        try {
            URL outer = ((JarURLConnection) libraries.openConnection()).getJarFileURL();
            List<URL> jars = new ArrayList<>(List.of(outer));
            Path folder = Files.createTempDirectory("tailrace-lib");
            folder.toFile().deleteOnExit();
            try (JarFile jar = new JarFile(Path.of(outer.toURI()).toFile())) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().startsWith(LIBRARIES) && !entry.isDirectory()) {
                        Path copy = folder.resolve(Path.of(entry.getName()).getFileName());
                        copy.toFile().deleteOnExit();
                        try (InputStream bytes = jar.getInputStream(entry)) {
                            Files.copy(bytes, copy);
                        }
                        jars.add(copy.toUri().toURL());
                    }
                }
            }
            return jars;
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Tailrace cannot unpack its libraries into " + System.getProperty("java.io.tmpdir") + " (" + e
                            + "): make room there, or set java.io.tmpdir.",
                    e);
        } catch (URISyntaxException e) {
            throw new IllegalStateException("Tailrace cannot find its own jar at " + libraries + ".", e);
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (name.equals(IsolatedClassLoader.class.getName())) {
            return IsolatedClassLoader.class;
        }
        try {
            return super.loadClass(name, resolve);
        } catch (ClassNotFoundException notBundled) {
            if (NEVER_FROM_SPARK.stream().anyMatch(name::startsWith)) {
                throw notBundled;
            }
            return spark.loadClass(name);
        }
    }
}
