"""Passes 5 GB through a gateway with --memory 512M to a slow reader, and checks that it stays under 1 GiB. Linux only."""

import argparse
import multiprocessing
import time

import pyarrow as pa

from gateway import Client, Gateway

ROW_BYTES = 128
SCHEMA = pa.schema([("id", pa.int64()), ("payload", pa.binary(ROW_BYTES - 8))])


def send(location: str, sender: int, rows: int, batches: int) -> None:
    payload = pa.Array.from_buffers(SCHEMA[1].type, rows, [None, pa.py_buffer(bytes(range(ROW_BYTES - 8)) * rows)])
    batch = pa.record_batch([pa.array(range(rows), pa.int64()), payload], SCHEMA)
    Client(location).put("slow", sender, SCHEMA, [batch] * batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--senders", type=int, default=2)
    parser.add_argument("--batch-megabytes", type=float, default=8)
    parser.add_argument("--megabytes-per-second", type=float, default=80)
    flags = parser.parse_args()
    rows = int(flags.batch_megabytes * 1e6 / ROW_BYTES)
    batches = -int(-flags.gigabytes * 1e9 // (rows * ROW_BYTES * flags.senders))

    with Gateway("--memory", "512M") as gateway:
        client = Client(gateway.location)
        client.create("slow", senders=flags.senders)
        processes = multiprocessing.get_context("spawn")
        senders = [processes.Process(target=send, args=(gateway.location, i, rows, batches)) for i in range(flags.senders)]
        for sender in senders:
            sender.start()
        reader = client.reader("slow", 0)
        start = time.monotonic()
        received = total = most_spilled = 0
        for number, chunk in enumerate(reader):
            received += chunk.data.num_rows * ROW_BYTES
            total += chunk.data["id"].sum().as_py()
            if number % 500 == 0:
                most_spilled = max(most_spilled, int(gateway.metric("tailrace_spill_used_bytes")))
            time.sleep(max(0, start + received / flags.megabytes_per_second / 1e6 - time.monotonic()))
        seconds = time.monotonic() - start
        for sender in senders:
            sender.join()
        peak = gateway.peak_resident_bytes()

    print(f"{received / 1e9:.2f} GB in {seconds:.0f} s; at most {peak >> 20} MiB resident, {most_spilled >> 20} MiB on disk")
    assert total == flags.senders * batches * rows * (rows - 1) // 2, "The rows are wrong."
    assert peak < 1 << 30, "The gateway passed 1 GiB."


if __name__ == "__main__":
    main()
