"""Read files as people save them: compressed or not, in any Unicode encoding, as JSON lines or plain JSON."""

import contextlib
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading.json_layouts import json_records
from forge_memory.core.reading.lines import LONGEST_SKIPPED, PADDING, Record, Text, Unreadable
from forge_memory.core.reading.tables import table_rows
from forge_memory.core.reading.unpacking import READ_ERRORS, Unpacked

STDIN = Path("-")

_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save it as text",
    b"SQLite format 3": "an SQLite database. `forge-memory migrate` reads those of gemma-forge",
}
_EXPORT = '{"format": "forge-memory-export"'
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def within(path: Path, also: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """The path itself, or the JSON files anywhere in that folder, by name. Hidden ones are left out."""
    if not path.is_dir() or path == STDIN:
        return [path]
    found = (each for each in path.rglob("*") if not any(p[0] == "." for p in each.relative_to(path).parts))
    return sorted(each for each in found if each.is_file() and (_JSON_NAME.search(each.name) or also(each)))


def records(path: Path) -> Iterator[Record | Unreadable]:
    """Each JSON line, each element of a top-level array, or each document, one at a time."""
    if path.suffix == ".eval":
        from forge_memory.core.reading.archives import eval_records

        yield from eval_records(path)
        return
    with open_text(path) as text:
        # An export has an attempt on one line, and the largest attempt is longer than any other record.
        if text.head().startswith(_EXPORT):
            text.longest = LONGEST_SKIPPED
        yield from json_records(text)


def rows(path: Path) -> Iterator[Record | Unreadable]:
    """Like `records`, but a file that is not JSON is read as a table with a header: each row is a mapping."""
    with open_text(path) as text:
        is_json = any(line.lstrip(PADDING).startswith(("{", "[")) for line in text.head().split("\n")[:5])
        yield from json_records(text) if is_json else table_rows(text)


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


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """`-` is stdin. Compression and encoding are told from the content, not from the name."""
    with contextlib.ExitStack() as stack:
        try:
            source = Unpacked(sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb")))
        except READ_ERRORS as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidInputError(f"{name_of(path)} cannot be read: {cause}.") from error
        for magic, what in _NOT_TEXT.items():
            if source.start.startswith(magic):
                raise InvalidInputError(f"{name_of(path)} is {what}.")
        yield Text(source)
