package io.tailrace;

import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.profile.ExchangeProfile;
import io.tailrace.profile.Profile;
import io.tailrace.profile.StageProfile;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Collects the stages and filters of one member's profile, and gathers the profiles of all members. Thread-safe. */
final class ProfileCollector {
    private final Queue<StageProfile> stages = new ConcurrentLinkedQueue<>();
    private final Queue<AppliedFilter> filters = new ConcurrentLinkedQueue<>();
    private final AtomicInteger gatherings = new AtomicInteger();

    void add(StageProfile stage) {
        stages.add(stage);
    }

    void add(AppliedFilter filter) {
        filters.add(filter);
    }

    Profile profile(List<ExchangeProfile> exchanges) {
        return Profile.of(
                exchanges,
                List.copyOf(stages),
                filters.stream().map(AppliedFilter::profile).toList());
    }

    Profile gather(Query query) throws InterruptedException {
        String name = "tailrace.profile #" + gatherings.incrementAndGet();
        // A receiver that closed early goes on counting dropped rows until its senders, on other members, are done.
        query.allGather(name + " is due", new byte[0]);
        return Profile.merge(query.allGather(name, ProfileCodec.encode(query.profile())).stream()
                .map(ProfileCodec::decode)
                .toList());
    }
}
