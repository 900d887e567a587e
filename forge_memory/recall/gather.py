"""Read, from one snapshot, everything that a recall weighs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dream.distil import Candidate, candidates
from dream.errors import error_lines
from dream.incidents import find_incidents, tick
from dream.model import Item, Lesson, item_key
from dream.steps import Trace, trace
from forge_memory._embedding import Vectors, unit
from forge_memory.postgres import history, lessons, neighbours
from forge_memory.postgres.connections import Connection
from forge_memory.recall.cache import RecallCache
from forge_memory.recall.indexing import item_document, item_terms, term_keys

_EMBEDDED = 600


@dataclass(frozen=True, kw_only=True)
class Question:
    item: Item | None
    environment: str
    query: str = ""
    error: str = ""
    user: str | None = None
    run: str | None = None

    @property
    def extra_words(self) -> str:
        return f"{self.query}\n{self.error}".strip()


@dataclass(frozen=True, slots=True)
class Neighbour:
    item: Item | None
    """None for another user's private item."""
    cosine: float


@dataclass(frozen=True, kw_only=True)
class Gathered:
    neighbours: dict[str, Neighbour]
    lessons: list[Lesson]
    cosines: dict[str, float]
    """Of each lesson's text with the question's."""
    pending: set[str]
    """Attempts with evidence that no dream has read, void ones included."""
    fresh: list[Trace]
    """Those of them that count."""
    candidates: list[Candidate]
    own: list[Trace]
    """The item's latest attempts that count, in order."""
    bans: list[tuple[str, str]]


def gather(
    connection: Connection,
    question: Question,
    opening: neighbours.Opening,
    vector_of: Callable[[str], Vectors],
    cache: RecallCache,
) -> Gathered:
    item = question.item
    task = item_document(item) if item else question.query or question.error
    own = item.key if item else None
    task_vector, asked = _vectors(question, task, opening, vector_of)
    terms = [*(item_terms(item) if item else ()), *term_keys(question.query if item else task)]
    near = {
        row.item_key: Neighbour(history.item_of(row) if row.key else None, row.cosine)
        for row in neighbours.near_items(connection, task_vector, terms, own or item_key(task, question.user))
    }

    to_read = neighbours.attempts_to_read(connection, near, own)
    pending = {row.id for row in to_read if row.pending}
    read = sorted(_traces(connection, to_read, cache), key=lambda each: each.attempt.order)
    excused = _in_unread_incidents(connection, [each for each in read if each.attempt.id in pending], cache)
    traces = [each for each in read if each.attempt.id not in excused]
    by_item: dict[str, list[Trace]] = {}
    for each in traces:
        if each.attempt.id in pending:
            by_item.setdefault(each.attempt.item.key, []).append(each)
    taught = [candidate for on_one in by_item.values() for candidate in _candidates(tuple(on_one))]

    wording = f"{question.extra_words}\n{task}"
    rows = neighbours.lessons_near(
        connection,
        {
            *near,
            *filter(None, [own]),
            *(key for candidate in taught for key in (candidate.id, *candidate.keys)),
        },
        asked,
        [key for user in {None, question.user} for key in term_keys(wording, user)],
    )
    found = cache.lessons.get(
        {row.id: row.position for row in rows},
        lambda ids: {each.id: each for each in lessons.by_id(connection, ids)},
    )
    excused |= {source.attempt for each in found if each.kind == "incident" for source in each.sources}
    return Gathered(
        neighbours=near,
        lessons=found,
        cosines={row.id: row.cosine for row in rows},
        pending=pending,
        fresh=[each for each in traces if each.attempt.id in pending - excused],
        candidates=[each for each in taught if each.trace.attempt.id not in excused],
        own=[each for each in traces if each.attempt.item.key == own and each.attempt.id not in excused],
        bans=[(action, there) for action, there, attempt in opening.bans if attempt not in excused],
    )


def _vectors(
    question: Question, task: str, opening: neighbours.Opening, vector_of: Callable[[str], Vectors]
) -> tuple[Vectors, Vectors]:
    """The vector to find items by, and the one to find lessons by. No text is embedded twice."""
    if question.item and question.query:
        asked = vector_of(f"{question.extra_words[:_EMBEDDED]}\n{task}")
        return asked, asked
    is_indexed = opening.vector is not None and opening.item == question.item
    own = opening.vector if is_indexed else vector_of(task)
    if not (question.item and question.error):
        return own, own
    # Embedding costs by the word, and most of a long output says nothing of the error.
    return own, unit(own + vector_of("\n".join(error_lines(question.error))[:_EMBEDDED]))


_candidates = functools.lru_cache(maxsize=4096)(candidates)
_tick = functools.lru_cache(maxsize=4096)(lambda each: tick(each.attempt))


def _traces(connection: Connection, rows: list[Any], cache: RecallCache) -> list[Trace]:
    return cache.traces.get(
        {row.id: row.version for row in rows},
        lambda ids: {each.id: trace(each) for each in history.for_recall(connection, ids)},
    )


def _in_unread_incidents(connection: Connection, pending: list[Trace], cache: RecallCache) -> set[str]:
    """An outage must not count against good advice until the next dream, so the plain cases are found now."""
    suspects = [each.attempt.id for each in pending if _tick(each).sounds_outside]
    if not suspects:
        return set()
    around = _traces(connection, neighbours.attempts_around(connection, suspects), cache)
    return {each.attempt for incident in find_incidents(map(_tick, around)) for each in incident}
