"""The bytes of a file or a pipe, decompressed if need be."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_EXPANSION = 500
EXPANSION_CHECKED_FROM = 100_000_000
# An xz header can ask for gigabytes.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, MemoryError)
_PACKED: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


class BombError(Exception):
    """The file unpacks to far more than its size."""


class Unpacked:
    """Compression is told from the content, not from the name. The caller closes the stream."""

    def __init__(self, stream: Any) -> None:
        self.start, self._stream = _peek(stream)
        self._source, self._size = self._stream.raw, 0
        for magic, unpack in _PACKED.items():
            if self.start.startswith(magic):
                self.start, self._stream = _peek(unpack(self._stream))

    def read(self) -> bytes:
        """Empty at the end. Reads are small, as a damaged archive loses the read that meets the damage."""
        data = self._stream.read1(1 << 16)
        self._size += len(data)
        if self._size > max(EXPANSION_CHECKED_FROM, MOST_EXPANSION * self._source.taken):
            raise BombError(
                f"it unpacks to more than {MOST_EXPANSION} times its size. If it is meant to, unpack it first"
            )
        return data


class _Replayed(io.RawIOBase):
    """A stream with its first bytes put back: a pipe cannot seek."""

    def __init__(self, start: bytes, rest: io.BufferedIOBase) -> None:
        self._start, self._rest = start, rest
        self.taken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start[: len(buffer)] or self._rest.read1(len(buffer))
        self._start = self._start[len(data) :]
        buffer[: len(data)] = data
        self.taken += len(data)
        return len(data)


def _peek(stream: Any) -> tuple[bytes, "io.BufferedReader[_Replayed]"]:
    start = stream.read(16)
    return start, io.BufferedReader(_Replayed(start, stream))
