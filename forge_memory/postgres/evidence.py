"""The rows of evidence: lessons' sources and trials, attempts' summaries (`ticks`), steps and accesses."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, LiteralString, TypeVar

import msgspec

from dream.archive import Access, AttemptSummary, StepRun
from dream.memos import memoized
from dream.model import KEYS_VERSION, Kind, Lesson, Source, Synopsis, Trial, digest
from forge_memory.postgres.connections import Connection, column
from forge_memory.postgres.long_ids import stored_as, stored_forms

if TYPE_CHECKING:
    from pydantic import TypeAdapter

environment_key = memoized(4096)(digest)

_T = TypeVar("_T")
_NAMES = {e.metadata["alias"]: e.name for kind in (Lesson, Source, Trial) for e in fields(kind) if e.metadata}


@dataclass
class Rows:
    """Of one lesson, in order."""

    kind: Kind = "procedure"
    user: str | None = None
    sources: list[Source] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    uncounted: list[Trial] = field(default_factory=list)


def decode(kind: type[_T], written: str) -> _T:
    """msgspec loads in a tenth of pydantic's time, and every recall decodes. It knows no aliases."""
    # Inside a string a quote is escaped, so only a key can match.
    for alias, name in _NAMES.items():
        written = written.replace(f'"{alias}":', f'"{name}":')
    return msgspec.json.decode(written, type=kind)


def encode(record: Lesson | Source | Trial | Synopsis) -> str:
    kind: type = type(record)
    return _encoder(kind).dump_json(record, by_alias=True, exclude_defaults=True).decode()


@functools.cache
def _encoder(kind: Any) -> "TypeAdapter[Any]":
    """msgspec cannot leave out a dataclass's defaults."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def read(connection: Connection, lessons: Collection[str]) -> Mapping[str, Rows]:
    found: dict[str, Rows] = defaultdict(Rows)
    if not lessons:
        return found
    rows = connection.execute(
        """SELECT lesson_id, kind, user_id, json_agg(body)::text FROM sources
           WHERE lesson_id = ANY(%(ids)b) GROUP BY 1, 2, 3
           UNION ALL SELECT lesson_id, CASE WHEN counted THEN 'trials' ELSE 'uncounted' END, NULL,
                            json_agg(body)::text
           FROM trials WHERE lesson_id = ANY(%(ids)b) GROUP BY 1, 2""",
        {"ids": list(lessons)},
    )
    for id, kind, user, bodies in rows:
        if kind in ("trials", "uncounted"):
            trials = decode(list[Trial], bodies)
            setattr(found[id], kind, sorted(trials, key=lambda each: (each.at, each.attempt)))
        else:
            found[id].kind, found[id].user = kind, user
            found[id].sources = sorted(decode(list[Source], bodies), key=lambda each: each.order)
    return found


def write(connection: Connection, changed: Iterable[tuple[Lesson | None, Lesson]]) -> None:
    """Each lesson before and after. Only the rows that differ are written."""
    wiped, gone_sources, gone_trials, sources, trials = [], [], [], [], []
    for before, after in changed:
        if before is None or before.reasoning != KEYS_VERSION:
            wiped.append(after.id)
            before = Lesson(id=after.id, kind=after.kind, since=after.since)
        if before.sources is not after.sources:
            old, new = (
                {(s.attempt, s.reflection or ""): s for s in each.sources} for each in (before, after)
            )
            gone_sources += [
                (after.id, attempt, stored)
                for (attempt, reflection), each in old.items()
                if _differs(each, new.get((attempt, reflection)))
                for stored in stored_forms([reflection], attempt)
            ]
            sources += [
                (after.id, attempt, stored_as(reflection, attempt), after.kind, after.user, encode(each))
                for (attempt, reflection), each in new.items()
                if _differs(each, old.get((attempt, reflection)))
            ]
        was, now = dict(_trials(before)), dict(_trials(after))
        gone_trials += [(after.id, *key) for key, each in was.items() if each != now.get(key)]
        trials += [
            (after.id, *key, trial.attempt, after.user, trial.passed, counted, encode(trial))
            for key, (trial, counted) in now.items()
            if (trial, counted) != was.get(key)
        ]
    _delete(connection, "sources", "lesson_id", [(id,) for id in wiped])
    _delete(connection, "trials", "lesson_id", [(id,) for id in wiped])
    _delete(connection, "sources", "lesson_id, attempt_id, reflection_id", gone_sources)
    _delete(connection, "trials", "lesson_id, item_key, run_id, environment_key", gone_trials)
    _insert(connection, "sources", ["text"] * 5 + ["json"], sources)
    _insert(connection, "trials", ["text"] * 6 + ["boolean", "boolean", "json"], trials)


def replace_attempt_rows(
    connection: Connection,
    void: Collection[str],
    summaries: Sequence[tuple[AttemptSummary, list[str]]],
    runs: Sequence[StepRun],
    accesses: Sequence[Access],
) -> None:
    """`void` are the attempts whose earlier rows go. Each summary comes with its attempt's keys."""
    for table in ("ticks", "steps", "accesses"):
        _delete(connection, table, "attempt_id", [(id,) for id in void])
    with connection.cursor().copy(
        """COPY ticks (attempt_id, item_key, target, at, passed, category, approach, errors, keys)
           FROM STDIN (FORMAT BINARY)"""
    ) as copy:
        copy.set_types(["text", "text", "text", "timestamptz", "bool", "text", "text", "text[]", "text[]"])
        for t, keys in summaries:
            copy.write_row(
                (t.attempt, t.item, t.target, t.at, t.passed, t.category, t.approach, [*t.errors], keys)
            )
    with connection.cursor().copy("COPY steps FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["text", "int4", "text", "text", "timestamptz", "text[]", "bool", "text", "text"])
        for r in runs:
            where = r.attempt, r.position, r.program, environment_key(r.environment), r.at
            copy.write_row((*where, [*r.keys], r.ok, r.error, r.missing))
    with connection.cursor().copy("COPY accesses FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["text", "int4", "text", "text", "text[]"])
        for a in accesses:
            copy.write_row((a.attempt, a.position, a.key, a.answer, [*a.subjects]))


def accessed_by(connection: Connection, attempts: Collection[str]) -> list[str]:
    return column(
        connection, "SELECT DISTINCT key FROM accesses WHERE attempt_id = ANY(%s)", [list(attempts)]
    )


def _differs(one: Source, other: Source | None) -> bool:
    return one is not other and one != other


def _trials(lesson: Lesson) -> Iterator[tuple[tuple[str, str, str], tuple[Trial, bool]]]:
    for counted, trials in ((True, lesson.trials), (False, lesson.uncounted)):
        for each in trials:
            yield (each.item, each.run, environment_key(each.environment)), (each, counted)


def _delete(
    connection: Connection, table: LiteralString, key: LiteralString, rows: Sequence[tuple[str, ...]]
) -> None:
    if rows:
        arrays = ", ".join("%b::text[]" for _ in rows[0])
        statement = f"DELETE FROM {table} WHERE ({key}) IN (SELECT * FROM unnest({arrays}))"
        connection.execute(statement, [list(each) for each in zip(*rows, strict=True)], prepare=False)


def _insert(
    connection: Connection, table: LiteralString, types: list[LiteralString], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Not COPY, which Postgres refuses where there is row-level security."""
    arrays = ", ".join("%b::text[]::json[]" if each == "json" else f"%b::{each}[]" for each in types)
    for start in range(0, len(rows), 5_000):
        columns = [list(each) for each in zip(*rows[start : start + 5_000], strict=True)]
        connection.execute(f"INSERT INTO {table} SELECT * FROM unnest({arrays})", columns, prepare=False)
