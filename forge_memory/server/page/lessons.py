"""The Lessons tab."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Literal

from dream.confidence import at_its_last_pass, confidence
from dream.model import Kind, Lesson, Supersession, facts_of, is_incomplete
from forge_memory.core.errors import NotFoundError
from forge_memory.engine.explain import current_lesson
from forge_memory.postgres import decisions, options
from forge_memory.postgres import lessons as stored
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page import lessons, runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import PAGE_SIZE, Id, Offset, Search, skill_router
from forge_memory.server.redaction import as_told_to

_MOST_ATTEMPTS = 120
_MOST_VERSIONS = 30
_RELATIONS = {"SIMILAR_TO": "Similar to", "CONFLICTS_WITH": "Conflicts with"}

router = skill_router()


@router.get("/lessons")
def listing(
    memory: Scoped,
    q: Search,
    state: Literal["live", "superseded", "retired", "held"] | None = None,
    kind: Kind | None = None,
    offset: Offset = 0,
) -> Row:
    with memory.transaction() as connection:
        found = lessons.search(connection, q.split(), state, kind, offset, PAGE_SIZE)
        ids = [row["id"] for row in found["rows"]]
        by_id = {lesson.id: lesson for lesson in stored.by_id(connection, ids)}
    return found | {"rows": [_summary(by_id[id]) for id in ids]}


@router.get("/lesson")
def detail(memory: Scoped, id: Id) -> Row:
    with memory.transaction() as connection:
        lesson = current_lesson(connection, id)
        if lesson is None:
            raise NotFoundError(f"The skill {memory.skill!r} has no lesson {id!r}.")
        attempts = runs.outlines(connection, attempts_behind(lesson))
        # Where only other users' private items were tried, the environment itself is theirs.
        hidden = {
            lesson.place(each.environment) for each in lesson.trials if memory.principal.user is not None
        }
        seen = {each["environment"] for each in attempts}
        hidden -= set(map(lesson.place, seen))
        related = _related(connection, lesson, None if memory.principal.user is None else seen)
        versions = lessons.versions(connection, lesson.id, _MOST_VERSIONS)
        decided = decisions.on_lesson(connection, lesson.id) if memory.principal.sees_deciders else []
        is_off = lesson.kind == "note" and not options.keeps_notes(connection)
    example = lesson.examples[0] if lesson.examples else None
    factors = at_its_last_pass(lesson)
    return _summary(lesson) | {
        "confidence": round(confidence(factors), 3) if factors else None,
        "factors": [each._asdict() for each in factors],
        "scopes": [asdict(each) | {"environment": facts_of(each.environment)} for each in lesson.scopes],
        "reason": "notes are turned off for this skill, so it is not served" if is_off else lesson.reason,
        "last_pass": _last_pass(lesson, attempts),
        "procedure": lesson.procedure,
        "note": {"read": example.action, "answer": example.answer} if example and example.answer else None,
        "recovered": example.recovered if example else (),
        "matters": example.matters if example else (),
        "incomplete": list(filter(is_incomplete, lesson.procedure)),
        "abridged": bool(example and example.abridged),
        "evidence": [
            asdict(each) | {"environment": facts_of(each.environment)}
            for each in lesson.stats
            if each.environment not in hidden
        ],
        "separating_facts": () if hidden else lesson.separating_facts,
        "attempts": attempts[:_MOST_ATTEMPTS],
        "more": max(len(attempts) - _MOST_ATTEMPTS, 0),
        "related": related,
        "decisions": [each._asdict() for each in decided],
        "versions": [each | {"why": as_told_to(memory.principal.user, each)} for each in versions],
    }


def attempts_behind(lesson: Lesson) -> set[str]:
    return {each.attempt for each in lesson.trials} | {each.attempt for each in lesson.sources}


def _last_pass(lesson: Lesson, visible: list[Row]) -> Row | None:
    """The attempt whose task and environment its confidence is for."""
    last = next((trial.attempt for trial in reversed(lesson.trials) if trial.passed), None)
    found = (each | {"environment": facts_of(each["environment"])} for each in visible if each["id"] == last)
    return next(found, None)


def _summary(lesson: Lesson) -> Row:
    taught_for = dict.fromkeys(each.environment for each in lesson.examples if lesson.kind == "taught")
    return {
        "id": lesson.id,
        "text": lesson.text,
        "kind": lesson.kind,
        "rule": lesson.kind == "taught" and bool(lesson.scopes),
        "state": lesson.state,
        "user": lesson.user,
        "taught_for": [facts_of(each) for each in taught_for],
        "gist": lesson.procedure if lesson.kind in ("pitfall", "requirement") else (),
        "passes": sum(trial.passed for trial in lesson.trials),
        "followed": len(lesson.trials),
    }


def _related(connection: Connection, lesson: Lesson, seen: Collection[str] | None) -> list[Row]:
    """`seen` are the environments that the viewer may know of. None is all."""

    def replacement(relation: str, id: str, how: Supersession) -> Row:
        facts = facts_of(how.environment)
        is_seen = seen is None or not facts or any(facts.items() <= facts_of(e).items() for e in seen)
        where = facts if is_seen else None
        return {"relation": relation, "id": id, "environment": where, "reason": how.reason}

    related = [replacement("Replaced by", each.by, each) for each in lesson.superseded]
    for rival in stored.replaced_by(connection, lesson):
        related += (replacement("Replaced", rival.id, e) for e in rival.superseded if e.by == lesson.id)
    related += ({"relation": _RELATIONS[link.kind], "id": link.to} for link in lesson.links)
    visible = lessons.headings(connection, [each["id"] for each in related])
    return [each | visible[each["id"]] for each in related if each["id"] in visible]
