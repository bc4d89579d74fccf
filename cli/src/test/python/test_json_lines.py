"""JSON Lines as input: Python writes it, and pyarrow reads the result."""
import datetime as dt
import gzip
import json
import math
import random
import unittest
from decimal import Decimal
from pathlib import Path

import pyarrow as pa

from harness import JobTest


class JsonLinesTest(JobTest):
    def write(self, text: str | bytes, name: str = "in.jsonl") -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text.encode() if isinstance(text, str) else text
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    def read(self, *arguments: object) -> pa.Table:
        return self.rows("sort", *arguments, "--by", "k", "--format", "parquet")

    def column(self, *values: str) -> pa.ChunkedArray:
        return self.read(self.write("".join(f'{{"k":{k},"v":{value}}}\n' for k, value in enumerate(values))))["v"]

    def test_numbers_get_a_type_that_holds_them_all_exactly(self) -> None:
        for values, kind in [
            (["1", "-9223372036854775808", "9007199254740993"], pa.int64()),
            (["1", "18446744073709551615", "-123456789012345678901234567890"], pa.decimal128(38, 0)),
            (["1", "2.5", "0.30000000000000004", "1e-7", "5e-324", "1.7976931348623157E308"], pa.float64()),
            (["9007199254740993", "0.5"], pa.decimal128(38, 1)),
            (["1234567890123456.7", "1e3", "12345678901234567890.123456789"], pa.decimal128(38, 9)),
            (["1" + "0" * 40, "1.50", "1e-999"], pa.string()),
        ]:
            with self.subTest(values=values):
                got = self.column(*values)
                self.assertEqual(got.type, kind)
                self.assertEqual([Decimal(str(value)) for value in got.to_pylist()], [Decimal(value) for value in values])
        self.assertTrue(math.isnan(self.column("NaN", "-Infinity", "1")[0].as_py()))

    def test_strings_are_dates_or_times_only_if_all_are(self) -> None:
        self.assertEqual(self.column('"2024-02-29"', "null").to_pylist(), [dt.date(2024, 2, 29), None])
        self.assertEqual(self.column('"2024-02-29T10:00:00.5+02:00"').to_pylist(),
                         [dt.datetime(2024, 2, 29, 8, 0, 0, 500000, dt.UTC)])
        self.assertEqual(self.column('"2024-02-29 10:00:00.123456789"').cast(pa.int64())[0].as_py() % 10**9, 123456789)
        for texts in ["2024-02-29", "2023-02-29"], ["2024-02-29", "2024-02-29T10:00:00"], ["007", "", "é\U0001f600\0"]:
            self.assertEqual(self.column(*map(json.dumps, texts)).to_pylist(), texts)

    def test_the_last_of_many_rows_settles_types_at_any_depth_on_any_number_of_workers(self) -> None:
        rows = [{"k": k, "n": k, "o": {"list": [{"a": k}]}, "pad": "x" * 30} for k in range(12_000)]
        rows.append({"k": 12_000, "n": 0.5, "late": True, "o": {"list": [{"a": 2**64, "b": "new"}, None], "c": []}})
        text = "".join(json.dumps(row) + "\r\n" for row in rows)
        for name, workers in ("in.jsonl", 1), ("in.jsonl", 3), ("in.jsonl.gz", 2):
            with self.subTest(name=name, workers=workers):
                got = self.read(self.write(text, name), "--workers", workers).to_pylist()
                self.assertEqual([row["k"] for row in got], list(range(12_001)))
                self.assertEqual(got[-1], rows[-1] | {"pad": None})
                self.assertEqual(got[7], rows[7] | {"late": None, "o": {"list": [{"a": 7, "b": None}], "c": None}})

    def test_a_bad_line_is_refused_by_its_number_wherever_it_is(self) -> None:
        good = '{"k":1,"v":"%s"}\n' % ("x" * 80)
        for line, phrase in [(b'{"k":1,}', "not valid JSON"), (b'{"k":1', "ends inside"), (b"[1]", "not a JSON object"),
                             (b'{"k":1}{"k":2}', "more after"), (b'{"k":1,"K":2}', "twice"),
                             (b'{"v":"\\ud800"}', "surrogate"), (b'{"v":"caf\xe9 "}', "UTF-8")]:
            with self.subTest(line=line):
                path = self.write(good.encode() * 7000 + b"\n" + line + b"\n" + good.encode() * 1000 + b"nonsense\n")
                self.refused(["shuffle", path, "--partitions", 1, "--workers", 3], f"Line 7002 of {path}", phrase)

    def test_a_damaged_gzip_is_refused(self) -> None:
        path = self.write('{"k":1}\n' * 5000, "in.jsonl.gz")
        path.write_bytes(path.read_bytes()[:-8] + bytes(8))
        self.refused(["shuffle", path, "--partitions", 1], str(path))

    def test_values_of_two_kinds_are_refused_by_line_and_can_be_kept_as_text(self) -> None:
        path = self.write('{"k":1,"o":{"id":1.10}}\n{"k":2,"o":{"id":"a"}}\n{"k":"3"}\n')
        self.refused(["shuffle", path, "--partitions", 1, "--types", "k=INTEGER"],
                     "'o.id'", f"a number on line 1 of {path}", "a string on line 2", "--types")
        self.assertEqual(self.read(path, "--types", "o=VARCHAR,k=INTEGER").to_pydict(),
                         {"k": [1, 2, 3], "o": ['{"id":1.10}', '{"id":"a"}', None]})
        self.refused(["shuffle", self.write('{"k":1.5}\n'), "--partitions", 1, "--types", "k=INTEGER"], "'1.5'")

    def test_odd_keys_marks_and_blank_lines_lose_nothing(self) -> None:
        path = self.write('\ufeff{"k":1,"a\\"b.c":{"X":1,"":2},"e":{}}\n \n{"K":2,"a\\"b.c":{"x":3},"":4}')
        self.assertEqual([list(row.values()) for row in self.read(path).to_pylist()],
                         [[1, {"X": 1, "column1": 2}, "{}", None], [2, {"X": 3, "column1": None}, None, 4]])

    def test_json_written_as_json_keeps_its_strings_and_sorts_by_their_times(self) -> None:
        rows = [{"t": "2024-01-01T09:00:00+05:00", "n": 2**70}, {"t": "2024-01-01T05:00:00Z", "n": 1}]
        self.succeeds("sort", self.write("".join(json.dumps(row) + "\n" for row in reversed(rows))), "--by", "t")
        self.assertEqual([json.loads(line) for line in (self.out / "part-00000.jsonl").read_text().splitlines()], rows)

    def test_thirty_drifting_days_need_the_flag_and_then_keep_every_value(self) -> None:
        chance = random.Random(18)
        expected = []
        for day in range(1, 31):
            rows = []
            for _ in range(20):
                row = {"k": len(expected) + len(rows), "amount": chance.randrange(10**6) / 100 if day > 10 else chance.randrange(999),
                       "user": {"id": 2**53 + chance.randrange(99)} | ({"tags": ["a", "b"]} if day > 15 else {})}
                rows.append(row | ({"old": "x"} if day < 5 else {}) | ({"new": True} if day > 25 else {}))
            self.write("".join(json.dumps(row) + "\n" for row in rows), f"in/day=2024-06-{day:02}/part.jsonl" + ".gz" * (day % 2))
            expected += [{"old": None, "new": None} | row | {"user": {"tags": None} | row["user"], "day": dt.date(2024, 6, day)}
                         for row in rows]
        self.refused(["shuffle", self.folder / "in", "--partitions", 1], "'new'", "--union-by-name")
        self.assertEqual(self.read(self.folder / "in", "--union-by-name", "--workers", 2).to_pylist(), expected)

    def test_an_array_of_rows_and_too_many_keys_are_refused_with_a_way_out(self) -> None:
        self.refused(["shuffle", self.write('[\n {"k":1}]'), "--partitions", 1], "JSON Lines")
        path = self.write("".join(f'{{"k":{k},"m":{{"u{k}":1}}}}\n' for k in range(10_001)))
        self.refused(["shuffle", path, "--partitions", 1], "10000 keys", "--types")


if __name__ == "__main__":
    unittest.main()
