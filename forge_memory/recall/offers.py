"""Weigh each gathered lesson for the item in question."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from dream.actions.known_names import own_verb
from dream.actions.reader import read
from dream.confidence import Factor, Situation, confidence, factors_of
from dream.lessons.examples import examples_on
from dream.lessons.pooling import pitfall_in
from dream.lessons.procedures import is_summary
from dream.model import Example, Item, Lesson, grouped
from dream.stages.environments import differences, relevance
from dream.text.error_lines import shows
from dream.text.names import terms_of
from dream.text.words import overlap, term_set
from dream.traces.signatures import quotes
from dream.traces.steps import Trace
from forge_memory.recall.customary import approach_of
from forge_memory.recall.gather import Gathered
from forge_memory.recall.nearness import Fit, closeness, fit, ramp, text_match
from forge_memory.recall.question import Question
from forge_memory.recall.shortlist import shortlist

_EXAMPLES_TRIED = 3
_SUREST_FROM = {1: 0.72, 2: 0.85, 3: 0.99}
"""By how many tasks' steps come out alike for this one. One alone cannot show what varies."""
_TOO_FAR = 0.05
_NAMES_ITS_TOOL = 0.15
_UNCONTESTED = 0.1


@dataclass(frozen=True, slots=True)
class Offer:
    lesson: Lesson
    fit: Fit
    factors: list[Factor]
    confidence: float


@dataclass(frozen=True, slots=True)
class _Guide:
    lesson: str
    approach: frozenset[str]
    items: frozenset[str]
    weight: float


def closeness_of(question: Question, gathered: Gathered) -> dict[str, float]:
    close = {key: closeness(question, neighbour) for key, neighbour in gathered.neighbours.items()}
    return close | {gathered.item: 1.0} if gathered.item else close


def offers(
    question: Question,
    gathered: Gathered,
    lessons: Sequence[Lesson],
    situation: Situation,
    customary: Set[str],
    limit: int,
) -> list[Offer]:
    close = situation.closeness
    servable = shortlist(question, gathered, lessons, close, limit)
    fits = {lesson.id: _best_fit(question, gathered, lesson, close) for lesson in servable}
    fits = _contested(question, servable, fits, customary)
    found = []
    for lesson in servable:
        best = fits[lesson.id]
        if best.nearness > _TOO_FAR and not _is_no_recipe(lesson, best.example, gathered):
            retries = _retries(question, lesson, gathered.own)
            factors = factors_of(lesson, replace(situation, nearness=best.nearness, retries=retries))
            found.append(Offer(lesson, best, factors, confidence(factors)))
    return found


def _is_no_recipe(lesson: Lesson, example: Example, gathered: Gathered) -> bool:
    """It is another task's, and did nothing, or has nothing to give but the files that it changed."""
    if example.item == gathered.item:
        return False
    other = _item_of(example, gathered)
    is_bare = example.explored and not example.procedure
    return example.idle or (is_bare and other is not None and is_summary(lesson, example, other))


def may_be_offered(question: Question, lesson: Lesson) -> bool:
    """What answers an error is offered only on that error."""
    if not lesson.is_servable:
        return False
    asked = [text for text in (question.error, question.query) if text]
    if lesson.kind == "pitfall":
        wordings = {lesson.shared_terms, *(each.shared_terms for each in lesson.sources)} if asked else ()
        return any(quotes(text, frozenset(each)) for text in asked for each in wordings)
    if lesson.errors:
        return any(shows(error, text) for error in lesson.errors for text in asked)
    return lesson.kind not in ("requirement", "note", "workflow")


def _contested(
    question: Question, lessons: Sequence[Lesson], fits: Mapping[str, Fit], customary: Set[str]
) -> dict[str, Fit]:
    """Where items just as near needed different things, no one of them is a sure guide to this one."""
    guiding = [
        lesson
        for lesson in lessons
        if lesson.kind == "procedure"
        and lesson.state == "live"
        and fits[lesson.id].support > 0.02
        and relevance(fits[lesson.id].example.environment, question.environment, lesson) == 1
    ]
    if len(guiding) < 2 or question.item is None:
        return dict(fits)
    guides = [
        _Guide(
            lesson.id,
            approach_of(fits[lesson.id].example.procedure, customary),
            lesson.quoted_items,
            fits[lesson.id].support * _recent_pass_rate(lesson) ** 2,
        )
        for lesson in guiding
    ]
    contested = dict(fits)
    for guide in guides:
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


def _recent_pass_rate(lesson: Lesson) -> float:
    recent = lesson.trials[-20:]
    return sum(each.passed for each in recent) / len(recent) if recent else 1.0


def _best_fit(question: Question, gathered: Gathered, lesson: Lesson, close: Mapping[str, float]) -> Fit:
    if lesson.errors:
        here = pitfall_in(lesson, lambda place: not differences(place, question.environment))
        example = here if here and here.procedure else lesson.examples[0]
        return Fit(example, 1.0 if example.procedure or lesson.kind == "incident" else 0.0)

    def at_least(nearness: float) -> float:
        is_raised = nearness < _NAMES_ITS_TOOL and _names_its_tool(question, lesson)
        return _NAMES_ITS_TOOL if is_raised else nearness

    close = {key: at_least(value) for key, value in close.items() if key in lesson.quoted_items}
    items = sorted((key for key in close if close[key] > _TOO_FAR), key=close.__getitem__)
    near = sorted(
        (example for key in reversed(items[-2 * _EXAMPLES_TRIED :]) for example in examples_on(lesson, key)),
        key=lambda e: -close[e.item or ""] * (0.5 + relevance(e.environment, question.environment, lesson)),
    )
    fits = [
        fit(question, lesson, example, _item_of(example, gathered), close[example.item or ""])
        for example in near[:_EXAMPLES_TRIED]
    ]
    best = _agreed(fits) if fits else fit(question, lesson, lesson.examples[0], None, 0.0)
    if best.nearness == 1:
        return best
    share = _term_share(question, lesson)
    nearness = best.nearness * (1.0 if share is None else share)
    if share == 1 and len(lesson.shared_terms) >= 3 and best.agreeing == _EXAMPLES_TRIED:
        nearness += (1 - nearness) * ramp(nearness, 0.5, 1.0)
    share = 1.0 if share is None else share
    # A learned lesson's items say more about where it applies than its wording does.
    text_weight = 1.0
    if lesson.sources and question.item is not None:
        text_weight = 0.5 if question.query else 0.3 * share
    elif lesson.sources and lesson.procedure:
        text_weight = 0.7 if question.query else 0.3
    if text_weight > nearness:
        nearness = max(
            nearness, text_weight * text_match(question, lesson, gathered.cosines.get(lesson.id, 0.0))
        )
    return replace(best, nearness=at_least(nearness), support=best.support * share)


def _names_its_tool(question: Question, lesson: Lesson) -> bool:
    """As "Revoke her key" names `ops revoke`, however else the two tasks are worded."""
    if question.item is None or lesson.kind != "procedure":
        return False
    verbs = (own_verb(each) for step in lesson.procedure for each in read(step) if not each.read_only)
    named = (term_set(re.split(r"[ .]|__", verb)[-1]) for verb in verbs if verb)
    return any(words and words <= term_set(question.item.title) for words in named)


def _agreed(fits: list[Fit]) -> Fit:
    """Examples that come out the same, once fitted, bear each other out."""
    if own := [each for each in fits if each.nearness == 1]:
        return own[0]
    agreeing = grouped(sorted(fits, key=lambda each: -each.nearness), lambda each: each.example.procedure)
    best, *rest = max(agreeing.values(), key=lambda group: sum(each.nearness for each in group))
    doubt = 1 - best.nearness
    for each in rest:
        doubt *= 1 - (each.nearness / 2 if each.example.item != best.example.item else 0)
    # A word of the task that all overlook, or one that all have and the task lacks, was never seen to vary.
    tasks = len({each.example.item for each in (best, *rest) if not each.leaves_words}) or 1
    if best.drops.intersection(*(each.drops for each in rest)):
        tasks = 1
    return replace(
        best,
        nearness=min(1 - doubt, _SUREST_FROM[tasks]),
        support=sum(each.nearness**3 for each in (best, *rest)),
        agreeing=tasks,
    )


def _term_share(question: Question, lesson: Lesson) -> float | None:
    """Whether the item has the words that the lesson's items share. None if they are too few to tell."""
    few = len(lesson.sources_on) < 3
    if question.item is None or question.query or not lesson.shared_terms or few:
        return None
    share = len(terms_of(question.item).intersection(lesson.shared_terms)) / len(lesson.shared_terms)
    return max(share**3, 0.15)


def _item_of(example: Example, gathered: Gathered) -> Item | None:
    neighbour = gathered.neighbours.get(example.item or "")
    return neighbour.item if neighbour else None


def _retries(question: Question, lesson: Lesson, own: Sequence[Trace]) -> int:
    """How often it failed again on this item in this run, after the failure that its trial counts."""
    failures = 0
    for each in reversed(own):
        if each.attempt.run != question.run or each.attempt.passed is not False:
            break
        failures += any(map(each.following, lesson.patterns))
    return max(failures - 1, 0)
