package io.tailrace.jobs.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A job with stages reads the clock once. */
class ClockTest {
    private static final String READINGS = """
            now(), current_timestamp, get_current_timestamp(), transaction_timestamp(), current_date, current_date(),
            today(), localtimestamp, localtime, current_time, ago(INTERVAL 1 HOUR), now() - INTERVAL 1 DAY,
            age(TIMESTAMP '2020-01-31'), age(TIMESTAMPTZ '2020-01-31'), age(DATE '2020-01-31'),
            age(DATE '2021-03-01', DATE '2020-01-31')""";

    private static Samples samples;

    @BeforeAll
    static void writeTables(@TempDir Path folder) throws Exception {
        samples = Samples.leftAndRight(folder);
    }

    @Test
    void everyWorkerTheClosingSelectAndTheCheckSeeOneInstant() throws Exception {
        Samples.Run run = samples.checked("""
                CREATE MACRO readings() AS row(%s);
                CREATE VIEW stamped AS SELECT k, readings() AS clock FROM l;
                -- exchange: hash(k)
                CREATE VIEW a AS SELECT k, clock::TEXT AS clock FROM stamped, range(epoch_us(now()), epoch_us(now()) + 1);
                -- exchange: gather
                CREATE VIEW b AS FROM a WHERE clock = readings()::TEXT;
                SELECT count(*) AS n, min(clock) FROM b WHERE clock = readings()::TEXT""".formatted(READINGS));

        assertThat(run.csv()).contains("\n90,");
    }

    @Test
    void eachJobReadsTheClockAnew() throws Exception {
        for (int job = 0; job < 2; job++) {
            Instant before = Instant.now().truncatedTo(ChronoUnit.MICROS);
            String micros = samples.run(
                            "-- exchange: gather\nCREATE VIEW a AS SELECT epoch_us(now()) AS t FROM l; SELECT DISTINCT t FROM a",
                            samples.on(2))
                    .csv()
                    .substring("t\n".length())
                    .strip();

            assertThat(Instant.EPOCH.plus(Long.parseLong(micros), ChronoUnit.MICROS))
                    .isBetween(before, Instant.now());
        }
    }

    @Test
    void theColumnsHaveTheNamesAndTypesOfOneDuckDb() throws Exception {
        String describe = "SELECT column_name, column_type FROM (DESCRIBE a)";
        String view = "CREATE VIEW a AS SELECT " + READINGS + " FROM l;\n";

        assertThat(samples.run("-- exchange: gather\n" + view + describe, samples.on(2))
                        .csv())
                .contains("current_time,TIME WITH TIME ZONE")
                .isEqualTo(samples.run(view + describe, samples.on(1)).csv());
    }

    /** At any time of day, one of these zones has another date than UTC. */
    @ParameterizedTest
    @ValueSource(strings = {"Pacific/Kiritimati", "Pacific/Pago_Pago"})
    void localValuesAreInTheJobsTimeZone(String zone) throws Exception {
        String row = samples.run("""
                        SET TimeZone = '%s';
                        -- exchange: gather
                        CREATE VIEW a AS
                        SELECT epoch_us(now()), today(), localtimestamp, localtime, date_part('timezone', current_time),
                            age(today()::TIMESTAMPTZ), age(make_timestamp(epoch_us(now()))::DATE)
                        FROM l;
                        SELECT DISTINCT * FROM a""".formatted(zone), samples.on(2))
                .csv()
                .lines()
                .toList()
                .get(1);
        String[] values = row.split(",", -1);
        ZonedDateTime now =
                Instant.EPOCH.plus(Long.parseLong(values[0]), ChronoUnit.MICROS).atZone(ZoneId.of(zone));

        assertThat(LocalDate.parse(values[1])).isEqualTo(now.toLocalDate());
        assertThat(LocalDateTime.parse(values[2].replace(' ', 'T'))).isEqualTo(now.toLocalDateTime());
        assertThat(LocalTime.parse(values[3])).isEqualTo(now.toLocalTime());
        assertThat(values).endsWith(String.valueOf(now.getOffset().getTotalSeconds()), "00:00:00", "00:00:00");
    }

    @Test
    void aJobsOwnMacroMayHaveAClockFunctionsName() throws Exception {
        assertThat(samples.checked("""
                        CREATE MACRO age(born) AS 2000 - born;
                        -- exchange: gather
                        CREATE VIEW a AS SELECT age(1990) AS age FROM l;
                        SELECT DISTINCT age FROM a""").csv()).isEqualTo("age\n10\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"system.main.now() - INTERVAL 1 DAY", "\"system\" . today()"})
    void aWorkersOwnClockIsRefused(String value) {
        assertThatThrownBy(() -> samples.checked("-- exchange: gather\nCREATE VIEW a AS SELECT " + value + " FROM l"))
                .hasMessageContainingAll("line 2", "each worker's own clock");
    }
}
