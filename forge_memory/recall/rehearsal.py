"""For a person who tries a task: why each lesson that came near was left out of its packet."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dream.model import Lesson
from dream.stages.supersede import supersessions_in
from forge_memory.core.explanations import Factor
from forge_memory.core.records import Packet
from forge_memory.postgres.packets import ids_in
from forge_memory.recall.briefing import is_spelled_out
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question


class Considered(NamedTuple):
    """What was left after each of a recall's steps."""

    known: Sequence[Lesson]
    current: Sequence[Lesson]
    weighed: Sequence[Offer]
    allowed: Sequence[Offer]
    chosen: Sequence[Offer]


@dataclass(frozen=True)
class PassedOver:
    id: str
    text: str
    reason: str
    confidence: float | None


@dataclass(frozen=True)
class Rehearsal:
    packet: Packet
    factors: dict[str, list[Factor]]
    """Of each part that was served, by id."""
    why_empty: str
    passed_over: list[PassedOver]
    """The likeliest first."""


def passed_over(question: Question, packet: Packet, considered: Considered) -> list[PassedOver]:
    """Of the lessons that were weighed for this task, or that it taught or followed."""
    chances = {each.lesson.id: each.confidence for each in considered.weighed}
    served, key = ids_in(packet), question.item.key if question.item else ""
    found = [
        PassedOver(each.id, each.text, _reason(question, packet, each, considered), chances.get(each.id))
        for each in considered.known
        if each.id not in served and each.text and each.kind not in ("note", "workflow")
        if each.id in chances or key in each.sources_on or key in each.trials_on
    ]
    return sorted(found, key=lambda each: -(each.confidence or 0))


def _reason(question: Question, packet: Packet, lesson: Lesson, considered: Considered) -> str:
    def is_among(offers: Sequence[Offer]) -> bool:
        return any(each.lesson.id == lesson.id for each in offers)

    if not lesson.is_servable:
        return f"it is {lesson.state}" + (f": {lesson.reason}" if lesson.reason else "")
    if lesson.kind == "requirement" and is_spelled_out(lesson, considered.chosen):
        return "the steps that were served already hold it"
    if is_among(considered.chosen):
        return "it did not fit the budget"
    if replaced := supersessions_in(lesson, question.environment):
        return f"it was replaced here: {replaced[0].reason}"
    if all(each.id != lesson.id for each in considered.current):
        return "a lesson with the same approach has stopped working here"
    if not is_among(considered.weighed):
        return "it is served on its error" if lesson.errors else "it does not fit this task here"
    if not is_among(considered.allowed):
        return "its steps are those of a lesson that is retired or held"
    if packet.lessons:
        return "the lessons that were served come first, and it adds too little to them"
    return "its chance to pass is too small"
