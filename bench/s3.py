#!/usr/bin/env python3
"""Shuffles TPC-H's lineitem from S3 to S3 on a loopback SeaweedFS, in turns with and without a delay on each request.

Prints each run's time, peak resident size and peak use of --temp, and exits with 1 if one is over its bound. Needs pyarrow,
GNU time, the built command, and WEED set to the server's binary.
"""
import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli/src/test/python"))

from harness import LAUNCHER
from s3_harness import disk_use, environment, server, shared_proxy


def shuffle(options: argparse.Namespace, delay_seconds: float) -> tuple[float, bool]:
    """Returns the time, and whether memory and disk were within their bounds."""
    shared_proxy().delay_seconds = delay_seconds
    with tempfile.TemporaryDirectory() as temp:
        start, disk = time.monotonic(), 0
        job = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", LAUNCHER, "shuffle", "s3://tests/lineitem.parquet", "--by", "l_orderkey",
             "--partitions", "8", "--memory", f"{options.memory}M", "--spill-quota", f"{options.spill_quota}M", "--temp", temp,
             "--out", "s3://tests/out", "--quiet"], env=environment(TAILRACE_JAVA_OPTS=""), stderr=subprocess.PIPE, text=True)
        while job.poll() is None:
            disk = max(disk, disk_use(Path(temp)) >> 20)
            time.sleep(0.05)
        seconds, printed = time.monotonic() - start, job.communicate()[1]
    if job.returncode:
        sys.exit(printed)
    server().files.delete_dir("tests/out")
    resident = int(printed.split()[-1]) >> 10
    print(f"delay {delay_seconds * 1000:3.0f} ms: {seconds:6.1f} s, {resident} MiB resident, {disk} MiB on disk", flush=True)
    return seconds, resident <= 1.1 * options.memory + 200 and disk <= options.spill_quota


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lineitem", type=Path, help="a Parquet file")
    parser.add_argument("--memory", type=int, default=1024, help="in MiB")
    parser.add_argument("--spill-quota", type=int, default=1024, help="in MiB")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    with options.lineitem.open("rb") as source, server().files.open_output_stream("tests/lineitem.parquet") as target:
        shutil.copyfileobj(source, target)
    turns = [(shuffle(options, 0), shuffle(options, 0.03)) for _ in range(options.turns)]
    print(f"With the delay it takes {statistics.median(slow[0] / fast[0] for fast, slow in turns):.2f} times as long.")
    sys.exit(not all(within for turn in turns for _, within in turn))


if __name__ == "__main__":
    main()
