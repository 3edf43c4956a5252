"""The messages of harness/executor/wire.hpp: lists of byte strings, each behind its length."""

from __future__ import annotations

import struct
from typing import BinaryIO

_LENGTH = struct.Struct("=Q")
_END = _LENGTH.pack(2**64 - 1)


def framed(*parts: bytes | str) -> bytes:
    pieces = []
    for part in parts:
        data = part.encode(errors="replace") if isinstance(part, str) else part
        pieces += [_LENGTH.pack(len(data)), data]
    return b"".join([*pieces, _END])


def receive(stream: BinaryIO) -> list[bytes] | None:
    """Nothing if the other side is gone."""
    parts: list[bytes] = []
    while len(length := stream.read(_LENGTH.size)) == _LENGTH.size:
        if length == _END:
            return parts
        parts.append(stream.read(*_LENGTH.unpack(length)))
    return None
