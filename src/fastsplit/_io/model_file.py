"""A model's file: a JSON header and little-endian arrays, compressed. See docs/file-format.md."""

import json
import math
import os
import secrets
import shutil
import struct
import zlib
from collections.abc import Callable
from compression import zstd
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from fastsplit._base.arguments import Array

VERSION = 2
MAGIC = b"fastsplit model\n"
START = struct.Struct("<16sIQQ")  # the magic, the version, and the bytes of header and of arrays
CHECKSUM = struct.Struct("<I")
ARRAY_TYPES = ("|b1", "|u1", "<i4", "<i8", "<f4", "<f8")
# A file may unpack to this many bytes, and to so many more for each of its own.
FREE_BYTES, MOST_GROWTH = 1 << 26, 1000
TOO_LARGE = f"it would unpack to over {MOST_GROWTH:,} times its size"


def check_version(version: int) -> None:
    if version > VERSION:
        raise ValueError(
            f"the model has format version {version}, but this fastsplit reads only up to "
            f"{VERSION}; upgrade fastsplit"
        )


def _refuse(value: Any) -> None:
    raise TypeError(
        f"a value of type {type(value).__name__} cannot be saved; pickle the model instead"
    )


def seal(text: bytes, arrays: list[Any], n_values: int) -> list[bytes]:
    """A file's parts. Zeros pad one that would be refused for having shrunk too well."""
    array_size, packer = sum(map(len, arrays)), zstd.ZstdCompressor(1)
    parts = [START.pack(MAGIC, VERSION, len(text), array_size)]
    parts += *map(packer.compress, [text, *arrays]), packer.flush()
    least = (len(text) + array_size + 8 * n_values - FREE_BYTES) // MOST_GROWTH + 1
    parts.append(bytes(max(least - sum(map(len, parts)), 0)))
    return [*parts, CHECKSUM.pack(reduce(lambda crc, part: zlib.crc32(part, crc), parts, 0))]


def write_model(
    path: str | os.PathLike[str],
    header: dict[str, Any],
    arrays: list[Array],
    read_header: Callable[[dict[str, Any]], object] = dict,
    n_values: int = 0,
) -> None:
    """Nothing is written unless `read_header` accepts the header as a later load would get it.
    `n_values` is how many the trees have."""
    arrays = [np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for array in arrays]
    layout = [[array.dtype.str, array.shape] for array in arrays]
    text = json.dumps({**header, "arrays": layout}, allow_nan=False, default=_refuse).encode()
    try:
        read_header(json.loads(text))
    except ValueError as error:
        reason = error.__cause__ or error
        raise ValueError(f"the model cannot be saved: {reason}; pickle it instead") from error
    parts = seal(text, [array.reshape(-1).view(np.uint8).data for array in arrays], n_values)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.fastsplit")
    try:
        with draft.open("xb", buffering=1 << 18) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = os.fspath(path), None  # not the draft's name
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def _split_arrays(layout: Any, data: memoryview) -> list[Array]:
    arrays = []
    for dtype, shape in layout:
        if (
            dtype not in ARRAY_TYPES
            or len(shape) > 3
            or not all(type(n) is int and n >= 0 for n in shape)
        ):
            raise ValueError("an array has an unknown type or shape")
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > len(data):
            raise ValueError("an array is larger than the file")
        arrays.append(np.frombuffer(data[:size], dtype).reshape(shape))
        data = data[size:]
    return arrays


def _decompress(body: memoryview, size: int) -> memoryview:
    unpacker = zstd.ZstdDecompressor()
    data = unpacker.decompress(body, size + 1)
    if len(data) != size or not unpacker.eof:
        raise ValueError("it is not as long as it says")
    return memoryview(data)


def read_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], list[Array], int]:
    """The header, the arrays, and the most values that its trees may have."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        start = file.read(START.size)
        if len(start) < START.size or not start.startswith(MAGIC):
            raise ValueError(f"{name!r} is not a fastsplit model, or its start is damaged")
        _, version, header_size, array_size = START.unpack(start)
        check_version(version)
        size, file_size = header_size + array_size, os.fstat(file.fileno()).st_size
        if version < 2 and file_size != START.size + size + CHECKSUM.size:
            raise ValueError(f"{name!r} is damaged: it is not as long as it says")
        if (spare := FREE_BYTES + MOST_GROWTH * file_size - size) < 0:
            raise ValueError(f"{name!r} is damaged: {TOO_LARGE}")
        data = np.fromfile(file, np.uint8).data  # NumPy has huge pages
    data, checksum = data[: -CHECKSUM.size], data[-CHECKSUM.size :]
    if CHECKSUM.pack(zlib.crc32(data, zlib.crc32(start))) != checksum:
        raise ValueError(f"{name!r} is damaged: its checksum does not match")
    try:
        data = data if version < 2 else _decompress(data, size)
        header = json.loads(bytes(data[:header_size]))
        return header, _split_arrays(header.pop("arrays"), data[header_size:]), spare // 8
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        RecursionError,
        zstd.ZstdError,
    ) as error:
        raise ValueError(f"{name!r} is damaged: {error}") from error
