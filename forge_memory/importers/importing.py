"""Import files and folders: detect each file's format, and store its attempts a batch at a time."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from forge_memory._errors import InvalidInputError
from forge_memory._skill import Skill
from forge_memory.importers import attempts, files
from forge_memory.importers.drafts import Draft, Writer
from forge_memory.importers.files import Record, Unreadable
from forge_memory.importers.formats import FORMATS, Format
from forge_memory.importers.problems import Problems

_BATCH = 100
_BATCH_CHARACTERS = 4_000_000
_RECORDS_TO_DETECT = 1000


class Import:
    def __init__(
        self, open_skill: Callable[[], Skill], environment: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        self._open_skill, self._environment, self._tell = open_skill, environment, tell
        self._problems = Problems(tell)
        self._read: Counter[str] = Counter()
        self._formats: Counter[str] = Counter()
        self._ignored: set[str] = set()

    @functools.cached_property
    def _writer(self) -> Writer:
        """Opened with the first good record, so that a wrong path creates no skill."""
        return Writer(self._open_skill())

    def run(self, paths: Sequence[Path]) -> dict[str, Any]:
        for path in paths:
            self._file(path)
        added = self._writer.added if self._read else Counter()
        return {
            "formats": dict(self._formats),
            **{key: self._read[key] for key in ("attempts", "passed", "failed", "void", "without_verdict")},
            "added": {key: added[key] for key in ("attempts", "verdicts", "reflections")},
            "ignored_fields": sorted(self._ignored),
            "rejected": self._problems.count,
            "problems": self._problems.listed,
        }

    def _file(self, path: Path) -> None:
        records = files.records(path)
        start, found = _detect(records)
        if found is None:
            raise InvalidInputError(f"{files.name_of(path)} holds no attempts.")
        self._formats[found.NAME] += 1
        with contextlib.closing(attempts.Occurrences()) as seen:
            for batch in _batches(self._drafts(path, found, itertools.chain(start, records), seen)):
                self._store(path, batch)

    def _drafts(
        self, path: Path, format: Format, records: Iterable[Record | Unreadable], seen: attempts.Occurrences
    ) -> Iterator[tuple[int, Draft]]:
        for record in records:
            try:
                if isinstance(record, Unreadable):
                    raise InvalidInputError(record.cause)
                if not isinstance(record.value, dict):
                    raise InvalidInputError("it is not a JSON object")
                for attempt in format.attempts(record.value, path):
                    self._note_ignored(attempt.keys() - attempts.FIELDS)
                    yield record.line, attempts.draft_of(attempt, self._environment, seen)
            except InvalidInputError as error:
                self._problems.add(files.name_of(path), record.line, error)

    def _note_ignored(self, fields: set[str]) -> None:
        for field in sorted(fields - self._ignored)[: 100 - len(self._ignored)]:
            self._ignored.add(field)
            self._tell(f"The field {field!r} is not known, and is ignored.")

    def _store(self, path: Path, batch: Sequence[tuple[int, Draft]]) -> None:
        with self._writer.skill.database.transaction(all_users=True) as connection:
            conflicts = self._writer.store(connection, [draft for _, draft in batch])
        for position, (line, draft) in enumerate(batch):
            if position in conflicts:
                self._problems.add(files.name_of(path), line, conflicts[position])
            else:
                self._read.update(["attempts", draft.outcome])


def _detect(records: Iterator[Record | Unreadable]) -> tuple[list[Record | Unreadable], Format | None]:
    """The records up to the first that a format recognises, and that format."""
    start = []
    for record in itertools.islice(records, _RECORDS_TO_DETECT):
        start.append(record)
        if isinstance(record, Record) and isinstance(record.value, dict):
            for format in FORMATS:
                if format.recognises(record.value):
                    return start, format
    return start, None


def _batches(drafts: Iterable[tuple[int, Draft]]) -> Iterator[list[tuple[int, Draft]]]:
    batch, size = [], 0
    for line, draft in drafts:
        batch.append((line, draft))
        size += sum(len(str(each.command or each.args)) + len(each.output) for each in draft.attempt.actions)
        if len(batch) == _BATCH or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
