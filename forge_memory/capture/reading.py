"""Tell a transcript's format from its content, and read it."""

import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from forge_memory.capture import archives
from forge_memory.capture.exports import is_message, read_conversation
from forge_memory.capture.lines import MOST_LINES, too_many_lines
from forge_memory.capture.plain_text import read_plain_text
from forge_memory.capture.records import Conversation, Transcript
from forge_memory.capture.times import Times, in_order
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Unreadable

LARGEST_FILE = 2_000_000_000
"""Unpacked. JSON is read one conversation at a time."""
LARGEST_PLAIN_TEXT = 10_000_000
MOST_UNREAD = 100_000
BYTES_FOR_A_LINE = 200
"""A line that is held takes about this much, however short it is, and counts against the largest size."""

_JSON_START = re.compile(r'[\s\ufeff\[]*(?:\{\s*["}]|\]\s*$)')
_NOT_PROSE = re.compile(r"%PDF-|\{\\rtf|\s*<(?:!doctype html|html)", re.IGNORECASE)
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)
_MOST_PROBLEMS = 20


def read_file(path: Path) -> Transcript:
    """`-` is stdin. A folder is an unpacked export."""
    if path == files.STDIN:
        return read_stream(sys.stdin.buffer, "stdin")
    reader = _Reader(LARGEST_FILE)
    if path.is_dir():
        for each in archives.exports_in_folder(path):
            reader.read(each, each.name, is_part=True)
        if not reader.formats and not reader.problems:
            raise InvalidInputError(f"{path} is a folder with no conversations.json. Name one file.")
    else:
        reader.read(path, path.name)
    return reader.transcript(str(path))


def read_stream(stream: IO[bytes], name: str, *, largest: int = LARGEST_FILE) -> Transcript:
    reader = _Reader(largest)
    with archives.spooled(stream, largest, _too_large(name, largest)) as path:
        reader.read(path, name)
    return reader.transcript(name)


class _Reader:
    def __init__(self, largest: int) -> None:
        self._largest = self._allowance = self._allowance_for_zips = largest
        self._times = Times()
        self._most_held, self._held = max(MOST_LINES, largest // BYTES_FOR_A_LINE), 0
        self.formats: dict[str, None] = {}
        self.conversations: list[Conversation] = []
        self.problems: list[str] = []

    def transcript(self, name: str) -> Transcript:
        spoken = [replace(each, lines=in_order(each.lines)) for each in self.conversations if each.lines]
        if not spoken:
            raise InvalidInputError(self.problems[0] if self.problems else f"{name} has no text to capture.")
        more = len(self.problems) - _MOST_PROBLEMS
        problems = self.problems[:_MOST_PROBLEMS] + [f"{more} more records were left unread."] * (more > 0)
        problems += self._times.problems(name)
        return Transcript(format="+".join(self.formats), conversations=spoken, problems=problems)

    def read(self, path: Path, name: str, *, is_part: bool = False) -> None:
        """A zip that is one part of an export may hold only attachments."""
        try:
            is_zip = archives.is_zip(path)
        except OSError as error:
            raise InvalidInputError(f"{path} cannot be read: {error.strerror}.") from error
        if not is_zip:
            self._read_text(path, name)
        elif not self._read_zip(path, name, is_inner=is_part) and not is_part:
            raise InvalidInputError(
                f"{name} is a zip archive with no conversations.json. "
                "Unpack it, and capture one file at a time."
            )

    def _read_zip(self, path: Path, name: str, *, is_inner: bool) -> int:
        """Returns how many files were read. The zips in an inner zip are not opened."""
        count, too_large = 0, _too_large(name, self._largest)
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archives.transcripts_in(archive, is_inner=is_inner):
                    base = PurePosixPath(member).name
                    is_zip = base.lower().endswith(".zip")
                    most = self._allowance_for_zips if is_zip else self._largest
                    with (
                        archives.opened(archive, member) as stream,
                        archives.spooled(stream, most, too_large) as file,
                    ):
                        if is_zip:
                            self._allowance_for_zips -= file.stat().st_size
                            count += self._read_zip(file, base, is_inner=True)
                        else:
                            self._read_text(file, base)
                            count += 1
        except InvalidInputError:
            raise
        except _DAMAGED_ZIP as error:
            raise InvalidInputError(
                f"{name} is a zip archive that is damaged or encrypted ({error}). Download it again, "
                "or unpack it and capture its conversations.json."
            ) from error
        return count

    def _read_text(self, path: Path, name: str) -> None:
        try:
            with files.open_text(path) as text:
                head, size, lines = text.head(), 0, 0
                while chunk := text.read():
                    size, lines = size + len(chunk), lines + chunk.count("\n")
                    if size > self._allowance:
                        raise _too_large(name, self._largest)
        except InvalidInputError as error:
            raise InvalidInputError(str(error).replace(str(path), name)) from error
        self._allowance -= size
        if _JSON_START.match(head) or re.search(r"\.jsonl?$", name, re.IGNORECASE):
            self._read_json(path, name)
        elif _NOT_PROSE.match(head) or "\x00" in head.rstrip("\x00"):
            raise InvalidInputError(
                f"{name} is not plain text or JSON. Save it as text, or capture conversations.json."
            )
        elif size > LARGEST_PLAIN_TEXT:
            raise _too_large(name, LARGEST_PLAIN_TEXT)
        elif lines > MOST_LINES:
            raise InvalidInputError(f"{name}: {too_many_lines()}.")
        else:
            self._read_plain(path, name)

    def _read_plain(self, path: Path, name: str) -> None:
        raw = []
        with files.open_text(path) as text:
            for line in text.lines():
                if isinstance(line, Unreadable):
                    raise InvalidInputError(f"{name}, line {line.line}: {line.cause}.")
                raw.append(line.value)
        self.formats["text"] = None
        self.conversations.append(Conversation(title=name, lines=read_plain_text(raw, self._times)))

    def _read_json(self, path: Path, name: str) -> None:
        for line, value in self._conversations_in(path, name):
            try:
                format, conversation = read_conversation(value, self._times)
            except InvalidInputError as error:
                self._note(f"{name}, line {line}: {error}.")
            else:
                self._hold(name, 1 + len(conversation.lines))
                self.formats[format] = None
                self.conversations.append(replace(conversation, title=conversation.title or name))

    def _hold(self, name: str, lines: int) -> None:
        self._held += lines
        if self._held > self._most_held:
            raise InvalidInputError(f"{name} has more than {self._most_held:,} lines. Capture it in parts.")

    def _note(self, problem: str) -> None:
        self.problems.append(problem)
        if len(self.problems) > MOST_UNREAD:
            raise InvalidInputError(
                f"More than {MOST_UNREAD:,} records cannot be read. The first is {self.problems[0]}"
            )

    def _conversations_in(self, path: Path, name: str) -> Iterator[tuple[int, object]]:
        loose: list[object] = []
        for record in files.records(path):
            if isinstance(record, Unreadable):
                self._note(f"{name}, line {record.line}: {record.cause}.")
                continue
            value = record.value
            if isinstance(value, Mapping) and isinstance(value.get("conversations"), list):
                value = value["conversations"]
            if is_message(value):
                loose.append(value)
                if len(loose) > MOST_LINES:
                    raise InvalidInputError(f"{name}: {too_many_lines()}.")
            elif isinstance(value, list) and not any(map(is_message, value)):
                yield from ((record.line, each) for each in value)
            else:
                yield record.line, value
        if loose:
            yield 1, loose


def _too_large(name: str, largest: int) -> InvalidInputError:
    return InvalidInputError(f"{name} holds more than {largest / 1e6:,.0f} MB. Capture it in parts.")
