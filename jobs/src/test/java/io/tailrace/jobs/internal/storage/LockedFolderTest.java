package io.tailrace.jobs.internal.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class LockedFolderTest {
    private static final FileTime LONG_AGO = FileTime.fromMillis(0);

    @TempDir
    Path folder;

    @Test
    @Timeout(60)
    void theHolderKeepsRenewingItsLease() throws IOException {
        try (LockedFolder held = LockedFolder.lock(folder, Duration.ofMillis(5))) {
            Path lock = held.path().resolve(".lock");
            String owner = Files.readString(lock);
            for (int renewal = 0; renewal < 2; renewal++) {
                Files.setLastModifiedTime(lock, LONG_AGO);
                while (Files.getLastModifiedTime(lock).equals(LONG_AGO)) {
                    assertThat(Thread.interrupted()).isFalse();
                    Thread.onSpinWait();
                }
            }
            assertThat(lock).hasContent(owner);
        }
    }

    @Test
    void aFolderWithNoLockYetIsAbandonedOnlyWhenItIsOld() throws IOException {
        assertThat(LockedFolder.isAbandoned(folder)).isFalse();
        Files.setLastModifiedTime(folder, LONG_AGO);
        assertThat(LockedFolder.isAbandoned(folder)).isTrue();
    }
}
