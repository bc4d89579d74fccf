"""What a Parquet file's types and metadata mean is what the output's mean."""
import json
import struct
import unittest
import uuid
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, read_parts
from parquet_faults import edit_footer

INSTANT = datetime(2024, 1, 2, 3, 4, 5, 6000, tzinfo=timezone.utc)
SPARK = "org.apache.spark."


class SchemaTest(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.input = self.folder / "in"
        self.input.mkdir()

    def write(self, table: pa.Table, metadata: dict[str, str] | None = None, name: str = "a", **options: object) -> Path:
        """With metadata, the file has that and no Arrow schema."""
        path = self.input / f"{name}.parquet"
        with pq.ParquetWriter(path, table.schema, store_schema=metadata is None, **options) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata(metadata or {})
        return path

    def sort(self, *flags: object) -> str:
        return self.succeeds("sort", self.input, "--by", "k", *flags).err

    def metadata(self) -> dict[str, str]:
        entries = pq.read_metadata(next(self.out.glob("part-*"))).metadata or {}
        return {key.decode(): value.decode() for key, value in entries.items()}

    def sql(self, text: str) -> list[object]:
        (self.folder / "job.sql").write_text(text + ";")
        return ["sql", self.folder / "job.sql", "--table", f"t={self.input}", "--format", "parquet"]


class ValueTest(SchemaTest):
    def test_integers_of_128_bits_stay_exact_at_any_depth(self) -> None:
        self.write(pa.table({"n": [2**62, 2**62, 1]}))
        got = self.rows(*self.sql("""
            CREATE TYPE pair AS STRUCT(a HUGEINT, b INTEGER);
            SELECT s, [s] AS list, {'HUGEINT': s, 'a, b)': [[s]::HUGEINT[1]]} AS struct, MAP {s: s::UHUGEINT} AS map,
                   {'a': s, 'b': 1}::pair AS pair, union_value(a := s) AS choice, row(s, 1) AS tuple
            FROM (SELECT sum(n) AS s FROM t)""")).to_pylist()[0]
        total = Decimal(2**63 + 1)
        self.assertEqual([got["s"], got["list"], got["struct"], got["map"], got["pair"]["a"], got["choice"]["a"]],
                         [total, [total], {"HUGEINT": total, "a, b)": [[total]]}, [(total, total)], total, total])
        self.assertEqual(list(got["tuple"].values()), [total, 1])

    def test_an_integer_of_39_digits_is_an_error(self) -> None:
        self.write(pa.table({"n": [1]}))
        for value in f"n * {10**38}::HUGEINT", f"[n::UHUGEINT * {2**127}::UHUGEINT]":
            self.refused(self.sql(f"SELECT {value} AS v FROM t"), "DECIMAL(38,0)", status=1)

    def timestamps(self, type_: pa.DataType, value: object) -> pa.Table:
        nested = pa.list_(pa.struct({"m": pa.map_(pa.string(), type_), "n": pa.int8()}))
        return pa.table({"k": [1, 2], "at": pa.array([value, None], type_),
                         "nested": pa.array([[{"m": [("a", value)], "n": 1}, None], None], nested)})

    def test_int96_is_an_instant_only_where_its_writer_says_so(self) -> None:
        for type_, value, metadata in (
                (pa.timestamp("us", "UTC"), INSTANT.replace(year=1500), {SPARK + "version": "4.1.0"}),
                (pa.timestamp("ns", "UTC"), 1_000_000_001, {SPARK + "version": "4.1.0"}),
                (pa.timestamp("us", "UTC"), INSTANT, None),
                (pa.timestamp("us"), INSTANT.replace(tzinfo=None), None), (pa.timestamp("ns"), 1_000_000_001, {})):
            with self.subTest(type=type_, metadata=metadata):
                table = self.timestamps(type_, value)
                self.write(table, metadata, use_deprecated_int96_timestamps=True)
                self.assertEqual(self.rows("sort", self.input, "--by", "k"), table)

    def test_an_instant_does_not_depend_on_the_time_zone_of_a_query(self) -> None:
        self.write(self.timestamps(pa.timestamp("us", "UTC"), INSTANT), {SPARK + "version": "3.5.0"},
                   use_deprecated_int96_timestamps=True)
        got = self.rows(*self.sql("SET TimeZone = 'Asia/Tokyo'; SELECT hour(\"at\") AS h FROM t WHERE k = 1"))
        self.assertEqual(got["h"].to_pylist(), [12])

    def test_a_timestamp_with_only_the_older_annotation_is_an_instant(self) -> None:
        for unit, code, ticks in ("ms", 9, 1500), ("us", 10, 1_500_000):
            path = self.write(pa.table({"k": [1], "at": [ticks]}), {})

            def annotate(footer: bytes, converted_type: int = code) -> Iterator[bytes]:
                yield footer.replace(b"\x18\x02at\x00", b"\x18\x02at\x25" + bytes([2 * converted_type, 0]), 1)

            edit_footer(path, annotate, lambda footer: footer.schema.column(1).converted_type.startswith("TIMESTAMP"))
            got = self.rows("shuffle", self.input, "--partitions", 1)["at"]
            self.assertEqual(got, pa.chunked_array([[ticks]], pa.timestamp(unit, "UTC")))


class ArrowSchemaTest(SchemaTest):
    def test_types_field_ids_and_metadata_are_kept_at_any_depth(self) -> None:
        ids = iter(range(1, 100))

        def field(name: str, type_: pa.DataType, nullable: bool = True) -> pa.Field:
            return pa.field(name, type_, nullable, {"PARQUET:field_id": str(next(ids)), "comment": f"about {name}"})

        leaves = {
            "large": (pa.large_string(), "a"), "view": (pa.binary_view(), b"b"), "wait": (pa.duration("ns"), 5),
            "local": (pa.timestamp("ms"), -1), "paris": (pa.timestamp("ms", "Europe/Paris"), -1),
            "clock": (pa.time32("ms"), 1), "digest": (pa.binary(16), bytes(range(240, 256))),
            "vector": (pa.list_(field("element", pa.float32()), 2), [1, 2]),
        }
        struct_type = pa.struct([field(name, type_) for name, (type_, _) in leaves.items() if name != "view"])
        row = {name: value for name, (_, value) in leaves.items()}
        columns = leaves | {
            "k": (pa.int8(), 1), "id": (pa.uuid(), uuid.uuid4().bytes), "doc": (pa.json_(), "{}"),
            "tensor": (pa.fixed_shape_tensor(pa.int8(), [1, 2]), [1, 2]),
            "list": (pa.large_list(field("element", struct_type)), [row]),
            "map": (pa.map_(field("key", pa.string(), False), field("value", pa.timestamp("ms", "UTC"))), [("a", 1)]),
        }
        schema = pa.schema([field(name, type_) for name, (type_, _) in columns.items()], {"owner": "it's \0 é"})
        path = self.write(pa.table([pa.array([value], type_) for type_, value in columns.values()], schema))
        given = pq.ParquetFile(path)
        for command in ["sort", "--workers", 1], ["shuffle", "--partitions", 2, "--workers", 2]:
            self.assertNotIn("exact type", self.succeeds(*command, self.input, "--by", "k").err)
            self.assertEqual(pa.concat_tables(read_parts(self.out)), given.read())
            for part in map(pq.ParquetFile, self.out.glob("part-*")):
                self.assertTrue(part.schema_arrow.equals(given.schema_arrow, check_metadata=True), part.schema_arrow)
                self.assertEqual(self.field_ids(part), self.field_ids(given))

    @staticmethod
    def field_ids(file: pq.ParquetFile) -> list[str]:
        """As Parquet's own schema has them."""
        return [word for word in str(file.schema).split() if word.startswith("field_id=")]

    def test_a_type_that_cannot_be_kept_is_named(self) -> None:
        nested = pa.list_(pa.dictionary(pa.int32(), pa.string()))
        self.write(pa.table({"k": [1], "code": pa.array([b"abc"], pa.binary(3)), "tags": pa.array([["a"]], nested)}))
        self.assertIn("not their exact type: code, tags.", self.sort())
        self.assertEqual(read_parts(self.out)[0].to_pylist(), [{"k": 1, "code": b"abc", "tags": ["a"]}])

    def test_only_what_all_inputs_agree_on_is_kept(self) -> None:
        for name, unit, field_id, day in ("a", "ms", "1", "Monday"), ("b", "us", "2", "Tuesday"):
            schema = pa.schema([pa.field("k", pa.timestamp(unit, "Asia/Tokyo"), metadata={"PARQUET:field_id": field_id})],
                               {"owner": "finance", "day": day})
            self.write(pa.table([[1]], schema), name=name)
        summary = self.sort()
        got = read_parts(self.out)[0]
        self.assertEqual(got["k"], pa.chunked_array([[1, 1000]], pa.timestamp("us", "Asia/Tokyo")))
        self.assertEqual((got.schema.metadata, got.schema[0].metadata or {}), ({b"owner": b"finance"}, {}))
        self.assertIn("was dropped: day.", summary)
        self.assertIn("only what is common: k.", summary)

    def test_an_arrow_file_keeps_its_schema_as_parquet(self) -> None:
        table = pa.table({
            "k": pa.array(["b", "a"], pa.large_string()), "at": pa.array([1, None], pa.timestamp("ms", "Asia/Tokyo")),
            "grade": pa.array(["x", "y"]).dictionary_encode(), "waits": pa.array([[-1500], None], pa.list_(pa.duration("ms"))),
        }, metadata={"owner": "finance"})
        with pa.ipc.new_file(self.input / "a.arrow", table.schema) as writer:
            writer.write_table(table)
        got = self.rows("sort", self.input, "--by", "k:desc", "--format", "parquet")
        self.assertEqual((got.schema.types, got.schema.metadata), (table.schema.types, table.schema.metadata))
        self.assertEqual(got.to_pylist(), table.to_pylist())


class PandasTest(SchemaTest):
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({
            "k": range(4), "count": pd.array([1, None, 3, 4], "Int16"), "flag": pd.array([True, None, False, True]),
            "size": pd.Categorical(["large", "small", None, "large"], ["small", "medium", "large", "huge"], ordered=True),
            "color": pd.Categorical(["red", "blue", "red", "red"]), "wait": [timedelta(seconds=1)] * 4,
            "at": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris", unit="ms"),
            "month": pd.period_range("2024-01", periods=4, freq="M"), "span": pd.interval_range(0, 4),
        }, pd.MultiIndex.from_arrays([list("wxyz"), [9, 7, 8, 6]], names=["name", None]))

    def test_pandas_reads_back_the_same_dtypes_and_index(self) -> None:
        frame = self.frame()
        frame[:1].to_parquet(self.input / "a.parquet")
        frame[1:].to_parquet(self.input / "b.parquet", row_group_size=2)
        for codec in "snappy", "zstd", "gzip", "lz4", "none":
            self.succeeds("shuffle", self.input, "--partitions", 2, "--output-compression", codec)
            parts = [pd.read_parquet(part) for part in self.out.glob("part-*")]
            pd.testing.assert_frame_equal(pd.concat(parts).sort_values("k"), frame)

    def test_categories_keep_their_order_in_every_row_group(self) -> None:
        rows = 130_000
        sizes = pd.Categorical.from_codes([2] * (rows - 1) + [0], ["small", "medium", "large"], ordered=True)
        frame = pd.DataFrame({"size": sizes, "k": range(rows), "again": sizes, "few": [1, 2] * (rows // 2)})
        frame.to_parquet(self.input / "a.parquet")
        self.sort()
        self.assertGreater(pq.read_metadata(self.out / "part-00000.parquet").num_row_groups, 1)
        pd.testing.assert_frame_equal(pd.read_parquet(self.out), frame)

    def test_categories_in_different_orders_are_no_longer_ordered(self) -> None:
        for name, order in ("a", ["x", "y"]), ("b", ["y", "x"]):
            pd.DataFrame({"k": pd.Categorical(["x"], order, ordered=True)}).to_parquet(self.input / f"{name}.parquet")
        self.assertIn("not their exact type: k.", self.sort())
        self.assertEqual(pd.read_parquet(self.out)["k"].dtype, pd.CategoricalDtype(["x", "y"], ordered=False))

    def test_a_range_index_does_not_label_other_rows(self) -> None:
        pd.DataFrame({"k": pd.array([2, 1], "Int64")}, pd.RangeIndex(10, 12, name="id")).to_parquet(self.input / "a.parquet")
        self.assertIn("RangeIndex", self.sort())
        pd.testing.assert_frame_equal(pd.read_parquet(self.out), pd.DataFrame({"k": pd.array([1, 2], "Int64")}))


class MetadataTest(SchemaTest):
    def write_geometry(self, name: str, kind: str, crs: str) -> bytes:
        point = struct.pack("<BIdd", 1, 1, 3.0, 4.0)
        column = {"encoding": "WKB", "geometry_types": [kind], "bbox": [3, 4, 3, 4], "crs": {"name": crs}}
        geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
        self.write(pa.table({"k": [1], "g": [point]}), {"geo": json.dumps(geo)}, name)
        return point

    def test_geoparquet_keeps_what_holds_for_every_part(self) -> None:
        point = self.write_geometry("a", "Point", "one")
        self.write_geometry("b", "Polygon", "one")
        self.assertIn("bbox", self.sort())
        self.assertEqual(read_parts(self.out)[0]["g"].to_pylist(), [point] * 2)
        self.assertEqual(json.loads(self.metadata()["geo"])["columns"],
                         {"g": {"encoding": "WKB", "geometry_types": ["Point", "Polygon"], "crs": {"name": "one"}}})
        self.write_geometry("c", "Point", "another")
        self.assertIn("was dropped: geo.", self.sort())
        self.assertNotIn("geo", self.metadata())

    def test_the_calendar_marks_of_spark_follow_the_values(self) -> None:
        instants = pa.table({"k": pa.array([INSTANT], pa.timestamp("us", "UTC"))})
        marks = {SPARK + "version": "3.5.1", SPARK + "timeZone": "Asia/Tokyo"}
        self.write(instants, marks | {SPARK + "legacyINT96": ""}, use_deprecated_int96_timestamps=True)
        self.sort()
        self.assertEqual(self.metadata(), marks | {SPARK + "legacyDateTime": ""})

    def test_a_mix_of_calendars_is_reported(self) -> None:
        dates = pa.table({"k": [date(1000, 1, 1)]})
        self.write(dates, {SPARK + "version": "3.5.1"}, "a")
        self.write(dates, {SPARK + "version": "4.0.0"}, "b")
        self.assertNotIn("calendar", self.sort())
        self.assertEqual(self.metadata(), {SPARK + "version": "4.0.0"})
        self.write(dates, {SPARK + "version": "2.4.8"}, "c")
        self.assertIn("legacy calendar", self.sort())
        self.assertEqual(self.metadata(), {})

    def test_a_list_of_columns_is_dropped_when_folders_add_one(self) -> None:
        (self.input / "year=2024").mkdir()
        self.write(pa.table({"k": [1]}), {SPARK + "sql.parquet.row.metadata": "{}"}, "year=2024/a")
        self.assertIn("row.metadata", self.sort())
        self.assertEqual(self.metadata(), {})


if __name__ == "__main__":
    unittest.main()
