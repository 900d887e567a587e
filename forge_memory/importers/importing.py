"""Import files and folders: detect each file's format, and store its attempts a batch at a time."""

import contextlib
import functools
import itertools
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.engine import exports
from forge_memory.importers import attempts, repeats
from forge_memory.importers.drafts import Draft, Writer
from forge_memory.importers.formats import FORMATS, Format, attempts_in, folders, messages, plain
from forge_memory.importers.formats.place import RecordPlace
from forge_memory.importers.gemma import logs, migration
from forge_memory.importers.problems import Problems
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill

_BATCH = 100
_BATCH_CHARACTERS = 4_000_000
_RECORDS_TO_DETECT = 100
_RECORDS_TO_DETECT_IF_NAMED = 100_000
_MOST_MESSAGES = 50_000
_GEMMA_FORGE, _EXPORT = "gemma-forge", "export"
Records = Iterator[Record | Unreadable]


class Import:
    def __init__(
        self, open_skill: Callable[[], Skill], environment: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        # Opened with the first good record, so that a wrong path creates no skill.
        self._skill = functools.cache(open_skill)
        self._environment, self._tell = environment, tell
        self._problems = Problems(tell)
        self._read: Counter[str] = Counter()
        self._added: Counter[str] = Counter()
        self._formats: Counter[str] = Counter()
        self._ignored: set[str] = set()
        self._skipped = self._unread = 0
        self._memo: dict[object, Any] = {}
        self._logs: list[Path] = []

    def run(self, paths: Sequence[Path]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory(prefix="forge-memory-") as scratch:
            for path, named in self._paths_in(paths):
                self._file(path, Path(scratch), named=named)
            if self._logs:
                self._migrate_logs()
        if not self._found_any():
            hint = " Reports go to `forge-memory verdicts`." if "swe-bench-report" in self._formats else ""
            raise InvalidInputError(f"There are no attempts in {', '.join(map(files.name_of, paths))}.{hint}")
        return {
            "formats": dict(self._formats),
            **{key: self._read[key] for key in ("attempts", "passed", "failed", "void", "without_verdict")},
            "added": dict.fromkeys(("attempts", "verdicts", "reflections"), 0) | dict(self._added),
            "skipped_files": self._skipped,
            "unread_calls": self._unread,
            "ignored_fields": sorted(self._ignored),
            "rejected": self._problems.count,
            "problems": self._problems.listed,
        }

    def _paths_in(self, given: Sequence[Path]) -> list[tuple[Path, bool]]:
        """Each with whether it was itself given."""
        return [(path, path == each) for each in given for path in folders.logs_in(each)]

    def _found_any(self) -> bool:
        return bool(self._read or self._problems.count or self._formats.keys() & {_EXPORT, _GEMMA_FORGE})

    def _file(self, path: Path, scratch: Path, *, named: bool) -> None:
        records = _with_conversations(files.records(path))
        try:
            start, format = _detect(records, _RECORDS_TO_DETECT_IF_NAMED if named else _RECORDS_TO_DETECT)
        except InvalidInputError as error:
            self._problems.add(files.name_of(path), None, str(error).removeprefix(f"{files.name_of(path)} "))
            return
        if format is None:
            self._unknown(path, start, named=named)
        else:
            self._take(path, format, itertools.chain(start, records), scratch)

    def _take(self, path: Path, format: Format | str, everything: Records, scratch: Path) -> None:
        self._formats[format if isinstance(format, str) else format.NAME] += 1
        if format == _EXPORT:
            self._restore(path, everything)
        elif isinstance(format, str):
            self._logs.append(_spooled(everything, scratch / "stdin") if path == files.STDIN else path)
        else:
            with contextlib.closing(attempts.Occurrences()) as seen:
                for batch in _batches(self._drafts(path, format, everything, seen)):
                    self._store(path, batch)

    def _unknown(self, path: Path, start: Sequence[Record | Unreadable], *, named: bool) -> None:
        """A folder may hold other JSON, such as settings. A broken file is an error: it may be a run."""
        name = files.name_of(path)
        if broken := next((each for each in start if isinstance(each, Unreadable)), None):
            self._problems.add(name, broken.line, broken.cause)
        elif named and start:
            known = ", ".join([*(each.NAME for each in FORMATS), _GEMMA_FORGE, _EXPORT])
            cause = f'it is in no known format ({known}). An attempt needs at least the field "item"'
            self._problems.add(name, start[0].line, cause)
        else:
            self._skip(path, "in no known format" if start else "empty")

    def _skip(self, path: Path, why: str) -> None:
        self._skipped += 1
        self._tell(f"{files.name_of(path)} is skipped: it is {why}.")

    def _drafts(
        self, path: Path, format: Format, records: Iterable[Record | Unreadable], seen: attempts.Occurrences
    ) -> Iterator[tuple[int, Draft]]:
        place = RecordPlace(path, self._tell, self._memo)
        for record in attempts_in(format, records, place):
            try:
                attempt = files.object_in(record)
                self._note_ignored(attempt.keys() - attempts.FIELDS - attempts.SET_BY_FORMATS)
                draft = attempts.draft_of(attempt, self._environment, seen, judged_apart=format is not plain)
                yield record.line, draft
            except InvalidInputError as error:
                self._problems.add(files.name_of(path), record.line, error)
        if unread := +place.unread:
            self._unread += unread.total()
            reasons = ", ".join(f"{reason} ({count})" for reason, count in unread.most_common(5))
            self._tell(f"{files.name_of(path)} has calls that were not read: {reasons}.")

    def _note_ignored(self, fields: set[str]) -> None:
        for field in sorted(fields - self._ignored)[: 100 - len(self._ignored)]:
            self._ignored.add(field)
            self._tell(f"The field {field!r} is not known, and is ignored.")

    def _store(self, path: Path, batch: Sequence[tuple[int, Draft]]) -> None:
        with self._skill().database.transaction(all_users=True) as connection:
            news = self._unstored(connection, [draft for _, draft in batch])
            refused = Writer(self._skill(), self._added).store(connection, list(news.values()))
        conflicts = {position: refused[at] for at, position in enumerate(news) if at in refused}
        for position, (line, draft) in enumerate(batch):
            if position in conflicts:
                self._problems.add(files.name_of(path), line, conflicts[position])
            else:
                self._read.update(["attempts", draft.outcome])

    def _unstored(self, connection: Connection, drafts: Sequence[Draft]) -> dict[int, Draft]:
        return repeats.to_store(connection, drafts)

    def _restore(self, path: Path, records: Iterable[Record | Unreadable]) -> None:
        if self._environment:
            raise InvalidInputError("An export is restored as it is. Leave --environment out.")
        outcomes, added = exports.restore(self._skill, files.name_of(path), iter(records))
        self._read.update(outcomes)
        self._added.update(added)

    def _migrate_logs(self) -> None:
        request = migration.MigrationRequest(databases=(), logs=self._logs, environment=self._environment)
        report = migration.migrate(request, self._skill, self._problems)
        self._read.update({key: report[key] for key in migration.OUTCOMES})
        self._added.update(report["added"])
        if not report["verified"]:
            self._problems.add(
                "The gemma-forge logs", None, "what is stored does not read back as they have it"
            )


def _with_conversations(records: Records) -> Records:
    """A bare list of messages, or a file with one a line, is one record."""
    for (is_message, _), group in itertools.groupby(records, _message_and_array):
        if is_message:
            said = [each for each in itertools.islice(group, _MOST_MESSAGES + 1) if isinstance(each, Record)]
            if len(said) > _MOST_MESSAGES:
                yield Unreadable(said[0].line, f"the conversation has more than {_MOST_MESSAGES:,} messages")
            else:
                yield Record(said[0].line, {"messages": [each.value for each in said]})
            continue
        for each in group:
            is_list = isinstance(each, Record) and isinstance(each.value, list)
            if isinstance(each, Record) and is_list and any(map(messages.is_message, each.value)):
                each = Record(each.line, {"messages": each.value})
            yield each


def _message_and_array(record: Record | Unreadable) -> tuple[bool, int | None]:
    return (messages.is_message(record.value), record.array) if isinstance(record, Record) else (False, None)


def _detect(records: Records, most: int) -> tuple[list[Record | Unreadable], Format | str | None]:
    """The records up to the first whose format is known, and that format."""
    start: list[Record | Unreadable] = []
    for record in itertools.islice(records, most):
        if isinstance(record, Record) and (format := _format_of(record.value)):
            return [*start, record], format
        cause = record.cause if isinstance(record, Unreadable) else "it is in no known format"
        start.append(record if len(start) < _RECORDS_TO_DETECT else Unreadable(record.line, cause))
    return start[:_RECORDS_TO_DETECT], None


def _format_of(value: object) -> Format | str | None:
    if not isinstance(value, dict):
        return None
    if exports.is_header(value):
        return _EXPORT
    return _GEMMA_FORGE if logs.is_event(value) else next((e for e in FORMATS if e.recognises(value)), None)


def _spooled(records: Iterable[Record | Unreadable], path: Path) -> Path:
    """A log is read twice, and a pipe cannot be."""
    with path.open("w", errors="surrogatepass", encoding="utf-8") as file:
        for each in records:
            print(json.dumps(each.value) if isinstance(each, Record) else each.text or each.cause, file=file)
    return path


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
