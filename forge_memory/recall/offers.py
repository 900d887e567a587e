"""Weigh each gathered lesson for the item in question."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from dream.environments import relevance
from dream.errors import shows
from dream.model import Lesson
from dream.names import terms_of
from dream.steps import Trace
from dream.words import overlap
from forge_memory.recall.confidence import on_own_item, pass_rate, solvable
from forge_memory.recall.customary import approach_of
from forge_memory.recall.gather import Gathered, Question
from forge_memory.recall.nearness import Fit, closeness, fit, text_match
from forge_memory.recall.shortlist import shortlist

_EXAMPLES_TRIED = 3
_TOO_FAR = 0.05
_LINK_REACH = 0.3
_UNCONTESTED = 0.1


@dataclass(frozen=True, slots=True)
class Offer:
    lesson: Lesson
    fit: Fit
    confidence: float


@dataclass(frozen=True, slots=True)
class _Guide:
    lesson: str
    approach: frozenset[str]
    items: frozenset[str]
    weight: float


def offers(
    question: Question, gathered: Gathered, lessons: Sequence[Lesson], customary: Set[str], limit: int
) -> list[Offer]:
    close = {key: closeness(question, neighbour) for key, neighbour in gathered.neighbours.items()}
    if question.item:
        close[question.item.key] = 1.0
    servable = [lesson for lesson in lessons if lesson.examples and lesson.state in ("live", "superseded")]
    hope = solvable(gathered.own, servable)
    servable = shortlist(question, gathered, servable, close, limit)
    fits = {lesson.id: _best_fit(question, gathered, lesson, close) for lesson in servable}
    fits = _contested(question, servable, fits, customary)
    found = []
    for lesson in servable:
        best = fits[lesson.id]
        if lesson.procedure and lesson.kind in ("procedure", "taught"):
            # A lesson like one that applies is worth a look when that one fails.
            alike = (fits[link.to] for link in lesson.links if link.kind == "SIMILAR_TO" and link.to in fits)
            reach = _LINK_REACH * max((each.nearness for each in alike), default=0.0)
            best = replace(best, nearness=max(best.nearness, reach))
        if best.nearness > _TOO_FAR:
            found.append(Offer(lesson, best, _confidence(question, gathered, lesson, best, close, hope)))
    return found


def _contested(
    question: Question, lessons: Sequence[Lesson], fits: Mapping[str, Fit], customary: Set[str]
) -> dict[str, Fit]:
    """Where items just as near needed different things, no one of them is a sure guide to this one."""
    guides = [
        _Guide(
            lesson.id,
            approach_of(fits[lesson.id].example.procedure, customary),
            lesson.quoted_items,
            fits[lesson.id].support * statistics.fmean([t.passed for t in lesson.trials[-20:]] or [1]) ** 2,
        )
        for lesson in lessons
        if lesson.kind == "procedure"
        and lesson.state == "live"
        and fits[lesson.id].support > 0.02
        and relevance(fits[lesson.id].example.environment, question.environment, lesson) == 1
    ]
    contested = dict(fits)
    for guide in guides if question.item else ():
        agreeing = disagreeing = 0.0
        for other in guides:
            if overlap(guide.approach, other.approach) >= 0.5:
                agreeing += other.weight
            elif guide.items.isdisjoint(other.items):
                disagreeing += other.weight
        share = (agreeing + _UNCONTESTED) / (agreeing + disagreeing + _UNCONTESTED)
        if (best := fits[guide.lesson]).nearness < 1:
            contested[guide.lesson] = replace(best, nearness=best.nearness * share**0.65)
    return contested


def _best_fit(question: Question, gathered: Gathered, lesson: Lesson, close: Mapping[str, float]) -> Fit:
    if lesson.errors:
        seen = any(shows(error, text) for error in lesson.errors for text in (question.error, question.query))
        if not seen:
            return Fit(lesson.examples[0], 0.0)
    here = {example.environment for example in lesson.examples}
    shares = {there: relevance(there, question.environment, lesson) for there in here}
    near = sorted(
        (example for example in lesson.examples if example.item and close.get(example.item, 0.0) > _TOO_FAR),
        key=lambda example: -close[example.item or ""] * (0.5 + shares[example.environment]),
    )
    fits = [
        fit(question, lesson, example, gathered.neighbours[example.item], close[example.item])
        if example.item in gathered.neighbours
        else Fit(example, 1.0)
        for example in near[:_EXAMPLES_TRIED]
    ]
    best = _agreed(fits) if fits else Fit(lesson.examples[0], 0.0)
    if lesson.errors:
        return replace(best, nearness=1.0)
    if best.nearness == 1:
        return best
    share = _frame_share(question, lesson)
    nearness = best.nearness * (1.0 if share is None else share)
    if share == 1 and len(lesson.frame) >= 3 and nearness > 0.5:
        nearness = (1 + nearness) / 2
    share = 1.0 if share is None else share
    # A learned lesson's items say more about where it applies than its wording does.
    say = 1.0
    if lesson.sources and question.item is not None:
        say = 0.5 if question.query else 0.3 * share
    elif lesson.sources and lesson.procedure:
        say = 0.7 if question.query else 0.3
    if say > nearness:
        nearness = max(nearness, say * text_match(question, lesson, gathered.cosines.get(lesson.id, 0.0)))
    return replace(best, nearness=nearness, support=best.support * share)


def _agreed(fits: list[Fit]) -> Fit:
    """Examples that come out the same, once fitted, bear each other out."""
    if own := [each for each in fits if each.nearness == 1]:
        return own[0]
    agreeing: dict[tuple[str, ...], list[Fit]] = defaultdict(list)
    for each in sorted(fits, key=lambda each: -each.nearness):
        agreeing[each.example.procedure].append(each)
    best, *rest = max(agreeing.values(), key=lambda group: sum(each.nearness for each in group))
    doubt = 1 - best.nearness
    for each in rest:
        doubt *= 1 - (each.nearness / 2 if each.example.item != best.example.item else 0)
    return replace(
        best, nearness=min(1 - doubt, 0.99), support=sum(each.nearness**3 for each in (best, *rest))
    )


def _frame_share(question: Question, lesson: Lesson) -> float | None:
    """Whether the item has the words that the lesson's items share. None if they are too few to tell."""
    few = len({source.item for source in lesson.sources[:12]}) < 3
    if question.item is None or question.query or not lesson.frame or few:
        return None
    share = len(terms_of(question.item).intersection(lesson.frame)) / len(lesson.frame)
    return max(share**3, 0.15)


def _confidence(
    question: Question, gathered: Gathered, lesson: Lesson, best: Fit, close: Mapping[str, float], hope: float
) -> float:
    key = question.item.key if question.item else None
    prior = best.nearness * pass_rate(lesson, question.environment, close, key)
    if not any(trial.passed for trial in lesson.trials) and (
        lesson.kind != "taught" or best.example.environment != "{}"
    ):
        # With no pass to its name, all that places it is where it was written.
        prior *= max(relevance(each.environment, question.environment, lesson) for each in lesson.examples)
    if lesson.procedure and not lesson.errors:
        prior *= hope
    own = [trial for trial in lesson.trials if trial.item == key]
    return on_own_item(lesson, question.environment, own, prior, _retries(question, lesson, gathered.own))


def _retries(question: Question, lesson: Lesson, own: Sequence[Trace]) -> int:
    """How often it failed again on this item in this run, after the failure that its trial counts."""
    failures = 0
    for each in reversed(own):
        if each.attempt.run != question.run or each.attempt.passed:
            break
        failures += any(map(each.holds, lesson.patterns))
    return max(failures - 1, 0)
