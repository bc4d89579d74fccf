"""Input from a real S3 server, through a proxy that counts, breaks and delays the requests."""
import datetime as dt
import gzip
import io
import json
import random
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from harness import read_parts
from parquet_faults import chunk_range, claim_nulls, flip_bit
from s3_harness import SECRET_KEY, Request, S3Test, free_ports


def encoded(table: pa.Table, kind: str, **options: object) -> bytes:
    out = io.BytesIO()
    if kind == "parquet":
        pq.write_table(table, out, row_group_size=2000, **options)
    elif kind == "arrow":
        with pa.ipc.new_file(out, table.schema) as writer:
            writer.write_table(table, 2000)
    elif kind.startswith("csv"):
        pa.csv.write_csv(table, out)
    else:
        out.write("".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode())
    return gzip.compress(out.getvalue()) if kind.endswith(".gz") else out.getvalue()


def noise(rows: int, width: int = 40) -> pa.Table:
    chance = random.Random(rows)
    return pa.table({"k": range(rows), "text": ["x" + chance.randbytes(width).hex() for _ in range(rows)]})


class S3InputTest(S3Test):
    def put(self, key: str, content: bytes) -> str:
        self.s3.put(f"{self.root}/{key}", content)
        return f"{self.url}/{key}"

    def result(self, *arguments: object) -> pa.Table:
        self.command(*arguments, "--format", "parquet", "--out", self.out, "--overwrite")
        return pa.concat_tables(read_parts(self.out))

    def sql(self, text: str, **tables: str) -> list[object]:
        (self.folder / "job.sql").write_text(text + ";")
        return ["sql", self.folder / "job.sql", *(f"--table={name}={url}" for name, url in tables.items())]

    def test_every_format_is_exact_when_a_tenth_of_the_requests_fail(self) -> None:
        table = noise(10_000)
        urls = {kind.replace(".", "_"): self.put(f"in.{kind}", encoded(table, kind))
                for kind in ("parquet", "arrow", "csv", "csv.gz", "jsonl", "jsonl.gz")}
        self.proxy.fault_rate = 0.1
        union = " UNION ALL ".join(f"FROM {name}" for name in urls)
        got = self.result(*self.sql(f"-- exchange: gather\nCREATE VIEW s AS {union};\nFROM s ORDER BY k", **urls), "--workers", 2)
        self.assertTrue(got.to_pylist() == [row for row in table.to_pylist() for _ in urls])
        for name in "parquet", "csv":
            self.assertEqual(self.result("sort", urls[name], "--by", "k", "--partitions", 2, "--workers", 2), table)
        self.assertGreater(self.proxy.faults, 3)

    def test_only_the_needed_columns_row_groups_and_folders_are_fetched(self) -> None:
        table = noise(40_000)
        table = table.append_column("more", table["text"])
        content = encoded(table, "parquet")
        self.put("t/day=2024-01-01/a.parquet", content)
        self.put("t/day=2024-01-02/b.parquet", content)
        condition = "day = '2024-01-02' AND k >= 10000 AND k < 14000"
        for job in (["shuffle", f"{self.url}/t", "--partitions", 1, "--columns", "text", "--where", condition],
                    self.sql(f"SELECT text FROM t WHERE {condition}", t=f"{self.url}/t")):
            self.proxy.bytes_down = 0
            self.assertEqual(sorted(self.result(*job)["text"].to_pylist()), sorted(table["text"][10_000:14_000].to_pylist()))
            self.assertLess(self.proxy.bytes_down, len(content) / 10)
            if job[0] == "shuffle":
                self.assertFalse([request for request in self.proxy.requests if "a.parquet" in request.path])

    def test_wrong_statistics_old_timestamps_and_categories_are_handled_as_on_disk(self) -> None:
        path = self.folder / "in.parquet"
        table = pa.table({"k": range(4), "n": [1, None, 3, 4], "at": [dt.datetime(9999, 1, 1)] * 4,
                          "c": pa.DictionaryArray.from_arrays([1, 1, 1, 1], ["unused", "b"], ordered=True)})
        pq.write_table(table, path, use_deprecated_int96_timestamps=True, write_page_checksum=True)
        claim_nulls(path, 0, 1, 0)
        got = self.result("sort", self.put("in.parquet", path.read_bytes()), "--by", "k", "--where", "n IS NULL")
        self.assertEqual(got.to_pylist(), table.slice(1, 1).to_pylist())
        self.assertEqual(got["c"].chunk(0).dictionary.to_pylist(), ["unused", "b"])
        flip_bit(path, chunk_range(path, 0, 0)[1] - 1)
        url = self.put("damaged.parquet", path.read_bytes())
        self.assertIn(url, self.command(*self.sql("SELECT sum(k) FROM t", t=url), status=2).err)

    def test_worker_0_lists_many_pages_for_two_processes_and_globs_work_as_on_disk(self) -> None:
        keys = [f"t/_temporary/{i}" for i in range(1010)] + ["t/n=1/.hidden.csv", "t/n=1/a.txt", "t2/n=1/a.csv"]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda key: self.put(key, b""), keys))
        self.put("t/n=1/a b+%.csv", b"k\n1\n")
        self.put("t/n=2/deep/b.csv", b"k\n2\n")
        peers = ",".join(f"127.0.0.1:{port}" for port in free_ports(2))
        job = ["sort", f"{self.url}/t/**/*.{{csv,tsv}}", "--by", "k", "--format", "parquet", "--out", self.out, "--peers", peers]
        for outcome in [self.wait(process) for process in [self.start(*job, "--rank", rank) for rank in (0, 1)]]:
            self.assertEqual(outcome.status, 0, outcome.err)
        self.assertEqual(pa.concat_tables(read_parts(self.out)).to_pydict(), {"k": [1, 2], "n": [1, 2]})
        # Once to plan, and once before the commit.
        self.assertEqual(sum("continuation-token" in request.path for request in self.proxy.requests), 2)

    def test_an_object_that_is_replaced_before_or_after_it_is_read_fails_the_job(self) -> None:
        old, new = (encoded(pa.table({"k": [k] * 10}), "parquet") for k in (1, 2))
        for moment in "read", "commit":
            url = self.put("in.parquet", old)
            was_read = threading.Event()

            def replace(request: Request) -> None:
                if request.range:
                    was_read.set()
                if was_read.is_set() and (moment == "read" or not request.range):
                    self.put("in.parquet", new)

            self.proxy.intercept = replace
            self.assertIn(f"{url} changed", self.command("shuffle", url, "--partitions", 1, "--out", self.out, status=1).err)
            self.assertFalse(self.out.exists())

    def test_a_shuffle_streams_through_a_quota_that_is_smaller_than_its_input(self) -> None:
        chance = random.Random(1)
        table = pa.table({"k": range(32_000), "blob": [chance.randbytes(2000) for _ in range(32_000)]})
        url = self.put("in.parquet", encoded(table, "parquet", compression="none", use_dictionary=False))
        temp = self.folder / "temp"
        sizes = []

        def measure(request: Request) -> None:
            try:
                sizes.append(sum(path.stat().st_blocks * 512 for path in temp.rglob("input-*")))
            except FileNotFoundError:
                pass

        self.proxy.intercept = measure
        flags = ["--spill-quota", "160M", "--temp", temp]
        self.assertEqual(self.result("shuffle", url, "--partitions", 1, *flags).sort_by("k"), table)
        self.assertTrue(8 << 20 < max(sizes) <= 41 << 20, max(sizes))
        self.assertIn("--spill-quota", self.command(*self.sql("SELECT max(blob) FROM t", t=url), *flags, status=1).err)

    def test_half_a_result_a_table_format_nothing_and_keys_in_the_path_are_refused(self) -> None:
        self.put("delta/_delta_log/0.json", b"{}")
        self.put("delta/n=1/a.csv", b"k\n1\n")
        self.put("half/_tailrace_commit-1", b"x")
        self.put("half/part-00000.csv", b"k\n1\n")
        for url, phrase in [(f"{self.url}/half", "commit has not ended"), (f"{self.url}/half/part-*", "commit has not ended"),
                            (f"{self.url}/delta", "a Delta table"), (f"{self.url}/delta/n=1/*.csv", "a Delta table"),
                            (f"{self.url}/del", "no input files"), (f"s3://key:{SECRET_KEY}@tests/x", "AWS_")]:
            self.assertIn(phrase, self.command("shuffle", url, "--partitions", 1, "--out", self.out, status=2).err)


if __name__ == "__main__":
    unittest.main()
