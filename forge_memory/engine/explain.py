"""Answer `why` from Postgres alone."""

import math
from collections.abc import Collection
from dataclasses import asdict, replace
from datetime import datetime

from dream import model
from dream.at_once import with_pending
from dream.confidence import at_its_last_pass
from dream.decide import STAGES
from dream.lessons.changes import naming_only
from dream.lessons.examples import examples_on
from dream.traces.steps import trace
from forge_memory.core.errors import NotFoundError
from forge_memory.core.explanations import (
    SUBJECTS,
    Decision,
    Evidence,
    Explanation,
    Factor,
    Replacement,
    Scope,
    Version,
)
from forge_memory.core.plurals import counted
from forge_memory.core.records import AttemptRecord, Packet
from forge_memory.engine.attempts import record_of, redacted
from forge_memory.engine.listings.subjects import explain_subject
from forge_memory.postgres import decisions, history, lessons, packets, retention, visibility
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.listings import ids

HIDDEN_ENVIRONMENT = {"environment": "(private)"}

_MOST_ATTEMPTS = 200
_MOST_FETCHING = 5


def explain(skill: Skill, id: str, reader: str | None = None) -> Explanation:
    """The server holds a `reader` to their own lessons and packets. Row-level security does for the rest."""
    with skill.database.transaction(all_users=True, snapshot=True) as connection:
        found = _packet(connection, id)
        if found is None and (lesson := current_lesson(connection, id)):
            found = _lesson(connection, id, lesson)
            found = _as_told_to(None, connection, lesson, found) if lesson.kind == "shape" else found
            found = replace(found, own_steps=_own_steps(connection, lesson))
    found = found or explain_subject(skill, id, reader)
    if found is None:
        raise unknown_id(skill.name, id)
    if cut := sum(each.outputs_dropped for each in found.attempts):
        gone = f"Retention has cut the outputs of {counted(cut, 'attempts')} down to excerpts."
        return replace(found, gone=gone)
    return found


def with_decisions(skill: Skill, found: Explanation) -> Explanation:
    """For an asker who may know who decided on a lesson or a dream."""
    if found.kind != "dream" and found.kind in (*SUBJECTS, "packet"):
        return found
    with skill.database.transaction(all_users=True) as connection:
        rows = (decisions.on_dream if found.kind == "dream" else decisions.on_lesson)(connection, found.id)
    return replace(found, decisions=[Decision(**row._asdict()) for row in rows])


def unknown_id(skill: str, id: str) -> NotFoundError:
    return NotFoundError(
        f"The skill {skill!r} has no lesson or packet {id!r}, nor anything else with that id. "
        "Check the id and the skill."
    )


def current_lesson(connection: Connection, id: str) -> model.Lesson | None:
    """What an id means today, even if no dream has read its evidence yet."""
    stored = lessons.resolve(connection, id)
    if stored is not None and stored.state not in model.GONE:
        return stored
    was_served, attempt = lessons.served_early(connection, id)
    return _undreamt(connection, id, attempt) or stored or (_tombstone(id, attempt) if was_served else None)


def _packet(connection: Connection, id: str) -> Explanation | None:
    found = packets.find(connection, id)
    if found is None:
        return None
    if packets.is_blanked(connection, id):
        return Explanation(
            id=id, kind="packet", state="forgotten", reason="it held something that was erased"
        )
    packet, grounds, user = found
    if dropped := retention.dropped_packet(connection, id):
        return _dropped_packet(connection, packet, user, dropped.at, dropped.lesson_ids)
    served = packets.factors_served(connection, id)
    earlier = packets.added_to(connection, id)
    explained = [
        _weighed(_as_told_to(user, connection, lesson, _lesson(connection, each, lesson)), served.get(each))
        for each in packets.ids_in(packet)
        if (lesson := current_lesson(connection, each))
    ]
    return Explanation(
        id=id,
        kind="packet",
        state="withheld" if packet.withheld else "served",
        reason=f"an addition to {', '.join(earlier)}" if earlier else "",
        text=packet.text,
        packet=packet,
        attempts=_attempts(connection, grounds, user),
        lessons=explained,
        why_empty="" if packet.text else _why_empty(connection, packet, earlier),
    )


def _why_empty(connection: Connection, packet: Packet, earlier: Collection[str]) -> str:
    if packet.withheld:
        return "its task was in the run's holdout, which gets no memory on purpose"
    if earlier:
        return "nothing new applied"
    logged = ids.why_empty(connection, packet.id)
    return str(logged.reason or ("nothing applied" if logged.was_asked else "it was asked about no task"))


def _dropped_packet(
    connection: Connection, packet: Packet, user: str | None, at: datetime, served: list[str]
) -> Explanation:
    left = f"It had served {counted(len(served), 'lessons')}, in {counted(packet.tokens, 'tokens')}."
    return Explanation(
        id=packet.id,
        kind="packet",
        state="dropped",
        reason=f"retention removed its text and its query on {at:%Y-%m-%d}",
        text="It was withheld, for a holdout." if packet.withheld else left,
        lessons=[
            _as_told_to(user, connection, lesson, _lesson(connection, each, lesson))
            for each in served
            if (lesson := current_lesson(connection, each))
        ],
    )


def _as_told_to(
    reader: str | None, connection: Connection, lesson: model.Lesson, whole: Explanation
) -> Explanation:
    """Without the environments that only other users' private tasks had."""
    if lesson.user is not None:
        return whole
    known = visibility.environments_known_to(connection, reader, lesson.attempts)

    def shown(facts: dict[str, str]) -> dict[str, str]:
        is_known = not facts or any(facts.items() <= model.facts_of(each).items() for each in known)
        return facts if is_known else dict(HIDDEN_ENVIRONMENT)

    names = {name for each in known for name in model.facts_of(each)}
    return replace(
        whole,
        evidence=[replace(each, environment=shown(each.environment)) for each in whole.evidence],
        separating_facts=[name for name in whole.separating_facts if name in names],
        replaced=[replace(each, environment=shown(each.environment)) for each in whole.replaced],
        replaced_by=[replace(each, environment=shown(each.environment)) for each in whole.replaced_by],
        versions=[replace(e, why=naming_only(map(lesson.place, known), e.why)) for e in whole.versions],
    )


def _lesson(connection: Connection, id: str, lesson: model.Lesson) -> Explanation:
    rivals = lessons.replaced_by(connection, lesson)
    example = lesson.examples[0] if lesson.examples else None
    attempt_ids = [each.attempt for each in lesson.examples if each.attempt]
    attempt_ids += [each.attempt for each in reversed(lesson.trials)]
    attempt_ids += [each.attempt for each in lesson.sources]
    attempt_ids += filter(None, [lessons.served_early(connection, id)[1]])
    explanation = Explanation(
        id=lesson.id,
        kind=lesson.kind,
        state=lesson.state,
        reason=lesson.reason,
        text=lesson.text,
        procedure=list(lesson.procedure),
        evidence=[
            replace(Evidence(**asdict(each)), environment=dict(model.facts_of(each.environment)))
            for each in lesson.stats
        ],
        scopes=[
            Scope(environment=dict(model.facts_of(each.environment)), category=each.category)
            for each in lesson.scopes
            if lesson.state == "live"
        ],
        separating_facts=list(lesson.separating_facts),
        attempts=_attempts(connection, list(dict.fromkeys(attempt_ids))[:_MOST_ATTEMPTS], lesson.user),
        replaced=[
            _replacement(old, each) for old in rivals for each in old.superseded if each.by == lesson.id
        ],
        replaced_by=[_replacement(lesson, each) for each in lesson.superseded],
        similar_to=[link.to for link in lesson.links if link.kind == "SIMILAR_TO"],
        conflicts_with=[link.to for link in lesson.links if link.kind == "CONFLICTS_WITH"],
        aliases=list(dict.fromkeys(name for name in (id, *lesson.aliases) if name != lesson.id)),
        versions=[
            Version(
                number=e.version,
                dream=e.dream_id,
                at=e.at,
                what=e.what,
                why=e.why,
                text=e.text,
                procedure=e.procedure,
            )
            for e in lessons.journal_of(connection, [lesson.id])
            if e.new_version
        ],
    )
    if example is None:
        return explanation
    explanation = replace(explanation, recovered=list(example.recovered), matters=list(example.matters))
    return _weighed(explanation, [Factor(**each._asdict()) for each in at_its_last_pass(lesson)])


def _own_steps(connection: Connection, lesson: model.Lesson) -> dict[str, list[str]]:
    """A lesson's steps are one task's, and a packet may have sent another of its tasks here for its own."""
    items = lesson.sources_on if lesson.kind == "procedure" else ()
    found: dict[str, list[str]] = {}
    for key, id, attempt in packets.sent_to_fetch(connection, lesson.id, items, _MOST_FETCHING):
        for example in examples_on(lesson, key):
            if example.attempt == attempt:
                found.setdefault(id, list(example.procedure))
    return {id: steps for id, steps in found.items() if steps != list(lesson.procedure)}


def _weighed(explanation: Explanation, factors: list[Factor] | None) -> Explanation:
    if not factors:
        return explanation
    return replace(
        explanation, confidence=round(math.prod(each.value for each in factors), 3), factors=factors
    )


def _replacement(old: model.Lesson, supersession: model.Supersession) -> Replacement:
    facts = dict(model.facts_of(supersession.environment))
    return Replacement(old=old.id, new=supersession.by, environment=facts, reason=supersession.reason)


def _attempts(connection: Connection, wanted: Collection[str], reader: str | None) -> list[AttemptRecord]:
    records = map(record_of, history.rows_by_id(connection, wanted))
    return [record if record.user in (None, reader) else redacted(record) for record in records]


def _undreamt(connection: Connection, id: str, attempt: str | None) -> model.Lesson | None:
    if attempt is None:
        return None
    traces = [trace(each) for each in history.pending_beside(connection, attempt)]
    made = [each for each in with_pending({}, traces, STAGES) if each.is_servable]
    named = (each for each in made if id in (each.id, *each.aliases))
    lesson = next(named, None) or lessons.heir_among(connection, id, attempt, made)
    return lesson and replace(lesson, id=id, reason="no dream has read its evidence yet")


def _tombstone(id: str, attempt: str | None) -> model.Lesson:
    state: model.State = "withdrawn" if attempt else "forgotten"
    reason = "the attempt that it came from " + ("no longer supports it" if attempt else "was erased")
    return model.Lesson(id=id, kind="procedure", since=model.NEVER, state=state, reason=reason)
