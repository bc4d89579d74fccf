"""The file-shuffle case in Polars. Takes the input, the key, the number of partitions and the output folder."""

import sys

import polars as pl


def shuffle(source: str, key: str, partitions: int, out: str) -> None:
    files = pl.PartitionBy(
        out, key={"part": pl.col(key).hash() % partitions}, include_key=False, approximate_bytes_per_file=None
    )
    pl.scan_parquet(source).sink_parquet(files, compression="snappy", maintain_order=False, mkdir=True)


if __name__ == "__main__":
    shuffle(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])
