package io.tailrace.spec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;

class ExchangeTest {
    private static final List<Address> NODES = List.of(Address.loopback(1));
    private static final Field ID = Field.notNullable("id", new ArrowType.Int(64, true));
    private static final Field UNION = nested("u", new ArrowType.Union(UnionMode.Dense, new int[] {5}), ID);

    private static Field nested(String name, ArrowType type, Field... children) {
        return new Field(name, FieldType.nullable(type), List.of(children));
    }

    private static Field encoded(String name, ArrowType values) {
        return new Field(name, new FieldType(true, values, new DictionaryEncoding(7, false, null)), List.of());
    }

    private static Exchange.Builder exchange(Field... fields) {
        return Exchange.builder("x", new Schema(List.of(fields)))
                .partitioning(Partitioning.gather())
                .senders(NODES)
                .receivers(NODES);
    }

    private static void refused(Exchange.Builder builder, String message) {
        assertThatIllegalArgumentException().isThrownBy(builder::build).withMessageStartingWith(message);
    }

    @Test
    void anExchangeWithNoSendersIsRefusedRatherThanEmpty() {
        refused(exchange(ID).senders(List.of()), "Exchange 'x' has no senders");
    }

    @Test
    void settingsThatContradictEachOtherAreRefused() {
        refused(exchange(ID).receivers(List.of()), "Exchange 'x' has no receivers");
        refused(exchange(ID).limit(1), "Exchange 'x' has an offset or a limit, but does not merge");
        refused(
                exchange(ID).mergeBy(List.of(SortKey.ascending("id"))).driversPerReceiver(2),
                "Exchange 'x' merges, so");
        refused(exchange(ID).driversPerReceiver(2).driverLevel(true), "Exchange 'x' gathers, so");
        refused(
                exchange(ID).partitioning(Partitioning.bucket(List.of("id"), List.of(0, 1))),
                "Exchange 'x' maps a bucket to partition 1, but has 1");
    }

    @Test
    void aTypeThatCannotBeCarriedIsRefusedByColumn() {
        refused(
                exchange(nested("c", new ArrowType.List(), Field.nullable("item", new ArrowType.Decimal(9, 2, 64)))),
                "Column 'c' cannot be carried: Arrow Java has no 64-bit decimals");
        refused(
                exchange(nested("c", new ArrowType.FixedSizeList(2), UNION)),
                "Column 'c' cannot be carried: Arrow Java cannot create fixed-size lists of unions");
        refused(exchange(nested("c", new ArrowType.List())), "Column 'c' cannot be carried: the type List has 1 child");
        refused(
                exchange(nested(
                        "c", new ArrowType.RunEndEncoded(), Field.notNullable("run_ends", new ArrowType.Utf8()), ID)),
                "Column 'c' cannot be carried: run ends must be");
        refused(
                exchange(nested("c", new ArrowType.Map(false), ID)),
                "Column 'c' cannot be carried: a map's entries must be");
        refused(
                exchange(Field.nullable("c", new ArrowType.Int(24, true))),
                "Column 'c' cannot be carried: Arrow Java has no type Int(24, true)");
        refused(
                exchange(encoded("a", new ArrowType.Utf8()), encoded("b", new ArrowType.Bool())),
                "Column 'b' uses dictionary 7 for Bool, but another column uses it for Utf8");
    }

    @Test
    void aColumnThatCannotBeAKeyIsRefusedByName() {
        refused(exchange(ID).partitioning(Partitioning.hash("ID")), "There is no column 'ID'. The columns are [id].");
        refused(exchange(ID, ID).partitioning(Partitioning.hash("id")), "Column 'id' cannot be a key: 2 columns");
        refused(exchange(UNION).partitioning(Partitioning.hash("u")), "Column 'u' cannot be a hash key");
        refused(
                exchange(nested("c", new ArrowType.Struct(), UNION)).mergeBy(List.of(SortKey.ascending("c"))),
                "Column 'c' cannot be a sort key, because it holds the type Union");
    }

    @Test
    void aDictionaryFieldGetsItsIndexTypeAndItsValuesAreListedById() {
        Exchange exchange = exchange(encoded("word", new ArrowType.Utf8())).build();
        assertThat(exchange.schema().findField("word").getType()).isEqualTo(new ArrowType.Int(32, true));
        assertThat(exchange.dictionaryFields().get(7L).getType()).isEqualTo(new ArrowType.Utf8());
    }
}
