package io.tailrace.bench.tpch;

import io.tailrace.bench.harness.Case;

/** The name by which the list of cases knows {@link QueryCase#tpch}. */
public final class TpchCase {
    private TpchCase() {}

    public static Case asCase() {
        return QueryCase.tpch();
    }
}
