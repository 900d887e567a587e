"""JSON as it is saved: one value a line, a top-level array, or whole documents one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from forge_memory.core.reading import lines

MOST_CONTAINERS = 4_000_000
"""Objects and arrays in a record. An empty one takes 30 times its written size."""
DEEPEST_RECORD = 200

_MOST_HELD = 1_000
_BETWEEN_VALUES = re.compile(f"[{lines.PADDING},]*")
_TOO_DEEP = f"it is nested too deep, more than {DEEPEST_RECORD} levels"
_TOO_MANY = f"it has more than {MOST_CONTAINERS:,} objects and arrays"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_decoder = json.JSONDecoder(strict=False)


def json_records(text: lines.Text) -> Iterator[lines.Record | lines.Unreadable]:
    for record in _json_values(text):
        is_too_deep = isinstance(record, lines.Record) and _is_too_deep(record.value)
        yield lines.Unreadable(record.line, _TOO_DEEP) if is_too_deep else record


def _is_too_deep(value: object) -> bool:
    """What Python can just parse, it may not be able to walk or write."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST_RECORD):
        inner = (part for one in level for part in (one.values() if isinstance(one, dict) else one))
        if not (level := [part for part in inner if type(part) is dict or type(part) is list]):
            return False
    return True


def _json_values(text: lines.Text) -> Iterator[lines.Record | lines.Unreadable]:
    if not _is_one_a_line(text.head()):
        yield from _Values(text)
        return
    for line in text.lines(blanks=False):
        if isinstance(line, lines.Unreadable):
            yield line
        elif _has_too_many(line.value):
            yield lines.Unreadable(line.line, _TOO_MANY, line.value[:1000])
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
        if len(head) >= lines.CHUNK and _runs_out(error):
            return is_object and "\n" not in head[start:]
        # Either the first line is a bad one, or this is one broken document.
        whole = [line for line in head.split("\n") if line.startswith("{") and line.rstrip().endswith("}")]
        return len(whole) >= (1 if is_object else 2)
    except (ValueError, RecursionError):
        return True
    return "\n" not in head[start:end] and (is_object or _skip(head, end) < len(head))


def _runs_out(error: json.JSONDecodeError) -> bool:
    """Whether more text could mend it: the error is near the end, or at a string that reaches there."""
    string = _STRING.match(error.doc, error.pos)
    return (string.end() if string else error.pos) > len(error.doc) - 12


def _values_on(number: int, line: str) -> Iterator[lines.Record | lines.Unreadable]:
    """Usually one. Files joined without a last line end put two on a line."""
    found: list[lines.Record] = []
    at = _skip(line, 0)
    while at < len(line):
        try:
            value, end = _decoder.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            if found and not isinstance(found[0].value, dict):
                found = []
            yield from found
            yield lines.Unreadable(number, _not_json(error), line[at:] if found else line)
            return
        found.append(lines.Record(number, value))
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

    def __init__(self, text: lines.Text) -> None:
        self._text, self._buffer, self._at, self._line = text, "", 0, 1

    def __iter__(self) -> Iterator[lines.Record | lines.Unreadable]:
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
            undecoded = lines.is_undecoded(written)
            yield (
                lines.Unreadable(self._line, lines.NOT_UNICODE, written)
                if undecoded
                else lines.Record(self._line, value, array)
            )
            self._advance(end)
        if self._text.damage or array is not None:
            yield lines.Unreadable(self._line, self._text.damage or "the file ends before its array does")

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
        if len(self._buffer) - self._at > lines.LONGEST_RECORD:
            return lines.TOO_LONG
        return _TOO_MANY if _has_too_many(self._buffer[self._at :]) else None

    def _read_more(self) -> bool:
        more = self._text.read(max(lines.CHUNK, len(self._buffer) - self._at))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _broken(self, error: Exception) -> lines.Unreadable:
        line = self._line + self._buffer.count("\n", self._at, getattr(error, "pos", self._at))
        cause = self._text.damage or self._excess() or _not_json(error)
        return lines.Unreadable(
            line, f"{cause}, and nothing after it can be read", self._buffer[self._at :][:1000]
        )
