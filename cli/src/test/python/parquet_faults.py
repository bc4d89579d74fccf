"""Damages Parquet files that pyarrow wrote, in the ways that faulty writers and disks have."""
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def footer_offset(data: bytes) -> int:
    return len(data) - 8 - struct.unpack("<i", data[-8:-4])[0]


def edit_footer(path: Path, edits: Callable[[bytes], Iterator[bytes]], wanted: Callable[[pq.FileMetaData], bool]) -> None:
    """Keeps the first of the edited footers in which pyarrow sees what is wanted."""
    data = path.read_bytes()
    for footer in edits(data[footer_offset(data):-8]):
        changed = data[:footer_offset(data)] + footer + struct.pack("<i", len(footer)) + b"PAR1"
        try:
            if wanted(pq.read_metadata(pa.BufferReader(changed))):
                path.write_bytes(changed)
                return
        except (OSError, AttributeError, IndexError, pa.ArrowException):
            continue
    raise AssertionError("no edit of the footer has the wanted effect")


def claim_nulls(path: Path, group: int, column: int, claimed: int | None = None) -> None:
    """Changes a chunk's null count, by default to its number of values. Both counts must be under 64."""
    chunk = pq.read_metadata(path).row_group(group).column(column)
    claim = chunk.num_values if claimed is None else claimed
    actual = chunk.statistics.null_count
    assert claim != actual

    def edits(footer: bytes) -> Iterator[bytes]:
        for at in range(1, len(footer)):
            if footer[at - 1] in (0x16, 0x36) and footer[at] == 2 * actual:
                yield footer[:at] + bytes([2 * claim]) + footer[at + 1:]

    edit_footer(path, edits, lambda footer: footer.row_group(group).column(column).statistics.null_count == claim)


def replace_once(path: Path, old: bytes, new: bytes) -> None:
    data = path.read_bytes()
    assert data.count(old) == 1, f"{old} occurs {data.count(old)} times"
    path.write_bytes(data.replace(old, new))


def chunk_range(path: Path, group: int, column: int) -> tuple[int, int]:
    chunk = pq.read_metadata(path).row_group(group).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return start, start + chunk.total_compressed_size


def flip_bit(path: Path, offset: int) -> None:
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def erase_chunk(path: Path, group: int, column: int) -> None:
    start, end = chunk_range(path, group, column)
    data = bytearray(path.read_bytes())
    data[start:end] = b"\xff" * (end - start)
    path.write_bytes(data)
