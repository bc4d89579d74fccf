package io.tailrace.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProfileCodecTest {
    private static final Counters COUNTERS =
            new Counters(Map.of(Counter.ROWS_SENT, Long.MAX_VALUE, Counter.WAKE_UPS, -1L));
    private static final Profile PROFILE = Profile.of(
            List.of(new ExchangeProfile(
                    "語",
                    "hash(k)",
                    List.of(new SenderProfile(3, COUNTERS, List.of(0L, 128L))),
                    List.of(new ReceiverProfile(1, Counters.NONE, List.of(COUNTERS, Counters.NONE))))),
            List.of(new StageProfile(
                    "s", List.of("a", ""), List.of("語"), List.of(new DriverProfile(1, 2, 3, 4, 5, 6)))),
            List.of(new FilterProfile("f", "語", 7, 8, 9)));

    @Test
    void everyPartOfAProfileComesBack() {
        Profile decoded = ProfileCodec.decode(ProfileCodec.encode(PROFILE));

        assertThat(decoded.exchanges()).isEqualTo(PROFILE.exchanges());
        assertThat(decoded.stages()).isEqualTo(PROFILE.stages());
        assertThat(decoded.filters()).isEqualTo(PROFILE.filters());
    }

    @Test
    void aProfileThatIsCutShortIsCorrupt() {
        byte[] bytes = ProfileCodec.encode(PROFILE);
        for (int length = 0; length < bytes.length; length++) {
            byte[] cut = Arrays.copyOf(bytes, length);
            assertThatThrownBy(() -> ProfileCodec.decode(cut)).isInstanceOf(ExchangeException.class);
        }
    }
}
