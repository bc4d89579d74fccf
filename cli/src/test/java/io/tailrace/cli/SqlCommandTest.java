package io.tailrace.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SqlCommandTest {
    private static final String GOLD = "../examples/gold.sql";

    @TempDir
    Path folder;

    @Test
    void everyJobInTheManualPassesItsCheck() throws IOException {
        List<String> jobs = Pattern.compile("(?s)```sql\n(.*?)```")
                .matcher(Files.readString(Path.of("../docs/sql.md")))
                .results()
                .map(block -> block.group(1))
                .toList();

        assertThat(jobs).hasSizeGreaterThan(3);
        for (String job : jobs) {
            Outcome outcome = sql(file(job), "--workers", "2", "--check");

            assertThat(outcome.err()).as(job).contains("One DuckDB gives the same");
            assertThat(outcome.out().lines()).as(job).hasSizeGreaterThan(2);
        }
    }

    @Test
    void theTextAndItsParametersComeFromFlags() {
        assertThat(sql("-c", "SELECT $a AS a, $b::INT + 1 AS b", "--param", "a=x=y'", "--param", "b=2")
                        .out())
                .isEqualTo("a,b\nx=y',3\n");
        assertThat(sql(
                                "-c",
                                "FROM orders",
                                "--partitions",
                                "3",
                                "--out",
                                folder.resolve("out").toString())
                        .status())
                .isZero();
        assertThat(folder.resolve("out/part-00002.csv")).isNotEmptyFile();
        assertThat(sql().err()).contains("Give either a job file or -c SQL.");
        assertThat(sql(GOLD, "-c", "SELECT 1").err()).contains("not both");
        assertThat(sql("-c", "SELECT 1", "--param", "a").err()).contains("--param takes NAME=VALUE");
        assertThat(sql("-c", "SELECT 1", "--partitions", "2").err()).contains("give --out");
    }

    @Test
    void theResultIsPrintedOrWrittenAlike() throws IOException {
        Outcome printed = sql(GOLD, "--workers", "2");
        Outcome written = sql(GOLD, "--out", folder.resolve("out").toString());

        assertThat(printed.out())
                .startsWith("country,amount\n")
                .isEqualTo(Files.readString(folder.resolve("out/part-00000.csv")));
        assertThat(written.out()).isEmpty();
    }

    @Test
    void explainNeedsNoPeerAndWritesNothing() {
        Outcome outcome =
                sql(GOLD, "--explain", "--peers", "127.0.0.1:1,127.0.0.1:2", "--rank", "1", "--out", folder + "/out");

        assertThat(outcome.out()).contains("stage purchases", "hash(customer_id) to every worker");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void explainFailsIfItCannotPrint() throws IOException {
        PrintWriter closed = new PrintWriter(new StringWriter());
        closed.close();
        StringWriter err = new StringWriter();

        assertThat(Main.run(closed, new PrintWriter(err), "sql", file("SELECT 1"), "--explain"))
                .isOne();
        assertThat(err.toString()).contains("Cannot print the plan");
    }

    @Test
    void aWrongCallOrJobHasStatusTwoAndAFailedRunHasOne() throws IOException {
        assertThat(sql(GOLD, "--table", "orders.csv"))
                .isEqualTo(new Outcome(2, "", "tailrace: --table takes NAME=INPUT, not 'orders.csv'.\n"));
        assertThat(sql(GOLD, "--format", "parquet").status()).isEqualTo(2);
        assertThat(sql("none.sql"))
                .isEqualTo(new Outcome(2, "", "tailrace: Cannot read the job file none.sql: it does not exist.\n"));
        assertThat(sql(file("SELECT nothing FROM orders")).status()).isEqualTo(2);
        assertThat(sql(file("SELECT item::INT FROM orders")))
                .matches(outcome -> outcome.status() == 1
                        && outcome.out().isEmpty()
                        && outcome.err().contains("Could not convert"));
    }

    private String file(String job) throws IOException {
        return Files.writeString(folder.resolve("job.sql"), job).toString();
    }

    private static Outcome sql(Object... arguments) {
        return Outcome.tailrace(
                "sql",
                "--table",
                "orders=../examples/orders.csv",
                "--table",
                "customers=../examples/customers.csv",
                List.of(arguments));
    }
}
