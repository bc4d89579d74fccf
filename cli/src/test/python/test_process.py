"""How failures are reported, and what the process does when its environment denies it something."""
import os
import resource
import socket
import subprocess
import unittest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import LAUNCHER, TIMEOUT_SECONDS, JobTest


def write_damaged(path: Path, table: pa.Table, codec: str) -> None:
    """Damages the last column: with Snappy its data, where DuckDB names the file, and otherwise its page header."""
    pq.write_table(table, path, compression=codec, use_dictionary=False)
    chunk = pq.read_metadata(path).row_group(0).column(table.num_columns - 1)
    start = chunk.data_page_offset + (chunk.total_compressed_size // 2 if codec == "snappy" else 0)
    data = bytearray(path.read_bytes())
    data[start:start + 200] = b"\xff" * 200
    path.write_bytes(data)


class ProcessTest(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.table = pa.table({"k": range(5000), "v": [f"value {i}" for i in range(5000)]})
        self.inputs = self.folder / "in"
        self.inputs.mkdir()
        for name in "a", "c":
            pq.write_table(self.table, self.inputs / f"{name}.parquet")

    def start(self, *arguments: object, descriptors: int = 1024, **environment: str) -> subprocess.Popen:
        process = subprocess.Popen(
            [LAUNCHER, *map(str, arguments), "--quiet", "--out", self.out, "--temp", self.folder / "temp"],
            env=os.environ | {"TAILRACE_JAVA_OPTS": "-XX:TieredStopAtLevel=1"} | environment,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors)),
            stderr=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def ends_with(self, process: subprocess.Popen, phrase: str) -> None:
        message = process.communicate(timeout=TIMEOUT_SECONDS)[1]
        self.assertIn(process.returncode, (1, 2), message)
        self.assertRegex(message, r"\Atailrace: .*\.\n\Z")
        self.assertIn(phrase, message)
        self.assertNotIn("Exception", message)
        self.assertFalse(self.out.exists())

    def test_a_damaged_page_is_named_among_good_files_by_every_command(self) -> None:
        job = self.folder / "job.sql"
        job.write_text("-- exchange: hash(k)\nCREATE VIEW s AS FROM t;\nFROM s;")
        for codec in "gzip", "snappy":
            write_damaged(self.inputs / "b.parquet", self.table, codec)
            for command in (["shuffle", self.inputs, "--by", "k", "--partitions", 2],
                            ["sort", self.inputs, "--by", "k"],
                            ["sort", self.inputs, "--by", "v", "--partitions", 3],
                            ["sort", self.inputs, "--by", "v", "--limit", 5],
                            ["sql", job, "--table", f"t={self.inputs}"]):
                for workers in 1, 2:
                    with self.subTest(codec=codec, command=command, workers=workers):
                        self.refused([*command, "--workers", workers], f"Cannot read {self.inputs / 'b.parquet'}")

    def test_every_process_names_the_damaged_file_that_one_of_them_read(self) -> None:
        write_damaged(self.inputs / "b.parquet", self.table, "gzip")
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            peers = ",".join(f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second))
        workers = [self.start("sort", self.inputs, "--by", "v", "--peers", peers, "--rank", rank) for rank in (0, 1)]
        for worker in workers:
            self.ends_with(worker, "b.parquet")

    def test_a_copy_that_runs_out_of_memory_ends_and_blames_no_input(self) -> None:
        job = self.folder / "job.sql"
        job.write_text("SELECT k, repeat(md5(v), CASE WHEN k < 4096 THEN 1 ELSE 10000 END) AS document FROM t;")
        outcome = self.attempt("sql", job, "--table", f"t={self.inputs}", "--memory", "64M", "--format", "parquet")
        self.assertEqual(outcome.status, 1, outcome.err)
        self.assertIn("--memory", outcome.err)
        self.assertNotIn("a.parquet", outcome.err)

    def test_too_few_file_descriptors_get_one_sentence(self) -> None:
        shuffle = ["shuffle", self.inputs, "--by", "k", "--partitions", 64, "--memory", "4G"]
        self.ends_with(self.start(*shuffle, descriptors=64), "ulimit")
        self.ends_with(self.start(*shuffle, "--workers", 32), "ulimit")

    def test_an_unusable_tmpdir_gets_one_sentence(self) -> None:
        arrow = self.folder / "in.arrow"
        with pa.ipc.new_file(arrow, self.table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(self.table)
        for source in self.inputs, arrow:
            self.ends_with(self.start("shuffle", source, "--partitions", 2, TMPDIR="/dev/null/none"), "TMPDIR")


if __name__ == "__main__":
    unittest.main()
