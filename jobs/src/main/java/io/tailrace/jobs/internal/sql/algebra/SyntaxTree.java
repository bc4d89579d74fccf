package io.tailrace.jobs.internal.sql.algebra;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tailrace.jobs.internal.duckdb.DuckDbSession;
import io.tailrace.jobs.internal.duckdb.SqlText;

/** DuckDB's syntax tree of a SELECT, as JSON. */
public final class SyntaxTree {
    private static final int MAX_DEPTH = 5000;
    private static final ObjectMapper JSON = new ObjectMapper(JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
            .streamWriteConstraints(
                    StreamWriteConstraints.builder().maxNestingDepth(MAX_DEPTH).build())
            .build());

    private SyntaxTree() {}

    /** The root of the query's tree. Throws {@link UnsupportedPlanException} if DuckDB has none for it. */
    public static JsonNode parse(DuckDbSession session, String select) {
        String text = session.texts(
                        "SELECT system.json_serialize_sql(" + SqlText.literal(select) + ", skip_null := true)::VARCHAR")
                .get(0)
                .get(0);
        try {
            JsonNode reply = JSON.readTree(text);
            if (reply.path("statements").size() != 1) {
                throw new UnsupportedPlanException("DuckDB does not show its syntax tree");
            }
            return reply.path("statements").path(0).path("node");
        } catch (JsonProcessingException e) {
            throw new UnsupportedPlanException("its syntax tree cannot be read (" + e.getOriginalMessage() + ")");
        }
    }

    static String write(JsonNode tree) {
        try {
            return JSON.writeValueAsString(tree);
        } catch (JsonProcessingException e) {
            throw new IllegalStateException(e);
        }
    }
}
