"""Offer one lesson or fact to other skills, and read what they offer."""

from collections.abc import Iterable
from datetime import datetime

from dream.confidence import at_its_last_pass, confidence
from forge_memory.core.errors import InvalidInputError, NotFoundError
from forge_memory.core.fact_records import Publication
from forge_memory.core.terms import search_terms
from forge_memory.facts.beliefs.decay import state_at
from forge_memory.facts.ledger import Ledger, writing
from forge_memory.postgres import dreams, lessons
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control, publications

_STAYS_HERE = {
    "note": "it quotes an output, and holds only where that was read",
    "workflow": "its steps have slots. Publish a procedure that is a case of it",
}


def publish(skill: Skill, id: str) -> Publication:
    """A copy of the text as it reads now: a later version crosses only if it is published again."""
    with skill.database.transaction(snapshot=True) as connection:
        # Passes take turns, so no erasure can miss a copy that is being made.
        _, now = dreams.begin(connection)
        lesson = lessons.resolve(connection, id)
        if lesson is not None:
            if lesson.state != "live":
                raise InvalidInputError(
                    f"The lesson {id!r} is {lesson.state}. Only a live one can be published."
                )
            if reason := _STAYS_HERE.get(lesson.kind):
                raise InvalidInputError(f"{id!r} is a {lesson.kind}, which cannot be published: {reason}.")
            offered = Publication(
                skill=skill.name,
                id=lesson.id,
                kind="lesson",
                text=lesson.text,
                procedure=list(lesson.procedure),
                confidence=round(confidence(at_its_last_pass(lesson)), 3),
                at=now,
            )
            publications.offer(connection, offered)
            control.audit(connection, "", "publish", offered.id)
            return offered
    with writing(skill, "") as ledger:
        offered = _of_fact(skill, ledger, id, ledger.now)
        publications.offer(ledger.connection, offered)
        control.audit(ledger.connection, "", "publish", offered.id)
    return offered


def withdraw(skill: Skill, id: str) -> None:
    with skill.database.transaction() as connection:
        if not publications.withdraw(connection, [id]):
            raise NotFoundError(f"The skill {skill.name!r} has not published {id!r}.")
        control.audit(connection, "", "withdraw", id)


def published(skill: Skill, query: str, skills: Iterable[str] | None, limit: int) -> list[Publication]:
    """Those that share the most words with the query; with none, the newest."""
    names = None if skills is None else sorted(skills)
    with skill.database.transaction() as connection:
        found = publications.read(connection, names)
        control.audit(connection, "", "read published", " ".join(names or ["every skill"]))
    asked = set(search_terms(query))
    if not asked:
        return found[:limit]
    shared = [len(asked & set(search_terms(" ".join([each.text, *each.procedure])))) for each in found]
    ranked = sorted(zip(shared, found, strict=True), key=lambda pair: -pair[0])
    return [each for count, each in ranked[:limit] if count]


def _of_fact(skill: Skill, ledger: Ledger, id: str, now: datetime) -> Publication:
    if not ledger.look_up([id]):
        raise NotFoundError(
            f"There is no shared lesson or fact {id!r}. Attempts, and whatever belongs to a user, are never "
            "published; a new lesson can be once a dream has made it."
        )
    fact = ledger.fact(id)
    if (state := state_at(fact, now)[0]) != "current":
        raise InvalidInputError(f"The fact {id!r} is {state}. Only a current one can be published.")
    return Publication(
        skill=skill.name,
        id=fact.id,
        kind="fact",
        text=fact.normalized,
        procedure=[],
        confidence=fact.confidence,
        at=now,
    )
