"""Read files as people save them: compressed or not, in any Unicode encoding, as JSON lines or plain JSON."""

import bz2
import codecs
import contextlib
import csv
import gzip
import io
import itertools
import json
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from forge_memory.core.errors import InvalidInputError

STDIN = Path("-")
LONGEST_RECORD = 64_000_000
"""In characters. A record is read whole, so this bounds memory."""
MOST_CONTAINERS = 4_000_000
"""Objects and arrays in a record. An empty one takes 30 times its written size."""
DEEPEST_RECORD = 200
LONGEST_ROW = 10_000_000
LONGEST_SKIPPED = 1_000_000_000
"""How far to look for the end of a line that is too long."""
MOST_EXPANSION = 500
EXPANSION_CHECKED_FROM = 100_000_000

_CHUNK = 1 << 18
_MOST_HELD = 1_000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save it as text",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Pipe it through `zstd -dc`",
    b"SQLite format 3": "an SQLite database. `forge-memory migrate` reads those of gemma-forge",
}
# Joined files have marks in the middle, a crash leaves NULs at the end, and DOS ends a file with ^Z.
PADDING = " \t\n\ufeff\x00\x1a\xa0"
_BETWEEN_VALUES = re.compile(f"[{PADDING},]*")
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UNICODE = "it has bytes that are not UTF-8 or UTF-16. Save the file as UTF-8"
_TOO_LONG = f"it is longer than {LONGEST_RECORD:,} characters"
_TOO_DEEP = f"it is nested too deep, more than {DEEPEST_RECORD} levels"
_TOO_MANY = f"it has more than {MOST_CONTAINERS:,} objects and arrays"
_BOMB = f"it unpacks to more than {MOST_EXPANSION} times its size. If it is meant to, unpack it first"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
# An xz header can ask for gigabytes.
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, MemoryError)
_decoder = json.JSONDecoder(strict=False)

codecs.register_error("forge_memory.mark", lambda error: ("\udcff", getattr(error, "end", 0)))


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


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def within(path: Path) -> list[Path]:
    """The path itself, or the JSON files anywhere in that folder, by name. Hidden ones are left out."""
    if not path.is_dir() or path == STDIN:
        return [path]
    found = (each for each in path.rglob("*") if _JSON_NAME.search(each.name) and each.is_file())
    return sorted(each for each in found if not any(part[0] == "." for part in each.relative_to(path).parts))


def records(path: Path) -> Iterator[Record | Unreadable]:
    """Each JSON line, each element of a top-level array, or each document, one at a time."""
    with open_text(path) as text:
        yield from _json_records(text)


def rows(path: Path) -> Iterator[Record | Unreadable]:
    """Like `records`, but a file that is not JSON is read as a table with a header: each row is a mapping."""
    with open_text(path) as text:
        is_json = any(line.lstrip(PADDING).startswith(("{", "[")) for line in text.head().split("\n")[:5])
        yield from _json_records(text) if is_json else _table_rows(text)


def object_in(record: Record | Unreadable) -> dict[str, Any]:
    """The error names the cause, and leaves the file and the line to the caller."""
    if isinstance(record, Unreadable):
        raise InvalidInputError(record.cause)
    if not isinstance(record.value, dict):
        raise InvalidInputError("it is not a JSON object")
    return record.value


def document(path: Path) -> Any:
    """The one JSON value in a small file."""
    found = list(itertools.islice(records(path), 2))
    if len(found) == 1 and isinstance(found[0], Record):
        return found[0].value
    causes = [f"line {each.line}: {each.cause}" for each in found if isinstance(each, Unreadable)]
    raise InvalidInputError(f"{name_of(path)}: {causes[0] if causes else 'it is not one JSON document'}.")


class Text:
    """Decoded text with `\\n` for every line end. Where a compressed file is damaged, it ends early."""

    def __init__(self, stream: IO[bytes], encoding: str, source: "_Replayed") -> None:
        self._stream, self._source, self._unpacked = stream, source, 0
        decoder = codecs.getincrementaldecoder(encoding)("forge_memory.mark")
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self._head = ""
        self._ended = False
        self.damage: str | None = None

    def head(self) -> str:
        """The start, which is still there to read."""
        self._head = self._head or self.read()
        return self._head

    def read(self, at_least: int = _CHUNK) -> str:
        """Empty at the end."""
        parts, size, self._head = [self._head], len(self._head), ""
        while size < at_least and not self._ended:
            try:
                # Small reads, as a damaged archive loses the read that meets the damage.
                data = getattr(self._stream, "read1", self._stream.read)(1 << 16)
            except _DAMAGED as error:
                data, self.damage = b"", f"the file is damaged or cut short from here on ({error})"
            self._unpacked += len(data)
            if self._unpacked > max(EXPANSION_CHECKED_FROM, MOST_EXPANSION * self._source.taken):
                data, self.damage = b"", _BOMB
            self._ended = not data
            parts.append(self._decoder.decode(data, self._ended))
            size += len(parts[-1])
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
                yield _line(number, "".join([*parts, end]), size + len(end))
                number, parts, size = number + 1, [], 0
            size += len(rest)
            if size <= LONGEST_RECORD:
                parts.append(rest)
            elif size > LONGEST_SKIPPED:
                yield Unreadable(
                    number, f"{_TOO_LONG}, and nothing after it is read", "".join(parts[:2])[:1000]
                )
                return
        if self.damage:
            yield Unreadable(number, self.damage, "".join(parts))
        elif size:
            yield _line(number, "".join(parts), size)


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """`-` is stdin. Compression and encoding are told from the content, not from the name."""
    with contextlib.ExitStack() as stack:
        try:
            start, stream = _peek(sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb")))
            source = stream.raw
            for magic, unpack in ((b"\x1f\x8b", gzip.open), (b"BZh", bz2.open), (b"\xfd7zXZ", lzma.open)):
                if start.startswith(magic):
                    start, stream = _peek(stack.enter_context(unpack(stream)))
        except _DAMAGED as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidInputError(f"{name_of(path)} cannot be read: {cause}.") from error
        for magic, what in _NOT_TEXT.items():
            if start.startswith(magic):
                raise InvalidInputError(f"{name_of(path)} is {what}.")
        yield Text(stream, _encoding(start), source)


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


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the NUL beside each ASCII character.
    even, odd = start[0:8:2], start[1:8:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else "utf-8"


def _line(number: int, text: str, size: int) -> Record | Unreadable:
    if size > LONGEST_RECORD:
        return Unreadable(number, _TOO_LONG, text[:1000])
    return Unreadable(number, _NOT_UNICODE, text) if _is_undecoded(text) else Record(number, text)


def _is_padding(text: str) -> bool:
    return text[0] in PADDING and sum(map(text.count, PADDING)) == len(text)


def _is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def _json_records(text: Text) -> Iterator[Record | Unreadable]:
    for each in _json_values(text):
        is_too_deep = isinstance(each, Record) and _is_too_deep(each.value)
        yield Unreadable(each.line, _TOO_DEEP) if is_too_deep else each


def _is_too_deep(value: object) -> bool:
    """What Python can just parse, it may not be able to walk or write."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST_RECORD):
        inner = (each for one in level for each in (one.values() if isinstance(one, dict) else one))
        if not (level := [each for each in inner if type(each) is dict or type(each) is list]):
            return False
    return True


def _json_values(text: Text) -> Iterator[Record | Unreadable]:
    if not _is_one_a_line(text.head()):
        yield from _Values(text)
        return
    for line in text.lines(blanks=False):
        if isinstance(line, Unreadable):
            yield line
        elif _has_too_many(line.value):
            yield Unreadable(line.line, _TOO_MANY, line.value[:1000])
        else:
            yield from _values_on(line.line, line.value)


def _has_too_many(written: str) -> bool:
    if len(written) <= MOST_CONTAINERS or written.count("[") + written.count("{") <= MOST_CONTAINERS:
        return False
    count = at = 0
    for string in _STRING.finditer(written):
        count += written.count("[", at, string.start()) + written.count("{", at, string.start())
        if count > MOST_CONTAINERS:
            return True
        at = string.end()
    return count + written.count("[", at) + written.count("{", at) > MOST_CONTAINERS


def _is_one_a_line(head: str) -> bool:
    start = _skip(head, 0)
    if head[start : start + 1] not in ("[", "{"):
        return True
    is_object = head[start] == "{"
    try:
        end = _decoder.raw_decode(head, start)[1]
    except json.JSONDecodeError as error:
        if len(head) >= _CHUNK and _runs_out(error):
            return is_object and "\n" not in head[start:]
        # Either the first line is a bad one, or this is one broken document.
        whole = [line for line in head.split("\n") if line.startswith("{") and line.rstrip().endswith("}")]
        return len(whole) >= (1 if is_object else 2)
    except (ValueError, RecursionError):
        return True
    return "\n" not in head[start:end] and (is_object or _skip(head, end) < len(head))


def _runs_out(error: json.JSONDecodeError) -> bool:
    """Whether more text could mend it."""
    return error.msg.startswith("Unterminated") or error.pos > len(error.doc) - 12


def _values_on(number: int, line: str) -> Iterator[Record | Unreadable]:
    """Usually one. Files joined without a last line end put two on a line."""
    found: list[Record] = []
    at = _skip(line, 0)
    while at < len(line):
        try:
            value, end = _decoder.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            if found and not isinstance(found[0].value, dict):
                found = []
            yield from found
            yield Unreadable(number, _not_json(error), line[at:] if found else line)
            return
        found.append(Record(number, value))
        if len(found) > _MOST_HELD:
            yield from found
            found = []
        at = _skip(line, end)
    yield from found


def _skip(text: str, at: int) -> int:
    between = _BETWEEN_VALUES.match(text, at)
    return between.end() if between else at


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return _TOO_DEEP if isinstance(error, RecursionError) else "it has a number that is too long"


class _Values:
    """JSON that is not one value a line. Unlike streaming parsers, it takes the `NaN` that Python writes."""

    def __init__(self, text: Text) -> None:
        self._text, self._buffer, self._at, self._line = text, "", 0, 1

    def __iter__(self) -> Iterator[Record | Unreadable]:
        array: int | None = None
        while first := self._next_character():
            if first == ("[" if array is None else "]"):
                array = self._line if array is None else None
                self._advance(self._at + 1)
                continue
            try:
                value, end = self._value()
            except (ValueError, RecursionError) as error:
                yield self._broken(error)
                return
            written = self._buffer[self._at : end]
            undecoded = _is_undecoded(written)
            yield (
                Unreadable(self._line, _NOT_UNICODE, written)
                if undecoded
                else Record(self._line, value, array)
            )
            self._advance(end)
        if self._text.damage or array is not None:
            yield Unreadable(self._line, self._text.damage or "the file ends before its array does")

    def _next_character(self) -> str:
        while True:
            self._advance(_skip(self._buffer, self._at))
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _value(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = _decoder.raw_decode(self._buffer, self._at)
                # A number that ends with the buffer may go on.
                if end < len(self._buffer) or not self._read_more():
                    return value, end
            except json.JSONDecodeError as error:
                if self._excess() or not (_runs_out(error) and self._read_more()):
                    raise

    def _excess(self) -> str | None:
        """Why the value that is being read gets no more text."""
        if len(self._buffer) - self._at > LONGEST_RECORD:
            return _TOO_LONG
        return _TOO_MANY if _has_too_many(self._buffer[self._at :]) else None

    def _read_more(self) -> bool:
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _broken(self, error: Exception) -> Unreadable:
        line = self._line + self._buffer.count("\n", self._at, getattr(error, "pos", self._at))
        cause = self._text.damage or self._excess() or _not_json(error)
        return Unreadable(line, f"{cause}, and nothing after it can be read", self._buffer[self._at :][:1000])


def _table_rows(text: Text) -> Iterator[Record | Unreadable]:
    start = [line for line in text.head().split("\n", 20)[:20] if not line.startswith(("#", "sep="))]
    separator = max(",;\t|", key=lambda each: sum(each in line for line in start))
    unreadable: list[Unreadable] = []

    row_size = number = 0

    def lines() -> Iterator[str]:
        nonlocal row_size, number
        for line in text.lines(blanks=False):
            number = line.line
            if isinstance(line, Unreadable):
                unreadable.append(line)
            # A row may go on over many lines, and is held whole.
            row_size += len(line.value) + 1 if isinstance(line, Record) else 1
            if row_size > LONGEST_ROW:
                raise csv.Error(f"a row has more than {LONGEST_ROW:,} characters")
            yield f"{line.value}\n" if isinstance(line, Record) else "\n"

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    try:
        for row in reader:
            row_size = 0
            yield from unreadable
            unreadable.clear()
            cells = [cell.strip(PADDING) for cell in row]
            if not any(cells) or cells == header:
                continue
            if not header:
                # Titles and comments above the header fill one cell.
                header = cells if sum(map(bool, cells)) > 1 and not cells[0].startswith("#") else []
            elif any(cells[len(header) :]):
                yield Unreadable(number, "it has more cells than the header", separator.join(row))
            else:
                yield Record(number, {k: v for k, v in zip(header, cells, strict=False) if k})
    except csv.Error as error:
        yield from unreadable
        yield Unreadable(number, f"it is not CSV ({error}), and nothing after it can be read")
    if not header and any(line.strip(PADDING) for line in start):
        yield Unreadable(1, "it is neither JSON nor a table with a header")
