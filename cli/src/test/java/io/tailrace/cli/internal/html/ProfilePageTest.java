package io.tailrace.cli.internal.html;

import static org.assertj.core.api.Assertions.assertThat;

import io.tailrace.profile.Counter;
import io.tailrace.profile.Counters;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.ExchangeProfile.ReceiverProfile;
import io.tailrace.profile.ExchangeProfile.SenderProfile;
import io.tailrace.profile.FilterProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import io.tailrace.profile.StageProfile.DriverProfile;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProfilePageTest {
    private static ExchangeProfile exchange(String name, int workers, IntToLongFunction rowsForReceiver) {
        List<Long> row =
                IntStream.range(0, workers).mapToLong(rowsForReceiver).boxed().toList();
        Counters sent = new Counters(Map.of(Counter.ROWS_SENT, 1L, Counter.HASH_NANOS, 1_500_000L));
        return new ExchangeProfile(
                name,
                "hash(" + name + ")",
                IntStream.range(0, workers)
                        .mapToObj(index -> new SenderProfile(index, sent, row))
                        .toList(),
                IntStream.range(0, workers)
                        .mapToObj(index -> new ReceiverProfile(
                                index,
                                Counters.NONE,
                                List.of(new Counters(Map.of(Counter.ROWS_RECEIVED, workers * row.get(index))))))
                        .toList());
    }

    private static String page(ExchangeProfile exchange) {
        return ProfilePage.render(Profile.of(List.of(exchange), List.of(), List.of()));
    }

    private static List<String> shades(String page) {
        return Pattern.compile("<td class=\"(h\\d)\"")
                .matcher(page)
                .results()
                .map(cell -> cell.group(1))
                .toList();
    }

    @Test
    void namesStayTextAndThePageLoadsNothing() {
        String name = "<b id='x'>\"R&D\" {} caf\u00e9\u0000\ud83d";
        StageProfile stage =
                new StageProfile(name + "!", List.of(name), List.of(), List.of(new DriverProfile(0, 0, 1, 1, 1, 1)));

        String page = ProfilePage.render(Profile.of(
                List.of(exchange(name, 2, receiver -> 1000)),
                List.of(stage),
                List.of(new FilterProfile(name, name, 1, 1, 1))));

        assertThat(page)
                .contains("&#60;b id=&#39;x&#39;&#62;&#34;R&#38;D&#34; {} caf&#233;&#xfffd;&#xfffd;")
                .doesNotContain("<b id", "R&D", "<script", "src=", "href=", "@import", "http:", "https:")
                .matches("\\p{ASCII}*");
    }

    @Test
    void anEvenExchangeIsOneShadeAndAHotReceiverIsADarkColumn() {
        assertThat(shades(page(exchange("x", 3, receiver -> 1000 + 20L * receiver))))
                .hasSize(9)
                .containsOnly("h2");
        assertThat(shades(page(exchange("x", 3, receiver -> receiver == 1 ? 8000 : 1000))))
                .containsExactly("h1", "h5", "h1", "h1", "h5", "h1", "h1", "h5", "h1");
    }

    @Test
    void oneHotReceiverAmongHundredsStillShowsOnAPageOfBoundedSize() {
        String page = page(exchange("x", 320, receiver -> receiver == 77 ? 3000 : 1000));

        assertThat(shades(page)).hasSize(32 * 32).filteredOn("h5"::equals).hasSize(32);
        assertThat(page.length()).isLessThan(200_000);
    }

    @Test
    void anExchangeWithoutStagesGetsTimesFromItsOwnCounters() {
        assertThat(page(exchange("x", 2, receiver -> 0)))
                .contains("<td>write x", "<td>read x", "mean: working for 1.5 ms")
                .doesNotContain("NaN", "Infinity");
    }

    @Test
    void stagesAreListedInTheOrderThatRowsTake() {
        List<StageProfile> reported = List.of(
                new StageProfile("join", List.of("x", "build"), List.of(), List.of()),
                new StageProfile("build", List.of(), List.of(), List.of()),
                new StageProfile("scan", List.of(), List.of("x"), List.of()));

        assertThat(ProfileStages.of(Profile.of(List.of(), reported, List.of())))
                .extracting(StageProfile::name)
                .containsExactly("scan", "build", "join");
    }

    @Test
    void anEmptyProfileAndStagesInACycleAreDrawn() {
        StageProfile loop = new StageProfile("loop", List.of("x"), List.of("x"), List.of());

        assertThat(ProfilePage.render(Profile.merge(List.of()))).contains("No rows were exchanged");
        assertThat(ProfilePage.render(Profile.of(List.of(exchange("x", 1, receiver -> 1)), List.of(loop), List.of())))
                .contains(">loop</text>");
    }

    @Test
    void quantitiesHaveThreeDigitsAndAUnit() {
        assertThat(QuantityFormat.COUNT.of(999)).isEqualTo("999");
        assertThat(QuantityFormat.COUNT.of(999_900)).isEqualTo("1M");
        assertThat(QuantityFormat.BYTES.of(10 << 20)).isEqualTo("10 MiB");
        assertThat(QuantityFormat.NANOS.of(7_200_000_000_000L)).isEqualTo("7200 s");
    }
}
