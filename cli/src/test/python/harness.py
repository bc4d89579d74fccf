"""Runs the built command for tests whose inputs are written, and whose results are read, by pyarrow.

TAILRACE_HOME names the built command's folder. The default is the one that ./tailrace builds.
"""
import atexit
import json
import os
import select
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[4]
HOME = Path(os.environ.get("TAILRACE_HOME", ROOT / "cli/target/tailrace")).resolve()
LAUNCHER = HOME / "bin/tailrace"
TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


class Server:
    """One JVM for many commands."""

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = environment
        self.process = None
        atexit.register(self.stop)

    def run(self, *arguments: object) -> Outcome:
        if self.process is None:
            java = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
            self.process = subprocess.Popen(
                [java, "--add-opens=java.base/java.nio=ALL-UNNAMED", "--enable-native-access=ALL-UNNAMED",
                 "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dtailrace.checkpoint.taskBytes=2000", "-cp", f"{HOME}/lib/*",
                 ROOT / "cli/src/test/java/io/tailrace/cli/CommandServer.java"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**self.environment, "LC_ALL": "C.UTF-8"})
        words = [str(argument) for argument in arguments]
        self.process.stdin.write(json.dumps(words).encode() + b"\n")
        self.process.stdin.flush()
        answered = select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)[0]
        reply = self.process.stdout.readline() if answered else b""
        if not reply.startswith(b"["):
            self.stop()
            raise AssertionError(f"The JVM {'died' if answered else 'hung'} in: tailrace {' '.join(words)}")
        return Outcome(*json.loads(reply))

    def stop(self) -> None:
        if self.process is not None:
            with self.process:
                self.process.kill()
            self.process = None


tailrace = Server().run


def read_part(path: Path) -> pa.Table:
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    return (pa.ipc.open_file if path.suffix == ".arrow" else pa.ipc.open_stream)(path).read_all()


def read_parts(folder: Path) -> list[pa.Table]:
    return [read_part(path) for path in sorted(folder.glob("part-*"))]


class JobTest(unittest.TestCase):
    """A test with a folder of its own, in which `out` is the output."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "out"

    def attempt(self, *arguments: object) -> Outcome:
        return tailrace(*arguments, "--out", self.out, "--overwrite")

    def succeeds(self, *arguments: object) -> Outcome:
        outcome = self.attempt(*arguments)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome

    def rows(self, *arguments: object) -> pa.Table:
        self.succeeds(*arguments)
        return pa.concat_tables(read_parts(self.out))

    def refused(self, arguments: list[object], *phrases: str, status: int = 2) -> None:
        outcome = tailrace(*arguments, "--out", self.folder / "refused")
        self.assertEqual(outcome.status, status, outcome.err)
        self.assertNotIn("Exception", outcome.err)
        for phrase in phrases:
            self.assertIn(phrase, outcome.err)
        self.assertFalse((self.folder / "refused").exists())
