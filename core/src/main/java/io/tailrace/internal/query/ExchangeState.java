package io.tailrace.internal.query;

import io.tailrace.internal.column.BlockLayout;
import io.tailrace.internal.endpoint.Endpoint;
import io.tailrace.internal.endpoint.ExchangeKernels;
import io.tailrace.internal.receive.ReceiverEndpoint;
import io.tailrace.internal.send.SenderEndpoint;
import io.tailrace.internal.wire.ExchangeFingerprint;
import io.tailrace.internal.wire.Message;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One exchange on one member: its description, and the senders and receivers that have been opened. Thread-safe. */
final class ExchangeState {
    final Exchange exchange;
    final BlockLayout layout;
    final ExchangeFingerprint fingerprint;
    final Map<Integer, SenderEndpoint> senders = new ConcurrentSkipListMap<>();
    final Map<Integer, ReceiverEndpoint> receivers = new ConcurrentSkipListMap<>();

    ExchangeState(Exchange exchange) {
        this.exchange = exchange;
        layout = ExchangeKernels.layout(exchange);
        fingerprint = ExchangeFingerprint.of(exchange);
    }

    @Nullable
    Endpoint addressee(Message.OfStream message) {
        return message instanceof Message.ToReceiver
                ? receivers.get(message.stream().receiver())
                : senders.get(message.stream().sender());
    }

    Stream<Endpoint> endpoints() {
        return Stream.concat(senders.values().stream(), receivers.values().stream());
    }

    ExchangeProfile profile() {
        return new ExchangeProfile(
                exchange.name(),
                describe(exchange.partitioning()),
                senders.values().stream().map(SenderEndpoint::profile).toList(),
                receivers.entrySet().stream()
                        .map(receiver -> receiver.getValue().profile(receiver.getKey()))
                        .toList(),
                exchange.partitioning().hotKeys().keys().stream()
                        .map(key -> new ExchangeProfile.HotKeyProfile(key.share(), key.value()))
                        .toList());
    }

    /** Without the map of buckets, which may be very long. */
    private static String describe(Partitioning partitioning) {
        if (partitioning instanceof Partitioning.ExternalBucket bucket) {
            return bucket.hash().name().toLowerCase(Locale.ROOT) + "-bucket(" + String.join(", ", bucket.columns())
                    + ")";
        }
        if (partitioning instanceof Partitioning.ReplicateNullsAndAny nulls) {
            return describe(nulls.byKey()) + " replicating nulls and any row";
        }
        return partitioning instanceof Partitioning.Bucket bucket
                ? "bucket(" + String.join(", ", bucket.columns()) + ")"
                : partitioning.toString();
    }
}
