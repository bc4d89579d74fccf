package io.tailrace.cli.internal;

import io.tailrace.jobs.JobOptions;
import io.tailrace.jobs.Workers;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.QueryOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which workers this process runs, and how they reach each other. */
final class WorkerFlags {
    /** Open MPI comes before Slurm, because it may run inside a Slurm allocation, whose own rank is then stale. */
    private static final List<String> RANK_VARIABLES =
            List.of("OMPI_COMM_WORLD_RANK", "SLURM_PROCID", "JOB_COMPLETION_INDEX");

    private enum TransportChoice {
        AUTO,
        TCP
    }

    @Option(names = "--workers", paramLabel = "N", description = "Workers in this process. Default: 1.")
    private @Nullable Integer count;

    @Option(
            names = "--peers",
            paramLabel = "HOST:PORT",
            split = ",",
            description = "Every worker's address, for a job of several processes.")
    private List<Address> peers = new ArrayList<>();

    @Option(
            names = "--rank",
            paramLabel = "I",
            description = "This worker's place in --peers, from 0. Default: from Open MPI, Slurm or Kubernetes.")
    private @Nullable Integer rank;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Where to listen, if not at this worker's entry in --peers.")
    private @Nullable Address listen;

    @Option(names = "--wire-compression", paramLabel = "CODEC", description = "auto, none, lz4 or zstd. Default: auto.")
    private Compression compression = Compression.AUTO;

    @Option(
            names = "--transport",
            paramLabel = "KIND",
            description = "auto lets workers on one host share memory; tcp does not. Default: auto.")
    private TransportChoice transport = TransportChoice.AUTO;

    @Option(names = "--no-pass-through", description = "Send through the socket even within one worker.")
    private boolean noPassThrough;

    @Option(
            names = "--start-timeout",
            paramLabel = "TIME",
            description = "How long to wait for the other workers. Default: 60s.")
    private @Nullable Duration startTimeout;

    @Option(
            names = "--peer-timeout",
            paramLabel = "TIME",
            description = "How long a worker may be silent. Default: 30s.")
    private @Nullable Duration peerTimeout;

    @Option(
            names = "--stall-timeout",
            paramLabel = "TIME",
            description = "How long all workers may make no progress. Default: 5m.")
    private @Nullable Duration stallTimeout;

    void applyTo(JobOptions.Builder options, Map<String, String> environment) {
        QueryOptions.Builder query = QueryOptions.builder();
        Optional.ofNullable(startTimeout).ifPresent(query::startTimeout);
        Optional.ofNullable(stallTimeout).ifPresent(query::stallTimeout);
        options.workers(workers(environment))
                .wireCompression(compression)
                .query(query.build())
                .node(node -> {
                    node.passThrough(!noPassThrough).sharedMemory(transport == TransportChoice.AUTO);
                    Optional.ofNullable(peerTimeout).ifPresent(node::peerTimeout);
                });
    }

    private Workers workers(Map<String, String> environment) {
        if (peers.isEmpty()) {
            if (rank != null || listen != null) {
                throw new IllegalArgumentException(
                        "--rank and --listen need --peers, the list of every worker's address.");
            }
            return Workers.inProcess(Objects.requireNonNullElse(count, 1));
        }
        if (count != null) {
            throw new IllegalArgumentException(
                    "Give --workers for workers in this process, or --peers for several processes, not both.");
        }
        int own = rank == null ? launchersRank(environment) : rank;
        return listen == null ? Workers.peers(peers, own) : Workers.peers(peers, own, listen);
    }

    private static int launchersRank(Map<String, String> environment) {
        for (String variable : RANK_VARIABLES) {
            String value = environment.getOrDefault(variable, "").strip();
            if (value.matches("\\d{1,9}")) {
                return Integer.parseInt(value);
            }
            if (!value.isEmpty()) {
                throw new IllegalArgumentException(variable + " is '" + value + "', which is not a rank: give --rank.");
            }
        }
        throw new IllegalArgumentException("--peers needs --rank, this worker's place in the list, since none of "
                + String.join(", ", RANK_VARIABLES) + " is set.");
    }
}
