"""Jobs whose rows, columns or dictionaries are large for their memory. bench/memory.py measures the resident size."""
import json
import random
import unittest

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import JobTest, read_parts


def texts(count: int, length: int) -> pa.Array:
    rng = random.Random(count)
    return pa.array([rng.randbytes(length // 2).hex() for _ in range(count)])


def shuffled_keys(count: int) -> np.ndarray:
    return np.random.default_rng(1).permutation(count)


class LargeRowsTest(JobTest):
    def assert_shuffles_and_sorts(self, table: pa.Table, *flags: object) -> None:
        """The table is in in.parquet."""
        path, expected = self.folder / "in.parquet", table.sort_by("k")
        shuffled = self.rows("shuffle", path, "--by", "k", "--partitions", 3, *flags)
        self.assertTrue(shuffled.sort_by("k").equals(expected))
        self.assertTrue(self.rows("sort", path, "--by", "k", *flags).equals(expected))

    def spilled_bytes(self) -> int:
        return json.loads((self.folder / "profile.json").read_text())["exchanges"][0]["spilledBytes"]

    def test_documents_that_outgrow_the_memory(self) -> None:
        table = pa.table({"k": shuffled_keys(600), "doc": texts(600, 100_000)})
        pq.write_table(table, self.folder / "in.parquet", row_group_size=20)
        self.assert_shuffles_and_sorts(table, "--memory", "64M")
        top = self.rows("sort", self.folder / "in.parquet", "--by", "k", "--offset", 30, "--limit", 5, "--memory", "64M")
        self.assertTrue(top.equals(table.sort_by("k").slice(30, 5)))

    def test_a_row_group_larger_than_the_memory(self) -> None:
        table = pa.table({"k": shuffled_keys(5500), "doc": texts(5500, 8000)})
        pq.write_table(table, self.folder / "in.parquet", row_group_size=5500, write_batch_size=16)
        self.assert_shuffles_and_sorts(table, "--memory", "64M")

    def test_documents_that_a_dictionary_page_hides(self) -> None:
        docs = pa.DictionaryArray.from_arrays(np.arange(2300, dtype=np.int32) % 5, texts(5, 20_000))
        tags = [[{"n": i}, None][:i % 3] if i % 7 else None for i in range(2300)]
        table = pa.table({"k": shuffled_keys(2300), "doc": docs, "tags": tags})
        pq.write_table(table, self.folder / "in.parquet", store_schema=False)
        self.assert_shuffles_and_sorts(pq.read_table(self.folder / "in.parquet"), "--memory", "64M")

    def test_many_columns(self) -> None:
        table = pa.table({"k": shuffled_keys(300)} | {f"c{i}": np.arange(300) + i for i in range(500)})
        pq.write_table(table, self.folder / "in.parquet")
        self.assert_shuffles_and_sorts(table, "--memory", "128M")
        self.assertEqual(pq.read_metadata(next(self.out.glob("part-*"))).num_row_groups, 1)

    def test_any_number_of_workers_can_sort_in_the_least_memory(self) -> None:
        pq.write_table(pa.table({"k": shuffled_keys(100)}), self.folder / "in.parquet", row_group_size=10)
        for workers in 1, 2, 5:
            rows = self.rows("sort", self.folder / "in.parquet", "--by", "k", "--workers", workers, "--partitions", 1,
                             "--memory", f"{64 * workers}M")
            self.assertEqual(rows["k"].to_pylist(), list(range(100)))

    def test_files_whose_dictionaries_outgrow_the_memory_are_finished_in_turn(self) -> None:
        words = pa.DictionaryArray.from_arrays(np.arange(40_000, dtype=np.int32) % 2001, texts(2001, 2000))
        table = pa.table({"k": range(40_000), "word": words})
        with pa.ipc.new_file(self.folder / "in.arrow", table.schema) as writer:
            writer.write_table(table, max_chunksize=5000)
        self.succeeds("shuffle", self.folder / "in.arrow", "--by", "k", "--partitions", 8, "--memory", "64M",
                      "--profile", self.folder / "profile.json")
        self.assertGreater(self.spilled_bytes(), 0)
        keys = []
        for part in read_parts(self.out):
            got = part["word"].combine_chunks()
            self.assertEqual(len(got.dictionary.unique()), len(got.dictionary))
            self.assertTrue(got.dictionary_decode().equals(words.take(part["k"].combine_chunks()).dictionary_decode()))
            keys += part["k"].to_pylist()
        self.assertEqual(sorted(keys), list(range(40_000)))

    def test_a_thousand_arrow_files_are_written_at_once(self) -> None:
        table = pa.table({"k": range(30_000), "text": texts(30_000, 1000)})
        pq.write_table(table, self.folder / "in.parquet", row_group_size=2000)
        rows = self.rows("shuffle", self.folder / "in.parquet", "--by", "k", "--partitions", 1000, "--format", "arrow",
                         "--memory", "128M", "--profile", self.folder / "profile.json")
        self.assertTrue(rows.sort_by("k").equals(table))
        self.assertEqual(self.spilled_bytes(), 0)


if __name__ == "__main__":
    unittest.main()
