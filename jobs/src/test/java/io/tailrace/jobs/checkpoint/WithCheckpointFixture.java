package io.tailrace.jobs.checkpoint;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a fixture of its own. */
abstract class WithCheckpointFixture {
    @TempDir
    Path folder;

    CheckpointFixture fixture;

    @BeforeEach
    void writeInput() throws Exception {
        fixture = new CheckpointFixture(folder);
    }

    @AfterEach
    void restoreLimits() {
        fixture.close();
    }
}
