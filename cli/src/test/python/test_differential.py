"""Shuffles and sorts random tables that pyarrow wrote, and checks the results with pyarrow alone.

SEEDS=FIRST:END chooses the seeds, as in SEEDS=0:2000, or SEEDS=17:18 to replay one. Every fifth runs with --checkpoint, and
with CHECKPOINT_EVERY=1 all do.
"""
import math
import os
import random
import re
import shutil
import unittest
from functools import cmp_to_key
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, read_part, read_parts
from random_tables import TICKS_PER_SECOND, can_be_key, random_array, random_type

NAMES = ["a", "B", "two words", "naïve", "order", "x.y", "file_row_number", "c0", "it's"]
# The types that docs/types.md says may change from Parquet to Parquet, with a note in the summary.
LOSSY_TYPES = re.compile("halffloat|fixed_size_binary|dictionary")
NAN = ("float", "nan")


def plain(scalar: pa.Scalar) -> object:
    """A value that is the same in every layout and unit, and tells apart what differs in meaning."""
    type_, is_ = scalar.type, pa.types
    if not scalar.is_valid:
        return None
    if type_ == pa.uuid():
        return str(scalar.as_py())
    if isinstance(type_, pa.BaseExtensionType) or is_.is_dictionary(type_) or is_.is_run_end_encoded(type_):
        return plain(scalar.value)
    if is_.is_floating(type_):
        return "float", float(scalar.as_py()).hex()
    if is_.is_date(type_):
        return "date", scalar.value // (86_400_000 if is_.is_date64(type_) else 1)
    if is_.is_interval(type_):
        return "interval", tuple(scalar.as_py())
    if is_.is_temporal(type_):
        kind = "time" if is_.is_time(type_) else "duration" if is_.is_duration(type_) else "instant" if type_.tz else "local"
        return kind, scalar.value * (10**9 // TICKS_PER_SECOND[type_.unit])
    if is_.is_struct(type_):
        return "list", tuple(plain(scalar[i]) for i in range(type_.num_fields))
    if is_.is_nested(type_):
        return "list", tuple(plain(element) for element in scalar.values)
    return scalar.as_py()


def plain_rows(table: pa.Table) -> list[tuple]:
    return list(zip(*([plain(scalar) for scalar in column] for column in table.columns)))


def comparable(value: object) -> tuple:
    """The order of docs/ordering.md, with nulls last."""
    if value is None:
        return (2,)
    if not isinstance(value, tuple):
        return 0, value.encode() if isinstance(value, str) else value
    kind, inner = value
    if kind == "float":
        return (1,) if value == NAN else (0, float.fromhex(inner))
    if kind == "interval":
        return 0, (inner[0] * 30 + inner[1]) * 86_400 * 10**9 + inner[2]
    return 0, tuple(map(comparable, inner)) if kind == "list" else inner


def write_input(rng: random.Random, table: pa.Table, format_: str, folder: Path) -> None:
    cuts = sorted(rng.randint(0, len(table)) for _ in range(rng.choice([0, 0, 1, 4])))
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(table)])):
        piece, path = table.slice(start, end - start), folder / f"{number}.{format_}"
        group_rows = max(1, math.ceil(len(piece) / rng.choice([1, 1, 2, 7, 40])))
        if format_ == "parquet":
            pq.write_table(
                piece, path, row_group_size=group_rows, write_statistics=rng.random() < 0.7,
                use_dictionary=rng.random() < 0.5, compression=rng.choice(["none", "snappy", "zstd", "gzip", "lz4"]),
                data_page_version=rng.choice(["1.0", "2.0"]), data_page_size=rng.choice([200, 1 << 20]),
                write_page_index=rng.random() < 0.3, write_page_checksum=rng.random() < 0.3)
        else:
            options = pa.ipc.IpcWriteOptions(compression=rng.choice([None, "lz4", "zstd"]))
            with (pa.ipc.new_file if format_ == "arrow" else pa.ipc.new_stream)(path, table.schema, options=options) as out:
                out.write_table(piece, group_rows)


class DifferentialTest(JobTest):
    def test_random_jobs_keep_values_and_schema(self) -> None:
        for seed in range(*map(int, os.environ.get("SEEDS", "0:150").split(":"))):
            with self.subTest(seed=seed):
                self.check(random.Random(seed), seed % int(os.environ.get("CHECKPOINT_EVERY", "5")) == 0)

    def check(self, rng: random.Random, checkpoint: bool) -> None:
        source = rng.choice(["parquet", "parquet", "parquet", "arrow", "arrows"])
        target = source if rng.random() < 0.75 else rng.choice(["parquet", "arrow", "arrows"])
        given = self.make_input(rng, source, target)
        workers, partitions = rng.choice([1, 1, 2, 3]), rng.choice([1, 1, 2, 5, 11])
        candidates = [i for i, field in enumerate(given.schema) if can_be_key(field.type)]
        keys = rng.sample(candidates, rng.randint(1, min(3, len(candidates))))
        flags = [self.folder / "in", "--format", target, "--workers", workers, "--partitions", partitions,
                 "--threads", rng.choice([1, 2, 4]), "--memory", f"{workers * rng.choice([64, 200, 450, 1000])}M"]
        flags += ["--checkpoint", self.folder / "checkpoint"] if checkpoint else []
        try:
            summary = (self.check_shuffle if rng.random() < 0.4 else self.check_sort)(rng, given, keys, flags)
            parts = read_parts(self.out)
            self.assertEqual(len(parts), partitions)
            for part in parts:
                self.check_schema(part.schema, given.schema, source, target, summary)
                self.assertEqual(part.schema, parts[0].schema)
        except Exception as fault:
            fault.add_note(f"{source} with {flags[1:]}, keys {keys}, {len(given)} rows of\n{given.schema}")
            raise

    def make_input(self, rng: random.Random, source: str, target: str) -> pa.Table:
        """Returns the rows as pyarrow reads them back. The first column numbers them."""
        rows = rng.choice([0, 1, 5, 60, 60, 400, 400, 5000])
        fields, columns = [pa.field("id", pa.int64())], [pa.array(range(rows), pa.int64())]
        for name in rng.sample(NAMES, rng.randint(1, 5)):
            type_ = random_type(rng, source, target)
            # pyarrow reads a duration in a Parquet map as a number, and Tailrace as the duration that was written.
            while source == "parquet" != target and re.search("map<.*duration", str(type_)):
                type_ = random_type(rng, source, target)
            fields.append(pa.field(name, type_, nullable=pa.types.is_null(type_) or rng.random() < 0.8))
            # pyarrow cannot read back a null list of a fixed size from Parquet.
            columns.append(random_array(rng, type_, rows, fields[-1].nullable, fixed_list_nulls=source != "parquet"))
            try:
                columns[-1].validate(full=True)
            except pa.ArrowInvalid:  # Under a null struct, pyarrow's builder may put an index into an empty dictionary.
                del fields[-1], columns[-1]
        folder = self.folder / "in"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        write_input(rng, pa.table(columns, pa.schema(fields, {"owner": "tests"})), source, folder)
        return pa.concat_tables(read_part(path) for path in sorted(folder.iterdir()))

    def check_shuffle(self, rng: random.Random, given: pa.Table, keys: list[int], flags: list[object]) -> str:
        keys = keys if rng.random() < 0.9 else []
        by = ["--by", ",".join(given.column_names[key] for key in keys)] if keys else []
        summary = self.succeeds("shuffle", *flags, *by).err
        files = [plain_rows(part) for part in read_parts(self.out)]
        self.assert_same(sorted((row for rows in files for row in rows), key=lambda row: row[0]), plain_rows(given))
        file_of_key: dict[tuple, int] = {}
        for number, rows in enumerate(files if keys else []):
            for row in rows:
                key = tuple(comparable(row[key]) for key in keys)
                self.assertEqual(file_of_key.setdefault(key, number), number, f"{key} is in two files")
        return summary

    def check_sort(self, rng: random.Random, given: pa.Table, keys: list[int], flags: list[object]) -> str:
        order = [(key, rng.random() < 0.4, rng.random() < 0.4) for key in keys]
        offset = rng.choice([0, 0, 0, 1, rng.randint(0, len(given) + 1)])
        limit = rng.choice([None, None, 0, 1, 10, rng.randint(0, len(given) + 1)])
        by = ",".join(given.column_names[key] + ":desc" * descending + ":nulls-first" * nulls_first
                      for key, descending, nulls_first in order)
        kept = ["--offset", offset, *([] if limit is None else ["--limit", limit])]
        summary = self.succeeds("sort", *flags, "--by", by, *kept).err

        def key_of(row: tuple) -> list[tuple]:
            return [comparable(row[key]) for key in keys]

        def compare(one: list[tuple], other: list[tuple]) -> int:
            for left, right, (_, descending, nulls_first) in zip(one, other, order):
                if left != right:
                    reverse = nulls_first if comparable(None) in (left, right) else descending
                    return -1 if (left < right) != reverse else 1
            return 0

        rows = plain_rows(given)
        got = [row for part in read_parts(self.out) for row in plain_rows(part)]
        self.assertEqual(len({row[0] for row in got}), len(got), "a row is repeated")
        self.assert_same(got, [rows[row[0]] for row in got])
        self.assert_same(list(map(key_of, got)), sorted(map(key_of, rows), key=cmp_to_key(compare))[offset:][:limit])
        return summary

    def check_schema(self, got: pa.Schema, given: pa.Schema, source: str, target: str, summary: str) -> None:
        self.assertEqual(got.names, given.names)
        for field, original in zip(got, given):
            self.assertTrue(field.nullable or not original.nullable, f"{field.name} is no longer nullable")
        if "parquet" not in (source, target):
            self.assertTrue(got.equals(given, check_metadata=True), got)
        elif source == target:
            changed = re.search(r"keep their values but not their exact type: (.*)\.", summary)
            for field, original in zip(got, given):
                if not (changed and field.name in changed[1].split(", ") and LOSSY_TYPES.search(str(original.type))):
                    self.assertEqual(field.type, original.type)
            self.assertEqual((got.metadata or {}).get(b"owner"), b"tests")

    def assert_same(self, got: list, expected: list) -> None:
        """Shows only the first difference."""
        self.assertEqual(len(got), len(expected))
        for one, other in zip(got, expected):
            self.assertEqual(one, other)


if __name__ == "__main__":
    unittest.main()
