package io.tailrace.flight;

import static org.apache.arrow.flight.FlightStatusCode.ALREADY_EXISTS;
import static org.apache.arrow.flight.FlightStatusCode.CANCELLED;
import static org.apache.arrow.flight.FlightStatusCode.INVALID_ARGUMENT;
import static org.apache.arrow.flight.FlightStatusCode.NOT_FOUND;
import static org.apache.arrow.flight.FlightStatusCode.TIMED_OUT;
import static org.apache.arrow.flight.FlightStatusCode.UNAUTHENTICATED;
import static org.apache.arrow.flight.FlightStatusCode.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tailrace.error.ExchangeException;
import io.tailrace.profile.NodeMetric;
import io.tailrace.spec.Address;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.apache.arrow.flight.auth2.BearerCredentialWriter;
import org.apache.arrow.flight.grpc.CredentialCallOption;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

class FailuresTest extends GatewayFixture {
    @Test
    void aSenderThatBreaksOffFailsPresentAndLateReaders() {
        start();
        create("{'name': 'x', 'senders': 1, 'partitions': 2}");
        Future<List<Long>> present = threads.submit(() -> get("x/0"));
        try (Sender sender = new Sender("x", 0)) {
            sender.write(LongStream.range(0, 10));
            await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_PUT) == 10);
            sender.stream.error(new IllegalStateException("gone"));
        }

        assertThatThrownBy(present::get).hasMessageContaining("Sender 0 of exchange 'x' broke off");
        assertThatThrownBy(() -> get("x/1")).hasMessageContaining("Sender 0 of exchange 'x' broke off");
        await(() -> gateway.node().metric(NodeMetric.MEMORY_BYTES) == 0);
    }

    @Test
    void cancellingTellsEveryClientAndFreesTheName() throws Exception {
        start();
        create("{'name': 'x', 'senders': 1}");
        Future<List<Long>> reader = threads.submit(() -> get("x/0"));
        try (Sender sender = new Sender("x", 0)) {
            sender.write(LongStream.of(1));
            await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_GOT) == 1);
            act("cancel", "x");
            assertFails(CANCELLED, "Exchange 'x' was cancelled", sender.stream::getResult);
        }
        assertThatThrownBy(reader::get).hasMessageContaining("Exchange 'x' was cancelled");

        create("{'name': 'x', 'senders': 1}");
        put("x", 0, LongStream.of(2));
        assertThat(get("x/0")).containsExactly(2L);
    }

    @Test
    void anAbandonedExchangeExpiresAndNamesWhoWasMissing() {
        start(Gateway.builder().idleTimeout(Duration.ofSeconds(2)));
        create("{'name': 'x', 'senders': 2}");

        assertFails(TIMED_OUT, "waiting for a DoPut for sender 0, a DoPut for sender 1", () -> get("x/0"));
        assertThat(gateway.metric(GatewayMetric.OPEN_EXCHANGES)).isZero();
    }

    @Test
    void aSenderWithOtherColumnsFailsTheExchangeAndTheDifferenceIsNamed() {
        start();
        create("{'name': 'x', 'senders': 2}");
        put("x", 0, LongStream.of(1));
        String difference = "Its column 'k' is Utf8, but sender 0 has Int(64, true)";
        try (Sender other = new Sender("x", 1, new Schema(List.of(Field.nullable("k", new ArrowType.Utf8()))))) {
            assertFails(INVALID_ARGUMENT, difference, other::finish);
        }
        assertFails(INVALID_ARGUMENT, difference, () -> get("x/0"));
    }

    @Test
    void aKeyThatIsNoColumnFailsTheExchange() {
        start();
        create("{'name': 'x', 'senders': 1, 'by': ['id']}");
        assertFails(INVALID_ARGUMENT, "no column 'id'", () -> put("x", 0, LongStream.of(1)));
        assertFails(INVALID_ARGUMENT, "no column 'id'", () -> get("x/0"));
    }

    @Test
    void rowsOutOfOrderFailAMerge() {
        start();
        create("{'name': 'x', 'senders': 1, 'merge': ['k']}");
        var unused = threads.submit(() -> put("x", 0, LongStream.of(2, 1)));
        assertFails(INVALID_ARGUMENT, "not sorted by k", () -> get("x/0"));
    }

    @Test
    void callsForPlacesThatAreTakenOrDoNotExistHarmNobodyElse() throws Exception {
        start();
        create("{'name': 'x', 'senders': 1, 'partitions': 2, 'partitioning': 'broadcast'}");
        put("x", 0, LongStream.of(7));
        assertThat(get("x/0")).containsExactly(7L);

        assertFails(ALREADY_EXISTS, "already exists", () -> create("{'name': 'x', 'senders': 1}"));
        assertFails(ALREADY_EXISTS, "sender 0", () -> put("x", 0, LongStream.of(8)));
        assertFails(ALREADY_EXISTS, "partition 0", () -> get("x/0"));
        assertFails(INVALID_ARGUMENT, "no sender '1'", () -> put("x", 1, LongStream.of(8)));
        assertFails(INVALID_ARGUMENT, "no partition '-1'", () -> get("x/-1"));
        assertFails(INVALID_ARGUMENT, "such as x/0", () -> get("x"));
        assertFails(NOT_FOUND, "no exchange 'y'", () -> get("y/0"));
        assertFails(NOT_FOUND, "no exchange 'y'", () -> act("cancel", "y"));
        assertThat(get("x/1")).containsExactly(7L);
    }

    @Test
    void aWrongDescriptionIsRefusedWithWhatIsWrong() {
        start();
        Map.of(
                        "[1]", "takes a JSON object",
                        "{'name': 'x', 'senders': 1", "takes a JSON object",
                        "{'senders': 1}", "needs a 'name'",
                        "{'name': 'x'}", "needs 'senders'",
                        "{'name': 'x', 'senders': 0}", "in 'senders', not 0",
                        "{'name': 'x', 'senders': 1, 'partitions': 1.5}", "in 'partitions', not 1.5",
                        "{'name': 'x', 'senders': 1, 'partition': 2}", "unknown key 'partition'",
                        "{'name': 'x', 'senders': 1, 'by': 'k'}", "list of column names in 'by'",
                        "{'name': 'x', 'senders': 1, 'by': ['k'], 'partitioning': 'broadcast'}", "not for broadcast",
                        "{'name': 'x', 'senders': 1, 'limit': 1}", "need 'merge'")
                .forEach((json, problem) -> assertFails(INVALID_ARGUMENT, problem, () -> create(json)));
        assertThat(gateway.metric(GatewayMetric.OPEN_EXCHANGES)).isZero();
    }

    @Test
    void onlyTheRightTokenIsAdmitted() {
        start(Gateway.builder().token("right"));

        assertFails(UNAUTHENTICATED, "token", () -> get("x/0"));
        assertFails(
                UNAUTHENTICATED,
                "token",
                () -> client.listActions(bearer("wrong")).forEach(action -> {}));
        assertThat(client.listActions(bearer("right"))).hasSize(2);
    }

    private static CredentialCallOption bearer(String token) {
        return new CredentialCallOption(new BearerCredentialWriter(token));
    }

    @Test
    void listeningBeyondLoopbackNeedsClientsToProveThemselves() {
        Gateway.Builder open = Gateway.builder().listen(new Address("0.0.0.0", 0));

        assertThatThrownBy(open::start).isInstanceOf(ExchangeException.class).hasMessageContaining("anyone");
        assertThatThrownBy(open.tls(Path.of("cert.pem"), Path.of("key.pem"))::start)
                .hasMessageContaining("anyone");
    }

    @Test
    void closingTheGatewayTellsItsClients() {
        start();
        create("{'name': 'x', 'senders': 1}");
        Future<?> reader = threads.submit(() -> assertFails(UNAVAILABLE, "shutting down", () -> get("x/0")));
        try (Sender sender = new Sender("x", 0)) {
            sender.write(LongStream.of(1));
            await(() -> gateway.metric(GatewayMetric.TOTAL_ROWS_GOT) == 1);
            gateway.close();
            assertFails(UNAVAILABLE, "shutting down", sender.stream::getResult);
        }
        assertThat(reader).succeedsWithin(Duration.ofMinutes(1));
    }
}
