"""Two processes send the example orders through the gateway, and four readers each get whole customers.

    ./tailrace serve --listen 127.0.0.1:8815
    python examples/flight_exchange.py grpc://127.0.0.1:8815

If the gateway has a token, put it in TAILRACE_SECRET.
"""

import json
import multiprocessing
import os
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, flight

SENDERS = 2
PARTITIONS = 4
TOKEN = os.environ.get("TAILRACE_SECRET")
OPTIONS = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {TOKEN}".encode())] if TOKEN else [])


def send(location: str, name: str, sender: int) -> None:
    with flight.connect(location) as client:
        try:
            orders = csv.read_csv(Path(__file__).with_name("orders.csv"))
            share = orders.take(list(range(sender, len(orders), SENDERS)))
            writer, _ = client.do_put(flight.FlightDescriptor.for_path(name, str(sender)), share.schema, OPTIONS)
            writer.write_table(share, max_chunksize=65_536)
        except BaseException:
            # Closing a writer says "that was every row", so a sender that fails must cancel first.
            list(client.do_action(("cancel", name.encode()), OPTIONS))
            raise
        writer.close()


def main(location: str) -> None:
    name = f"orders-{uuid.uuid4()}"
    with flight.connect(location) as client:
        exchange = {"name": name, "senders": SENDERS, "partitions": PARTITIONS, "by": ["customer_id"]}
        list(client.do_action(("create", json.dumps(exchange).encode()), OPTIONS))

        processes = multiprocessing.get_context("spawn")
        senders = [processes.Process(target=send, args=(location, name, i)) for i in range(SENDERS)]
        for sender in senders:
            sender.start()

        def read(partition: int) -> pa.Table:
            return client.do_get(flight.Ticket(f"{name}/{partition}"), OPTIONS).read_all()

        with ThreadPoolExecutor(PARTITIONS) as readers:
            for partition, orders in enumerate(readers.map(read, range(PARTITIONS))):
                print(f"partition {partition}: {len(orders)} orders of {len(orders['customer_id'].unique())} customers")
        for sender in senders:
            sender.join()


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "grpc://127.0.0.1:8815")
