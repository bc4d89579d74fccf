package io.tailrace.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/**
 * Runs commands for the Python tests, which would otherwise start a JVM for each. A line of input is the arguments as
 * JSON, and a line of output is the exit status and what was printed.
 */
public final class CommandServer {
    private CommandServer() {}

    public static void main(String[] unused) throws IOException {
        System.setProperty("arrow.struct.conflict.policy", "CONFLICT_APPEND");
        ObjectMapper json = new ObjectMapper();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            StringWriter out = new StringWriter();
            StringWriter err = new StringWriter();
            int status = Main.run(new PrintWriter(out), new PrintWriter(err), json.readValue(line, String[].class));
            System.out.writeBytes(json.writeValueAsBytes(List.of(status, out.toString(), err.toString())));
            System.out.println();
        }
    }
}
