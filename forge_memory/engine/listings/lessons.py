"""List lessons."""

from collections import Counter
from typing import Any

from forge_memory.core.listings.lessons import LessonListing, LessonSummary
from forge_memory.engine.listings.runs import find_run
from forge_memory.postgres import options
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.lessons import decode
from forge_memory.postgres.listings import lessons


def list_lessons(
    connection: Connection, wanted: lessons.Filter, *, order: str = "newest", offset: int = 0, limit: int
) -> LessonListing:
    if wanted.run is not None:
        find_run(connection, wanted.run)
    keeps_notes = options.keeps_notes(connection)
    kinds, states = Counter[str](), Counter[str]()
    for row in lessons.counts(connection, wanted, keeps_notes):
        if wanted.state in (None, row.state):
            kinds[row.kind] += row.lessons
        if wanted.kind in (None, row.kind):
            states[row.state] += row.lessons
    return LessonListing(
        lessons=list(map(_summary, lessons.page(connection, wanted, keeps_notes, order, offset, limit))),
        total=kinds[wanted.kind] if wanted.kind else kinds.total(),
        offset=offset,
        kinds=dict(kinds),
        states=dict(states),
        pending=lessons.pending_attempts(connection),
    )


def _summary(row: Any) -> LessonSummary:
    lesson = decode(row.body)
    return LessonSummary(
        id=row.id,
        kind=row.kind,
        state=row.state,
        reason=lesson.reason,
        text=lesson.text,
        procedure=list(lesson.procedure),
        at=row.at,
        user=lesson.user,
        rule=row.kind == "taught" and bool(lesson.scopes),
        tasks=row.tasks,
        passes=row.passes,
        failures=row.failures,
    )
