"""Checkpoints on a real S3 server. A job is killed at a request that the proxy holds back, and run again."""
import json
import random
import threading
import unittest
from collections.abc import Callable

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from s3_harness import Reply, Request, S3Test, error, wait_until

SMALL_TASKS = "-XX:TieredStopAtLevel=1 -Dtailrace.checkpoint.taskBytes=20000"


def commits_sorted_task(request: Request) -> bool:
    return request.method == "PUT" and "-1-" in request.path and request.path.endswith("task-3/commit-0")


class S3CheckpointTest(S3Test):
    def setUp(self) -> None:
        super().setUp()
        self.upload(range(20_000))
        self.sort = ["sort", f"{self.url}/in.parquet", "--by", "id:desc", "--partitions", 2, "--threads", 1,
                     "--out", f"{self.url}/out", "--checkpoint", f"{self.url}/checkpoint", "--summary", "-"]

    def upload(self, ids: range) -> None:
        self.table = pa.table({"id": ids})
        pq.write_table(self.table, f"{self.root}/in.parquet", filesystem=self.s3.files, row_group_size=2500)

    def kill_at(self, matches: Callable[[Request], bool], meanwhile: Callable[[], object] = lambda: None) -> None:
        reached, release = threading.Event(), threading.Event()
        self.addCleanup(release.set)

        def intercept(request: Request) -> Reply | None:
            if release.is_set() or not matches(request):
                return None
            reached.set()
            release.wait(180)
            return error(503, "SlowDown")

        self.proxy.intercept = intercept
        killed = self.start(*self.sort, TAILRACE_JAVA_OPTS=SMALL_TASKS)
        wait_until(lambda: reached.is_set() or killed.poll() is not None, "the job to send the request")
        meanwhile()
        killed.kill()
        outcome = self.wait(killed)
        release.set()
        self.assertTrue(reached.is_set(), outcome.err)

    def resume(self) -> dict:
        """Returns the summary, once the rows are right and nothing else is left."""
        summary = json.loads(self.command(*self.sort, "--workers", 2).out)
        result = f"{self.root}/out"
        self.assertEqual(self.s3.keys(result), ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"])
        self.assertEqual(ds.dataset(result, filesystem=self.s3.files).to_table(), self.table.sort_by([("id", "descending")]))
        self.assertEqual((self.s3.keys(f"{self.root}/checkpoint"), self.s3.uploads(self.root)), ([], []))
        return summary

    def test_a_second_run_is_kept_out_while_the_first_lives_and_resumes_it_afterwards(self) -> None:
        self.kill_at(commits_sorted_task, lambda: self.assertIn("Another run is using", self.command(*self.sort, status=1).err))
        self.assertEqual(self.s3.keys(f"{self.root}/out"), [])
        self.proxy.fault_rate = 0.03
        self.assertEqual(self.resume()["tasks"]["reused"], 8 + 3)

    def test_a_replaced_input_is_read_again(self) -> None:
        self.kill_at(commits_sorted_task)
        self.upload(range(1, 20_001))
        self.assertEqual(self.resume()["tasks"]["reused"], 0)

    def test_a_kill_in_the_commit_costs_only_the_assembly(self) -> None:
        self.kill_at(lambda request: request.method == "PUT" and request.path.endswith("_SUCCESS"))
        tasks = self.resume()["tasks"]
        self.assertEqual(tasks["total"] - tasks["reused"], 1)

    def test_a_kill_after_the_commit_leaves_only_the_checkpoint_to_empty(self) -> None:
        self.kill_at(lambda request: request.method == "DELETE" and "/data-" in request.path)
        self.assertIn("An earlier run had committed the result", " ".join(self.resume()["notes"]))

    def test_a_failed_run_aborts_the_uploads_of_tasks_that_had_committed(self) -> None:
        denied = threading.Event()

        def deny_once_assembled(request: Request) -> Reply | None:
            assembled = request.method == "GET" and "-2-" in request.path and request.path.endswith("commit-0")
            if assembled and not denied.is_set():
                denied.set()
                return error(403, "AccessDenied")
            return None

        def deny_the_results_record(request: Request) -> Reply | None:
            return error(403, "AccessDenied") if request.method == "PUT" and request.path.endswith("/result") else None

        for self.proxy.intercept in deny_once_assembled, deny_the_results_record:
            outcome = self.wait(self.start(*self.sort))
            self.assertNotEqual(outcome.status, 0)
            self.assertRegex(outcome.err, "/(commit-0|result)")
            self.assertEqual(self.s3.uploads(self.root), [])

    def test_sql_tasks_free_their_copies_of_an_object(self) -> None:
        rows = 24_000
        noise = random.Random(1)
        table = pa.table({"b": [noise.randbytes(2000) for _ in range(rows)]})
        pq.write_table(table, f"{self.root}/in.parquet", filesystem=self.s3.files, row_group_size=1000)
        # The least quota has room for 40 MiB of copies.
        outcome = self.wait(self.start(
            "sql", "-c", "SELECT sum(octet_length(b)) AS n FROM t", "--table", f"t={self.url}/in.parquet", "--threads", 1,
            "--spill-quota", "1M", "--checkpoint", f"{self.url}/checkpoint",
            TAILRACE_JAVA_OPTS=f"-XX:TieredStopAtLevel=1 -Dtailrace.checkpoint.taskBytes=2000000 -Dtailrace.sql.smallRows=0"))
        self.assertEqual(outcome.out.split(), ["n", str(2000 * rows)], outcome.err)


if __name__ == "__main__":
    unittest.main()
