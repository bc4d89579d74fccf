#!/usr/bin/env python3
"""Measures the command's peak resident size on inputs with large rows, against 1.1 x --memory + 200 MiB.

Needs pyarrow, numpy and GNU time. Inputs are generated once, in --data. Exits with 1 if a case fails or is over its bound.
"""
import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[1]
RANDOM = np.random.default_rng(1)


def keys(rows: int) -> pa.Array:
    return pa.array(RANDOM.integers(0, 2**40, rows))


def texts(count: int, length: int) -> pa.Array:
    return pa.array([RANDOM.bytes(length // 2).hex() for _ in range(count)])


def write_parquet(path: Path, row_groups: Iterator[dict], **options: object) -> None:
    first = pa.table(next(row_groups))
    with pq.ParquetWriter(path, first.schema, **options) as writer:
        writer.write_table(first, row_group_size=first.num_rows)
        for columns in row_groups:
            writer.write_table(pa.table(columns))


def documents(path: Path) -> None:
    write_parquet(path, ({"k": keys(100), "doc": texts(100, 100_000)} for _ in range(40)))


def documents_one_group(path: Path) -> None:
    write_parquet(path, iter([{"k": keys(4000), "doc": texts(4000, 100_000)}]), write_batch_size=16)


def repeated_documents(path: Path) -> None:
    """A dictionary page of 2 MB stands for 800 MB of rows."""
    docs = pa.DictionaryArray.from_arrays(RANDOM.integers(0, 20, 8000, np.int32), texts(20, 100_000))
    write_parquet(path, iter([{"k": keys(8000), "doc": docs}]), store_schema=False)


def paragraphs(path: Path) -> None:
    """About the largest rows that DuckDB sorts in its least memory."""
    write_parquet(path, ({"k": keys(100_000), "text": texts(100_000, 620)} for _ in range(7)))


def embeddings(path: Path) -> None:
    values = RANDOM.random(100_000 * 1536, np.float32)
    vectors = pa.ListArray.from_arrays(np.arange(0, len(values) + 1, 1536, np.int32), values)
    write_parquet(path, iter([{"k": keys(100_000), "embedding": vectors}]))


def columns(path: Path) -> None:
    write_parquet(path, iter([{"k": keys(2000)} | {f"c{i}": np.arange(2000) for i in range(4999)}]))


def dictionaries(path: Path) -> None:
    """Sixty batches share one dictionary of 40 MB."""
    entries = texts(400_000, 100)
    schema = pa.schema({"k": pa.int64(), "text": pa.dictionary(pa.int32(), pa.string())})
    with pa.ipc.new_file(path, schema) as writer:
        for _ in range(60):
            text = pa.DictionaryArray.from_arrays(RANDOM.integers(0, len(entries), 50_000, np.int32), entries)
            writer.write_batch(pa.record_batch([keys(50_000), text], schema))


def lineitem(path: Path) -> None:
    subprocess.run([ROOT / "examples/tpch/generate", "1", path.parent, "lineitem"], check=True)
    table = pq.read_table(path.parent / "lineitem.parquet")
    pq.write_table(table, path, row_group_size=table.num_rows)


# The input's file, its generator, its key, and the values of --memory in MiB. None is the default budget.
CASES: dict[str, tuple[str, Callable[[Path], None], str, list[int | None]]] = {
    "documents": ("documents.parquet", documents, "k", [256, 400, 512, 1024, 2048, None]),
    "documents-one-group": ("documents-one-group.parquet", documents_one_group, "k", [512]),
    "repeated-documents": ("repeated-documents.parquet", repeated_documents, "k", [512]),
    "paragraphs": ("paragraphs.parquet", paragraphs, "k", [128, 450]),
    "embeddings": ("embeddings.parquet", embeddings, "k", [512]),
    "lineitem-one-group": ("lineitem-one-group.parquet", lineitem, "l_partkey", [512]),
    "columns": ("columns.parquet", columns, "k", [1024]),
    "dictionaries": ("dictionaries.arrow", dictionaries, "k", [256]),
}


def key_sum(files: list[Path], key: str) -> int:
    def read(file: Path) -> pa.Table:
        if file.suffix == ".parquet":
            return pq.read_table(file, columns=[key])
        return pa.ipc.open_file(pa.memory_map(str(file))).read_all()

    return sum(pc.sum(read(file)[key]).as_py() or 0 for file in files)


def measure(options: argparse.Namespace, case: str, job: str, mebibytes: int | None) -> bool:
    name, generate, key, _ = CASES[case]
    source, out, usage = options.data / name, options.data / "out", options.data / "usage"
    if not source.exists():
        generate(source.with_suffix(".tmp"))
        source.with_suffix(".tmp").rename(source)
    shutil.rmtree(out, ignore_errors=True)
    command = [options.tailrace, job, source, "--by", key, "--out", out, *options.flags.split()]
    command += ["--partitions", "16" if case == "dictionaries" else "4"] if job == "shuffle" and "--partitions" not in options.flags else []
    command += ["--memory", f"{mebibytes}M"] if mebibytes else []
    done = subprocess.run(["/usr/bin/time", "-f", "%M %U %S", "-o", usage, *command], capture_output=True, text=True)
    peak, user, system = map(float, usage.read_text().split()[-3:])
    bound = 1.1 * (mebibytes or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 21) + 200
    if done.returncode != 0:
        fault = done.stderr.strip()[-200:]
    elif key_sum(list(out.glob("part-*")), key) != key_sum([source], key):
        fault = "wrong rows"
    else:
        fault = "over the bound" if peak / 1024 > bound else ""
    print(f"| {case} | {job} | {f'{mebibytes}M' if mebibytes else 'default'} | {peak / 1024:.0f} | {bound:.0f} "
          f"| {user + system:.1f} | {fault}".strip(), flush=True)
    return not fault


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--tailrace", default=ROOT / "tailrace")
    parser.add_argument("--data", type=Path, default=ROOT / "bench/target/memory")
    parser.add_argument("--job", choices=["shuffle", "sort"], help="default: both")
    parser.add_argument("--memory", type=int, nargs="+", metavar="MIB", help="in place of each case's budgets")
    parser.add_argument("--flags", default="", help="more flags for the command, as in --flags='--workers 2'")
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    print("| input | job | `--memory` | peak, MiB | bound, MiB | CPU seconds |\n|---|---|---|---|---|---|")
    results = [measure(options, case, job, mebibytes)
               for case in options.cases or CASES
               for job in ([options.job] if options.job else ["shuffle", "sort"])
               for mebibytes in options.memory or CASES[case][3]
               for _ in range(options.runs)]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
