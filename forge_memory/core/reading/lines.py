"""A file's text, in chunks or in numbered lines, with bounded memory."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from forge_memory.core.decoding import file_decoder
from forge_memory.core.reading.unpacking import READ_ERRORS, BombError, Unpacked

LONGEST_RECORD = 64_000_000
"""In characters. A record is read whole, so this bounds memory."""
LONGEST_SKIPPED = 1_000_000_000
"""How far to look for the end of a line that is too long."""
CHUNK = 1 << 18
# Joined files have marks in the middle, a crash leaves NULs at the end, and DOS ends a file with ^Z.
PADDING = " \t\n\ufeff\x00\x1a\xa0"
NOT_UNICODE = "it has bytes that are not UTF-8 or UTF-16. Save the file as UTF-8"
TOO_LONG = f"it is longer than {LONGEST_RECORD:,} characters"
_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    value: Any
    array: int | None = None
    """For an element of a top-level array, the line that the array starts on."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    line: int
    cause: str
    text: str = ""


class Text:
    """Decoded text with `\\n` for every line end. Where the file is damaged, it ends early."""

    def __init__(self, source: Unpacked) -> None:
        self._source, self._decoder = source, file_decoder(source.start)
        self._head = ""
        self._ended = False
        self.damage: str | None = None
        self.longest = LONGEST_RECORD

    def head(self) -> str:
        """The start, which is still there to read."""
        self._head = self._head or self.read()
        return self._head

    def read(self, at_least: int = CHUNK) -> str:
        """Empty at the end."""
        parts, size, self._head = [self._head], len(self._head), ""
        while size < at_least and not self._ended:
            try:
                data = self._source.read()
            except READ_ERRORS as error:
                data, self.damage = b"", f"the file is damaged or cut short from here on ({error})"
            except BombError as error:
                data, self.damage = b"", str(error)
            parts.append(self._decoder.decode(data, final=not data))
            size, self._ended = size + len(parts[-1]), not data
        return "".join(parts)

    def lines(self, *, blanks: bool = True) -> Iterator[Record | Unreadable]:
        """Every line, without its end. Without `blanks`, long runs of empty ones are passed over at once."""
        number, parts, size = 1, [""], 0
        while chunk := self.read():
            if not (blanks or size) and _is_padding(chunk):
                number += chunk.count("\n")
                size = len(chunk) * ("\n" not in chunk)
                continue
            *ended, rest = chunk.split("\n")
            for end in ended:
                yield self._line(number, "".join([*parts, end]), size + len(end))
                number, parts, size = number + 1, [], 0
            size += len(rest)
            if size <= self.longest:
                parts.append(rest)
            elif size > LONGEST_SKIPPED:
                yield Unreadable(
                    number, f"{TOO_LONG}, and nothing after it is read", "".join(parts[:2])[:1000]
                )
                return
        if self.damage:
            yield Unreadable(number, self.damage, "".join(parts))
        elif size:
            yield self._line(number, "".join(parts), size)

    def _line(self, number: int, text: str, size: int) -> Record | Unreadable:
        if size > self.longest:
            return Unreadable(number, TOO_LONG, text[:1000])
        return Unreadable(number, NOT_UNICODE, text) if is_undecoded(text) else Record(number, text)


def _is_padding(text: str) -> bool:
    return text[0] in PADDING and sum(map(text.count, PADDING)) == len(text)


def is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))
