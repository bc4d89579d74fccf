"""Seeded random Arrow types and values."""
import math
import random
import uuid
from decimal import Context, Decimal

import pyarrow as pa

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
TEXTS = ["", " ", "a", "A", "ab", "é", "\U0001F600", "\uFFFD", "NULL", "a\0b", "it's", 'say "x"', "x" * 12, "x" * 13, "line\nbreak"]
FLOATS = [0.0, -0.0, 1.0, -1.5, math.nan, math.inf, -math.inf]


def random_type(rng: random.Random, source: str, target: str, depth: int = 0) -> pa.DataType:
    """A type that the manual says can be read from the one format and written in the other."""
    arrow_only = source != "parquet" and target != "parquet"
    if depth < 3 and rng.random() < 0.25:
        def child() -> pa.DataType:
            return random_type(rng, source, target, depth + 1)

        return rng.choice([
            lambda: pa.list_(child()),
            lambda: pa.large_list(child()),
            lambda: pa.list_(child(), rng.randint(1, 3)),
            lambda: pa.struct([(name, child()) for name in rng.sample(["a", "b c", "Ü", "select"], rng.randint(1, 3))]),
            lambda: pa.map_(rng.choice([pa.string(), pa.int32()]), child()),
        ])()
    unit = rng.choice(list(TICKS_PER_SECOND))
    digits = rng.randint(1, 38)
    types = [
        rng.choice(INTEGERS), rng.choice(INTEGERS), pa.bool_(), pa.float32(), pa.float64(), pa.float64(), pa.string(),
        pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.binary(rng.randint(1, 20)), pa.date32(),
        pa.date64(), pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit), pa.timestamp(unit),
        pa.timestamp(unit, rng.choice(["UTC", "Europe/Paris", "+05:30"])), pa.decimal128(digits, rng.randint(0, digits)),
        pa.null(),
    ]
    # pyarrow cannot read a nested dictionary from several row groups.
    if depth == 0 or source != "parquet":
        types += [pa.dictionary(rng.choice([pa.int16(), pa.int32()]), pa.string())]
    if source == "parquet" or arrow_only:
        types += [pa.duration(unit), pa.float16()]
    if depth == 0:
        types += [pa.string_view(), pa.binary_view(), pa.uuid(), pa.json_()]
    if arrow_only:
        types += [pa.decimal256(digits + 38, rng.randint(0, digits)), pa.month_day_nano_interval()]
    if arrow_only and depth == 0:
        types += [pa.run_end_encoded(pa.int32(), pa.string()), pa.list_view(pa.int32())]
    return rng.choice(types)


def random_array(rng: random.Random, type_: pa.DataType, rows: int, nullable: bool, fixed_list_nulls: bool) -> pa.Array:
    """Values with many repeats or few, and no nulls, some or all."""
    if isinstance(type_, pa.BaseExtensionType):
        storage = type_.storage_type
        values = [None if nullable and rng.random() < 0.2 else uuid.UUID(int=rng.getrandbits(128)).bytes
                  if type_ == pa.uuid() else f'{{"n": {rng.randrange(9)}}}' for _ in range(rows)]
        return pa.ExtensionArray.from_storage(type_, pa.array(values, storage))
    nulls = rng.choice([0, 0, 0.1, 0.5, 1]) if nullable else 0
    pool = [random_value(rng, type_, nulls, fixed_list_nulls) for _ in range(min(rows, rng.choice([1, 4, 50, 300])))]
    values = rng.choices(pool, k=rows) if rows else []
    if rng.random() < 0.3:
        # Runs give each row group statistics of its own, and some a column of nulls alone.
        values.sort(key=repr)
    return pa.array(values, type_)


def random_value(rng: random.Random, type_: pa.DataType, nulls: float, fixed_list_nulls: bool) -> object:
    is_ = pa.types
    if is_.is_null(type_) or (rng.random() < nulls and (fixed_list_nulls or not holds_fixed_list(type_))):
        return None

    def child(of: pa.DataType) -> object:
        return random_value(rng, of, 0.2, fixed_list_nulls)

    def between(low: int, high: int) -> int:
        return rng.choice([low, high, rng.randint(low, high), rng.randint(max(low, -9), min(high, 9))])

    if is_.is_boolean(type_):
        return rng.random() < 0.5
    if is_.is_unsigned_integer(type_):
        return between(0, 2**type_.bit_width - 1)
    if is_.is_integer(type_):
        return between(-2**(type_.bit_width - 1), 2**(type_.bit_width - 1) - 1)
    if is_.is_floating(type_):
        return rng.choice(FLOATS) if rng.random() < 0.3 else rng.uniform(-1000, 1000)
    if is_.is_decimal(type_):
        return Decimal(between(1 - 10**type_.precision, 10**type_.precision - 1)).scaleb(-type_.scale, Context(prec=80))
    if is_.is_date(type_):
        return between(-719162, 2932896) * (86_400_000 if is_.is_date64(type_) else 1)
    if is_.is_time(type_):
        return between(0, 86_400 * TICKS_PER_SECOND[type_.unit] - 1)
    if is_.is_timestamp(type_) or is_.is_duration(type_):
        return between(-9 * 10**9 * TICKS_PER_SECOND[type_.unit], 9 * 10**9 * TICKS_PER_SECOND[type_.unit])
    if is_.is_interval(type_):
        return between(-99, 99), between(-99, 99), between(-10**15, 10**15)
    if is_.is_fixed_size_binary(type_):
        return rng.randbytes(type_.byte_width)
    if is_.is_binary(type_) or is_.is_large_binary(type_) or is_.is_binary_view(type_):
        return rng.randbytes(rng.choice([0, 1, 3, 12, 13, 200]))
    if is_.is_map(type_):
        keys = {random_value(rng, type_.key_type, 0, True): None for _ in range(rng.randrange(4))}
        return [(key, child(type_.item_type)) for key in keys]
    if is_.is_struct(type_):
        return {field.name: child(field.type) for field in type_}
    if is_.is_fixed_size_list(type_):
        return [child(type_.value_type) for _ in range(type_.list_size)]
    if is_.is_list(type_) or is_.is_large_list(type_) or is_.is_list_view(type_):
        return [child(type_.value_type) for _ in range(rng.randrange(4))]
    return rng.choice(TEXTS) if rng.random() < 0.5 else rng.randbytes(rng.choice([2, 8, 100])).hex()


def holds_fixed_list(type_: pa.DataType) -> bool:
    return pa.types.is_fixed_size_list(type_) or any(holds_fixed_list(type_.field(i).type) for i in range(type_.num_fields))


def can_be_key(type_: pa.DataType) -> bool:
    return not pa.types.is_map(type_) and all(can_be_key(type_.field(i).type) for i in range(type_.num_fields))
