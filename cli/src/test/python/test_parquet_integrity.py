"""Parquet files whose statistics are wrong, or whose bytes are damaged."""
import math
import random
import struct
import unittest

import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, read_parts
from parquet_faults import chunk_range, claim_nulls, erase_chunk, flip_bit, footer_offset, replace_once


class ParquetTest(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.input = self.folder / "in.parquet"

    def write(self, columns: dict[str, object], **options: object) -> pa.Table:
        table = pa.table(columns)
        pq.write_table(table, self.input, **options)
        return table

    def sql(self, text: str) -> list[object]:
        (self.folder / "job.sql").write_text(text + ";")
        return ["sql", self.folder / "job.sql", "--table", f"t={self.input}", "--format", "parquet"]

    def values(self, text: str, *flags: object) -> list[object]:
        return self.rows(*self.sql(text), *flags).column(0).to_pylist()


class StatisticsTest(ParquetTest):
    def test_a_chunk_that_claims_only_nulls_keeps_its_values_at_any_depth(self) -> None:
        for codec, version in ("snappy", "1.0"), ("zstd", "1.0"), ("lz4", "1.0"), ("gzip", "2.0"), ("brotli", "1.0"):
            for column in 1, 2, 3, 5:
                with self.subTest(codec=codec, column=column):
                    table = self.write({
                        "k": range(6), "text": ["a", None, None, "b", None, "c"],
                        "list": [[1], None, [], [None, 2], None, [3]], "struct": [{"x": 1}, None, {"x": None}] * 2,
                        "map": pa.array([[("a", 1)], None, [("b", None)]] * 2, pa.map_(pa.string(), pa.int64())),
                    }, row_group_size=3, compression=codec, data_page_version=version)
                    claim_nulls(self.input, 1, column)
                    got = self.rows("shuffle", self.input, "--by", "k", "--partitions", 1, "--workers", 1 + column % 2)
                    self.assertEqual(got.sort_by("k").to_pylist(), table.to_pylist())

    def test_a_wrong_null_count_changes_no_filter_aggregate_or_top_row(self) -> None:
        queries = {
            "SELECT k FROM t WHERE {0} IS NULL": [1, 4], "SELECT k FROM t WHERE {0} IS NOT NULL ORDER BY k": [0, 2, 3, 5],
            "SELECT count({0}) FROM t": [4], "SELECT count(*) FROM t WHERE {0} > 0": [4], "SELECT max({0}) FROM t": [9],
            "SELECT k FROM t ORDER BY {0} NULLS FIRST, k DESC LIMIT 1": [4],
        }
        numbers = [5, None, 6, 8, None, 9]
        for column, value, codec in (1, "n", "snappy"), (2, "s.x", "zstd"), (3, "l[1]", "none"):
            for claim in 0, None:
                self.write({"k": range(6), "n": numbers, "s": [{"x": n} for n in numbers], "l": [[n] for n in numbers]},
                           row_group_size=3, compression=codec)
                claim_nulls(self.input, 1, column, claim)
                if claim == 0:
                    claim_nulls(self.input, 0, column, claim)
                with self.subTest(value=value, claim=claim):
                    lists = ", ".join(f"(SELECT list(v ORDER BY v) FROM ({query.format(value)}) q(v))" for query in queries)
                    self.assertEqual(self.values(f"SELECT [{lists}]"), [list(queries.values())])

    def test_an_understated_null_count_does_not_change_a_sort(self) -> None:
        self.write({"k": range(6), "v": [1, 2, 3, 7, None, 7], "other": [None, 1, 1, 1, 1, 1]}, row_group_size=3)
        claim_nulls(self.input, 1, 1, 0)
        claim_nulls(self.input, 0, 2, 0)
        for flags in ["--workers", 1], ["--workers", 2], ["--limit", 2, "--threads", 1], ["--limit", 2, "--workers", 2]:
            got = self.rows("sort", self.input, "--by", "v:nulls-first", "--partitions", 1, *flags)
            self.assertEqual(got.slice(0, 2).to_pydict(), {"k": [4, 0], "v": [None, 1], "other": [1, None]})

    def test_nanoseconds_are_found_behind_a_wrong_null_count(self) -> None:
        table = self.write({"at": pa.array([1_000_000_001, None], pa.timestamp("ns"))}, use_deprecated_int96_timestamps=True)
        # pyarrow gives INT96 no statistics. These, after the chunk's page offsets, claim two nulls.
        data = self.input.read_bytes()
        footer = data[footer_offset(data):-8]
        self.assertEqual(footer.count(b"\x26\x08\x29"), 1)
        footer = footer.replace(b"\x26\x08\x29", b"\x26\x08\x1c\x36\x04\x00\x19")
        self.input.write_bytes(data[:footer_offset(data)] + footer + struct.pack("<i", len(footer)) + b"PAR1")
        self.assertEqual(self.rows("sort", self.input, "--by", "at"), table)

    def test_wrong_null_counts_in_a_page_index_change_nothing(self) -> None:
        self.write({"n": [5, None, 6, None, None, 7]}, write_page_index=True, data_page_size=1, write_batch_size=3,
                   use_dictionary=False)
        # The index's lists of the pages that hold only nulls, and of each page's null count.
        replace_once(self.input, b"\x19\x21\x02\x02", b"\x19\x21\x02\x01")
        replace_once(self.input, b"\x19\x26\x02\x04", b"\x19\x26\x00\x06")
        self.assertEqual(self.values("SELECT count(*) FROM t WHERE n IS NULL"), [3])
        self.assertEqual(self.values("SELECT n FROM t WHERE n > 6"), [7])

    def test_a_page_of_one_string_is_not_taken_for_nulls(self) -> None:
        texts = ["a", "a", "b", "c", None, "d"]
        self.write({"k": range(6), "s": texts, "n": [{"x": text} for text in texts]}, use_dictionary=False,
                   data_page_size=1, write_batch_size=2)
        self.assertEqual(self.values("SELECT k FROM t WHERE s IS NULL"), [4])
        self.assertEqual(self.values("SELECT k FROM t WHERE n.x IS DISTINCT FROM 'a' ORDER BY k"), [2, 3, 4, 5])

    def test_nan_is_greater_than_the_maximum(self) -> None:
        numbers = [9.0, 8.0, 1.0, math.nan]
        self.write({"k": range(4), "d": numbers, "f": pa.array(numbers, pa.float32()), "s": [{"x": n} for n in numbers]},
                   row_group_size=2, write_page_index=True)
        for value in "d", "f", "s.x":
            self.assertEqual(self.values(f"SELECT k FROM t WHERE {value} > 100"), [3])
            self.assertTrue(math.isnan(self.values(f"SELECT max({value}) FROM t")[0]))
        for workers in 1, 2:
            top = self.rows("sort", self.input, "--by", "d:desc", "--limit", 1, "--threads", 1, "--workers", workers)
            self.assertEqual(top["k"].to_pylist(), [3])

    def test_row_groups_are_still_skipped_by_their_bounds(self) -> None:
        """A scan that did not skip the erased row group would fail."""
        for nullable in False, True:
            schema = pa.schema([pa.field("k", pa.int64(), nullable), pa.field("d", pa.float64(), nullable)])
            pq.write_table(pa.table({"k": range(6), "d": range(6)}, schema), self.input, row_group_size=3)
            erase_chunk(self.input, 1, 0)
            erase_chunk(self.input, 1, 1)
            self.assertEqual(self.values("SELECT sum(d) FROM t WHERE k < 3"), [3])
            self.assertEqual(self.values("SELECT max(k) FROM t WHERE d < 2"), [1])
            self.assertNotEqual(self.attempt(*self.sql("SELECT sum(d) FROM t WHERE k > 3")).status, 0)

    def test_every_output_column_is_nullable_whatever_the_statistics(self) -> None:
        self.write({"k": range(4), "s": [{"x": 1}] * 4, "l": [[1]] * 4, "v": [1, 2, None, 3]}, row_group_size=2)
        for command in (["sort", self.input, "--by", "k"], [*self.sql("SELECT *, 1 AS one FROM t"), "--workers", 1],
                        ["shuffle", self.input, "--by", "k", "--partitions", 3, "--workers", 2]):
            self.succeeds(*command)
            for part in read_parts(self.out):
                self.assertEqual([field.name for field in part.schema if not field.nullable], [])


class DamageTest(ParquetTest):
    def refused_by_every_command(self, *phrases: str) -> None:
        for command in (["shuffle", self.input, "--partitions", 2], ["sort", self.input, "--by", "k"],
                        self.sql("SELECT sum(length(v)) FROM t")):
            self.refused(command, str(self.input), *phrases)

    def columns(self) -> dict[str, object]:
        rng = random.Random(1)
        return {"k": range(3000), "v": [rng.randbytes(8).hex() for _ in range(3000)]}

    def test_a_page_that_fails_its_checksum_is_refused(self) -> None:
        for version, dictionary in ("1.0", False), ("2.0", True):
            table = self.write(self.columns(), write_page_checksum=True, compression="none", row_group_size=1000,
                               data_page_size=2000, write_batch_size=100, data_page_version=version, use_dictionary=dictionary)
            self.assertEqual(self.rows("sort", self.input, "--by", "k"), table)
            flip_bit(self.input, self.input.read_bytes().index(table["v"][2850].as_py().encode()))
            self.refused_by_every_command("checksum")

    def test_a_page_that_fails_the_checksum_of_gzip_is_refused(self) -> None:
        for version in "1.0", "2.0":
            table = self.write(self.columns(), compression="gzip", data_page_version=version, use_dictionary=False)
            self.assertEqual(self.rows("sort", self.input, "--by", "k"), table)
            flip_bit(self.input, chunk_range(self.input, 0, 1)[1] - 6)
            self.refused_by_every_command("checksum")

    def test_a_footer_that_claims_a_huge_list_is_refused(self) -> None:
        self.write({"k": [1]})
        data = self.input.read_bytes()
        footer = b"\x15\x04\x19\xfc\xf0\xff\xff\xff\x07" + bytes(50)
        self.input.write_bytes(data[:footer_offset(data)] + footer + struct.pack("<i", len(footer)) + b"PAR1")
        self.refused(["shuffle", self.input, "--partitions", 1], str(self.input), "footer is damaged")

    def test_nesting_works_up_to_the_limit_and_is_refused_past_it(self) -> None:
        def write_nested(levels: int) -> pa.Table:
            type_, value = pa.int8(), 1
            for level in range(levels - 1):
                type_, value = (pa.list_(type_), [value]) if level % 4 == 0 else (pa.struct({"a": type_}), {"a": value})
            return self.write({"k": [1], "deep": pa.array([value], type_)}, store_schema=False)

        table = write_nested(63)
        self.assertEqual(self.rows("shuffle", self.input, "--partitions", 1).to_pylist(), table.to_pylist())
        for levels in 64, 400:
            write_nested(levels)
            self.refused(["shuffle", self.input, "--partitions", 1], "'deep'", "limit of 63 levels")


if __name__ == "__main__":
    unittest.main()
