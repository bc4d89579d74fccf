"""Results on a real S3 server, through a proxy that fails, stalls or answers in its place. pyarrow reads them back."""
import datetime
import json
import os
import random
import threading
import unittest
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from harness import read_parts
from s3_harness import SECRET_KEY, Reply, Request, S3Test, disk_use, error, free_ports, wait_until


def completes(request: Request) -> bool:
    return request.method == "POST" and "uploadId=" in request.path


def takes_lease(request: Request) -> bool:
    return request.method == "PUT" and "_tailrace_commit" in request.path


class S3OutputTest(S3Test):
    def setUp(self) -> None:
        super().setUp()
        self.table = pa.table({"id": range(3000), "k": ["a b+c", "50%/é", None] * 1000})
        self.source = self.given(self.table)
        self.result = f"{self.root}/out"
        self.target = ["--out", f"{self.url}/out"]

    def given(self, table: pa.Table, name: str = "in.parquet") -> Path:
        pq.write_table(table, self.folder / name, row_group_size=max(1000, len(table) // 8))
        return self.folder / name

    def stored(self, kind: str = "parquet") -> pa.Table:
        return ds.dataset(self.result, filesystem=self.s3.files, format=kind, partitioning="hive").to_table().sort_by("id")

    def hold(self, matches: Callable[[Request], bool], after: int = 0) -> tuple[list[Request], threading.Event]:
        """Stalls the requests that match, but for the first `after`. Once the event is set they are refused."""
        seen: list[Request] = []
        release = threading.Event()
        self.addCleanup(release.set)

        def intercept(request: Request) -> Reply | None:
            with self.proxy.lock:
                if release.is_set() or not matches(request):
                    return None
                seen.append(request)
                if len(seen) <= after:
                    return None
            release.wait(180)
            return error(503, "SlowDown")

        self.proxy.intercept = intercept
        return seen, release

    def test_two_processes_with_no_folder_in_common_give_the_files_of_a_local_run(self) -> None:
        """LINEITEM may name TPC-H's table, in place of a small one with some of its columns."""
        noise = random.Random(1)
        source = Path(os.environ["LINEITEM"]) if "LINEITEM" in os.environ else self.given(pa.table({
            "l_orderkey": [i // 4 for i in range(40_000)], "l_linenumber": [i % 4 for i in range(40_000)],
            "l_shipdate": [datetime.date(1995, 1, 1) + datetime.timedelta(noise.randrange(999)) for _ in range(40_000)],
            "l_comment": [noise.randbytes(12).hex() for _ in range(40_000)]}))
        self.s3.put(f"{self.root}/lineitem/0.parquet", source.read_bytes())
        self.proxy.fault_rate = 0.1
        shuffle = ["shuffle", "--by", "l_orderkey", "--partitions", 5]
        peers = ",".join(f"127.0.0.1:{port}" for port in free_ports(2))
        workers = []
        for rank in range(2):
            own = self.folder / f"worker-{rank}"
            own.mkdir()
            workers.append(self.start(*shuffle, f"{self.url}/lineitem", *self.target, "--peers", peers, "--rank", rank,
                                      "--temp", own, "--summary", "-", cwd=own, TAILRACE_SECRET="made-up secret of the test's workers"))
        for outcome in [self.wait(worker) for worker in workers]:
            self.assertEqual(outcome.status, 0, outcome.err)
            self.assertNotIn(0, json.loads(outcome.out)["rowsReadByWorker"])
        self.succeeds(*shuffle, source)
        self.assertEqual(self.s3.keys(self.result), sorted(os.listdir(self.out)))
        order = [("l_orderkey", "ascending"), ("l_linenumber", "ascending")]
        for number, local in enumerate(read_parts(self.out)):
            self.assertTrue(self.stored_part(number).sort_by(order).equals(local.sort_by(order)), number)

    def test_a_listing_that_is_cut_is_asked_for_again(self) -> None:
        cut = [Reply(200, b"<ListBucketResult><Name>tes")]
        self.proxy.intercept = lambda request: cut.pop() if cut and "list-type" in request.path else None
        self.command("sort", self.source, "--by", "id", *self.target)
        self.assertEqual((cut, self.stored_part()), ([], self.table))

    def test_the_result_is_exact_when_a_tenth_of_the_requests_fail(self) -> None:
        self.proxy.fault_rate = 0.1
        summary = json.loads(self.command(
            "shuffle", self.source, "--by", "id", "--partitions", 12, "--partition-by", "k", "--workers", 2, *self.target,
            "--summary", "-").out)
        self.assertGreater(self.proxy.faults, 5)
        self.assertEqual(self.stored(), self.table)
        self.assertEqual([file["path"] for file in summary["files"]],
                         [f"{self.url}/out/{key}" for key in self.s3.keys(self.result) if key != "_SUCCESS"])
        self.assertEqual(self.s3.uploads(self.result), [])

    def test_a_file_larger_than_the_spill_quota_passes_through_it(self) -> None:
        noise = random.Random(1)
        table = pa.table({"id": range(60_000), "pad": [noise.randbytes(1500) for _ in range(60_000)]})
        source, temp = self.given(table), self.folder / "temp"
        temp.mkdir()
        used = []
        self.proxy.intercept = lambda request: used.append(disk_use(temp))
        self.command("shuffle", source, "--partitions", 1, "--temp", temp, "--spill-quota", "64M", *self.target)
        self.assertEqual(self.stored(), table)
        self.assertGreater(self.proxy.bytes_up, 80 << 20)
        self.assertTrue(8 << 20 <= max(used) <= 64 << 20, max(used))

    def test_no_part_shows_before_the_vote_and_the_marker_comes_last(self) -> None:
        job = self.folder / "job.sql"
        job.write_text("SELECT * FROM t;")
        self.command("sql", job, "--table", f"t={self.source}", "--max-file-size", "16K", "--format", "arrow", "--workers", 2,
                     *self.target)
        self.assertEqual(self.stored("arrow"), self.table)
        steps = ["part" if "partNumber=" in request.path else "complete" if completes(request) else "marker"
                 for request in self.proxy.requests
                 if "partNumber=" in request.path or completes(request) or request.path.endswith("_SUCCESS")]
        count = len(self.s3.keys(self.result)) - 1
        self.assertGreater(count, 1)
        self.assertEqual(steps, ["part"] * count + ["complete"] * count + ["marker"])

    def test_a_killed_job_shows_no_part_and_the_next_run_aborts_its_uploads(self) -> None:
        seen, release = self.hold(takes_lease)
        killed = self.start("shuffle", self.source, "--partitions", 4, *self.target)
        wait_until(lambda: seen, "the job to reach its commit")
        killed.kill()
        self.wait(killed)
        release.set()
        self.assertEqual((self.s3.keys(self.result), len(self.s3.uploads(self.result))), ([], 4))
        self.command("shuffle", self.source, "--partitions", 1, *self.target)
        self.assertEqual((self.s3.keys(self.result), self.s3.uploads(self.result)), (["_SUCCESS", "part-00000.parquet"], []))

    def test_a_commit_that_was_killed_has_no_marker_and_the_next_run_replaces_it(self) -> None:
        seen, release = self.hold(completes, after=2)
        killed = self.start("shuffle", self.source, "--partitions", 4, "--format", "csv", *self.target)
        wait_until(lambda: len(seen) == 4 and len(self.s3.keys(self.result)) == 3, "two parts and the lease")
        killed.kill()
        self.wait(killed)
        release.set()
        self.assertNotIn("_SUCCESS", self.s3.keys(self.result))
        self.command("shuffle", self.source, "--partitions", 1, *self.target)
        self.assertEqual((self.s3.keys(self.result), self.s3.uploads(self.result)), (["_SUCCESS", "part-00000.parquet"], []))

    def test_a_job_that_fails_leaves_nothing_even_in_its_commit(self) -> None:
        for fails in (lambda request: "part-00002" in request.path and "partNumber=" in request.path,
                      lambda request: request.method == "PUT" and request.path.endswith("_SUCCESS")):
            self.proxy.intercept = lambda request: error(400, "Broken") if fails(request) else None
            outcome = self.command("shuffle", self.source, "--partitions", 4, "--workers", 2, *self.target, status=1)
            self.assertIn("S3 answered Broken", outcome.err)
            self.assertEqual((self.s3.keys(self.result), self.s3.uploads(self.result)), ([], []))

    def test_an_overwrite_that_fails_before_it_replaces_a_part_keeps_the_earlier_result(self) -> None:
        shuffle = ["shuffle", self.source, "--partitions", 2, *self.target, "--overwrite"]
        self.command(*shuffle)
        self.proxy.intercept = lambda request: error(400, "InvalidPart") if completes(request) else None
        self.assertNotIn("no longer whole", self.command(*shuffle, "--format", "csv", status=1).err)
        self.assertEqual(self.s3.keys(self.result), ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"])
        self.assertEqual(self.stored(), self.table)
        self.proxy.intercept = lambda request: error(400, "InvalidPart") if completes(request) and "00001" in request.path else None
        self.assertIn("no longer whole", self.command(*shuffle, "--format", "csv", status=1).err)
        self.assertEqual((self.s3.keys(self.result), self.s3.uploads(self.result)), ([], []))

    def test_of_two_jobs_one_wins_whole(self) -> None:
        other = pa.table({"id": range(5000, 5100), "k": ["x"] * 100})
        for flags in [], ["--overwrite"]:
            both_ready = threading.Barrier(2)
            waited = []

            def race(request: Request) -> None:
                if takes_lease(request) and len(waited) < 2:
                    waited.append(request)
                    both_ready.wait(180)

            self.proxy.intercept = race
            jobs = [self.start("shuffle", source, "--partitions", files, *self.target, *flags)
                    for source, files in [(self.source, 5), (self.given(other, "other.parquet"), 3)]]
            outcomes = [self.wait(job) for job in jobs]
            self.assertCountEqual([outcome.status for outcome in outcomes], [0, 1], outcomes)
            self.assertEqual(self.stored(), self.table if outcomes[0].status == 0 else other)
            self.assertEqual([key for key in self.s3.keys(self.result) if key.startswith("_")], ["_SUCCESS"])
            self.assertEqual(self.s3.uploads(self.result), [])

    def test_overwrite_replaces_an_earlier_result_and_nothing_else(self) -> None:
        self.s3.put(f"{self.root}/outside/part-00000.parquet", b"mine")
        self.command("shuffle", self.source, "--partition-by", "k", *self.target)
        sort = ["sort", self.source, "--by", "id", *self.target]
        self.assertIn("is not empty", self.command(*sort, status=2).err)
        self.command(*sort, "--overwrite")
        self.assertEqual(self.s3.keys(self.root), ["out/_SUCCESS", "out/part-00000.parquet", "outside/part-00000.parquet"])
        self.s3.put(f"{self.result}/notes.txt", b"mine")
        self.assertIn("holds notes.txt", self.command(*sort, "--overwrite", status=2).err)
        self.assertEqual(self.stored_part(), self.table)

    def stored_part(self, number: int = 0) -> pa.Table:
        return pq.read_table(pa.BufferReader(self.s3.get(f"{self.result}/part-{number:05}.parquet")))

    def test_a_wrong_bucket_key_or_region_gets_one_sentence(self) -> None:
        def sentence(out: str, **variables: str) -> str:
            outcome = self.command("shuffle", self.source, "--partitions", 1, "--out", out, status=2, **variables)
            self.assertEqual(len(outcome.err.splitlines()), 1, outcome.err)
            return outcome.err

        self.assertIn("There is no bucket missing", sentence("s3://missing/out"))
        self.assertIn("refused the access key", sentence(f"{self.url}/out", AWS_SECRET_ACCESS_KEY=SECRET_KEY + "-wrong"))
        self.assertIn("no usable AWS credentials", sentence(f"{self.url}/out", AWS_ACCESS_KEY_ID=""))
        self.assertIn("AWS_ variables", sentence(f"s3://key:{SECRET_KEY}@tests/out"))
        # SeaweedFS takes any region, so the proxy gives Amazon's answer.
        self.proxy.intercept = lambda request: error(301, "PermanentRedirect", SECRET_KEY, ("x-amz-bucket-region", "eu-west-2"))
        self.assertIn("set AWS_REGION to eu-west-2", sentence(f"{self.url}/out"))


if __name__ == "__main__":
    unittest.main()
