"""Partitioned output, size limits, JSON Lines, standard output and the summary, as pyarrow and Python read them."""
import csv
import datetime
import decimal
import gzip
import io
import json
import os
import random
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from harness import LAUNCHER, TIMEOUT_SECONDS, JobTest, read_part, tailrace

AWKWARD = ["a", "A", "a/b", "../up", "..", ".", "/", "50%", "%2F", "a=b", "", None, "NULL", " x ", "a+b", "é漢😀", "line\nbreak",
           "nul\0", "*?[{'\"\\:#^", "_x"]


def files(folder: Path) -> list[Path]:
    return sorted(folder.rglob("part-*"))


def read_hive(folder: Path, schema: pa.Schema, by: list[str], kind: str = "parquet") -> pa.Table:
    partitioning = ds.partitioning(pa.schema([schema.field(name) for name in by]), flavor="hive")
    return ds.dataset(folder, format=kind, partitioning=partitioning).to_table().select(schema.names)


def ids_in(path: Path) -> list[int]:
    if path.suffix in (".parquet", ".arrow", ".arrows"):
        return read_part(path)["id"].to_pylist()
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    rows = csv.DictReader(io.StringIO(text)) if ".csv" in path.name else map(json.loads, text.splitlines())
    return [int(row["id"]) for row in rows]


class OutputTest(JobTest):
    def given(self, table: pa.Table, name: str = "in.parquet", **options: object) -> Path:
        path = self.folder / name
        if path.suffix == ".parquet":
            pq.write_table(table, path, **options)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table, max_chunksize=5000)
        return path

    def job(self, text: str) -> Path:
        path = self.folder / "job.sql"
        path.write_text(text)
        return path


class PartitionByTest(OutputTest):
    def test_any_text_has_one_file_in_a_folder_of_its_own(self) -> None:
        table = pa.table({"id": range(2000), "_k": AWKWARD * 100})
        parquet = self.given(table, row_group_size=300)
        arrow = self.given(table.set_column(1, "_k", table["_k"].dictionary_encode()), "in.arrow")
        staged = self.job("-- exchange: hash(id)\nCREATE VIEW spread AS SELECT * FROM t;")
        for command, kind in [(["shuffle", parquet], "parquet"), (["shuffle", arrow], "arrow"),
                              (["shuffle", parquet, "--by", "id"], "parquet"), (["sort", parquet, "--by", "id"], "parquet"),
                              (["sql", staged, "--table", f"t={parquet}"], "parquet")]:
            with self.subTest(command=command):
                outcome = self.succeeds(*command, "--partition-by", "_k", "--workers", 3)
                self.assertEqual(read_hive(self.out, table.schema, ["_k"], kind).sort_by("id"), table)
                self.assertEqual([path.parent.parent for path in files(self.out)], [self.out] * len(AWKWARD))
                self.assertEqual(read_part(files(self.out)[0]).column_names, ["id"])
                self.assertIn("Spark refuses", outcome.err)
        self.assertCountEqual(os.listdir(self.folder), ["in.parquet", "in.arrow", "job.sql", "out"])

    def test_typed_values_read_back_from_nested_folders(self) -> None:
        moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 250000)
        table = pa.table({
            "id": [0, 1, 2], "flag": [True, False, None], "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
            "day": [datetime.date(2024, 2, 29), datetime.date(1, 1, 1), None], "at": [moment, moment.replace(microsecond=0), None],
            "zoned": pa.array([moment, None, moment], pa.timestamp("us", "UTC")), "ratio": [0.1, -1e300, None],
            "price": [decimal.Decimal("-0.50"), decimal.Decimal("12.25"), None],
            "kind": pa.DictionaryArray.from_arrays([1, 0, 1], ["z", "a"], ordered=True)})
        by = table.column_names[1:-1]
        for name in "in.parquet", "in.arrow":
            self.succeeds("shuffle", self.given(table, name), "--partition-by", ",".join(by), "--format", "parquet")
            # pyarrow takes no decimal from a folder's name.
            found = read_hive(self.out, table.schema.set(7, pa.field("price", pa.string())), by).sort_by("id")
            self.assertEqual(found.drop_columns("price").to_pylist(), table.drop_columns("price").to_pylist())
            self.assertEqual(found["price"].to_pylist(), ["-0.50", "12.25", None])

    def test_a_month_of_drifting_json_lines_becomes_a_data_set_by_day(self) -> None:
        """DRIFT_COPY may name a folder in which to keep the result, for other readers."""
        exports = self.folder / "exports"
        exports.mkdir()
        expected = []
        for day in range(1, 31):
            rows = [{"id": 2**53 + day * 100 + i, "day": f"2024-04-{day:02}", "amount": i + (0.25 if day > 10 else 0),
                     "user": {"name": f"u{i}"} | ({"tier": i % 3} if day > 20 else {})} | ({"coupon": "x"} if day % 7 == 0 else {})
                    for i in range(40)]
            (exports / f"{day:02}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            expected += [(row["id"], row["day"], row["amount"], row["user"]["name"], row["user"].get("tier"), row.get("coupon"))
                         for row in rows]
        command = ["shuffle", exports, "--union-by-name", "--partition-by", "day", "--workers", 2]
        for kind in "jsonl", "parquet":
            self.succeeds(*command, "--format", kind)
            self.assertEqual([path.parent.name for path in files(self.out)], [f"day=2024-04-{day:02}" for day in range(1, 31)])
        found = ds.dataset(self.out, partitioning="hive").to_table().sort_by("id").to_pylist()
        self.assertEqual([(row["id"], row["day"], row["amount"], row["user"]["name"], row["user"]["tier"], row["coupon"])
                          for row in found], expected)
        outcome = tailrace("sql", self.job(f"""SELECT id, day, amount::DOUBLE, "user".name, "user".tier, coupon
            FROM read_parquet('{self.out}/*/*.parquet', hive_partitioning = true) ORDER BY id;"""))
        self.assertEqual([(int(a), b, float(c), d, int(e) if e else None, f or None)
                          for a, b, c, d, e, f in list(csv.reader(io.StringIO(outcome.out)))[1:]], expected, outcome.err)
        if "DRIFT_COPY" in os.environ:
            shutil.copytree(self.out, os.environ["DRIFT_COPY"])

    def test_a_hot_value_is_shared_and_stays_in_order_in_a_sort(self) -> None:
        count = 400_000
        ids = list(range(count))
        random.Random(1).shuffle(ids)
        table = pa.table({"id": ids, "k": ["m" if i % 10 else f"{'az'[i % 20 // 10]}{i % 70}" for i in range(count)]})
        source = self.given(table, row_group_size=50_000)
        for command in ["shuffle", source], ["sort", source, "--by", "id:desc"]:
            self.succeeds(*command, "--partition-by", "k", "--workers", 2, "--threads", 2)
            self.assertEqual(read_hive(self.out, table.schema, ["k"]).sort_by("id"), table.sort_by("id"))
            for folder in self.out.glob("k=*"):
                self.assertEqual(len(files(folder)), 2 if folder.name == "k=m" else 1, folder.name)
                if command[0] == "sort":
                    found = [each for path in files(folder) for each in ids_in(path)]
                    self.assertEqual(found, sorted(found, reverse=True))
            self.assertLess(max(len(ids_in(path)) for path in files(self.out)), 0.7 * count)

    def test_a_key_has_the_same_file_number_in_every_folder(self) -> None:
        source = self.given(pa.table({"id": range(300), "k": [i % 3 for i in range(300)]}))
        self.succeeds("shuffle", source, "--by", "id", "--partitions", 4)
        expected = {each: path.name for path in files(self.out) for each in ids_in(path)}
        self.succeeds("shuffle", source, "--by", "id", "--partitions", 4, "--partition-by", "k", "--workers", 2)
        self.assertEqual({each: path.name for path in files(self.out) for each in ids_in(path)}, expected)

    def test_a_query_keeps_its_order_in_each_folder_when_grouping_spills(self) -> None:
        job = self.job("SELECT i AS id, i % 3 AS k, repeat('x', 200) AS pad FROM range(200000) t(i) ORDER BY i DESC;")
        self.succeeds("sql", job, "--partition-by", "k", "--memory", "128M")
        for k in range(3):
            self.assertEqual([each for path in files(self.out / f"k={k}") for each in ids_in(path)],
                             [i for i in reversed(range(200_000)) if i % 3 == k])

    def test_a_limit_is_taken_before_the_rows_go_to_their_folders(self) -> None:
        source = self.given(pa.table({"id": range(100), "k": [i % 2 for i in range(100)]}))
        self.succeeds("sort", source, "--by", "id:desc", "--limit", 4, "--partition-by", "k", "--workers", 2)
        self.assertEqual([ids_in(path) for path in files(self.out)], [[98, 96], [99, 97]])

    def test_overwrite_replaces_every_folder_and_deletes_nothing_else(self) -> None:
        self.succeeds("shuffle", self.given(pa.table({"id": [1, 2], "k": ["a", "b"]})), "--partition-by", "k")
        source = self.given(pa.table({"id": [3], "k": ["b"]}))
        self.succeeds("shuffle", source, "--partition-by", "k")
        self.assertEqual([(path.parent.name, ids_in(path)) for path in files(self.out)], [("k=b", [3])])
        (self.out / "k=b/notes.txt").write_text("mine")
        self.assertIn("deletes nothing else", self.attempt("shuffle", source, "--partition-by", "k").err)
        self.assertEqual((self.out / "k=b/notes.txt").read_text(), "mine")

    def test_what_cannot_name_a_folder_is_refused(self) -> None:
        source = self.given(pa.table({"id": [1], "list": [[1]], "long": ["x" * 300]}))
        for columns, phrase in [("list", "cannot name a folder"), ("long", "over 255 bytes"), ("id,ID", "twice"),
                                ("idd", "did you mean 'id'")]:
            self.refused(["shuffle", source, "--partition-by", columns], phrase)
        self.refused(["shuffle", self.given(pa.table({"id": [1]})), "--partition-by", "id"], "leaves none")
        self.refused(["shuffle", source], "needs --partitions")
        self.refused(["shuffle", source, "--by", "id", "--max-file-size", "1M"], "needs --partitions")

    def test_many_values_need_few_descriptors(self) -> None:
        """PARTITION_VALUES=10000 is the full size."""
        values = int(os.environ.get("PARTITION_VALUES", 400))
        count = values * 100
        noise = random.Random(2)
        table = pa.table({"id": range(count), "k": [0 if i % 7 == 0 else i // 7 % values for i in range(count)],
                          "pad": [noise.randbytes(20).hex() for _ in range(count)]})
        run = subprocess.run(
            [LAUNCHER, "shuffle", self.given(table), "--partition-by", "k", "--max-file-size", "100K", "--memory", "1G",
             "--workers", "2", "--out", self.out], capture_output=True, text=True, timeout=TIMEOUT_SECONDS,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(len(list(self.out.glob("k=*"))), values)
        self.assertLessEqual(max(path.stat().st_size for path in files(self.out)), 1.2 * 100 * 1024)
        self.assertEqual(read_hive(self.out, table.schema, ["k"]).sort_by("id"), table)


class MaxFileSizeTest(OutputTest):
    def test_files_stay_near_the_limit_when_rows_stop_compressing(self) -> None:
        noise = random.Random(3)
        pads = ["x" if i < 20_000 or i > 22_000 else noise.randbytes(noise.choice([5, 200])).hex() for i in range(30_000)]
        table = pa.table({"id": range(len(pads)), "pad": pads})
        source = self.given(table)
        limit = 64 * 1024
        for kind, codec in [("parquet", "zstd"), ("csv", "none"), ("csv", "gzip"), ("jsonl", "gzip"), ("arrow", "none"),
                            ("arrows", "zstd")]:
            with self.subTest(kind=kind, codec=codec):
                self.succeeds("sort", source, "--by", "id", "--max-file-size", "64K", "--format", kind,
                              "--output-compression", codec)
                parts = files(self.out)
                self.assertEqual([path.name[:15] for path in parts], [f"part-00000-{i:04}" for i in range(len(parts))])
                self.assertEqual([each for path in parts for each in ids_in(path)], list(range(len(pads))))
                self.assertLessEqual(max(path.stat().st_size for path in parts), 1.2 * limit)
                self.assertGreater(min(path.stat().st_size for path in parts[:-1]), 0.7 * limit)

    def test_a_file_of_several_segments_keeps_types_categories_and_statistics(self) -> None:
        count = 260_000
        kinds = pa.DictionaryArray.from_arrays(pa.array([i // 130_000 for i in range(count)], pa.int8()), ["z", "a", "m"], ordered=True)
        table = pa.table({"id": range(count), "kind": kinds, "wait": pa.array(range(count), pa.duration("ms")),
                          "list": [[i] for i in range(count)]})
        source = self.given(table)
        self.succeeds("sort", source, "--by", "id")
        plain = read_part(files(self.out)[0])
        self.succeeds("sort", source, "--by", "id", "--max-file-size", "1G")
        (joined,) = files(self.out)
        self.assertGreater(pq.ParquetFile(joined).num_row_groups, 1)
        self.assertTrue(read_part(joined).equals(plain, check_metadata=True))
        outcome = tailrace("sql", self.job("SELECT id, kind FROM t WHERE id = 250000 AND kind = 'a';"), "--table", f"t={joined}")
        self.assertEqual(outcome.out.split(), ["id,kind", "250000,a"], outcome.err)

    def test_a_query_gives_the_same_file_with_a_limit_as_without(self) -> None:
        job = self.job("""SELECT 12345678901234567890123::HUGEINT AS h, TIMETZ '01:02:03+04' AS t, '0101'::BIT AS b,
            [INTERVAL 3 DAY] AS i, 'b'::ENUM('a', 'b') AS e, '00000000-0000-0000-0000-000000000001'::UUID AS u,
            '{"a": 1}'::JSON AS j, MAP {1: 'x'} AS m, TIMESTAMPTZ '2020-01-01' AS z, NULL AS n, 1 AS "H";""")
        for kind in "parquet", "csv", "jsonl":
            self.succeeds("sql", job, "--format", kind)
            read = read_part if kind == "parquet" else Path.read_text
            plain = read(files(self.out)[0])
            self.succeeds("sql", job, "--format", kind, "--max-file-size", "1M")
            self.assertEqual(read(files(self.out)[0]), plain)

    def test_a_small_input_is_compacted_into_one_file_and_no_rows_still_give_the_schema(self) -> None:
        table = pa.table({"id": range(1000)})
        for rows in table, table.slice(0, 0):
            for kind in "parquet", "arrow", "csv", "jsonl":
                self.succeeds("shuffle", self.given(rows, row_group_size=100), "--max-file-size", "1M", "--workers", 3,
                              "--format", kind, "--output-compression", "none" if kind == "arrow" else "gzip")
                self.assertEqual([sorted(ids_in(path)) for path in files(self.out)], [rows["id"].to_pylist()])

    def test_a_row_over_the_limit_gets_a_file_of_its_own(self) -> None:
        source = self.given(pa.table({"id": [0, 1, 2], "pad": ["a", "b" * 5000, "c"]}))
        outcome = self.succeeds("sort", source, "--by", "id", "--max-file-size", "1K", "--format", "csv")
        self.assertEqual([ids_in(path) for path in files(self.out)], [[0], [1], [2]])
        self.assertIn("larger than --max-file-size", outcome.err)


class JsonLinesOutputTest(OutputTest):
    def test_values_are_exact(self) -> None:
        fraction = decimal.Decimal("-0.12345678901234567890")
        table = pa.table({
            "id": pa.array([2**64 - 1, None], pa.uint64()), "te\"xt": ["a\n\"\\\0é😀", ""], "ratio": [0.1, 1e300],
            "long": [decimal.Decimal("12345678901234567890.123456789"), None],
            "nested": pa.array([{"a": [fraction]}, None], pa.struct([("a", pa.list_(pa.decimal128(20, 20)))])),
            "day": [datetime.date(2024, 2, 29), None]})
        expected = table.to_pylist()
        expected[0] |= {"day": "2024-02-29", "ratio": decimal.Decimal("0.1")}
        expected[1] |= {"ratio": decimal.Decimal("1e300")}
        for name in "in.parquet", "in.arrow":
            self.succeeds("sort", self.given(table, name), "--by", "id", "--format", "jsonl")
            lines = (self.out / "part-00000.jsonl").read_text().splitlines()
            self.assertEqual([json.loads(line, parse_float=decimal.Decimal) for line in lines], expected)


class StandardOutputTest(OutputTest):
    def piped(self, *arguments: object) -> subprocess.CompletedProcess:
        return subprocess.run([LAUNCHER, *map(str, arguments), "--out", "-"], capture_output=True, timeout=TIMEOUT_SECONDS)

    def test_python_reads_a_result_from_the_pipe(self) -> None:
        table = pa.table({"id": range(50_000), "text": [str(i) for i in range(50_000)]})
        source = self.given(table, row_group_size=10_000)
        run = self.piped("sort", source, "--by", "id", "--format", "arrows", "--workers", 2)
        self.assertEqual(pa.ipc.open_stream(run.stdout).read_all(), table, run.stderr)
        run = self.piped("shuffle", source, "--workers", 2)
        self.assertEqual(pq.read_table(pa.BufferReader(run.stdout)).sort_by("id"), table, run.stderr)
        staged = self.job("-- exchange: hash(id)\nCREATE VIEW spread AS SELECT * FROM t;")
        outcome = tailrace("sql", staged, "--table", f"t={source}", "--workers", 2, "--format", "jsonl", "--out", "-")
        self.assertEqual(sorted(json.loads(line)["id"] for line in outcome.out.splitlines()), list(range(50_000)), outcome.err)

    def test_a_failed_job_leaves_a_stream_that_cannot_be_read(self) -> None:
        job = self.job("SELECT CASE WHEN i < 900000 THEN i ELSE error('stop') END AS id FROM range(1000000) t(i);")
        run = self.piped("sql", job, "--format", "arrows", "--threads", 1)
        self.assertNotEqual(run.returncode, 0)
        self.assertGreater(len(run.stdout), 100_000)
        with self.assertRaises((OSError, pa.ArrowInvalid)):
            pa.ipc.open_stream(run.stdout).read_all()

    def test_a_stream_takes_one_file(self) -> None:
        source = self.given(pa.table({"id": [1], "k": [1]}))
        for flags in ["--partitions", 2], ["--partition-by", "k"], ["--max-file-size", "1M"], ["--summary", "-"]:
            outcome = tailrace("shuffle", source, *flags, "--format", "csv", "--out", "-")
            self.assertEqual((outcome.status, outcome.out), (2, ""), outcome.err)


class SummaryTest(OutputTest):
    def test_it_describes_the_files_that_are_there(self) -> None:
        source = self.given(pa.table({"id": range(1000), "k": ["a/b", "c"] * 500}), row_group_size=250)
        outcome = self.succeeds("shuffle", source, "--partition-by", "k", "--workers", 2, "--summary", "-")
        summary = json.loads(outcome.out)
        on_disk = [{"path": str(path), "rows": 500, "bytes": path.stat().st_size} for path in files(self.out)]
        self.assertEqual(summary["files"], on_disk)
        self.assertEqual((summary["rows"], summary["bytes"]), (1000, sum(file["bytes"] for file in on_disk)))
        self.assertEqual(summary["columns"], [{"name": "id", "type": "BIGINT"}, {"name": "k", "type": "VARCHAR"}])
        self.assertEqual(summary["notes"], ["Key k is VARCHAR."])
        self.assertEqual(summary["rowsReadByWorker"], [500, 500])

    def test_a_printed_result_has_one_and_a_failed_job_none(self) -> None:
        path = self.folder / "reports/summary.json"
        self.assertNotEqual(tailrace("sql", self.job("SELECT error('stop');"), "--summary", path).status, 0)
        self.assertFalse(path.exists())
        tailrace("sql", self.job("SELECT i FROM range(3) t(i);"), "--summary", path)
        summary = json.loads(path.read_text())
        self.assertEqual((summary["rows"], summary["files"], summary["columns"]), (3, [], [{"name": "i", "type": "BIGINT"}]))


if __name__ == "__main__":
    unittest.main()
