"""Arrow IPC as pyarrow writes it: LZ4 frames, the format before 0.15, and schemas nested too deeply."""
import random
import struct
import unittest

import pyarrow as pa

from harness import JobTest


def mixed_rows(count: int) -> pa.Table:
    """Buffers of many LZ4 blocks: some refer to the block before, and some cannot be compressed."""
    rng = random.Random(1)
    words = [rng.randbytes(rng.randrange(1, 400)) for _ in range(60)]
    return pa.table({"k": range(count), "zero": [0] * count, "noise": [rng.randbytes(24) for _ in range(count)],
                     "word": [rng.choice(words) if i % 9 else None for i in range(count)]})


class IpcInputTest(JobTest):
    def write(self, table: pa.Table, stream: bool = False, **options: object):
        path = self.folder / ("in.arrows" if stream else "in.arrow")
        with (pa.ipc.new_stream if stream else pa.ipc.new_file)(
                path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, max_chunksize=15_000)
        return path

    def test_lz4_frames_with_linked_blocks_are_read_and_pyarrow_reads_ours(self) -> None:
        table = mixed_rows(20_000)
        path = self.write(table, compression="lz4")
        self.assertIn(b"\x04\x22\x4d\x18\x40", path.read_bytes(), "no frame has linked blocks")
        self.assertEqual(self.rows("sort", path, "--by", "k", "--output-compression", "lz4"), table)
        self.assertIn(b"\x04\x22\x4d\x18", next(self.out.glob("part-*")).read_bytes())

    def test_a_damaged_lz4_buffer_is_refused(self) -> None:
        path = self.write(pa.table({"k": range(15_000)}), compression="lz4")
        sound = path.read_bytes()
        frame = sound.index(b"\x04\x22\x4d\x18")
        for at, value in (-8, 119_992), (-8, 120_008), (-8, 2**31 - 1), (4, 0x4060), (7, 2**30), (7, 100), (7, 0):
            with self.subTest(at=at, value=value):
                path.write_bytes(sound[:frame + at] + struct.pack("<I", value) + sound[frame + at + 4:])
                self.refused(["shuffle", path, "--partitions", 1], "in.arrow", "LZ4")

    def test_the_format_before_0_15_is_read(self) -> None:
        table = pa.table({"k": [1, 2, 3], "grade": pa.array(["a", None, "b"]).dictionary_encode()})
        for stream in False, True:
            with self.subTest(stream=stream):
                path = self.write(table, stream, use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
                self.assertEqual(self.rows("sort", path, "--by", "k").to_pylist(), table.to_pylist())

    def test_nesting_is_kept_up_to_64_levels_and_refused_beyond(self) -> None:
        def stream(levels: int):
            kind = pa.int8()
            for _ in range(levels - 1):
                kind = pa.list_(kind)
            path = self.folder / "deep.arrows"
            path.write_bytes(pa.schema({"deep": kind}).serialize().to_pybytes())
            return path, kind

        path, kind = stream(64)
        self.assertEqual(self.rows("shuffle", path, "--partitions", 1).schema.types, [kind])
        for levels in 65, 3000:
            self.refused(["shuffle", stream(levels)[0], "--partitions", 1], "'deep'", "deep.arrows", "64 levels")


if __name__ == "__main__":
    unittest.main()
