package io.tailrace.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tailrace.HotKeySampler;
import io.tailrace.Node;
import io.tailrace.Query;
import io.tailrace.WireForm;
import io.tailrace.data.Batch;
import io.tailrace.profile.Profile;
import io.tailrace.spec.Address;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.HotKeys;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.QueryOptions;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/**
 * A small engine's coordinator. It starts {@link Worker} processes, sends them the wire form of each exchange, and
 * schedules a table's splits as it finds them. Its own commands travel as lines on the workers' standard input, where a
 * real engine has its RPC.
 */
final class Coordinator implements AutoCloseable {
    private static final List<String> KEY = List.of("k");

    private final Node node = Node.builder().start();
    private final List<Process> processes = new ArrayList<>();
    private final List<PrintStream> commands = new ArrayList<>();
    private final List<Address> workers = new ArrayList<>();
    private int queries;

    /** The rows that the workers counted, and the profile of all. */
    record Result(long rows, Profile profile) {}

    void startWorkers(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            Process process = new ProcessBuilder(
                            Path.of(System.getProperty("java.home"), "bin", "java")
                                    .toString(),
                            "--add-opens=java.base/java.nio=ALL-UNNAMED",
                            "-Xmx128m",
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            System.getProperty("java.class.path"),
                            Worker.class.getName())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            processes.add(process);
            commands.add(new PrintStream(process.getOutputStream(), true, UTF_8));
        }
        for (Process process : processes) {
            workers.add(Address.parse(process.inputReader(UTF_8).readLine()));
        }
    }

    /** {@code SELECT count(*) FROM probe WHERE k NOT IN (SELECT k FROM build)} */
    Result notIn(Path probe, Path build) throws IOException, InterruptedException {
        return run(
                "not-in",
                probe,
                Partitioning.hash(KEY),
                build,
                Partitioning.replicateNullsAndAny(Partitioning.hash(KEY)));
    }

    /** {@code SELECT count(*) FROM probe JOIN build USING (k)}, with the hot keys of one of the probe's splits. */
    Result join(Path probe, Path build) throws IOException, InterruptedException {
        HotKeySampler sampler = HotKeySampler.of(KEY, workers.size());
        try (Stream<Path> splits = Files.list(probe);
                BufferAllocator allocator = new RootAllocator();
                Batch sample = Worker.read(splits.findFirst().orElseThrow(), allocator)) {
            sampler.add(sample.root());
        }
        HotKeys hot = sampler.hotKeys();
        return run("join", probe, Partitioning.spreadHotKeys(KEY, hot), build, Partitioning.replicateHotKeys(KEY, hot));
    }

    private Result run(String operator, Path probeTable, Partitioning ofProbe, Path buildTable, Partitioning ofBuild)
            throws IOException, InterruptedException {
        String id = "query-" + ++queries;
        List<Address> members =
                Stream.concat(Stream.of(node.address()), workers.stream()).toList();
        QueryOptions options =
                QueryOptions.builder().coordinator(node.address()).build();
        Exchange probe = exchange("probe", ofProbe);
        Exchange build = exchange("build", ofBuild);
        try (Query query = node.openQuery(id, members, options)) {
            String addresses = members.stream().map(Address::toString).collect(Collectors.joining(","));
            commands.forEach(worker -> worker.println(String.join(
                    " ",
                    operator,
                    id,
                    addresses,
                    text(WireForm.toBytes(options)),
                    text(WireForm.toBytes(probe)),
                    text(WireForm.toBytes(build)))));
            schedule(query, build, buildTable);
            schedule(query, probe, probeTable);
            commands.forEach(worker -> worker.println("finish"));

            long rows = query.allGather("rows", new byte[Long.BYTES]).stream()
                    .mapToLong(count -> ByteBuffer.wrap(count).getLong())
                    .sum();
            Profile profile = query.gatherProfile();
            query.finish();
            return new Result(rows, profile);
        }
    }

    private Exchange exchange(String name, Partitioning partitioning) {
        return Exchange.builder(name, Worker.SCHEMA)
                .partitioning(partitioning)
                .openSenders()
                .receivers(workers)
                .build();
    }

    /** Each file is a split, and each split a sender. Nobody knows how many there are until the listing ends. */
    private void schedule(Query query, Exchange exchange, Path table) throws IOException {
        int senders = 0;
        try (DirectoryStream<Path> splits = Files.newDirectoryStream(table)) {
            for (Path split : splits) {
                commands.get(senders % commands.size()).println(exchange.name() + " " + senders + " " + split.toUri());
                senders++;
            }
        }
        query.noMoreSenders(exchange, senders);
    }

    private static String text(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }

    /** A worker ends with its standard input. */
    @Override
    public void close() throws InterruptedException {
        commands.forEach(PrintStream::close);
        node.close();
        try {
            for (Process process : processes) {
                if (!process.waitFor(1, TimeUnit.MINUTES) || process.exitValue() != 0) {
                    throw new IllegalStateException("A worker did not end well: " + process);
                }
            }
        } finally {
            processes.forEach(Process::destroyForcibly);
        }
    }
}
