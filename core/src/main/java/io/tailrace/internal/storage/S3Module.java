package io.tailrace.internal.storage;

import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds {@code tailrace-s3}: on the class path, or else in the folder {@code s3} beside this jar. The command keeps it
 * there, so that a job on local files opens none of the SDK's jars.
 */
final class S3Module {
    private static final String STORE = "io.tailrace.s3.internal.S3Storage";

    private static @Nullable Class<?> store;

    private S3Module() {}

    static ObjectStore open() throws StorageException {
        Thread thread = Thread.currentThread();
        ClassLoader callers = thread.getContextClassLoader();
        try {
            Class<?> type = load();
            // The SDK looks for its optional modules there.
            thread.setContextClassLoader(type.getClassLoader());
            return (ObjectStore) type.getConstructor().newInstance();
        } catch (ReflectiveOperationException | IOException | URISyntaxException | NoClassDefFoundError e) {
            if (e.getCause() instanceof StorageException refusal) {
                throw refusal;
            }
            throw new StorageException(
                    StorageException.Kind.REFUSED,
                    "An s3:// path needs io.tailrace:tailrace-s3 and its dependencies: add them to the class path.",
                    e);
        } finally {
            thread.setContextClassLoader(callers);
        }
    }

    private static synchronized Class<?> load() throws ClassNotFoundException, IOException, URISyntaxException {
        if (store == null) {
            try {
                store = Class.forName(STORE);
            } catch (ClassNotFoundException notOnTheClassPath) {
                store = Class.forName(STORE, true, new URLClassLoader(jarsBeside(), S3Module.class.getClassLoader()));
            }
        }
        return store;
    }

    private static URL[] jarsBeside() throws IOException, URISyntaxException {
        List<URL> jars = new ArrayList<>();
        CodeSource own = S3Module.class.getProtectionDomain().getCodeSource();
        if (own != null && own.getLocation().getProtocol().equals("file")) {
            Path folder = Path.of(own.getLocation().toURI()).resolveSibling("s3");
            try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, "*.jar")) {
                for (Path jar : entries) {
                    jars.add(jar.toUri().toURL());
                }
            }
        }
        return jars.toArray(URL[]::new);
    }
}
