"""One recall, from the question to the logged packet."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from dream.environments import differences
from dream.model import digest, is_incomplete
from forge_memory import _inputs
from forge_memory._records import Lesson, Packet
from forge_memory.postgres import episodes, neighbours, packets
from forge_memory.recall.choose import choose
from forge_memory.recall.customary import customary_steps
from forge_memory.recall.dead_ends import dead_ends
from forge_memory.recall.fresh import with_fresh_evidence
from forge_memory.recall.gather import Question, gather
from forge_memory.recall.offers import Offer, offers
from forge_memory.recall.packet import build_packet

if TYPE_CHECKING:
    from forge_memory._skill import Skill


@dataclass(frozen=True, kw_only=True)
class _Answer:
    packet: Packet
    grounds: dict[str, list[str]] = field(default_factory=dict)
    """The attempts that each lesson, and the dead ends, were taken from."""
    early: dict[str, str] = field(default_factory=dict)
    """The lessons that no dream may have made yet, each with its attempt."""
    erasures: str | None = None
    is_item_stored: bool = False


def recall(
    skill: "Skill", question: Question, *, limit: int, max_tokens: int, holdout: float = 0.0
) -> Packet:
    limit, max_tokens = _inputs.count(limit, "limit"), _inputs.count(max_tokens, "max_tokens")
    id, withheld = _inputs.id_or_new(None, "P"), _is_withheld(question, holdout)
    empty = _Answer(packet=Packet(id=id, text="", tokens=0, lessons=[], dead_ends=[], withheld=withheld))
    is_asked = not withheld and (question.item is not None or question.extra_words)
    while True:
        answer = _answer(skill, question, id, limit, max_tokens) if is_asked else empty
        if _log(skill, question, answer, holdout):
            return answer.packet


def _answer(skill: "Skill", question: Question, id: str, limit: int, max_tokens: int) -> _Answer:
    with skill.database.transaction(user=question.user, snapshot=True, by_index=True) as connection:
        opening = neighbours.opening(connection, question.item.key if question.item else None)
        skill.note_erasures(opening.erasures)
        if question.item and opening.item:
            question = replace(question, item=episodes.completed(question.item, opening.item))
        gathered = gather(connection, question, opening, skill.vector, skill.cache)
    customary = customary_steps(gathered)
    weighed = offers(question, gathered, with_fresh_evidence(gathered), customary, limit)
    chosen = choose(question, weighed, limit, customary)
    advised = [step for offer in chosen if offer.confidence >= 0.5 for step in offer.fit.example.procedure]
    failed = dead_ends(gathered, question.environment, advised, customary)
    lessons = [_served(offer, question) for offer in chosen]
    packet = build_packet(id, lessons, [dead_end for dead_end, _ in failed], max_tokens)

    grounds = {"dead_ends": [id for each, ids in failed if each in packet.dead_ends for id in ids]}
    early = {}
    for offer in chosen:
        attempt = offer.fit.example.attempt
        if attempt and any(lesson.id == offer.lesson.id for lesson in packet.lessons):
            # Its text may be another pending attempt's, and erasure has to find every copy.
            unread = (source.attempt for source in offer.lesson.sources if source.attempt in gathered.pending)
            grounds[offer.lesson.id] = [attempt, *unread]
            if attempt in gathered.pending:
                early[offer.lesson.id] = attempt
    is_stored = question.item == opening.item
    return _Answer(
        packet=packet, grounds=grounds, early=early, erasures=opening.erasures, is_item_stored=is_stored
    )


def _log(skill: "Skill", question: Question, answer: _Answer, holdout: float) -> bool:
    """False, with nothing logged, if something was erased since the answer was read: it may be in there."""
    with skill.database.transaction(user=question.user, by_index=True) as connection:
        erasures = packets.wait_for_erasure(connection)
        if answer.erasures not in (None, erasures):
            return False
        if question.item is not None and not answer.is_item_stored:
            episodes.put_item(connection, question.item)
        for lesson, attempt in sorted(answer.early.items()):
            packets.log_early_lesson(connection, lesson, attempt)
        packets.log(
            connection,
            answer.packet,
            run=question.run,
            item=question.item.key if question.item else None,
            user=question.user,
            environment=question.environment,
            query=question.extra_words,
            holdout=holdout,
            grounds=answer.grounds,
        )
    return True


def _is_withheld(question: Question, holdout: float) -> bool:
    """Drawn once for an item in a run, so that retries and other workers get the same answer."""
    if question.item is None or not holdout:
        return False
    return int(digest("holdout", question.run, question.item.key), 16) / 16**16 < holdout


def _served(offer: Offer, question: Question) -> Lesson:
    example = offer.fit.example
    passed_in = {trial.environment for trial in offer.lesson.trials if trial.passed}
    return Lesson(
        id=offer.lesson.id,
        kind=offer.lesson.kind,
        text=" ".join(example.text.split()),
        procedure=list(example.procedure),
        confidence=round(offer.confidence, 3),
        recovered=list(example.recovered),
        matters=list(example.matters),
        incomplete=list(filter(is_incomplete, example.procedure)),
        adapted=offer.fit.adapted,
        abridged=example.abridged,
        elsewhere=bool(passed_in) and all(differences(there, question.environment) for there in passed_in),
    )
