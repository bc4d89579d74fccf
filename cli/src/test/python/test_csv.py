"""CSV and folders as other programs write them. Python writes the inputs, and pyarrow reads the results."""
import csv
import gzip
import io
import random
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, tailrace

SPARK_PART = "part-0000{}-0c1e6f0a-7d0b-4c57-9a53-1f6a5e0c2b11-c000.csv"


def spark_field(value: str) -> str:
    if value and not set(value) & set('",\r\n'):
        return value
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def spark_text(values: list[str], first: int = 0) -> str:
    return "k,v\n" + "".join(f"{k},{spark_field(value)}\n" for k, value in enumerate(values, first))


def standard_text(rows: list[list[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def awkward_values(seed: int) -> list[str]:
    rng = random.Random(seed)
    return ["x" + "".join(rng.choices('ab\\\\"",;\n é', k=rng.randrange(9))) for _ in range(3000)]


class InputTest(JobTest):
    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, source: Path, *flags: object) -> dict[str, list[object]]:
        return self.rows("sort", source, "--by", "k", "--format", "parquet", *flags).to_pydict()

    def commands(self, source: Path) -> list[list[object]]:
        job = self.write("job.sql", "SELECT * FROM t;")
        return [["shuffle", source, "--partitions", 1, "--format", "parquet"],
                ["sort", source, "--by", "k", "--format", "parquet"],
                ["sql", job, "--table", f"t={source}", "--format", "parquet"]]


class TypeInferenceTest(InputTest):
    def test_a_type_is_inferred_only_if_it_keeps_every_value(self) -> None:
        text = {
            "phones": ["+14155550123", "+4930901820"],
            "some_phones": ["+14155550123", "4155550199"],
            "addresses": ["192.168.100.200", "10.200.100.255"],
            "country_codes": ["+1", "+44"],
            "ids": ["9007199254740993", "2.5E+17"],
            "longer_ids": ["123456789012345678901", "2.5E+17"],
            "amounts": ["12345678901234567.89", "1e-05"],
            "many_digits": ["0." + "1234567890" * 4, "1.5"],
            "underflow": ["1e-400", "1.5"],
        }
        numbers = {
            "signs": (["+14155550123", "-3"], [14155550123, -3]),
            "billions": (["192.168.100.200", "1.500.000.000"], [192168100200, 1500000000]),
            "gains": (["+5", "0"], [5, 0]),
            "repr": (["0.30000000000000004", "1e-05"], [0.1 + 0.2, 1e-5]),
            "savetxt": (["%.18e" % 0.1, "%.18e" % 0], [0.1, 0.0]),
            "short": (["12", "2.5E+17"], [12.0, 2.5e17]),
        }
        fields = {"k": ["1", "2"]} | text | {name: pair[0] for name, pair in numbers.items()}
        source = self.write("in.csv", standard_text([list(fields), *zip(*fields.values())]))
        expected = {"k": [1, 2]} | text | {name: pair[1] for name, pair in numbers.items()}
        for command in self.commands(source):
            self.assertEqual(self.rows(*command).sort_by("k").to_pydict(), expected)

    def test_one_column_shows_how_another_groups_thousands(self) -> None:
        english = self.write("en.csv", 'k,price\n"1,500","1,234.50"\n20,2.00\n')
        german = self.write("de.csv", "k;price\n1.500;1.234,50\n20;2,00\n")
        for source in english, german:
            self.assertEqual(self.read(source), {"k": [20, 1500], "price": [2, Decimal("1234.5")]})
        self.succeeds("sort", english, "--by", "k", "--workers", 2)
        self.assertEqual((self.out / "part-00000.csv").read_text(), 'k,price\n20,2.00\n"1,500","1,234.50"\n')
        both = self.write("both.csv", 'k,a,b\n"1,500","1,234.50","1.234,50"\n')
        self.refused(["sort", both, "--by", "k"], "'k'", "--decimal-separator")

    def test_a_given_type_does_not_round_a_number_with_an_exponent(self) -> None:
        source = self.write("in.csv", "k,v\n1,2\n2,1e-05\n")
        for name in "BIGINT", "DECIMAL(10,2)":
            with self.subTest(name):
                self.refused(["sort", source, "--by", "k", "--format", "parquet", "--types", f"v={name}"], "1e-05")
        self.assertEqual(self.read(source, "--types", "v=DECIMAL(10,5)")["v"], [2, Decimal("0.00001")])

    def test_a_given_type_drops_no_time_of_day_fraction_or_offset(self) -> None:
        for name, value in [("DATE", "2024-01-05 10:30:00"), ("TIMESTAMP", "2024-01-05 10:30:00+05:00"),
                            ("TIMESTAMP", "2024-01-05 10:30:00.123456789"), ("TIMESTAMP_S", "2024-01-05 10:30:00.5")]:
            with self.subTest(name=name, value=value):
                source = self.write("in.csv", f"k,v\n1,2024-01-05\n2,{value}\n")
                self.refused(["sort", source, "--by", "k", "--format", "parquet", "--types", f"v={name}"], "'v'")
        source = self.write("in.csv", "k,v\n1,2024-01-05\n2,2024-01-06 00:00:00\n3,2024-01-07T00:00:00+00:00\n")
        self.assertEqual([day.day for day in self.read(source, "--types", "v=DATE")["v"]], [5, 6, 7])

    def test_a_file_that_is_named_twice_is_pointed_out(self) -> None:
        source = self.write("in/a.csv", "k\n1\n")
        self.assertNotIn("overlap", self.succeeds("shuffle", source, "--partitions", 1).err)
        self.assertIn(f"such as {source}", self.succeeds("shuffle", source.parent, source, "--partitions", 1).err)

    def test_an_ambiguous_value_is_blamed_on_its_own_file(self) -> None:
        self.write("in/a.csv", "k,n\n2024-01-05,1\n")
        odd = self.write("in/b.csv", 'k,n\n11/12/2024,"1,500"\n')
        for workers in 1, 2:
            self.refused(["sort", odd.parent, "--by", "k", "--workers", workers], f"'k' of {odd}", "11/12/2024")
        self.refused(["sort", odd.parent, "--by", "n"], f"'n' of {odd}", "1,500")


class EscapeTest(InputTest):
    def test_backslash_escapes_are_read(self) -> None:
        values = awkward_values(1)
        source = self.write("in.csv", spark_text(values))
        for command in self.commands(source):
            self.assertEqual(self.rows(*command).sort_by("k")["v"].to_pylist(), values)

    def test_an_escape_after_the_sample_or_in_the_header_is_found(self) -> None:
        values = ["plain " * 100] * 2000 + ['5" disk']
        self.assertEqual(self.read(self.write("late.csv", spark_text(values)))["v"], values)
        self.assertEqual(self.read(self.write("top.csv", 'k,"size \\"in\\""\n1,a\n')), {"k": [1], 'size "in"': ["a"]})

    def test_what_tailrace_writes_reads_back_the_same(self) -> None:
        for values in awkward_values(2), ["\\\\host\\\\share, old", "plain"], ["a,b\\", "", None]:
            source = self.folder / "in.parquet"
            pq.write_table(pa.table({"k": range(len(values)), "v": values}), source)
            self.succeeds("sort", source, "--by", "k", "--format", "csv")
            written = self.write("written.csv", (self.out / "part-00000.csv").read_bytes())
            printed = tailrace("sql", self.write("job.sql", "FROM t;"), "--table", f"t={source}").out
            for copy in written, self.write("printed.csv", "A title\n\n" + printed):
                self.assertEqual(self.read(copy)["v"], values)

    def test_an_ambiguous_part_is_refused_unless_a_flag_or_another_part_decides(self) -> None:
        part = self.write("in/" + SPARK_PART.format(0), spark_text(["a\\b, c"]))
        self.refused(["sort", part, "--by", "k"], str(part), "--escape")
        self.assertEqual(self.read(part, "--escape", "\\")["v"], ["a\\b, c"])
        self.assertEqual(self.read(part, "--escape", '"')["v"], ["a\\\\b, c"])
        self.write("in/" + SPARK_PART.format(1), spark_text(['"d"'], first=1))
        self.assertEqual(self.read(part.parent, "--workers", 2)["v"], ["a\\b, c", '"d"'])
        other = self.write("in/other.csv", part.read_text())
        self.refused(["sort", part.parent, "--by", "k"], str(other), "--escape")

    def test_a_quote_that_is_open_at_the_end_is_refused(self) -> None:
        for end in '"cut', '"cut\n', '"cut""', '"a\\n\\"b\\""\n':
            self.refused(["sort", self.write("in.csv", "Title\n\nk,v\n1,a\n2," + end), "--by", "k"], "Line 5", "quote")


class GzipTest(InputTest):
    MEMBERS = [gzip.compress(text, 0) for text in
               (b"k,v\n" + b"1,padding padding padding\n" * 50_000, b"", b"2,second\n3,thi", b"rd\n")]

    def test_all_members_are_read(self) -> None:
        self.assertEqual(self.read(self.write("in.csv.gz", b"".join(self.MEMBERS)))["v"][-2:], ["second", "third"])

    def test_damage_is_refused_with_the_name_of_the_file(self) -> None:
        whole = b"".join(self.MEMBERS)
        damaged = {
            "checksum": whole.replace(b"second", b"sec0nd"),
            "length": whole[:-1] + b"\1",
            "cut_trailer": whole[:-3],
            "cut_header": whole[:5 - len(self.MEMBERS[-1])],
            "garbage": whole + b"4,appended\n",
        }
        for name, content in damaged.items():
            source = self.write(name + ".csv.gz", content)
            for command in self.commands(source):
                self.refused(command, f"Cannot read {source}")

    def test_empty_parts_are_skipped_and_named(self) -> None:
        empty = [self.write("in/a.csv.gz", gzip.compress(b"")), self.write("in/b.csv", "")]
        self.refused(["sort", self.folder / "in", "--by", "k"], "a.csv.gz is empty")
        self.write("in/c.csv", "k\n1\n")
        for command in self.commands(self.folder / "in"):
            summary = self.succeeds(*command).err
            for path in empty:
                self.assertIn(str(path), summary)
        self.write("in/d.csv.gz", "")
        self.refused(["sort", self.folder / "in", "--by", "k"], "d.csv.gz is empty")


class LargeRowTest(InputTest):
    def test_long_fields_with_other_delimiters_inside_are_read(self) -> None:
        values = ["x = 1; y = 2\n" * lines for lines in (250_000, 8_000, 1)]
        source = self.write("in.csv", standard_text([["k", "v"], *enumerate(values)]))
        self.assertTrue(self.read(source)["v"] == values)

    def test_a_row_over_the_limit_is_refused(self) -> None:
        source = self.write("in.csv", "k,v\n1,a\n2,b\n3," + "x" * (33 << 20) + "\n")
        self.refused(["sort", source, "--by", "k"], "Line 4", "32 MiB")

    def test_each_of_many_columns_gets_its_own_type(self) -> None:
        columns = {"k": [1, 2]} | {f"c{i}": [i, 7] if i % 3 else [f"t{i}", "u"] for i in range(1100)}
        source = self.write("in.csv", standard_text([list(columns), *zip(*columns.values())]))
        self.assertEqual(self.read(source), columns)


class FolderTest(InputTest):
    def parquet(self, name: str, k: int = 1) -> Path:
        path = self.write(name, b"")
        pq.write_table(pa.table({"k": [k]}), path)
        return path

    def test_a_null_folder_is_a_null(self) -> None:
        self.parquet("in/p=7/a.parquet")
        self.parquet("in/p=NULL/a.parquet", 2)
        self.assertEqual(self.read(self.folder / "in"), {"k": [1, 2], "p": [7, None]})

    def test_a_partition_folder_that_is_named_keeps_its_column(self) -> None:
        file = self.parquet("run=3/in/p=7/q=x/a.parquet")
        for source in file.parent.parent, file.parent / "*.parquet", file:
            for command in self.commands(source):
                self.assertEqual(self.rows(*command).to_pydict(), {"k": [1], "p": [7], "q": ["x"]})

    def test_a_recursive_glob_follows_links_but_refuses_a_loop(self) -> None:
        self.write("t/a/one.csv", "k\n1\n")
        (self.folder / "t/b").symlink_to(self.write("other/two.csv", "k\n2\n").parent)
        self.assertEqual(self.read(self.folder / "t/**/*.csv"), {"k": [1, 2]})
        (self.folder / "t/a/up").symlink_to("..")
        self.refused(["sort", self.folder / "t/**/one.csv", "--by", "k"], "t/a/up", "links to a folder that holds it")

    def test_table_formats_are_refused_from_above_and_below(self) -> None:
        markers = {"Delta": "_delta_log/0.json", "Hudi": ".hoodie/hoodie.properties",
                   "Iceberg": "metadata/00001-a.metadata.json"}
        for name, marker in markers.items():
            self.write(f"{name.lower()}/t/{marker}", "{}")
            file = self.parquet(f"{name.lower()}/t/data/p=1/a.parquet")
            for source in *file.parents[:4], file.parent / "*.parquet":
                self.refused(["sort", source, "--by", "k"], f"{file.parents[2]} is", name)
            self.assertEqual(self.read(file)["k"], [1])

    def test_a_stream_from_before_arrow_0_15_is_read(self) -> None:
        table = pa.table({"k": [1, 2], "v": ["a", None]})
        source = self.folder / "old"
        options = pa.ipc.IpcWriteOptions(use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
        with pa.ipc.new_stream(source, table.schema, options=options) as writer:
            writer.write_table(table)
        for command in self.commands(source):
            self.assertEqual(self.rows(*command).to_pydict(), table.to_pydict())


if __name__ == "__main__":
    unittest.main()
