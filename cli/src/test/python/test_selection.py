"""--columns, --where, --union-by-name, shared files, standard input and one table's CSV flags."""
import csv
import datetime as dt
import io
import json
import random
import subprocess
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from harness import LAUNCHER, TIMEOUT_SECONDS, JobTest, read_parts
from parquet_faults import claim_nulls, erase_chunk

FORMATS = "parquet", "arrow", "csv", "jsonl"


def write(table: pa.Table, path: Path, rows_per_batch: int = 1000, **options: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=rows_per_batch, **options)
    elif path.suffix == ".arrow":
        with pa.ipc.new_file(path, table.schema) as out:
            out.write_table(table, rows_per_batch)
    elif path.suffix == ".csv":
        pa.csv.write_csv(table, path)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    return path


class InputTest(JobTest):
    def read(self, *arguments: object, output: str = "parquet") -> pa.Table:
        return self.rows("shuffle", *arguments, "--partitions", 1, "--format", output).sort_by("k")


class SelectionTest(InputTest):
    TABLE = pa.table({"k": range(12), "c0": [None, "a", "b"] * 4, "Other Name": [k * k for k in range(12)]})

    def test_columns_come_in_their_order_and_the_condition_may_use_others(self) -> None:
        for kind in FORMATS:
            path = write(self.TABLE, self.folder / f"in.{kind}", 5)
            chosen = ["--columns", "C0,k", "--where", "\"other name\" > 10 AND (c0 IS NULL OR c0.upper() = 'A') -- why"]
            for job in ["shuffle", "--workers", 2], ["sort"], ["sort", "--workers", 2], ["sort", "--limit", 99]:
                for files in (1, 2) if job[0] == "sort" else (2,):
                    with self.subTest(kind=kind, job=job, files=files):
                        got = self.rows(*job, path, "--by", "k", *chosen, "--partitions", files, "--format", "parquet")
                        self.assertEqual(list(got.sort_by("k").to_pydict().items()),
                                         [("c0", ["a", None, "a", None, "a"]), ("k", [4, 6, 7, 9, 10])])
            self.assertEqual(self.read(path, "--where", "false").num_rows, 0)

    def test_csv_written_as_csv_is_tested_by_value_and_keeps_its_text(self) -> None:
        (self.folder / "in.csv").write_text("k,price,mark\n1,9.50,1\n2,10.0,1\n")
        self.succeeds("shuffle", self.folder / "in.csv", "--partitions", 1, "--columns", "price", "--where", "price > 9.9")
        self.assertEqual((self.out / "part-00000.csv").read_text(), "price\n10.0\n")

    def test_a_column_that_is_left_out_still_shows_how_numbers_are_written(self) -> None:
        (self.folder / "in.csv").write_text('k,other\n1.500,"1.234,50"\n')
        self.assertEqual(self.read(self.folder / "in.csv", "--columns", "k")["k"].to_pylist(), [1500])

    def test_skipped_columns_and_row_groups_are_not_read(self) -> None:
        path = write(self.TABLE, self.folder / "in.parquet", 4, write_page_checksum=True)
        for group, column in (0, 0), (0, 2), (2, 0), (2, 2), (1, 1):
            erase_chunk(path, group, column)
        got = self.read(path, "--columns", "k", "--where", 'k > 4 AND "Other Name" < 49', "--workers", 2)
        self.assertEqual(got.to_pydict(), {"k": [5, 6]})

    def test_a_wrong_null_count_hides_no_row(self) -> None:
        for claim, condition, expected in (0, "c0 IS NULL", [0, 3, 6, 9]), (None, "c0 = 'a'", [1, 4, 7, 10]):
            path = write(self.TABLE, self.folder / "in.parquet", 6)
            claim_nulls(path, 1, 1, claim)
            self.assertEqual(self.read(path, "--where", condition, "--columns", "k")["k"].to_pylist(), expected)

    def test_skipped_folders_are_not_opened(self) -> None:
        for kind in FORMATS:
            root = self.folder / kind
            for day in 1, 2:
                write(self.TABLE, root / f"day=2024-01-0{day}/n={day * 5}/part.{kind}")
            (root / "day=2024-01-03/n=x").mkdir(parents=True)
            (root / f"day=2024-01-03/n=x/part.{kind}").write_text("PAR1")
            with self.subTest(kind=kind):
                got = self.read(root, "--columns", "k,day", "--where",
                                "(day = '2024-01-01' AND k = 1) OR (day < current_date AND n = '10' AND k > 10)")
                self.assertEqual(got.to_pydict(), {"k": [1, 11], "day": [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]})
                self.assertEqual(self.read(root, "--where", "day < '2000-01-01'").num_rows, 0)
                only_folders = self.rows("shuffle", root, "--partitions", 1, "--columns", "n", "--where", "n = '5'", "--format", "parquet")
                self.assertEqual([str(n) for n in only_folders["n"].to_pylist()], ["5"] * 12)

    def test_a_folder_does_not_speak_for_a_column_that_the_files_hold(self) -> None:
        for k in 1, 2:
            write(self.TABLE, self.folder / f"in/k={k}/part.parquet")
        self.assertEqual(self.read(self.folder / "in", "--where", "k = 2")["k"].to_pylist(), [2, 2])

    def test_what_cannot_work_is_refused(self) -> None:
        for kind in "parquet", "arrow":
            job = ["shuffle", write(self.TABLE, self.folder / f"in.{kind}"), "--partitions", 1]
            self.refused([*job, "--where", "kk = 1"], "did you mean 'k'")
            self.refused([*job, "--where", "nosuch(k)"], "--where", "nosuch")
        self.refused([*job, "--columns", "c0", "--by", "k"], "add it to --columns")
        self.refused([*job, "--columns", "k,K"], "twice")
        for condition in "k >", "true LIMIT 1", "true; SELECT 1", "true) OR (true", "random() < 0.5", "k IN (SELECT 1)", "count(*) > 1":
            self.refused([*job, "--where", condition], "--where")


class UnionTest(InputTest):
    def test_missing_columns_are_null_and_types_widen_at_any_depth(self) -> None:
        one = pa.table({
            "k": pa.array([1], pa.int8()), "gone": ["a"], "price": pa.array([Decimal("99.5")]), "f": pa.array([7]),
            "s": pa.array([{"a": 1, "l": [{"x": 1}]}]), "m": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int16())),
            "tag": pa.array(["t"]).dictionary_encode(), "nested": [{"p": [1]}]})
        two = pa.table({
            "S": pa.array([{"l": [{"y": "n", "x": 0.5}], "b": True}, None]), "k": pa.array([2, 2**31], pa.uint32()),
            "price": pa.array([Decimal("0.125"), None]), "f": [0.5, None], "m": pa.array([None, [("b", 2**40)]], pa.map_(pa.string(), pa.int64())),
            "at": pa.array([1, 2], pa.timestamp("us", "Asia/Tokyo"))})
        for kind in "parquet", "arrow":
            with self.subTest(kind=kind):
                paths = write(one, self.folder / f"1.{kind}"), write(two, self.folder / f"2.{kind}")
                self.refused(["shuffle", *paths, "--partitions", 1], "--union-by-name")
                self.refused(["shuffle", *paths, "--partitions", 1, "--columns", "k"], "'k'", "--union-by-name")
                got = self.read(*paths, "--union-by-name", "--workers", 2, output=kind)
                self.assertEqual(got["at"].type, two["at"].type)
                self.assertEqual(got.drop_columns("at").to_pydict(), {
                    "k": [1, 2, 2**31], "gone": ["a", None, None], "price": [Decimal("99.5"), Decimal("0.125"), None],
                    "f": [7, 0.5, None], "m": [[("a", 1)], None, [("b", 2**40)]], "tag": ["t", None, None],
                    "s": [{"a": 1, "l": [{"x": 1, "y": None}], "b": None}, {"a": None, "l": [{"x": 0.5, "y": "n"}], "b": True}, None],
                    "nested": [{"p": [1]}, None, None]})
                self.assertEqual(self.read(*paths, "--union-by-name", "--where", "s.b AND gone IS NULL")["k"].to_pylist(), [2])

    def test_sql_reads_each_file_in_its_own_type(self) -> None:
        for i, price in enumerate(["99.5", "0.25", "7"]):
            write(pa.table({"k": [i], "price": [Decimal(price)]}), self.folder / f"in/{i}.parquet")
        (self.folder / "job.sql").write_text("SELECT price FROM t ORDER BY k;")
        got = self.rows("sql", self.folder / "job.sql", "--table", f"t={self.folder / 'in'}", "--union-by-name")
        self.assertEqual(got["price"].to_pylist(), [Decimal("99.5"), Decimal("0.25"), 7])

    def test_a_clash_or_a_value_that_would_change_is_refused_by_column_and_file(self) -> None:
        for kind in "parquet", "arrow":
            floats = write(pa.table({"k": [1], "v": [{"x": 0.5}]}), self.folder / f"floats.{kind}")
            for value in "a", 2**53 + 1:
                with self.subTest(kind=kind, value=value):
                    other = write(pa.table({"k": [2], "v": [{"x": value}]}), self.folder / f"other.{kind}")
                    self.refused(["shuffle", floats, other, "--partitions", 1, "--union-by-name"], "'v'", str(other))
                    self.assertEqual(self.read(floats, other, "--columns", "k")["k"].to_pylist(), [1, 2])

    def test_csv_files_meet_exactly(self) -> None:
        (self.folder / "in/day=2").mkdir(parents=True)
        (self.folder / "in/a.csv").write_text("k,amount\n1,9007199254740993\n")
        (self.folder / "in/day=2/b.csv").write_text("note;AMOUNT;k\nx;0.10;2\n")
        self.refused(["shuffle", self.folder / "in", "--partitions", 1], "--union-by-name")
        self.assertEqual(self.read(self.folder / "in", "--union-by-name", "--workers", 2).to_pydict(), {
            "k": [1, 2], "amount": [9007199254740993, Decimal("0.10")], "note": [None, "x"], "day": [None, 2]})


class SharedFileTest(InputTest):
    def shares(self) -> list[int]:
        return json.loads((self.folder / "summary.json").read_text())["rowsReadByWorker"]

    def shared(self, path: Path, *flags: object) -> pa.Table:
        return self.read(path, "--workers", 3, "--summary", self.folder / "summary.json", *flags)

    def test_every_worker_reads_a_part_of_one_file(self) -> None:
        table = pa.table({"k": range(30_000), "text": [f"{k:060}x" for k in range(30_000)]})
        for kind in "csv", "jsonl", "arrow":
            with self.subTest(kind=kind):
                path = write(table, self.folder / f"in.{kind}")
                self.assertEqual(self.shared(path, "--where", "k % 2 = 0").to_pylist(), table.to_pylist()[::2])
                self.assertEqual(sum(self.shares()), 30_000)
                self.assertGreater(min(self.shares()), 6000)
                (self.folder / "job.sql").write_text(
                    "-- exchange: gather\nCREATE VIEW s AS SELECT k FROM t;\nSELECT count(*) n, sum(k)::BIGINT k FROM s;")
                got = self.rows("sql", self.folder / "job.sql", "--table", f"t={path}", "--workers", 3, "--format", "parquet")
                self.assertEqual(got.to_pylist(), [{"n": 30_000, "k": sum(range(30_000))}])

    def test_a_quoted_line_break_is_never_a_rows_end(self) -> None:
        for seed, line_end in enumerate(["\n", "\r\n"]):
            chance = random.Random(seed)
            # Each of these lines could be a row, and one field is longer than a range.
            texts = ["\ufeff" + "".join(chance.choices([f"7,x{line_end}", '8,"y"\n', '"', "z"], k=chance.randrange(60))) for _ in range(8000)]
            texts[3000] = "9,w\n" * 150_000
            rows = [{"text": text, "k": k} for k, text in enumerate(texts)]
            with open(self.folder / "in.csv", "w", newline="") as out:
                writer = csv.DictWriter(out, ["text", "k"], lineterminator=line_end)
                writer.writeheader()
                writer.writerows(rows)
            with self.subTest(seed=seed):
                self.assertTrue(self.shared(self.folder / "in.csv").to_pylist() == rows)
                self.assertGreater(min(self.shares()), 0)

    def test_a_late_bad_line_or_foreign_byte_is_handled_as_in_a_small_file(self) -> None:
        start = b"k,text\n" + b"".join(b"%d,%s\n" % (k, b"x" * 50) for k in range(20_000))
        (self.folder / "in.csv").write_bytes(start + b"1,2,3\n")
        self.refused(["shuffle", self.folder / "in.csv", "--partitions", 1, "--workers", 3], "Line 20002")
        for last, text in (b"caf\xe9", "café"), (b'"a\\"b"', 'a"b'), (b"c:\\x", "c:\\x"):
            (self.folder / "in.csv").write_bytes(start + b"20000," + last + b"\n")
            got = self.shared(self.folder / "in.csv")
            self.assertEqual((got["k"].to_pylist(), got["text"][-1].as_py()), (list(range(20_001)), text))


class OtherInputTest(InputTest):
    def test_standard_input_serves_all_the_workers(self) -> None:
        table = pa.table({"k": range(1000)})
        stream = io.BytesIO()
        with pa.ipc.new_stream(stream, table.schema) as out:
            out.write_table(table)
        command = [LAUNCHER, "shuffle", "-", "--partitions", "2", "--workers", "2", "--out", self.out]
        empty = subprocess.run(command, input=b"", capture_output=True, timeout=TIMEOUT_SECONDS)
        self.assertEqual((empty.returncode, b"standard input is empty" in empty.stderr), (2, True), empty.stderr)
        subprocess.run(command, input=stream.getvalue(), check=True, capture_output=True, timeout=TIMEOUT_SECONDS)
        self.assertEqual(pa.concat_tables(read_parts(self.out)).sort_by("k"), table)

    def test_csv_flags_for_one_table_take_the_place_of_those_for_all(self) -> None:
        (self.folder / "a.csv").write_text("id,v\n7,NA\n")
        (self.folder / "b.csv").write_text("7=NA=12\n")
        (self.folder / "job.sql").write_text("SELECT * FROM a, b;")
        job = ["sql", self.folder / "job.sql", "--table", f"a={self.folder / 'a.csv'}", "--table", f"b={self.folder / 'b.csv'}"]
        got = self.rows(*job, "--format", "parquet", "--null", "NA", "--header", "--csv", "B:no-header", "--csv", "b:delimiter==",
                        "--csv", "b:types=column2=VARCHAR")
        self.assertEqual(got.to_pylist(), [{"id": 7, "v": None, "column0": 7, "column1": None, "column2": "12"}])
        self.refused([*job, "--csv", "c:header"], "'c'")
        self.refused([*job, "--csv", "b:nosuch"], "nosuch")


if __name__ == "__main__":
    unittest.main()
