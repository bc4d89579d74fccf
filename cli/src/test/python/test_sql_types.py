"""Durations, time zones, 128-bit sums and large rows through `sql`, written and read by pyarrow."""
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, read_parts, tailrace

STAGES = "-- exchange: hash(k)\nCREATE VIEW a AS FROM t;\n-- exchange: gather\nCREATE VIEW b AS FROM a;\n"
PARIS = pa.timestamp("us", "Europe/Paris")


def timed(types: dict[str, pa.DataType]) -> pa.Table:
    return pa.table({"k": [0, 1, 2, 3]} | {name: pa.array([1501, None, -7, 0], kind) for name, kind in types.items()})


class SqlTypesTest(JobTest):
    def table(self, table: pa.Table, form: str = "parquet", name: str = "t") -> list[str]:
        """Writes two files, so that two workers have a share, and returns the flag that names them."""
        folder = self.folder / f"{name}-{form}"
        folder.mkdir()
        for number, half in enumerate([table[:2], table[2:]]):
            if form == "parquet":
                pq.write_table(half, folder / f"{number}.parquet")
            else:
                with pa.ipc.new_file(folder / f"{number}.arrow", table.schema) as writer:
                    writer.write_table(half)
        return ["--table", f"{name}={folder}"]

    def job(self, text: str) -> Path:
        (self.folder / "job.sql").write_text(text)
        return self.folder / "job.sql"

    def query(self, text: str, tables: list[str], form: str = "parquet") -> tuple[pa.Table, str]:
        summary = self.succeeds("sql", self.job(text), *tables, "--format", form, "--workers", 2, "--check").err
        result = pa.concat_tables(read_parts(self.out))
        result.validate(full=True)
        return result, summary

    def test_the_value_under_a_null_time_is_ignored(self) -> None:
        values = pa.array([5, -2**63, 7, 2**63 - 1]).buffers()[1]
        kinds = {"s": pa.duration("s"), "ms": pa.duration("ms"), "zoned": pa.timestamp("s", "UTC")}
        table = pa.table({"k": range(4)} | {
            name: pa.Array.from_buffers(kind, 4, [pa.py_buffer(b"\x05"), values]) for name, kind in kinds.items()})
        flags = self.table(table, "arrow")
        self.assertEqual(self.query(STAGES + "FROM b ORDER BY k", flags)[0].to_pylist(), table.to_pylist())
        shuffled = self.rows("shuffle", self.folder / "t-arrow", "--partitions", 1, "--format", "parquet")
        self.assertEqual(shuffled.sort_by("k").to_pylist(), table.to_pylist())

    def test_a_stage_may_compare_with_nan(self) -> None:
        flags = self.table(pa.table({"k": [1.0, float("nan"), 3.0, 4.0], "s": ['"NAN', "b", "NAN", "$1"]}))
        text = """-- exchange: gather\nCREATE VIEW a AS FROM t WHERE k <> 'nan'::DOUBLE AND s <> '"NAN';\nFROM a ORDER BY k"""
        self.assertEqual(self.query(text, flags)[0]["s"].to_pylist(), ["NAN", "$1"])

    def test_the_summary_says_that_pandas_metadata_is_not_kept(self) -> None:
        flags = self.table(pa.Table.from_pandas(timed({}).to_pandas(), preserve_index=True))
        self.assertIn("table t's metadata (pandas)", self.query(STAGES + "FROM b", flags)[1])

    def test_columns_that_pass_through_keep_their_types_and_values(self) -> None:
        types = {"s": pa.duration("s"), "ms": pa.duration("ms"), "us": pa.duration("us"), "paris": PARIS,
                 "offset": pa.timestamp("ns", "+05:30"), "utc": pa.timestamp("us", "UTC"),
                 "tokyo": pa.timestamp("ms", "Asia/Tokyo")}
        for source, more in ("parquet", {"ns": pa.duration("ns")}), ("arrow", {}):
            table = timed(types | more)
            flags = self.table(table, source)
            for target, text in [("parquet", STAGES + "FROM b"), ("arrow", STAGES + "FROM b"),
                                 ("parquet", "SET TimeZone = 'Asia/Tokyo';\n-- exchange: hash(k)\nCREATE VIEW a AS FROM t"),
                                 ("arrows", "CREATE TABLE copied AS FROM t; FROM copied")]:
                with self.subTest(source=source, target=target, text=text):
                    result, summary = self.query(text, flags, target)
                    self.assertEqual(result.schema.types, table.schema.types)
                    self.assertTrue(result.sort_by("k").equals(table))
                    self.assertNotIn("comes from", summary)

    def test_nested_durations_and_zones_are_kept(self) -> None:
        inner = pa.struct({"took": pa.duration("ms"), "at": PARIS, "laps": pa.list_(pa.list_(pa.duration("s")))})
        table = pa.table({
            "k": [0, 1, 2],
            "run": pa.array([{"took": 5, "at": 7, "laps": [[1, None], None]}, None, {"took": None}], inner),
            "by_name": pa.array([[("a", 3)], None, []], pa.map_(pa.string(), pa.duration("us")))})
        # pyarrow restores no duration within a map from Parquet, even from its own files.
        pq.write_table(table, self.folder / "own.parquet")
        through_parquet = pq.read_table(self.folder / "own.parquet")
        for source in "parquet", "arrow":
            flags = self.table(table, source)
            for target in "parquet", "arrow":
                with self.subTest(source=source, target=target):
                    result = self.query(STAGES + "FROM b ORDER BY k", flags, target)[0]
                    expected = table if target == "arrow" else through_parquet
                    self.assertEqual(result.schema.types, expected.schema.types)
                    self.assertEqual(result.to_pylist(), expected.to_pylist())

    def test_arrow_output_keeps_a_zoned_timestamps_unit(self) -> None:
        table = timed({"s": pa.timestamp("s", "Asia/Tokyo"), "ms": pa.timestamp("ms", "UTC")})
        self.assertTrue(self.query(STAGES + "FROM b ORDER BY k", self.table(table, "arrow"), "arrow")[0].equals(table))

    def test_an_expression_that_only_selects_a_value_keeps_its_type(self) -> None:
        flags = self.table(timed({"d": pa.duration("ms"), "z": PARIS}))
        result, summary = self.query(STAGES + """
            WITH both_ AS (SELECT k, d, z FROM b UNION ALL SELECT k, NULL, z FROM t)
            SELECT max(d) AS longest, min(z), arg_min(d, k), any_value(CASE WHEN k = 2 THEN d END),
                (SELECT min(d) FROM t), lag(max(d)) OVER (), coalesce(min(d), max(d)), count(d),
                rank() OVER (ORDER BY max(d))
            FROM both_ JOIN range(9) ON k = range""", flags)
        millis = pa.duration("ms")
        self.assertEqual(result.schema.types, [millis, PARIS] + [millis] * 5 + [pa.int64()] * 2)
        self.assertEqual([column[0].value for column in result.columns[:5]], [1501, -7, 1501, -7, -7])
        self.assertNotIn("comes from", summary)

    def test_large_rows_cross_exchanges_in_batches_of_a_few_megabytes(self) -> None:
        flags = self.table(pa.table({"k": range(300), "doc": [f"{k:05}" * 20_000 for k in range(300)]}))
        self.succeeds("sql", self.job(STAGES + "FROM b WHERE k % 7 <> 8"), *flags, "--format", "arrow", "--workers", 2)
        batches = read_parts(self.out)[0].to_batches()
        self.assertEqual(sum(map(len, batches)), 300)
        self.assertLess(max(batch.nbytes for batch in batches), 8 << 20)

    def test_the_summary_names_what_is_not_kept(self) -> None:
        flags = self.table(timed({"d": pa.duration("ms"), "ns": pa.duration("ns"), "z": PARIS}))
        lost = "comes from t.d (a duration in milliseconds)"
        for text, form, said in [
            ("SELECT sum(d) AS x FROM b", "parquet", f"Column 'x' {lost}, but holds plain numbers"),
            ("SELECT d AS x FROM b UNION ALL SELECT ns FROM b", "arrow", f"{lost} and t.ns (a duration in nanoseconds)"),
            ("SELECT d AS x FROM b UNION ALL SELECT k FROM b", "arrow", f"Column 'x' {lost}"),
            ("SELECT z + INTERVAL 1 DAY AS x FROM b", "arrow", "t.z (a timestamp in Europe/Paris), but holds instants"),
            ("PIVOT b ON k USING max(d) GROUP BY ns", "arrow", "cannot be traced"),
        ]:
            with self.subTest(text=text):
                result, summary = self.query(STAGES + text, flags, form)
                self.assertIn(said, summary)
                self.assertFalse(any(map(pa.types.is_duration, result.schema.types)))
        self.assertIn(f"Column 'd' {lost}", tailrace("sql", self.job("FROM t"), *flags).err)

    def test_a_sum_of_integers_is_exact_through_exchanges(self) -> None:
        flags = self.table(pa.table({"k": range(4), "n": [2**63 - 1] * 3 + [2]}))
        text = """-- exchange: gather\n-- partial\nCREATE VIEW p AS SELECT sum(n) AS n FROM t;
            SELECT sum(n) AS total, [{'n': sum(n)}] AS nested, sum(n)::UHUGEINT AS unsigned FROM p"""
        total = Decimal(3 * (2**63 - 1) + 2)
        for form in "arrow", "parquet":
            with self.subTest(form=form):
                self.assertEqual(self.query(text, flags, form)[0].to_pylist(),
                                 [{"total": total, "nested": [{"n": total}], "unsigned": total}])

    def test_an_integer_of_39_digits_fails_rather_than_break_an_arrow_decimal(self) -> None:
        self.refused(["sql", self.job(f"SELECT {10**38}::HUGEINT"), "--format", "arrow"], "DECIMAL(38,0)", status=1)


if __name__ == "__main__":
    unittest.main()
