package io.tailrace.internal.error;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class EditDistanceTest {
    @Test
    void eachSlipCountsOnceAndCaseNotAtAll() {
        assertThat(List.of("exchange", "EXCHANGE", "exchnage", "xchange", "exchanges", "exchenge", "xechnage", ""))
                .map(word -> EditDistance.between(word, "exchange"))
                .containsExactly(0, 0, 1, 1, 1, 1, 2, 8);
    }
}
