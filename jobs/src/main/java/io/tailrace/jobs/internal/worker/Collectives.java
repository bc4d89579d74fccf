package io.tailrace.jobs.internal.worker;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tailrace.Query;
import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.error.JobErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * Steps that every worker takes, in the same order, and whose results all of them see. If a step refuses the job on one
 * worker, it is refused on all, for the same reason.
 */
public final class Collectives {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Query query;
    private final PlanJournal journal;
    private int steps;

    public Collectives(Query query) {
        this(query, new PlanJournal());
    }

    /** The journal settles the steps of a worker that is alone. */
    Collectives(Query query, PlanJournal journal) {
        this.query = query;
        this.journal = journal;
    }

    /** For a step that a worker must run even when it replays a plan, because it has effects beside its result. */
    public Collectives unrecorded() {
        return query.members().size() == 1 ? new Collectives(query) : this;
    }

    /** Runs the step on each worker, and returns when it has succeeded on all. */
    public void runOnAll(String name, Task step) throws Exception {
        var unused = allGather(name, Boolean.class, () -> {
            step.run();
            return true;
        });
    }

    /** Returns what the step gave on each worker, by rank. The values travel as JSON, so a record is a good type. */
    public <T> List<T> allGather(String name, Class<T> type, Callable<T> step) throws Exception {
        if (query.members().size() == 1) {
            return List.of(journal.settle(name, type, step));
        }
        ObjectNode own = JSON.createObjectNode();
        try {
            own.putPOJO("value", step.call());
        } catch (JobException e) {
            if (!JobErrors.explain(e).isRefusal()) {
                throw e;
            }
            own.put("refusal", e.getMessage());
        }
        List<T> values = new ArrayList<>();
        for (byte[] bytes : query.allGather(name + "-" + steps++, JSON.writeValueAsBytes(own))) {
            JsonNode reply = JSON.readTree(bytes);
            if (reply.has("refusal")) {
                // No worker fails the query until all have read the reason.
                query.allGatherAsync("refused", new byte[0])
                        .exceptionally(failure -> List.of())
                        .join();
                throw JobException.refused(reply.get("refusal").asText());
            }
            values.add(JSON.treeToValue(reply.get("value"), type));
        }
        return values;
    }
}
