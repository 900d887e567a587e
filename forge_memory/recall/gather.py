"""Read, from one snapshot, everything that a recall weighs."""

from collections.abc import Callable, Collection, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

from dream.at_hand import AttemptAtHand, LessonAtHand
from dream.filing import RULES, note_keys, pitfall_keys
from dream.indexing import item_document, item_terms, term_keys
from dream.lessons.pitfalls import pitfall_key
from dream.model import Item, item_key
from dream.rows import OUTSIDE
from dream.stages.incidents import find_incidents
from dream.text.error_lines import error_lines
from dream.traces.signatures import error_in, signature
from dream.traces.steps import Trace
from forge_memory.core.recall_cache import RecallCache
from forge_memory.core.vectors import Vectors, unit
from forge_memory.postgres import history, lessons, neighbours, synopses
from forge_memory.postgres.connections import Connection
from forge_memory.recall.question import Question

_EMBEDDED = 600


@dataclass(frozen=True, slots=True)
class Neighbour:
    item: Item | None
    """None for another user's private item."""
    cosine: float


@dataclass(frozen=True, kw_only=True)
class Gathered:
    item: str | None
    """The key of the item in question, or of the one that the query names."""
    neighbours: dict[str, Neighbour]
    lessons: dict[str, LessonAtHand]
    cosines: dict[str, float]
    """Of each lesson's text with the question's."""
    fresh: list[Trace]
    """Attempts with evidence that no dream has read."""
    pending: list[AttemptAtHand]
    """The same, with those on unlike tasks too."""
    void: set[str]
    """More such attempts, which no longer count."""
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

    if own is None:
        named = [key for key, each in near.items() if each.item and question.names(each.item)]
        own = named[0] if len(named) == 1 else None

    to_read = neighbours.attempts_to_read(connection, near, item.key if item else None, question.environment)
    pending = {row.id for row in to_read if row.pending}
    read = sorted(_attempts(connection, to_read, cache), key=lambda each: each.attempt.order)
    void = pending.difference(each.attempt.id for each in read)
    all_pending = [each for each in read if each.attempt.id in pending]
    # Of the attempts on unlike tasks, only a failed step says anything about this one.
    alike = {*near, own}
    read = [each for each in read if each.attempt.item.key in alike or each.has_step_error]
    unread = [each for each in read if each.attempt.id in pending]
    excused = _in_unread_incidents(connection, unread, cache)

    users = {None, question.user}
    errors = [signature(line) for line in {*error_lines(question.error), error_in(question.error)} if line]
    rows = neighbours.lessons_near(
        connection,
        asked,
        keys={
            *filter(None, [own]),
            RULES,
            *(key for each in unread for key in each.source_keys),
            *(pitfall_key(user, words) for user in users for words in errors),
        },
        items=near,
        terms=[key for user in users for key in term_keys(f"{question.extra_words}\n{task}", user)],
        widely=[*pitfall_keys(question.environment), *note_keys(question.environment)],
    )
    in_question = {*near, *filter(None, [own]), *(each.attempt.item.key for each in unread)}
    found = _lessons(connection, rows, in_question, opening.derived, cache)
    # An error that one task met is no lesson yet, but a pending attempt may have met it again.
    if met := {name for each in unread for name in each.pitfall_names}.difference(row.id for row in rows):
        found += map(LessonAtHand, lessons.with_unproven(connection, met))
    incidents = (each.lesson for each in found if each.lesson.kind == "incident")
    excused |= {source.attempt for each in incidents for source in each.sources}
    counting = [each for each in read if each.attempt.id not in excused]
    return Gathered(
        item=own,
        neighbours=near,
        lessons={each.lesson.id: each for each in found},
        cosines={row.id: row.cosine for row in rows},
        fresh=[each.trace for each in counting if each.attempt.id in pending],
        pending=all_pending,
        void=void | (excused & pending),
        own=[each.trace for each in counting if item and each.attempt.item.key == own],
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
    error = "\n".join(error_lines(question.error))[:_EMBEDDED]
    return own, unit(neighbours.as_array(own) + vector_of(error))


def _lessons(
    connection: Connection, rows: list[Any], items: Set[str], derived: str, cache: RecallCache
) -> list[LessonAtHand]:
    """Of a widely shared one, only the rows on its witnesses and on these items."""
    wide = {row.id for row in rows if row.is_wide}

    def read(ids: Collection[str]) -> dict[str, LessonAtHand]:
        in_part, whole = wide.intersection(ids), set(ids) - wide
        loaded = synopses.in_part(connection, in_part, ()) if in_part else []
        return {each.id: LessonAtHand(each) for each in [*loaded, *lessons.by_id(connection, whole)]}

    found = cache.lessons.get({row.id: (row.position, row.is_wide) for row in rows}, read)
    if not wide:
        return found
    # A workflow is spelled as the task ran it that a procedure quotes.
    if any(each.lesson.kind == "workflow" and each.lesson.synopsis for each in found):
        procedures = (each.lesson for each in found if each.lesson.kind == "procedure")
        items = items | {example.item for each in procedures for example in each.examples if example.item}
    on_items = cache.items.get(dict.fromkeys(items, derived), partial(synopses.on_items, connection))
    return [each.with_rows_on(on_items) for each in found]


def _attempts(connection: Connection, rows: list[Any], cache: RecallCache) -> list[AttemptAtHand]:
    return cache.attempts.get(
        {row.id: row.version for row in rows},
        lambda ids: {each.id: AttemptAtHand(each) for each in history.for_recall(connection, ids)},
    )


def _in_unread_incidents(
    connection: Connection, pending: list[AttemptAtHand], cache: RecallCache
) -> set[str]:
    """An outage must not count against good advice until the next dream, so the plain cases are found now."""
    suspects = [
        each.attempt.id
        for each in pending
        if each.attempt.passed is False and any(error[0] == OUTSIDE for error in each.summary.errors)
    ]
    if not suspects:
        return set()
    around = _attempts(connection, neighbours.attempts_around(connection, suspects), cache)
    summaries = [each.summary for each in around if each.attempt.passed is not None]
    return {each.attempt for incident in find_incidents(summaries) for each in incident}
