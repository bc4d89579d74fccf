package io.tailrace.bench;

import static io.tailrace.bench.input.Workload.NARROW;
import static io.tailrace.bench.input.Workload.NESTED;
import static io.tailrace.bench.input.Workload.SORTED;
import static io.tailrace.bench.input.Workload.WIDE;
import static io.tailrace.spec.Compression.AUTO;
import static io.tailrace.spec.Compression.NONE;

import io.tailrace.bench.exchange.ExchangeLatencyFixture;
import io.tailrace.bench.exchange.Link;
import io.tailrace.bench.exchange.MergeFixture;
import io.tailrace.bench.exchange.OpenCloseFixture;
import io.tailrace.bench.exchange.ShuffleFixture;
import io.tailrace.bench.exchange.SkewFixture;
import io.tailrace.bench.exchange.SlowLink;
import io.tailrace.bench.exchange.StreamFixture;
import io.tailrace.bench.exchange.TlsLink;
import io.tailrace.bench.exchange.TwoProcessFixture;
import io.tailrace.bench.files.FileJob;
import io.tailrace.bench.files.PartitionedWrite;
import io.tailrace.bench.harness.Candidate;
import io.tailrace.bench.harness.Case;
import io.tailrace.bench.harness.Fixture;
import io.tailrace.bench.harness.InMemoryCandidate;
import io.tailrace.bench.harness.JvmLauncher;
import io.tailrace.bench.input.Workload;
import io.tailrace.bench.peer.FlightLatencyFixture;
import io.tailrace.bench.peer.FlightShuffleFixture;
import io.tailrace.bench.peer.FlightStreamFixture;
import io.tailrace.bench.peer.PriorityQueueFixture;
import io.tailrace.bench.peer.TcpLatencyFixture;
import io.tailrace.bench.peer.TcpStreamFixture;
import io.tailrace.bench.tpch.QueryCase;
import io.tailrace.spec.Compression;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

/** Every case, in the order of the report. */
final class Cases {
    private static final long SLOW_BYTES_PER_SECOND = 125_000_000;

    static final List<Case> ALL = List.of(
            shuffleBesideFlight("shuffle-narrow", NARROW),
            shuffleBesideFlight("shuffle-wide", WIDE),
            shuffleBesideFlight("shuffle-nested", NESTED),
            Case.of(
                    "shuffle-mixed",
                    "NARROW between 2 nodes that both send and receive, so half of the rows stay",
                    shuffle("tailrace", NARROW, 2, 8),
                    new InMemoryCandidate(
                            "flink", JvmLauncher.FLINK, NARROW, "io.tailrace.bench.flink.FlinkShuffleFixture")),
            stream("stream-narrow", NARROW),
            stream("stream-wide", WIDE),
            Case.of(
                    "fan-out",
                    "the NARROW shuffle to 256 lanes, beside 8",
                    shuffle("tailrace", NARROW, 4, 256),
                    shuffle("tailrace-8", NARROW, 4, 8)),
            Case.of(
                    "slow-link",
                    "the WIDE shuffle through proxies held to 125 MB/s in all",
                    wideShuffle("tailrace", AUTO, () -> new SlowLink(SLOW_BYTES_PER_SECOND)),
                    wideShuffle("tailrace-none", NONE, () -> new SlowLink(SLOW_BYTES_PER_SECOND))),
            Case.of(
                    "loopback",
                    "the WIDE shuffle with the defaults, with no encoding, and with TLS",
                    wideShuffle("tailrace", AUTO, () -> Link.LOOPBACK),
                    wideShuffle("tailrace-none", NONE, () -> Link.LOOPBACK),
                    wideShuffle("tailrace-tls", AUTO, TlsLink::new)),
            Case.of(
                    "tls",
                    "the WIDE shuffle over mutual TLS",
                    wideShuffle("tailrace", AUTO, TlsLink::new),
                    wideShuffle("tailrace-plain", AUTO, () -> Link.LOOPBACK)),
            Case.of(
                    "same-host",
                    "the NARROW shuffle from one process to another, through shared memory and over TCP",
                    plain("tailrace", NARROW, input -> new TwoProcessFixture(input, NARROW.key(), true)),
                    plain("tailrace-tcp", NARROW, input -> new TwoProcessFixture(input, NARROW.key(), false))),
            Case.of(
                    "cold",
                    "the first 3 s of the NARROW shuffle in a new JVM, counted from the first node's start; prepared follows Node.warmUp for 10 s",
                    shuffle("tailrace", NARROW, 4, 8).fromColdStart(Duration.ZERO),
                    shuffle("tailrace-warm", NARROW, 4, 8),
                    shuffle("tailrace-prepared", NARROW, 4, 8).fromColdStart(Duration.ofSeconds(10)),
                    flight(NARROW, input -> new FlightShuffleFixture(input, NARROW.key()))
                            .fromColdStart(Duration.ZERO)),
            Case.of(
                    "skew",
                    "a join in which half of the probe rows share a key, with hot keys and with a plain hash",
                    plain("tailrace", NARROW, input -> new SkewFixture(input, true)),
                    plain("tailrace-hash", NARROW, input -> new SkewFixture(input, false))),
            Case.of(
                    "merge",
                    "8 sorted NARROW senders into one sorted stream, with no network",
                    plain("tailrace", SORTED, MergeFixture::new),
                    new ClassPathCandidate("baseline", JvmLauncher.UNCHECKED_ARROW, SORTED, PriorityQueueFixture::new)),
            Case.of(
                    "latency",
                    "16 rows and a flush, there and back",
                    plain("tailrace", NARROW, ExchangeLatencyFixture::new),
                    plain("tcp", NARROW, TcpLatencyFixture::new),
                    flight(NARROW, FlightLatencyFixture::new)),
            Case.of(
                    "open-close",
                    "open a query and an exchange on 2 connected nodes, send 16 rows, finish and close",
                    plain("tailrace", NARROW, OpenCloseFixture::new)),
            FileJob.SHUFFLE.asCase(),
            FileJob.SORT.asCase(),
            PartitionedWrite.asCase(),
            QueryCase.tpch(),
            QueryCase.tpcds(),
            QueryCase.scaleOut(),
            QueryCase.stored());

    private Cases() {}

    static Case named(String name) {
        return ALL.stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("There is no case '" + name + "': see --list."));
    }

    private static Case shuffleBesideFlight(String name, Workload workload) {
        return Case.of(
                name,
                workload + " by hash from 2 senders to 2 receivers of 4 drivers, every row crossing TCP",
                shuffle("tailrace", workload, 4, 8),
                flight(workload, input -> new FlightShuffleFixture(input, workload.key())));
    }

    private static Case stream(String name, Workload workload) {
        return Case.of(
                name,
                workload + " in whole batches from one sender to one receiver",
                plain("tailrace", workload, StreamFixture::new),
                plain("tcp", workload, TcpStreamFixture::new),
                flight(workload, FlightStreamFixture::new));
    }

    private static ClassPathCandidate shuffle(String system, Workload workload, int nodes, int lanes) {
        ShuffleFixture.Shape shape = new ShuffleFixture.Shape(workload.key(), nodes, lanes, AUTO);
        return plain(system, workload, input -> new ShuffleFixture(input, shape, Link.LOOPBACK));
    }

    private static Candidate wideShuffle(String system, Compression compression, Callable<Link> link) {
        ShuffleFixture.Shape shape = new ShuffleFixture.Shape(WIDE.key(), 4, 8, compression);
        return plain(system, WIDE, input -> new ShuffleFixture(input, shape, link.call()));
    }

    private static ClassPathCandidate plain(String system, Workload workload, Fixture.Factory fixture) {
        return new ClassPathCandidate(system, JvmLauncher.PLAIN, workload, fixture);
    }

    private static ClassPathCandidate flight(Workload workload, Fixture.Factory fixture) {
        return new ClassPathCandidate("flight", JvmLauncher.UNCHECKED_ARROW, workload, fixture);
    }
}
