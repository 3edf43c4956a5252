"""The messages of harness/executor/wire.cpp: the number of their parts, each length, and all the bytes."""

from __future__ import annotations

import struct
from typing import BinaryIO

_LENGTH = struct.Struct("=Q")


def framed(*parts: bytes | str) -> bytes:
    data = [part.encode("utf-8", "replace") if isinstance(part, str) else part for part in parts]
    return b"".join([struct.pack(f"={len(data) + 1}Q", len(data), *map(len, data)), *data])


def receive(stream: BinaryIO) -> list[bytes] | None:
    """Nothing if the other side is gone."""
    try:
        (count,) = _LENGTH.unpack(stream.read(_LENGTH.size))
        lengths = struct.unpack(f"={count}Q", stream.read(count * _LENGTH.size))
    except struct.error:
        return None
    return list(map(stream.read, lengths))
