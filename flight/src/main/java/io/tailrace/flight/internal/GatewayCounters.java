package io.tailrace.flight.internal;

import java.util.concurrent.atomic.LongAdder;

/** A gateway's counts since it started. */
public record GatewayCounters(LongAdder rowsPut, LongAdder rowsGot, LongAdder failedExchanges, LongAdder refusedCalls) {
    GatewayCounters() {
        this(new LongAdder(), new LongAdder(), new LongAdder(), new LongAdder());
    }
}
