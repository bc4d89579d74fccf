#!/usr/bin/env python3
"""Kills jobs on TPC-H's lineitem that have a --checkpoint, runs them again, and checks their rows with pyarrow.

  kills   kills one job ten times, at random moments and with random workers, and then lets it end
  timed   times a sort, kills another at 80% of that time, and times the rest with one worker more

Exits with 1 if a row is wrong, if anything is left in the checkpoint, or if the rest takes 40% of the time or more. Needs
pyarrow and the built command, and for --s3 curl and WEED set to SeaweedFS's binary.
"""
import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli/src/test/python"))

from harness import LAUNCHER
from s3_harness import environment, free_ports, server

MAX_RUN_SECONDS = 3600
KILLS = 10
KILLED_AT = 0.8
MAX_REST = 0.4
IDENTITY = [("l_orderkey", "ascending"), ("l_linenumber", "ascending")]
# Each row of lineitem is in this join once.
JOIN = "SELECT l.* FROM lineitem l JOIN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING count(*) < 99) USING (l_orderkey)"


def require(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {fault}")


class Job:
    """One command, whose input, output and checkpoint are all in a folder or all on S3."""

    def __init__(self, kind: str, options: argparse.Namespace, folder: Path, columns: list[str] | None = None) -> None:
        self.kind, self.folder, self.on_s3 = kind, folder, options.s3
        self.expected = pq.read_table(options.lineitem, columns=columns).sort_by(IDENTITY)
        self.files, self.root, self.environment = fs.LocalFileSystem(), str(folder), dict(os.environ)
        source, url = options.lineitem, self.root
        if self.on_s3:
            self.files, self.root, source, url = server().files, "tests", "s3://tests/lineitem.parquet", "s3://tests"
            self.environment = environment(AWS_ENDPOINT_URL=f"http://127.0.0.1:{server().port}", TAILRACE_JAVA_OPTS="")
            with options.lineitem.open("rb") as local, self.files.open_output_stream("tests/lineitem.parquet") as remote:
                shutil.copyfileobj(local, remote)
        work = {"sort": [source, "--by", "l_shipdate"], "shuffle": [source, "--by", "l_orderkey"],
                "sql": ["-c", JOIN, "--table", f"lineitem={source}"]}[kind]
        self.command = [LAUNCHER, kind, *work, "--partitions", "8", "--out", f"{url}/out", "--checkpoint", f"{url}/checkpoint",
                        "--memory", options.memory, "--temp", folder, "--summary", folder / "summary.json"]

    def run(self, workers: int, kill_after: float | None = None, victim: int | None = None) -> bool:
        """Returns whether it was killed. With a victim, each worker is a process, and the others must end by themselves."""
        peers = ",".join(f"127.0.0.1:{port}" for port in free_ports(workers))
        placements = [["--workers", str(workers)]] if victim is None else [
            ["--peers", peers, "--rank", str(rank), "--peer-timeout", "9s", "--start-timeout", "9s"] for rank in range(workers)]
        with (self.folder / "log").open("w") as log:
            processes = [subprocess.Popen([*self.command, *flags], env=self.environment, stderr=log) for flags in placements]
        try:
            chosen = processes[victim or 0]
            try:
                status = chosen.wait(kill_after or MAX_RUN_SECONDS)
            except subprocess.TimeoutExpired:
                require(kill_after is not None, "the job did not end")
                chosen.kill()
                status = None
            for process in processes:
                process.wait(120)
        finally:
            for process in processes:
                process.kill()
        require(status in (0, None), (self.folder / "log").read_text())
        return status is None

    def keys(self, name: str) -> list[str]:
        found = self.files.get_file_info(fs.FileSelector(f"{self.root}/{name}", recursive=True, allow_not_found=True))
        return sorted(info.path for info in found if info.is_file)

    def is_committed(self) -> bool:
        return f"{self.root}/out/_SUCCESS" in self.keys("out")

    def describe_tasks(self) -> str:
        return "{reused} of {total} tasks reused".format(**json.loads((self.folder / "summary.json").read_text())["tasks"])

    def check_and_delete(self, emptied: bool = True) -> None:
        require(self.is_committed(), "the output has no _SUCCESS")
        parts = [pq.read_table(path, filesystem=self.files, columns=self.expected.column_names).cast(self.expected.schema)
                 for path in self.keys("out") if path.endswith(".parquet")]
        rows = pa.concat_tables(parts)
        require(len(parts) == 8 and rows.sort_by(IDENTITY).equals(self.expected), "the rows are not the input's")
        if self.kind == "sort":
            dates = rows["l_shipdate"]
            require(pc.all(pc.less_equal(dates[:-1], dates[1:])).as_py(), "the rows are out of order")
        if self.kind == "shuffle":
            keys = sum(len(part["l_orderkey"].unique()) for part in parts)
            require(keys == len(rows["l_orderkey"].unique()), "a key is in two files")
        left = self.keys("checkpoint") + (server().uploads(self.root + "/checkpoint") if self.on_s3 else [])
        require(not (emptied and left), f"the checkpoint still has {left}")
        for path in self.keys("out") + self.keys("checkpoint"):
            self.files.delete_file(path)
        if not self.on_s3:
            self.files.delete_dir(f"{self.root}/out")

    def time_whole(self, workers: int) -> float:
        start = time.monotonic()
        self.run(workers)
        seconds = time.monotonic() - start
        self.check_and_delete()
        return seconds


def kill_often(job: Job, rng: random.Random, max_seconds: float) -> int:
    """Takes one job to its end, and returns how often it was killed on the way."""
    for kills in range(KILLS):
        workers, seconds = rng.randint(1, 3), rng.uniform(0.05, 1) * max_seconds
        victim = rng.randrange(workers) if workers == 2 else None
        if not job.run(workers, seconds, victim):
            break
        stored = job.keys("checkpoint")
        print(f"  killed {f'all {workers}' if victim is None else f'process {victim} of {workers}'} after {seconds:.1f} s, "
              f"with {sum('/commit-' in key for key in stored)} tasks stored", flush=True)
        require(job.on_s3 or job.is_committed() or not job.keys("out"), "part of the result is visible")
        if job.is_committed() and not any(key.endswith("/result") for key in stored):
            job.check_and_delete(emptied=False)
            print("  the rows are right: the job had ended before the kill", flush=True)
            return kills
    else:
        kills = KILLS
        job.run(rng.randint(1, 3))
    job.check_and_delete()
    print(f"  the rows are right after {kills} kills, with {job.describe_tasks()} in the last run", flush=True)
    return kills


def run_kills(options: argparse.Namespace, folder: Path) -> None:
    job = Job(options.job, options, folder)
    max_seconds = 0.6 * job.time_whole(2)
    print(f"{options.job} of {len(job.expected):,} rows, seed {options.seed}", flush=True)
    rng = random.Random(options.seed)
    # A job that ends before its last kill is followed by one whose runs are shorter.
    while kill_often(job, rng, max_seconds) < KILLS:
        max_seconds *= 0.75


def run_timed(options: argparse.Namespace, folder: Path) -> None:
    job = Job("sort", options, folder, ["l_orderkey", "l_linenumber", "l_shipdate"])
    shares = []
    for _ in range(options.turns):
        whole = job.time_whole(options.workers)
        require(job.run(options.workers, KILLED_AT * whole), "the job ended before its kill, so the machine is not quiet")
        rest = job.time_whole(options.workers + 1)
        shares.append(rest / whole)
        print(f"whole {whole:.1f} s, rest {rest:.1f} s ({shares[-1]:.0%}), {job.describe_tasks()}", flush=True)
    print(f"The rest takes {statistics.median(shares):.0%} of the whole.")
    require(statistics.median(shares) < MAX_REST, f"that is not under {MAX_REST:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["kills", "timed"])
    parser.add_argument("lineitem", type=Path, help="a Parquet file, as examples/tpch/generate writes it")
    parser.add_argument("--s3", action="store_true", help="keep the input, the output and the checkpoint on SeaweedFS")
    parser.add_argument("--memory", default="4G")
    parser.add_argument("--job", choices=["sort", "shuffle", "sql"], default="sort", help="for kills")
    parser.add_argument("--seed", type=int, default=1, help="for kills")
    parser.add_argument("--workers", type=int, default=1, help="for timed: how many before the kill")
    parser.add_argument("--turns", type=int, default=3, help="for timed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (run_kills if options.check == "kills" else run_timed)(options, Path(folder))


if __name__ == "__main__":
    main()
