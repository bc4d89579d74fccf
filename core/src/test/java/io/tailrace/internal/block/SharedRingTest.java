package io.tailrace.internal.block;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.tailrace.internal.block.SharedRing.Handle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class SharedRingTest {
    @Test
    void onlyItsUserCanReadARingAndItHasNoName() throws IOException {
        try (SharedRing ring = SharedRing.create(4096, () -> {})) {
            Path file = Path.of("/proc/self/fd", "" + ring.handle().descriptor());

            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                    .isEqualTo("rw-------");
            assertThat(Files.getAttribute(file, "unix:nlink")).isEqualTo(0);
        }
    }

    @Test
    void aHandleOpensOnlyItsOwnRingAndOnlyUntilItIsWithdrawn() throws IOException {
        try (SharedRing ring = SharedRing.create(4096, () -> {})) {
            Handle right = ring.handle();
            for (Handle wrong : List.of(
                    new Handle(right.process(), right.descriptor(), new UUID(1, 2), right.bytes()),
                    new Handle(right.process(), 0, right.token(), right.bytes()),
                    new Handle(Integer.MAX_VALUE, right.descriptor(), right.token(), right.bytes()),
                    new Handle(right.process(), right.descriptor(), right.token(), 2 * right.bytes()))) {
                assertThatIOException().isThrownBy(() -> SharedRing.open(wrong, () -> {}));
            }
            SharedRing.open(right, () -> {}).close();

            ring.withdrawHandle();

            assertThatIOException().isThrownBy(() -> SharedRing.open(right, () -> {}));
        }
    }
}
