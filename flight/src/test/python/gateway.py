"""Starts `tailrace serve` on loopback, and calls it."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

ROOT = Path(__file__).resolve().parents[4]
TOKEN = "open-sesame"
CALL_SECONDS = 170


def options(token: str | None = TOKEN, **ipc: Any) -> flight.FlightCallOptions:
    headers = [(b"authorization", f"Bearer {token}".encode())] if token else []
    return flight.FlightCallOptions(timeout=CALL_SECONDS, headers=headers, write_options=pa.ipc.IpcWriteOptions(**ipc))


class Client:
    def __init__(self, location: str, **tls: bytes) -> None:
        self.flight = flight.connect(location, **tls)

    def create(self, name: str, **exchange: Any) -> None:
        list(self.flight.do_action(("create", json.dumps({"name": name, **exchange}).encode()), options()))

    def writer(self, name: str, sender: int, schema: pa.Schema, **ipc: Any) -> flight.FlightStreamWriter:
        return self.flight.do_put(flight.FlightDescriptor.for_path(name, str(sender)), schema, options(**ipc))[0]

    def put(self, name: str, sender: int, schema: pa.Schema, batches: Iterable[pa.RecordBatch], **ipc: Any) -> None:
        with self.writer(name, sender, schema, **ipc) as writer:
            for batch in batches:
                writer.write_batch(batch)

    def reader(self, name: str, partition: int) -> flight.FlightStreamReader:
        return self.flight.do_get(flight.Ticket(f"{name}/{partition}"), options())

    def get(self, name: str, partition: int) -> pa.Table:
        table = self.reader(name, partition).read_all()
        table.validate(full=True)
        return table


class Gateway:
    def __init__(self, *flags: str) -> None:
        self.process = subprocess.Popen(
            [ROOT / "tailrace", "serve", "--listen", "127.0.0.1:0", "--metrics-port", "0", *flags],
            env={**os.environ, "TAILRACE_SECRET": TOKEN},
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.process.stderr
        printed = []
        for line in self.process.stderr:
            printed.append(line)
            if "Metrics are at" in line:
                self.metrics_url = line.split()[-1]
            if "Serving Arrow Flight at" in line:
                self.location = line.split()[-1]
                return
        raise RuntimeError("The gateway did not start:\n" + "".join(printed))

    def metric(self, name: str) -> float:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.metrics_url, timeout=CALL_SECONDS) as page:
            values = dict(line.split() for line in page.read().decode().splitlines() if not line.startswith("#"))
        return float(values[name])

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])

    def __enter__(self) -> "Gateway":
        return self

    def __exit__(self, *failure: object) -> None:
        self.process.terminate()
        last_words = self.process.communicate(timeout=CALL_SECONDS)[1]
        # A leaked buffer would show here.
        assert (self.process.returncode, last_words) == (0, "Stopped.\n"), last_words
