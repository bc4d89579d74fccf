"""Counts the small unread exchanges that a gateway with --memory 256M holds, and then reads some back. Linux only."""

import argparse

import pyarrow as pa

from gateway import Client, Gateway


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--partitions", type=int, default=4)
    flags = parser.parse_args()
    batch = pa.record_batch({"k": range(flags.rows)})
    with Gateway("--memory", "256M") as gateway:
        client = Client(gateway.location)
        held = 0
        try:
            while True:
                client.create(str(held), senders=1, partitions=flags.partitions, by=["k"])
                client.put(str(held), 0, batch.schema, [batch])
                held += 1
        except pa.ArrowException as refusal:
            print(f"{held} exchanges, with {gateway.peak_resident_bytes() >> 20} MiB resident. Then: {refusal}")
        for name in [*range(0, held, 100), held - 1]:
            parts = [client.get(str(name), partition) for partition in range(flags.partitions)]
            assert pa.concat_tables(parts).sort_by("k") == pa.table(batch), name


if __name__ == "__main__":
    main()
