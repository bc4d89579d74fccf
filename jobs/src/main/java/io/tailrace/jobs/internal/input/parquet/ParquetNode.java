package io.tailrace.jobs.internal.input.parquet;

import io.tailrace.jobs.JobException;
import io.tailrace.jobs.internal.duckdb.DuckDbType;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;
import org.apache.parquet.format.ConvertedType;
import org.apache.parquet.format.FieldRepetitionType;
import org.apache.parquet.format.LogicalType;
import org.apache.parquet.format.SchemaElement;
import org.jspecify.annotations.Nullable;

/**
 * A node of a Parquet schema.
 *
 * @param definitionLevel the level of a value in which this node is not null
 * @param elementLevel the level at which the innermost list around this node has an element, or 0 outside any list
 */
public record ParquetNode(SchemaElement element, List<ParquetNode> children, int definitionLevel, int elementLevel) {
    /** The exchange and Arrow's C interface take 64 levels, of which the row is one. A list or a struct is one, and a map two. */
    private static final int MAX_DEPTH = 63;

    /** The top-level columns. Refuses a schema that is no tree, or too deep a one. */
    public static List<ParquetNode> columns(List<SchemaElement> schema, Object file) {
        Iterator<SchemaElement> elements = schema.iterator();
        ParquetNode root = new ParquetNode(elements.next(), List.of(), 0, 0);
        return root.readChildren(elements, file, null, 0);
    }

    private List<ParquetNode> readChildren(
            Iterator<SchemaElement> elements, Object file, @Nullable String column, int depth) {
        List<ParquetNode> nodes = new ArrayList<>();
        while (nodes.size() < element.getNum_children()) {
            if (!elements.hasNext()) {
                throw ParquetFooter.damaged(file);
            }
            SchemaElement child = elements.next();
            String name = column == null ? child.getName() : column;
            boolean repeated = child.getRepetition_type() == FieldRepetitionType.REPEATED;
            boolean wrapsElement = repeated && isList(element) && !isRepeated() && child.getNum_children() == 1;
            int childDepth = wrapsElement ? depth : depth + 1;
            if (childDepth > MAX_DEPTH) {
                throw JobException.refused("Column '" + name + "' of " + file + " is nested deeper than the limit of "
                        + MAX_DEPTH + " levels: flatten it, or save it as JSON.");
            }
            int level =
                    definitionLevel + (repeated || child.getRepetition_type() == FieldRepetitionType.OPTIONAL ? 1 : 0);
            ParquetNode node = new ParquetNode(child, new ArrayList<>(), level, repeated ? level : elementLevel);
            node.children.addAll(node.readChildren(elements, file, name, childDepth));
            nodes.add(node);
        }
        return nodes;
    }

    private static boolean isList(SchemaElement element) {
        return element.getConverted_type() == ConvertedType.LIST
                || (element.isSetLogicalType() && element.getLogicalType().isSetLIST());
    }

    private boolean isRepeated() {
        return element.getRepetition_type() == FieldRepetitionType.REPEATED;
    }

    /** An older form of a list is known by its child's name, which follows the list's own. */
    void rename(String name) {
        children.stream()
                .filter(child -> child.element.getName().equals(element.getName() + "_tuple"))
                .forEach(child -> child.element.setName(name + "_tuple"));
        element.setName(name);
    }

    /** The nodes that have column chunks, in their order. */
    List<ParquetNode> leaves() {
        return children.isEmpty() ? List.of(this) : leaves(children);
    }

    static List<ParquetNode> leaves(List<ParquetNode> nodes) {
        return nodes.stream().flatMap(node -> node.leaves().stream()).toList();
    }

    /** Whether the node has a logical type that passes the test. */
    boolean isAnnotated(Predicate<LogicalType> test) {
        return element.isSetLogicalType() && test.test(element.getLogicalType());
    }

    /** The nodes of a value's children, given the type that it is read as. They are fewer or more if the shapes differ. */
    public List<ParquetNode> childrenAs(DuckDbType type) {
        if (!type.isList()) {
            return children;
        }
        boolean wraps = children.size() == 1 && children.get(0).isRepeated();
        if (!wraps) {
            // A repeated field with no list around it.
            return List.of(this);
        }
        // In the older form of a list, the repeated field is itself the element.
        ParquetNode repeated = children.get(0);
        String name = repeated.element.getName();
        boolean isElement = repeated.children.size() != 1 || name.equals("array") || name.endsWith("_tuple");
        return isElement ? children : repeated.children;
    }
}
