"""One recall, from the question to the logged packet."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dream.model import digest, is_incomplete
from forge_memory import _inputs
from forge_memory._records import Lesson, Packet
from forge_memory.postgres import episodes, packets
from forge_memory.recall.choose import choose
from forge_memory.recall.customary import customary_steps
from forge_memory.recall.dead_ends import dead_ends
from forge_memory.recall.fresh import with_fresh_evidence
from forge_memory.recall.gather import Question, gather
from forge_memory.recall.offers import Offer, offers
from forge_memory.recall.packet import build_packet

if TYPE_CHECKING:
    from forge_memory._skill import Skill


def recall(
    skill: "Skill", question: Question, *, limit: int, max_tokens: int, holdout: float = 0.0
) -> Packet:
    limit, max_tokens = _inputs.count(limit, "limit"), _inputs.count(max_tokens, "max_tokens")
    packet = Packet(id=_inputs.id_or_new(None, "P"), text="", tokens=0, lessons=[], dead_ends=[])
    grounds: dict[str, list[str]] = {}
    early: dict[str, str] = {}
    if _is_withheld(question, holdout):
        packet = replace(packet, withheld=True)
    elif question.item is not None or question.extra_words:
        with skill.database.transaction(user=question.user, snapshot=True) as connection:
            if question.item is not None:
                question = replace(question, item=episodes.completed(connection, question.item))
            gathered = gather(connection, question, skill.vector, skill.cache)
        customary = customary_steps(gathered)
        chosen = choose(
            question, offers(question, gathered, with_fresh_evidence(gathered), customary), limit, customary
        )
        advised = [
            step for offer in chosen if offer.confidence >= 0.5 for step in offer.fit.example.procedure
        ]
        failed = dead_ends(gathered, question.environment, advised, customary)
        packet = build_packet(packet.id, list(map(_served, chosen)), [each for each, _ in failed], max_tokens)
        served = {lesson.id for lesson in packet.lessons}
        taken_from = {o.lesson.id: o.fit.example.attempt for o in chosen if o.lesson.id in served}
        grounds = {id: [attempt] for id, attempt in taken_from.items() if attempt}
        # A lesson's text may be another pending attempt's, and erasure has to find every copy.
        for offer in chosen:
            unread = (source.attempt for source in offer.lesson.sources if source.attempt in gathered.pending)
            grounds.get(offer.lesson.id, []).extend(unread)
        grounds["dead_ends"] = [id for each, ids in failed if each in packet.dead_ends for id in ids]
        early = {id: attempt for id, attempt in taken_from.items() if attempt and attempt in gathered.pending}
    with skill.database.transaction(user=question.user) as connection:
        if question.item is not None:
            episodes.put_item(connection, question.item)
        for lesson, attempt in sorted(early.items()):
            packets.log_early_lesson(connection, lesson, attempt)
        packets.log(
            connection,
            packet,
            run=question.run,
            item=question.item.key if question.item else None,
            user=question.user,
            environment=question.environment,
            query=question.extra_words,
            holdout=holdout,
            grounds=grounds,
        )
    return packet


def _is_withheld(question: Question, holdout: float) -> bool:
    """Drawn once for an item in a run, so that retries and other workers get the same answer."""
    if question.item is None or not holdout:
        return False
    return int(digest("holdout", question.run, question.item.key), 16) / 16**16 < holdout


def _served(offer: Offer) -> Lesson:
    example = offer.fit.example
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
    )
