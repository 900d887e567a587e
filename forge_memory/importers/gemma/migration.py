"""Move gemma-forge's databases and logs into a skill, one run at a time."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dream.model import NEVER, digest, environment_of
from forge_memory.core.decoding import replace_bad_bytes
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.importers.gemma import evidence, logs, translation
from forge_memory.importers.gemma.databases import StoredRun, read_run
from forge_memory.importers.gemma.destination import Destination
from forge_memory.importers.gemma.logs import LoggedRun
from forge_memory.importers.gemma.source import MigrationSource, checksums, migration_id
from forge_memory.importers.gemma.translation import SET_ASIDE, Translated
from forge_memory.importers.problems import Problems
from forge_memory.postgres.context import Skill
from forge_memory.postgres.events import EventRow

_BATCH = 250
OUTCOMES = ("attempts", "passed", "failed", "without_verdict", "unverified")


@dataclass(frozen=True, kw_only=True)
class MigrationRequest:
    databases: Sequence[Path]
    logs: Sequence[Path]
    environment: Mapping[str, str]
    skill: str | None = None
    source_skill: str | None = None


def migrate(
    request: MigrationRequest, open_skill: Callable[[], Skill] | None, problems: Problems
) -> dict[str, Any]:
    """With no skill to open, it is a dry run."""
    sums = checksums(request.databases, request.logs)
    with ExitStack() as stack:
        source = MigrationSource(stack, request.databases, request.logs)
        if not source.databases and not any(each.key for found in source.headings.values() for each in found):
            raise InvalidInputError("The logs hold no gemma-forge events, and no database was named.")
        wanted = _chosen_skill(set(source.skills.values()), request)
        total = sum(source.counts.values()) + source.log_records
        destination = Destination(open_skill(), migration_id(sums), sums) if open_skill else None
        progress = stack.enter_context(tqdm(total=total, unit=" rows", disable=None, leave=False))
        job = _Migration(source, destination, environment_of(request.environment), wanted, problems, progress)
        job.move_all()
    verified = destination is not None and not destination.mismatches and job.accounted_for == total
    if destination and verified:
        destination.mark_verified()
    added = destination.added if destination else Counter()
    return {
        "id": migration_id(sums),
        "dry_run": destination is None,
        "verified": verified,
        "source": source.counts,
        "logs": {"files": len(request.logs), "lines": source.log_records, "events": job.kinds.total()},
        "event_types": dict(sorted(job.kinds.items())),
        "runs": job.runs,
        **{key: sum(run[key] for run in job.runs) for key in OUTCOMES},
        "added": {
            key: added[key]
            for key in ("runs", "attempts", "verdicts", "reflections", "bans", "notes", "events")
        },
        "duplicates_merged": job.duplicates.total(),
        "duplicates": {key: job.duplicates[key] for key in ("rows", "events", "lessons", "bans")},
        "conflicts_kept": job.conflicts + (destination.conflicts if destination else 0),
        "set_aside": problems.count,
        "problems": problems.listed,
    }


def _chosen_skill(found: set[str], request: MigrationRequest) -> str | None:
    """The first databases held every skill in one file."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower())

    if request.source_skill is None and len(found) < 2:
        return None
    wanted = plain(request.source_skill or request.skill or "")
    matching = [each for each in found if plain(each) == wanted] or [
        each for each in found if plain(each.split("-")[0]) == wanted
    ]
    if len(matching) != 1:
        raise InvalidInputError(
            f"The databases hold runs of the skills {', '.join(sorted(found)) or '(none)'}. "
            "Name one of them with --source-skill."
        )
    return matching[0]


class _Migration:
    def __init__(
        self,
        source: MigrationSource,
        destination: Destination | None,
        environment: str,
        skill: str | None,
        problems: Problems,
        progress: "tqdm[Any]",
    ) -> None:
        self._source, self._destination, self._environment = source, destination, environment
        self._skill, self._problems, self._progress = skill, problems, progress
        self._unmoved = dict(sorted(source.starts.items(), key=lambda each: (each[1], repr(each[0]))))
        self._seen: set[str] = set()
        self.runs: list[dict[str, Any]] = []
        self.kinds: Counter[str] = Counter()
        self.duplicates: Counter[str] = Counter()
        self.conflicts = 0
        self.accounted_for = 0

    def move_all(self) -> None:
        paired = set(self._source.pairs.values())
        for id in [id for id in self._unmoved if id not in paired]:
            self._move(id, None, Path(), iter(()))
        for path in self._source.logs:
            records = files.records(path)
            for log in self._source.logged_runs(path):
                own = itertools.islice(records, log.heading.records)
                if log.heading.key:
                    self._move(self._source.pairs.get(log.heading.key), log, path, own)
                else:
                    self._store_events(self._log_events(None, Translated(), log, path, own))

    def _move(
        self, id: Any, log: LoggedRun | None, path: Path, records: Iterator[Record | Unreadable]
    ) -> None:
        has_rows = id is not None or log is None
        stored = read_run(self._source.databases, id) if has_rows else StoredRun()
        rows_are_new = has_rows and self._unmoved.pop(id, None) is not None
        if self._skill not in (None, self._source.skills.get(id, self._skill)):
            self._leave_out(id, len(stored.rows) + stored.duplicates if rows_are_new else 0, records)
            return
        heading = log.heading if log else None
        started_at = self._source.starts[id] if has_rows else (heading and heading.started_at) or NEVER
        facts = translation.facts_of(evidence.rule_id(id), started_at, stored, heading)
        run = facts.name or None
        if run and self._destination:
            run = self._destination.open_run(facts, self._environment)
        translated = translation.translate(self._source, run, facts, self._environment, stored, log)
        if heading and self._is_repeat("log", heading.key):
            self.duplicates["events"] += heading.records
        elif run:
            self._count(run, facts, translated)
        if self._destination:
            self._destination.store(run, translated)
        if rows_are_new:
            self._store_events(self._row_events(run, translated, stored))
        if log:
            self._store_events(self._log_events(run, translated, log, path, records))

    def _leave_out(self, id: Any, rows: int, records: Iterator[Record | Unreadable]) -> None:
        """Another skill's text must not enter this one, so only the fact is kept."""
        rows += sum(1 for _ in records)
        reason = f"its {rows} rows and lines belong to the skill {self._source.skills[id]!r}"
        self._problems.add(f"run {id}", None, reason)
        self._store_events([translation.set_aside(digest(str(id), rows), None, {"run": id}, reason, "")])
        self._account_for(rows - 1)

    def _count(self, run: str, facts: translation.RunFacts, translated: Translated) -> None:
        outcomes = Counter(draft.outcome for draft in translated.drafts)
        outcomes["attempts"] = len(translated.drafts)
        outcomes["unverified"] = sum(not d.verdicts[-1].verified for d in translated.drafts if d.verdicts)
        names = {key: facts.labels.get(key) for key in ("database_run", "log_run")}
        ended = facts.ended_at is not None
        self.runs.append({"id": run, **names, "ended": ended, **{key: outcomes[key] for key in OUTCOMES}})

    def _row_events(self, run: str | None, translated: Translated, stored: StoredRun) -> Iterator[EventRow]:
        self.duplicates["rows"] += stored.duplicates
        self.conflicts += stored.conflicts
        self._account_for(stored.duplicates)
        attempts = {(rule, str(number)): id for (rule, number, _), id in translated.attempt_ids.items()}
        for row in stored.rows:
            if row.table == "lessons":
                self.duplicates["lessons"] += self._is_repeat("lesson", row.text("lesson"))
            elif row.text("item_id") == evidence.BAN_ITEM:
                self.duplicates["bans"] += self._is_repeat("ban", row.text("banned_pattern"))
            try:
                if row.fault:
                    raise InvalidInputError(row.fault)
                attempt = attempts.get((row.rule, row.text("attempt_num")))
                yield translation.row_event(row, run, translated.owner(row.rule) | {"attempt": attempt})
            except InvalidInputError as error:
                self._problems.add(f"{row.file}, {row.table} row {row.number}", None, error)
                origin = {"file": row.file, "table": row.table, "rowid": row.number}
                yield translation.set_aside(row.id, run, origin, str(error), row.values)

    def _log_events(
        self,
        run: str | None,
        translated: Translated,
        log: LoggedRun,
        path: Path,
        records: Iterator[Record | Unreadable],
    ) -> Iterator[EventRow]:
        for position, (about, record) in enumerate(zip(log.owners, records, strict=False)):
            origin = {"file": str(path), "line": record.line}
            try:
                event = logs.event_of(record)
                written = dict(getattr(record, "value", {}))
                data = written.pop("data", {})
                yield EventRow(
                    id=f"E-{digest(log.heading.key, position, event.kind, event.at.isoformat())}",
                    run=run,
                    kind=evidence.rule_id(event.kind) or SET_ASIDE,
                    data=translation.cleaned(data),
                    origin=translation.cleaned(
                        {key: each for key, each in written.items() if key not in ("event_type", "timestamp")}
                        | origin
                    ),
                    at=event.at,
                    **translated.owner(about),
                )
                self.kinds[event.kind] += 1
            except InvalidInputError as error:
                self._problems.add(str(path), record.line, error)
                content = replace_bad_bytes(record.text) if isinstance(record, Unreadable) else record.value
                id = digest(log.heading.key, position, content, str(error))
                yield translation.set_aside(id, run, origin, str(error), content)

    def _store_events(self, events: Iterable[EventRow]) -> None:
        remaining = iter(events)
        while batch := list(itertools.islice(remaining, _BATCH)):
            self._account_for(self._destination.store_events(batch) if self._destination else len(batch))

    def _account_for(self, rows: int) -> None:
        self.accounted_for += rows
        self._progress.update(rows)

    def _is_repeat(self, *what: str) -> bool:
        before = len(self._seen)
        self._seen.add(digest(what))
        return len(self._seen) == before
