package io.tailrace.profile;

import static io.tailrace.profile.Counter.BATCHES_RECEIVED;
import static io.tailrace.profile.Counter.BLOCKED_NANOS;
import static io.tailrace.profile.Counter.BUFFER_LIMIT_BYTES;
import static io.tailrace.profile.Counter.CREDIT_WITHHELD_NANOS;
import static io.tailrace.profile.Counter.NETWORK_BYTES;
import static io.tailrace.profile.Counter.PEAK_BUFFERED_BYTES;
import static io.tailrace.profile.Counter.ROWS_FILTERED_AT_SINK;
import static io.tailrace.profile.Counter.ROWS_FILTERED_AT_SOURCE;
import static io.tailrace.profile.Counter.ROWS_RECEIVED;
import static io.tailrace.profile.Counter.ROWS_SENT;
import static io.tailrace.profile.Counter.WAIT_NANOS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProfileTest {
    private static final long MS = 1_000_000;
    private static final String NAME = "a \"quoted\\\" \n\u001b[2J caf\u00e9 \ud83d";

    private static Profile member(int rank, long peakBytes, long limitBytes) {
        SenderProfile sender = new SenderProfile(
                rank,
                new Counters(Map.of(ROWS_SENT, 30L, ROWS_FILTERED_AT_SINK, 5L, NETWORK_BYTES, 100L)),
                List.of(10L, 20L));
        ReceiverProfile receiver = new ReceiverProfile(
                rank,
                new Counters(Map.of(PEAK_BUFFERED_BYTES, peakBytes, BUFFER_LIMIT_BYTES, limitBytes)),
                List.of(new Counters(Map.of(ROWS_RECEIVED, 28L, ROWS_FILTERED_AT_SOURCE, 2L))));
        return Profile.of(
                List.of(new ExchangeProfile(NAME, "hash(k)", List.of(sender), List.of(receiver))),
                List.of(new StageProfile(
                        "scan", List.of(), List.of(NAME), List.of(new DriverProfile(rank, 0, 1, 2, 3, 4)))),
                List.of(new FilterProfile("ids", NAME, 35, 7, 1)));
    }

    private static Profile merged() {
        return Profile.merge(List.of(member(1, 900, 1000), member(0, 950, 4000)));
    }

    @Test
    void mergingPutsEveryMembersPartsUnderOneNameInOrder() {
        Profile profile = merged();

        assertThat(profile.exchanges()).hasSize(1);
        assertThat(profile.exchange(NAME).senders()).map(SenderProfile::index).containsExactly(0, 1);
        assertThat(profile.exchange(NAME).receivers())
                .map(ReceiverProfile::index)
                .containsExactly(0, 1);
        assertThat(profile.stages().get(0).drivers())
                .map(DriverProfile::instance)
                .containsExactly(0, 1);
        assertThat(profile.stages().get(0).outputs()).containsExactly(NAME);
        assertThat(profile.filters()).containsExactly(new FilterProfile("ids", NAME, 70, 14, 2));
    }

    @Test
    void theJsonSumsOverWorkersAndGivesThePeakAndLimitOfOneReceiver() throws Exception {
        JsonNode json = new ObjectMapper().readTree(merged().toJson());

        JsonNode exchange = json.get("exchanges").get(0);
        assertThat(exchange.get("name").textValue()).isEqualTo(NAME);
        Map.of(
                        "rowsSent", 60,
                        "rowsReceived", 56,
                        "rowsFiltered", 14,
                        "networkBytes", 200,
                        "passThroughBytes", 0,
                        "spilledBytes", 0,
                        "peakBufferedBytes", 900,
                        "bufferLimitBytes", 1000)
                .forEach((field, value) ->
                        assertThat(exchange.get(field).numberValue()).as(field).isEqualTo(value));
        assertThat(exchange.at("/senders/1/rowsByReceiver/1").asLong()).isEqualTo(20);
        assertThat(exchange.at("/receivers/0/drivers/0/rowsReceived").asLong()).isEqualTo(28);
        assertThat(json.at("/stages/0/starvedNanos").asLong()).isEqualTo(6);
        assertThat(json.at("/stages/0/outputs/0").textValue()).isEqualTo(NAME);
        assertThat(json.at("/filters/0/rowsDropped").asLong()).isEqualTo(14);
    }

    @Test
    void theTextHasTheTotalsAndNoControlCharacterFromAName() {
        assertThat(merged().toString())
                .containsPattern("rows sent +60\n")
                .containsPattern("filter ids on .*\n +rows checked +70\n")
                .doesNotContain("\u001b");
    }

    @Test
    void anEmptyProfileIsStillJsonAndText() throws Exception {
        Profile empty = Profile.merge(List.of());

        assertThat(new ObjectMapper().readTree(empty.toJson()).get("exchanges")).isEmpty();
        assertThat(empty.toString()).startsWith("No rows were exchanged");
    }

    @Test
    void aLoneDriverThatNeverWaitsIsTheBottleneckThoughAWideStageDidMoreWork() {
        Profile profile =
                Profile.of(List.of(), List.of(stage("scan", 8, 30, 70, 0), stage("write", 1, 98, 0, 0)), List.of());

        assertThat(profile.bottleneck()).startsWith("The bottleneck is stage 'write': it did 29% of the work");
    }

    @Test
    void aStragglerIsTheBottleneckThoughTheStageThatItBlocksWasOftenReadyToRun() {
        Profile profile =
                Profile.of(List.of(), List.of(stage("scan", 4, 45, 40, 15), stage("join", 1, 75, 25, 0)), List.of());

        assertThat(profile.bottleneck()).startsWith("The bottleneck is stage 'join'");
    }

    @Test
    void whenThreadsAreShortTheStageThatUsedThemMostIsTheBottleneck() {
        Profile profile =
                Profile.of(List.of(), List.of(stage("scan", 8, 2, 0, 98), stage("join", 8, 20, 5, 75)), List.of());

        assertThat(profile.bottleneck()).startsWith("The bottleneck is stage 'join'");
    }

    @Test
    void withoutStagesTheSideThatWaitedLessIsTheBottleneck() {
        assertThat(waits(900, 800, 10, 500, 500).bottleneck())
                .startsWith("The bottleneck is the side that reads exchange 'x'")
                .doesNotContain("skewed");
        assertThat(waits(0, 0, 900, 500, 500).bottleneck()).contains("the side that writes exchange 'x'");
        assertThat(waits(900, 0, 900, 500, 500).bottleneck()).contains("the network under exchange 'x'");
    }

    @Test
    void skewIsNamedWithItsReceiver() {
        assertThat(waits(900, 800, 10, 100, 900).bottleneck())
                .endsWith("Exchange 'x' is skewed: receiver 1 got 90% of its rows, 1.8 times an even share.");
        assertThat(waits(900, 800, 10, 1, 9).bottleneck()).doesNotContain("skewed");
    }

    private static StageProfile stage(String name, int drivers, long working, long blocked, long queued) {
        List<DriverProfile> times = IntStream.range(0, drivers)
                .mapToObj(driver -> new DriverProfile(0, driver, working * MS, blocked * MS, 0, queued * MS))
                .toList();
        return new StageProfile(name, List.of(), List.of(), times);
    }

    private static Profile waits(long blocked, long withheld, long waited, long... rows) {
        Counters sent =
                new Counters(Map.of(ROWS_SENT, rows[0] + rows[1], NETWORK_BYTES, 1L, BLOCKED_NANOS, blocked * MS));
        List<ReceiverProfile> receivers = IntStream.range(0, 2)
                .mapToObj(index -> new ReceiverProfile(
                        index,
                        new Counters(Map.of(CREDIT_WITHHELD_NANOS, withheld * MS)),
                        List.of(new Counters(
                                Map.of(ROWS_RECEIVED, rows[index], BATCHES_RECEIVED, 1L, WAIT_NANOS, waited * MS)))))
                .toList();
        SenderProfile sender = new SenderProfile(0, sent, List.of(rows[0], rows[1]));
        return Profile.of(
                List.of(new ExchangeProfile("x", "hash(k)", List.of(sender), receivers)), List.of(), List.of());
    }
}
