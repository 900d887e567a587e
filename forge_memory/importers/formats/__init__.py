"""The formats that `import` detects. To add one, write a module like these and list it here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.importers.formats import (
    atif,
    claude_code,
    codex,
    harbor,
    inspect_ai,
    messages,
    mini_swe_agent,
    openhands,
    opentelemetry,
    plain,
    swe_agent,
    swe_bench,
    tau2_bench,
    tau_bench,
)
from forge_memory.importers.formats.place import RecordPlace

Attempts = Iterable[dict[str, Any]]
"""As records of the attempts JSONL."""


@runtime_checkable
class RecordFormat(Protocol):
    """Each record holds whole attempts."""

    NAME: str

    def recognises(self, record: Mapping[str, Any]) -> bool: ...

    def attempts(self, record: Mapping[str, Any], place: RecordPlace) -> Attempts: ...


class LogReader(Protocol):
    def read(self, record: Mapping[str, Any]) -> Attempts:
        """The attempts that this record shows to be complete."""

    def end(self) -> Attempts: ...


class LogFormat(Protocol):
    """An attempt spans many records."""

    NAME: str

    def recognises(self, record: Mapping[str, Any]) -> bool: ...

    def Reader(self, place: RecordPlace) -> LogReader: ...


Format = RecordFormat | LogFormat
FORMATS: tuple[Format, ...] = (
    *(harbor, atif, mini_swe_agent, swe_bench, tau_bench, tau2_bench, messages, plain),
    # These come last, so that a record with "item" or "messages" is read as earlier releases read it.
    *(claude_code, codex, inspect_ai, swe_agent, openhands, opentelemetry),
)
"""The first that recognises a file's first record reads the file."""


def attempts_in(
    format: Format, records: Iterable[Record | Unreadable], place: RecordPlace
) -> Iterator[Record | Unreadable]:
    """Each attempt, or why a record gave none, at the line where that became known."""
    if isinstance(format, RecordFormat):
        yield from _each(lambda record: format.attempts(record, place), records, place)
    elif harbor.holds_copy(place):
        place.tell(f"{place.path} is skipped: its Harbor trial has the same steps in trajectory.json.")
    else:
        reader = format.Reader(place)
        yield from _each(reader.read, filter(_is_logged, records), place)
        yield from (Record(place.line, attempt) for attempt in reader.end())


def _each(
    read: Callable[[Mapping[str, Any]], Attempts], records: Iterable[Record | Unreadable], place: RecordPlace
) -> Iterator[Record | Unreadable]:
    for record in records:
        place.line = record.line
        try:
            yield from (Record(record.line, attempt) for attempt in read(files.object_in(record)))
        except InvalidInputError as error:
            place.rejected.append(str(error))
        yield from (Unreadable(record.line, cause) for cause in place.rejected)
        place.rejected.clear()


def _is_logged(record: Record | Unreadable) -> bool:
    """A redirected stream also holds the program's warnings."""
    return isinstance(record, Record) or not record.cause.startswith("it is not JSON") or '":' in record.text
