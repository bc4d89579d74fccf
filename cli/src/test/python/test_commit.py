"""A committed result is whole, on file systems that cut files, fail to sync or have no locks."""
import atexit
import csv
import gzip
import io
import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from harness import LAUNCHER, TIMEOUT_SECONDS, Outcome, Server, read_parts

SCRATCH = Path(tempfile.mkdtemp()).resolve()
atexit.register(shutil.rmtree, SCRATCH)
RULE, LOG, SHIM = SCRATCH / "rule", SCRATCH / "log", SCRATCH / "shim.so"
FAULTS = {"LD_PRELOAD": str(SHIM), "FAULTS_ROOT": str(SCRATCH / "case"), "FAULTS_RULE": str(RULE),
          "FAULTS_LOG": str(LOG)}
SERVER = Server()
OTHER_HOST = "another-host 1 1@1"


def setUpModule() -> None:
    if sys.platform != "linux" or not shutil.which("gcc"):
        raise unittest.SkipTest("needs Linux and gcc")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", SHIM, Path(__file__).with_name("storage_faults.c"), "-ldl"],
                   check=True)


def names(folder: Path) -> list[str]:
    return sorted(os.listdir(folder))


def calls() -> list[list[str]]:
    return [line.split() for line in LOG.read_text().splitlines()]


def age(path: Path, minutes: int) -> None:
    then = time.time() - minutes * 60
    os.utime(path, (then, then))


class CommitTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="case", dir=SCRATCH)))
        self.results, self.temp = self.folder / "results", self.folder / "temp"
        self.results.mkdir()
        self.out = self.results / "out"
        self.input = self.write_input("new")

    def write_input(self, version: str) -> Path:
        path = self.folder / f"{version}.parquet"
        pq.write_table(pa.table({"k": range(100), "version": [version] * 100}), path)
        return path

    def command(self, *arguments: object) -> list[str]:
        arguments = arguments or ("shuffle", self.input, "--partitions", 2)
        return [str(word) for word in (*arguments, "--out", self.out, "--temp", self.temp, "--overwrite", "--quiet")]

    def attempt(self, *arguments: object, rule: str = "") -> Outcome:
        RULE.write_text(rule)
        LOG.write_text("")
        with mock.patch.dict(os.environ, FAULTS):
            return SERVER.run(*self.command(*arguments))

    def succeeds(self, *arguments: object, rule: str = "") -> None:
        outcome = self.attempt(*arguments, rule=rule)
        self.assertEqual(outcome.status, 0, outcome.err)

    def commit_old_result(self) -> None:
        self.succeeds("shuffle", self.write_input("old"), "--partitions", 3)

    def assert_fails(self, outcome: Outcome, *phrases: str, status: int = 1) -> None:
        self.assertEqual(outcome.status, status, outcome.err)
        self.assertEqual(len(outcome.err.splitlines()), 1, outcome.err)
        self.assertNotIn("Exception", outcome.err)
        for phrase in phrases:
            self.assertIn(phrase, outcome.err)

    def version(self) -> str:
        """Which input the output folder holds, in full."""
        self.assertTrue((self.out / "_SUCCESS").exists())
        table = pa.concat_tables(read_parts(self.out))
        self.assertEqual(sorted(table["k"].to_pylist()), list(range(100)))
        (version,) = set(table["version"].to_pylist())
        return version

    def assert_only_result(self, version: str) -> None:
        self.assertEqual(self.version(), version)
        self.assertEqual(names(self.results), ["out"])
        self.assertEqual([name for name in names(self.out) if name.startswith(".")], [])

    def in_mount_namespace(self, script: str, *arguments: object) -> Outcome:
        """Runs the command after a script that mounts the test's own folders."""
        unshare = ["unshare", "--mount", "--map-root-user"]
        if not shutil.which("unshare") or subprocess.run(
                [*unshare, "mount", "--bind", self.folder, self.folder], capture_output=True).returncode:
            self.skipTest("mount namespaces are not allowed here")
        done = subprocess.run([*unshare, "sh", "-ec", script + '; exec "$@"', "sh", LAUNCHER, *self.command(*arguments)],
                              cwd=self.folder, text=True, capture_output=True, timeout=TIMEOUT_SECONDS)
        return Outcome(done.returncode, done.stdout, done.stderr)


class CutFilesTest(CommitTest):
    FORMATS = [["--format", "parquet"], ["--format", "csv"], ["--format", "csv", "--output-compression", "gzip"],
               ["--format", "arrow"], ["--format", "arrows"]]

    def test_a_part_that_is_cut_fails_the_job_in_every_format(self) -> None:
        for flags in self.FORMATS:
            for rule in "cut 0", "cut -1", "cut -8", "lose -1", "close 0":
                with self.subTest(flags=flags, rule=rule):
                    outcome = self.attempt("shuffle", self.input, "--partitions", 2, *flags, rule=f"{rule} */part-00001*")
                    self.assert_fails(outcome, f"Cannot write the result for {self.out}")
                    self.assertEqual(names(self.results), [])

    def test_every_job_checks_the_parts_of_every_worker(self) -> None:
        self.commit_old_result()
        job = self.folder / "job.sql"
        job.write_text("SELECT * FROM t;")
        for arguments in (["shuffle", self.input, "--partitions", 2], ["sort", self.input, "--by", "k", "--partitions", 2],
                          ["sql", job, "--table", f"t={self.input}"]):
            with self.subTest(arguments[0]):
                last = "part-00000" if arguments[0] == "sql" else "part-00001"
                self.assert_fails(self.attempt(*arguments, "--workers", 2, rule=f"cut -1 */{last}*"),
                                  f"{last}.parquet was not stored in full")
                self.assert_only_result("old")

    def test_a_csv_cut_at_a_line_end_does_not_pass(self) -> None:
        values = ["plain", 'a "quote"', None, "", "one\r\ntwo\n"]
        pq.write_table(pa.table({"k": range(5), 'a "b"\nc': values}), self.input)
        sort = ["sort", self.input, "--by", "k", "--format", "csv"]
        self.succeeds(*sort, "--output-compression", "gzip")
        text = gzip.decompress((self.out / "part-00000.csv.gz").read_bytes())
        self.assertEqual([row[1] for row in csv.reader(io.StringIO(text.decode(), newline=""))],
                         ['a "b"\nc', *(value or "" for value in values)])
        for end in (at + 1 for at, byte in enumerate(text[:-1]) if byte == ord("\n")):
            self.assert_fails(self.attempt(*sort, rule=f"cut {end} */part-*"), "not stored in full")

    def test_a_parquet_file_cut_after_a_parquet_file_among_its_values_does_not_pass(self) -> None:
        inner = io.BytesIO()
        pq.write_table(pa.table({"k": [1]}), inner)
        pq.write_table(pa.table({"file": [inner.getvalue()]}), self.input)
        shuffle = ["shuffle", self.input, "--partitions", 1, "--output-compression", "none"]
        self.succeeds(*shuffle)
        end = (self.out / "part-00000.parquet").read_bytes().index(inner.getvalue()) + len(inner.getvalue())
        self.assert_fails(self.attempt(*shuffle, rule=f"cut {end} */part-*"), "not stored in full")


class DurabilityTest(CommitTest):
    def test_parts_marker_and_folders_are_synced_around_the_rename(self) -> None:
        self.out = self.results / "a" / "out"
        self.succeeds()
        log = calls()
        commit = next(at for at, call in enumerate(log) if call[-1] == str(self.out))
        before = [Path(call[1]).name for call in log[:commit] if call[0] == "fsync"]
        self.assertCountEqual(before[:3], ["results", "part-00000.parquet", "part-00001.parquet"])
        self.assertEqual(before[3:], ["_SUCCESS", "new"])
        self.assertEqual(log[commit + 1], ["fsync", str(self.out.parent)])

    def test_a_marker_moves_only_between_syncs_of_the_output_folder(self) -> None:
        self.commit_old_result()
        self.succeeds()
        steps = "".join("S" if call[0] == "fsync" else "M" if call[1].endswith("_SUCCESS") else "p" for call in calls()
                        if call[0] == "fsync" and call[1].endswith("/out")
                        or call[0] == "rename" and Path(call[1]).name.startswith(("part-", "_SUCCESS")))
        self.assertEqual(steps, "MSpppSppSMS")

    def test_any_sync_that_fails_leaves_what_was_there(self) -> None:
        for earlier in False, True:
            if earlier:
                self.commit_old_result()
            for syncs in 0, *range(2, 30):
                outcome = self.attempt(rule=f"fsync {syncs} */results*")
                if outcome.status == 0:
                    break
                self.assert_fails(outcome, str(self.out), "Input/output error")
                if earlier:
                    self.assert_only_result("old")
                else:
                    self.assertEqual(names(self.results), [])
            self.assertGreater(syncs, 4)
            self.assert_only_result("new")

    def test_a_file_system_that_cannot_sync_folders_works(self) -> None:
        self.succeeds(rule="einval 0 *")
        self.assert_only_result("new")

    def test_a_death_at_any_rename_shows_no_partial_result_and_the_next_run_recovers(self) -> None:
        self.commit_old_result()
        for renames in range(3, 30):
            if self.attempt(rule=f"freeze {renames} */results/*").status == 0:
                break
            if self.out.exists():
                self.assertEqual(self.version(), "old")
            marker_moved = any((moving.parent / "out/_SUCCESS").exists() for moving in self.results.glob(".*/moving"))
            for lock in self.results.glob(".tailrace-*/.lock"):
                lock.write_text(OTHER_HOST)
                age(lock, 11)
            self.assert_fails(self.attempt(rule="cut 0 */part-*"), "not stored in full")
            self.assert_only_result("new" if marker_moved else "old")
        self.assertGreater(renames, 10)
        self.assertEqual(self.version(), "new")


class AbandonedFoldersTest(CommitTest):
    def start_and_stop(self) -> subprocess.Popen:
        """A run in a process of its own, stopped when it has written its part."""
        rule = self.folder / "rule"
        rule.write_text("stop 0 */part-*")
        process = self.enterContext(subprocess.Popen(
            [LAUNCHER, *self.command("shuffle", self.write_input("stopped"), "--partitions", 1)], text=True,
            stderr=subprocess.PIPE, env=os.environ | FAULTS | {"FAULTS_RULE": str(rule)}))
        self.addCleanup(process.kill)
        self.assertEqual(os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED).si_code, os.CLD_STOPPED)
        return process

    def leftovers(self) -> list[Path]:
        return [*self.results.glob(".tailrace-*"), *self.temp.glob("tailrace-*")]

    def test_a_live_run_whose_lock_is_not_seen_keeps_its_folders_until_it_is_killed(self) -> None:
        live = self.start_and_stop()
        self.succeeds()
        self.assertEqual(len(self.leftovers()), 2)
        live.kill()
        live.wait()
        self.succeeds()
        self.assertEqual(self.leftovers(), [])

    def test_a_run_on_another_host_keeps_its_folders_until_its_lease_expires_and_then_cannot_commit(self) -> None:
        live = self.start_and_stop()
        for minutes, kept in (9, 2), (11, 0):
            for folder in self.leftovers():
                (folder / ".lock").write_text(OTHER_HOST)
                age(folder / ".lock", minutes)
            self.succeeds()
            self.assertEqual(len(self.leftovers()), kept)
        live.send_signal(signal.SIGCONT)
        message = live.communicate(timeout=TIMEOUT_SECONDS)[1]
        self.assert_fails(Outcome(live.returncode, "", message), str(self.out))
        self.assert_only_result("new")

    def test_without_locks_only_a_lease_that_has_expired_is_cleared(self) -> None:
        leases = [(OTHER_HOST, 9, True), (OTHER_HOST, 11, False), ("", 11, True), ("", 25 * 60, False)]
        for number, (owner, minutes, _) in enumerate(leases):
            lock = self.temp / f"tailrace-{number:032x}" / ".lock"
            lock.parent.mkdir(parents=True)
            lock.write_text(owner)
            age(lock, minutes)
        self.succeeds(rule="nolocks 0 */temp/*")
        self.assertEqual(names(self.temp), [f"tailrace-{n:032x}" for n, (_, _, kept) in enumerate(leases) if kept])

    def test_an_output_without_locks_is_written_through_a_temp_that_has_them(self) -> None:
        self.succeeds(rule="nolocks 0 */results/*")
        self.assert_only_result("new")
        self.assert_fails(self.attempt(rule="nolocks 0 *"), "no locks", "--temp")
        self.assert_only_result("new")

    def test_what_an_earlier_release_left_is_rolled_back(self) -> None:
        self.commit_old_result()
        staging = self.results / f".tailrace-1af4e-{0:032x}"
        (staging / "new").mkdir(parents=True)
        (staging / "new/_SUCCESS").touch()
        (staging / ".lock").touch()
        self.out.rename(staging / "old")
        self.assert_fails(self.attempt(rule="cut 0 */part-*"), "not stored in full")
        self.assert_only_result("old")

    def test_two_runs_never_commit_at_once(self) -> None:
        other = self.results / f".tailrace-1af4e-{0:032x}"
        other.mkdir()
        (other / ".lock").write_text(OTHER_HOST)
        (other / "committing").touch()
        self.assert_fails(self.attempt(), "another run is committing")
        self.assertEqual(names(self.results), [other.name])

    def test_a_lock_file_is_closed_before_it_is_deleted(self) -> None:
        for rule in "", "cut 0 */part-00001*":
            self.attempt("shuffle", self.input, "--partitions", 2, "--workers", 2, rule=rule)
            for place in self.results, self.temp:
                steps = [call[0] for call in calls() if Path(call[1]).match(f"{place}/*/.lock") and call[0] != "fsync"]
                self.assertEqual(steps[:2], ["close", "unlink"])


class ExistingFolderTest(CommitTest):
    def test_it_keeps_its_group_and_mode_and_gives_its_files_the_group(self) -> None:
        groups = [4321] if os.geteuid() == 0 else [group for group in os.getgroups() if group != os.getegid()]
        group = groups[0] if groups else os.getegid()
        self.out.mkdir()
        os.chown(self.out, -1, group)
        self.out.chmod(0o2750)
        before = self.out.stat()
        for _ in range(2):
            self.succeeds()
            after = self.out.stat()
            self.assertEqual((after.st_ino, after.st_gid, after.st_mode), (before.st_ino, group, before.st_mode))
            self.assertEqual({file.stat().st_gid for file in self.out.iterdir()}, {group})

    def test_its_files_get_its_default_acl(self) -> None:
        anyone = 0xFFFFFFFF
        entries = [(0x01, 7, anyone), (0x04, 5, anyone), (0x08, 7, 4321), (0x10, 7, anyone), (0x20, 0, anyone)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        self.out.mkdir()
        try:
            os.setxattr(self.out, "system.posix_acl_default", acl)
        except OSError:
            self.skipTest("this file system has no ACLs")
        (self.out / "plain").touch()
        inherited = os.getxattr(self.out / "plain", "system.posix_acl_access")
        (self.out / "plain").unlink()
        self.succeeds()
        self.assertEqual(os.getxattr(self.out, "system.posix_acl_default"), acl)
        self.assertNotIn("system.posix_acl_access", os.listxattr(self.out))
        self.assertEqual({os.getxattr(file, "system.posix_acl_access") for file in self.out.iterdir()}, {inherited})

    def test_a_bind_mount_of_the_same_file_system_is_filled(self) -> None:
        self.commit_old_result()
        source = self.out.rename(self.folder / "source")
        self.out.mkdir()
        outcome = self.in_mount_namespace("mount --bind source results/out")
        self.assertEqual(outcome.status, 0, outcome.err)
        self.out = source
        self.assert_only_result("new")

    def test_a_read_only_temp_gets_one_sentence(self) -> None:
        self.temp.mkdir()
        outcome = self.in_mount_namespace("mount -t tmpfs -o ro none temp")
        self.assert_fails(outcome, str(self.temp), "Read-only file system", "--temp", status=2)


if __name__ == "__main__":
    unittest.main()
