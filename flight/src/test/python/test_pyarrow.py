"""Real pyarrow clients against the built command. Run by .ci/pyarrow."""

import datetime
import decimal
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import unittest
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from gateway import ROOT, TOKEN, Client, Gateway, options

PROCESSES = multiprocessing.get_context("spawn")
BATCHES = 6
ROWS = 1500
WORDS = pa.dictionary(pa.int16(), pa.string())
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False, metadata={"unit": "rows"}),
        ("k", pa.string()),
        ("colour", WORDS),
        ("tags", pa.list_(WORDS)),
        ("place", pa.struct([("town", WORDS), ("at", pa.list_(pa.float64(), 2))])),
        ("counts", pa.map_(pa.string(), pa.large_list(pa.int32()))),
        ("note", pa.string_view()),
        ("price", pa.decimal128(12, 2)),
        ("time", pa.timestamp("us", "UTC")),
        ("paid", pa.bool_()),
        ("nothing", pa.null()),
    ],
    metadata={"origin": "test"},
)


def rows(sender: int, batch: int) -> list[dict[str, Any]]:
    """Every batch of every sender has dictionaries of its own."""
    first = (sender * BATCHES + batch) * ROWS
    return [
        {
            "id": i,
            "k": None if i % 50 == 0 else f"key-{i % 97}",
            "colour": None if i % 7 == 0 else f"colour-{sender}-{batch}-{i % 5}",
            "tags": None if i % 11 == 0 else [f"tag-{batch}-{(i + j) % 9}" for j in range(i % 4)],
            "place": None if i % 13 == 0 else {"town": f"town-{sender}-{i % 3}", "at": [i / 4, -i / 2]},
            "counts": [(f"c{j}", list(range(j))) for j in range(i % 3)],
            "note": "é" * (i % 20),
            "price": decimal.Decimal(i) / 100,
            "time": datetime.datetime.fromtimestamp(i, datetime.timezone.utc),
            "paid": None if i % 5 == 0 else i % 2 == 0,
            "nothing": None,
        }
        for i in range(first, first + ROWS)
    ]


def batches(sender: int) -> Iterator[pa.RecordBatch]:
    return (pa.RecordBatch.from_pylist(rows(sender, batch), SCHEMA) for batch in range(BATCHES))


def send(location: str, name: str, sender: int) -> None:
    Client(location).put(name, sender, SCHEMA, batches(sender))


def send_and_hang(location: str, name: str) -> None:
    client = Client(location)
    writer = client.writer(name, 0, SCHEMA)
    writer.write_batch(next(batches(0)))
    threading.Event().wait(170)


class PyarrowTest(unittest.TestCase):
    gateway: Gateway
    client: Client

    @classmethod
    def setUpClass(cls) -> None:
        cls.gateway = cls.enterClassContext(Gateway("--memory", "128M"))
        cls.client = Client(cls.gateway.location)

    def test_two_processes_send_dictionaries_and_nested_types_to_four_readers(self) -> None:
        self.client.create("orders", senders=2, partitions=4, by=["k"])
        senders = [PROCESSES.Process(target=send, args=(self.gateway.location, "orders", i)) for i in range(2)]
        for sender in senders:
            sender.start()
        with ThreadPoolExecutor(4) as readers:
            tables = list(readers.map(lambda partition: self.client.get("orders", partition), range(4)))
        for sender in senders:
            sender.join()
            self.assertEqual(sender.exitcode, 0)

        expected = [row for sender in range(2) for batch in range(BATCHES) for row in rows(sender, batch)]
        received = sorted((row for table in tables for row in table.to_pylist()), key=lambda row: row["id"])
        self.assertTrue(received == expected)
        self.assertEqual(sum(len(table["k"].unique()) for table in tables), 98)
        for table in tables:
            self.assertGreater(len(table), 0)
            self.assertTrue(table.schema.equals(SCHEMA, check_metadata=True), table.schema)

    def test_a_killed_sender_fails_the_readers(self) -> None:
        self.client.create("killed", senders=1, partitions=4, by=["k"])
        sender = PROCESSES.Process(target=send_and_hang, args=(self.gateway.location, "killed"))
        sender.start()
        readers = [self.client.reader("killed", partition) for partition in range(3)]
        readers[0].read_chunk()
        sender.kill()
        sender.join()

        for read in [reader.read_all for reader in readers] + [lambda: self.client.get("killed", 3)]:
            with self.assertRaisesRegex(flight.FlightError, "Sender 0 of exchange 'killed' broke off"):
                read()

    def test_a_wrong_or_missing_token_is_refused(self) -> None:
        self.client.create("private", senders=1)
        client = self.client.flight
        refused_before = self.gateway.metric("tailrace_flight_calls_refused_total")
        for token in ["wrong", TOKEN + "x", TOKEN[:-1], None]:
            with self.assertRaises(flight.FlightUnauthenticatedError):
                list(client.do_action(("cancel", b"private"), options(token)))
            with self.assertRaises(flight.FlightUnauthenticatedError):
                list(client.list_flights(options=options(token)))
            with self.assertRaises(flight.FlightUnauthenticatedError):
                client.do_get(flight.Ticket("private/0"), options(token)).read_all()
            with self.assertRaises(flight.FlightUnauthenticatedError):
                client.do_put(flight.FlightDescriptor.for_path("private", "0"), SCHEMA, options(token))[0].close()
        self.assertEqual(self.gateway.metric("tailrace_flight_calls_refused_total"), refused_before + 16)

        self.client.put("private", 0, SCHEMA, [])
        self.assertEqual(self.client.get("private", 0), SCHEMA.empty_table())

    def test_dictionary_deltas_and_compressed_batches_are_understood(self) -> None:
        words = pa.array([f"word-{i}" for i in range(4000)])
        growing = [
            pa.record_batch({"w": pa.DictionaryArray.from_arrays(pa.array(range(size), pa.int32()), words[:size])})
            for size in (0, 10, 2000, 2000, 4000)
        ]
        for codec in (None, "lz4", "zstd"):
            self.client.create("deltas", senders=1)
            self.client.put("deltas", 0, growing[0].schema, growing, emit_dictionary_deltas=True, compression=codec)
            self.assertEqual(self.client.get("deltas", 0).to_pylist(), pa.Table.from_batches(growing).to_pylist())

    def test_unions_runs_views_and_extensions_arrive_as_they_left(self) -> None:
        tags = pa.array([5, 9, 5, 9], pa.int8())
        members = [pa.array([1, 2, None, 4]), pa.array(["a", None, "c", "d"])]
        inner = pa.array([["a"], [], ["b", "a"]], pa.list_(WORDS))
        batch = pa.record_batch(
            {
                "id": [0, 1, 2, 3],
                "sparse": pa.UnionArray.from_sparse(tags, members, ["n", "s"], [5, 9]),
                "dense": pa.UnionArray.from_dense(tags, pa.array([0, 0, 3, 2], pa.int32()), members, ["n", "s"], [5, 9]),
                "runs": pa.RunEndEncodedArray.from_arrays(pa.array([3, 4], pa.int32()), ["x", None]),
                "views": pa.array([[1], None, [], [2, 3]], pa.list_view(pa.int8())),
                "uuid": pa.array([bytes([i]) * 16 for i in range(4)], pa.uuid()),
                "nested": pa.DictionaryArray.from_arrays(pa.array([2, 0, None, 2], pa.int8()), inner),
                "ordered": pa.DictionaryArray.from_arrays(pa.array([1, 1, 2, 1], pa.int8()), list("zyx"), ordered=True),
            }
        )
        self.client.create("rare", senders=1, partitions=2, by=["id"])
        self.client.put("rare", 0, batch.schema, [batch])
        table = pa.concat_tables(self.client.get("rare", partition) for partition in range(2))
        self.assertEqual(table.schema, batch.schema)
        self.assertEqual(sorted(table.to_pylist(), key=lambda row: row["id"]), batch.to_pylist())

    def test_one_script_puts_more_than_the_memory_and_then_gets_it(self) -> None:
        count = 1 << 20
        batch = pa.record_batch({"n": pa.array(range(count), pa.int64())})
        self.client.create("later", senders=2, partitions=3, by=["n"])
        for sender in range(2):
            self.client.put("later", sender, batch.schema, [batch] * 12)
        self.assertGreater(self.gateway.metric("tailrace_spill_used_bytes"), 128 << 20)

        info = self.client.flight.get_flight_info(flight.FlightDescriptor.for_path("later"), options())
        self.assertEqual(info.schema, batch.schema)
        total = 0
        for endpoint in info.endpoints:
            for chunk in self.client.flight.do_get(endpoint.ticket, options()):
                total += chunk.data["n"].sum().as_py()
        self.assertEqual(total, 24 * count * (count - 1) // 2)

    def test_a_batch_that_is_too_large_says_what_to_do(self) -> None:
        batch = pa.record_batch({"n": pa.repeat(1, 5 << 20)})
        self.client.create("large", senders=1)
        with self.assertRaisesRegex(pa.ArrowException, "max_chunksize"):
            self.client.put("large", 0, batch.schema, [batch])
        with self.assertRaisesRegex(pa.ArrowException, "max_chunksize"):
            self.client.get("large", 0)

    def test_the_example_runs(self) -> None:
        example = ROOT / "examples"
        printed = subprocess.check_output(
            [sys.executable, example / "flight_exchange.py", self.gateway.location],
            env={**os.environ, "TAILRACE_SECRET": TOKEN},
            text=True,
            timeout=170,
        )
        orders = len((example / "orders.csv").read_text().splitlines()) - 1
        self.assertEqual(sum(int(line.split()[2]) for line in printed.splitlines()), orders)

    def test_mutual_tls_admits_only_clients_with_a_certificate(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        certificate, key = folder / "cert.pem", folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
        pem = certificate.read_bytes()
        flags = ["--tls-cert", str(certificate), "--tls-key", str(key)]

        with Gateway(*flags) as gateway:
            client = Client(gateway.location, tls_root_certs=pem)
            client.create("x", senders=1)
            client.put("x", 0, SCHEMA, batches(0))
            self.assertEqual(len(client.get("x", 0)), BATCHES * ROWS)
            with self.assertRaises(flight.FlightUnavailableError):
                Client(gateway.location.replace("+tls", "")).create("y", senders=1)
        with Gateway(*flags, "--tls-ca", str(certificate)) as gateway:
            Client(gateway.location, tls_root_certs=pem, cert_chain=pem, private_key=key.read_bytes()).create("x", senders=1)
            with self.assertRaises(flight.FlightUnavailableError):
                Client(gateway.location, tls_root_certs=pem).create("y", senders=1)


if __name__ == "__main__":
    unittest.main()
