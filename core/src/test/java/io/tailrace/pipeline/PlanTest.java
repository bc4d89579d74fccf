package io.tailrace.pipeline;

import static io.tailrace.pipeline.PlanFixture.GATHER;
import static io.tailrace.pipeline.PlanFixture.HASH;
import static io.tailrace.pipeline.PlanFixture.read;
import static io.tailrace.testing.Cluster.KEYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.tailrace.Query;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.SortKey;
import io.tailrace.testing.Cluster;
import java.time.Duration;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

class PlanTest {
    private static final Address A = Address.loopback(1);
    private static final Address B = Address.loopback(2);
    private static final List<Address> ONE = List.of(A);
    private static final Operator.Factory<SinkOperator> DISCARD = context -> SinkOperator.of(batch -> {});

    @Test
    void sendersReceiversAndDriversFollowFromTheFragments() {
        Plan plan = Plan.builder()
                .fragment(
                        "left",
                        List.of(A, B, B),
                        CountingSource.rows(1).drivers(4).toExchange("x"))
                .fragment("right", ONE, CountingSource.rows(1).toExchange("x"))
                .fragment("middle", List.of(B, A), read("x").drivers(2).toExchange("ordered"))
                .fragment("root", ONE, read("ordered").to(DISCARD))
                .exchange("x", KEYS, HASH)
                .exchange("ordered", KEYS, GATHER.andThen(Exchange.Builder::keepOrder))
                .build();

        assertThat(plan.exchange("x").senders()).containsExactly(A, B, B, A);
        assertThat(plan.exchange("x").receivers()).containsExactly(B, A);
        assertThat(plan.exchange("x").driversPerReceiver()).isEqualTo(2);
        assertThat(plan.exchange("ordered").senders()).containsExactly(B, B, A, A);
    }

    @Test
    void aCycleIsRefusedWithItsPath() {
        refuses(
                "The plan has a cycle: b -> c -> b.",
                Plan.builder()
                        .exchange("x", KEYS, HASH)
                        .exchange("y", KEYS, HASH)
                        .fragment("a", ONE, CountingSource.rows(1).toExchange("x"))
                        .fragment("b", ONE, read("x").toExchange("y"))
                        .fragment("c", ONE, read("y").toExchange("x")));
        refuses(
                "The plan has a cycle: scan -> scan.",
                written().feeder("side", "scan", read("x").to(DISCARD)));
    }

    @Test
    void aLooseEndIsRefusedByName() {
        refuses("The plan has no fragments.", Plan.builder());
        refuses("No fragment reads exchange 'x'.", written());
        refuses("No fragment writes exchange 'y'.", whole().exchange("y", KEYS, HASH));
        refuses(
                "'other' uses exchange 'y', but the plan declares [x].",
                whole().fragment("other", ONE, read("y").to(DISCARD)));
        refuses(
                "Exchange 'x' is read by both 'root' and 'other', and can have only one reader.",
                whole().fragment("other", ONE, read("x").to(DISCARD)));
        refuses(
                "A feeder serves fragment 'join', which the plan lacks.",
                whole().feeder("side", "join", CountingSource.rows(1).to(DISCARD)));
    }

    @Test
    void aFilterThatIsNotBothBuiltAndAppliedAlikeIsRefused() {
        Pipeline keys = CountingSource.rows(1).buildFilter("f", "k").to(DISCARD);
        refuses("No pipeline builds filter 'f'.", whole().applyFilter("f", "x", List.of("k"), Duration.ZERO));
        refuses("Filter 'f' is applied to no exchange.", whole().fragment("keys", ONE, keys));
        refuses(
                "Filter 'f' has 1 keys, but is applied to [k, k].",
                whole().fragment("keys", ONE, keys).applyFilter("f", "x", List.of("k", "k"), Duration.ZERO));
        refuses(
                "There is no column 'j'. The columns are [k].",
                whole().fragment("keys", ONE, keys).applyFilter("f", "x", List.of("j"), Duration.ZERO));
        refuses(
                "Exchange 'top' has an offset or a limit, and a runtime filter would change which rows they count.",
                written()
                        .exchange(
                                "top",
                                KEYS,
                                GATHER.andThen(x -> x.mergeBy(List.of(SortKey.ascending("k")))
                                        .limit(3)))
                        .fragment("sort", ONE, read("x").toExchange("top"))
                        .fragment("root", ONE, read("top").to(DISCARD))
                        .fragment("keys", ONE, keys)
                        .applyFilter("f", "top", List.of("k"), Duration.ZERO));
    }

    @Test
    void aSchemaMismatchAtEitherEndIsRefusedWithTheColumn() {
        Schema text = new Schema(List.of(Field.nullable("k", ArrowType.Utf8.INSTANCE)));
        Schema renamed = new Schema(List.of(Field.nullable("j", new ArrowType.Int(64, true))));
        Schema strict = new Schema(List.of(Field.notNullable("k", new ArrowType.Int(64, true))));
        refuses(
                "'other' gives exchange 'x' k: Utf8 where k: Int(64, true) is expected.",
                whole().fragment(
                                "other",
                                ONE,
                                CountingSource.rows(1).map(text, b -> b).toExchange("x")));
        refuses(
                "Exchange 'x' gives 'root' the columns [k] where [j] are expected.",
                written()
                        .fragment(
                                "root", ONE, Pipeline.fromExchange("x", renamed).to(DISCARD)));
        refuses(
                "Exchange 'x' gives 'root' k: Int(64, true) where k: Int(64, true) not null is expected.",
                written()
                        .fragment(
                                "root", ONE, Pipeline.fromExchange("x", strict).to(DISCARD)));
    }

    @Test
    void aFragmentOutsideTheQueryIsRefusedBeforeAnythingStarts() throws Exception {
        try (Cluster cluster = new Cluster(1);
                DriverExecutor executor = new DriverExecutor(1)) {
            List<Query> query = cluster.query();

            assertThatIllegalArgumentException()
                    .isThrownBy(() -> whole().build().run(query.get(0), executor))
                    .withMessageStartingWith("Fragment 'scan' is placed on 127.0.0.1:1, which is not among");

            Cluster.finish(query);
        }
    }

    private static Plan.Builder written() {
        return Plan.builder()
                .exchange("x", KEYS, HASH)
                .fragment("scan", ONE, CountingSource.rows(1).toExchange("x"));
    }

    private static Plan.Builder whole() {
        return written().fragment("root", ONE, read("x").to(DISCARD));
    }

    private static void refuses(String message, Plan.Builder plan) {
        assertThatIllegalArgumentException().isThrownBy(plan::build).withMessage(message);
    }
}
