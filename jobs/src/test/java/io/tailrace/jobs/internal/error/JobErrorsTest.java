package io.tailrace.jobs.internal.error;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.error.ExchangeException;
import io.tailrace.jobs.JobException;
import java.io.FileNotFoundException;
import java.nio.file.FileSystemException;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.apache.arrow.memory.OutOfMemoryException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class JobErrorsTest {
    static Stream<Arguments> shortages() {
        return Stream.of(
                Arguments.of(new FileNotFoundException("good.csv (Too many open files)"), "ulimit"),
                Arguments.of(new FileSystemException("good.csv", null, "Too many open files"), "ulimit"),
                Arguments.of(new UnsatisfiedLinkError("libnet.so: Too many open files"), "ulimit"),
                Arguments.of(new OutOfMemoryError("Java heap space"), "out of memory"),
                Arguments.of(new OutOfMemoryException("Unable to allocate"), "out of memory"),
                Arguments.of(new ExchangeException(ExchangeException.Kind.MEMORY, "No room."), "--memory"));
    }

    @ParameterizedTest
    @MethodSource("shortages")
    void aShortageIsNeverTheFaultOfTheInputThatWasBeingRead(Throwable shortage, String advice) {
        JobException explained = JobErrors.explain(JobException.refused("Cannot read good.csv.", shortage));

        assertThat(explained).hasMessageContaining(advice).hasMessageNotContaining("good.csv");
        assertThat(explained.isRefusal()).isFalse();
    }

    @Test
    void aReasonHidesTheQuerysIdAndChangesNothingElse() {
        String id = "0123456789abcdef".repeat(2);

        assertThat(JobErrors.reason(new ExchangeException(ExchangeException.Kind.FAILED, "In '" + id + "' it broke.")))
                .isEqualTo("In 'job' it broke");
        assertThat(JobErrors.reason(new SQLException("Cannot convert \"query '" + id + "'\".")))
                .isEqualTo("Cannot convert \"query '" + id + "'\"");
    }
}
