"""Pick a few different approaches: fewer when one is near certain, none when none applies."""

from collections.abc import Callable, Sequence, Set

from dream.confidence import worst_breakage
from dream.model import Lesson
from dream.stages.environments import relevance
from dream.stages.supersede import supersessions_in
from dream.text.words import overlap, term_set
from forge_memory.recall.customary import approach_of
from forge_memory.recall.offers import Offer
from forge_memory.recall.question import Question

_WORTH_REPEATING = 0.2
"""Steps that have only failed on this task are more use as a dead end, unless much speaks for them."""
_WORTH_SERVING = 0.1
_WORTH_SAYING = 0.07
_WORTH_SHOWING = 0.04
"""A query that answers another question still shows how to ask this one."""
_NEAR_CERTAIN = 0.82
_NEEDS_NO_ADVICE = 0.5
_CLOSE_MATCH = 0.5
_FALLBACK_SHARE = 0.4
_MOST_BARE_ADVICE = 2
_MOST_EXAMPLES = 3


def choose(
    question: Question, item: str | None, offers: Sequence[Offer], limit: int, customary: Set[str]
) -> list[Offer]:
    worthy = [offer for offer in offers if offer.confidence >= _least_worth(item, offer)]
    own = {offer.lesson.id for offer in worthy if _is_own_fix(question, item, offer.lesson)}
    ranked = sorted(
        (offer for offer in worthy if not _replaced(question, offer.lesson, own)),
        key=lambda offer: (
            offer.lesson.kind != "incident",
            not offer.lesson.errors,
            offer.lesson.id not in own,
            -offer.confidence,
            offer.lesson.id,
        ),
    )
    chosen: list[Offer] = []
    for offer in ranked:
        # Comparing approaches parses their steps, so it comes last.
        is_wanted = len(chosen) < limit and _holds_its_own(offer, chosen)
        if is_wanted and not any(_same_approach(offer, other, customary) for other in chosen):
            chosen.append(offer)
    return chosen


def contenders(
    question: Question,
    item: str | None,
    lessons: Sequence[Lesson],
    pick: Callable[[Sequence[Lesson]], Sequence[Offer]],
) -> list[Lesson]:
    """The lessons that could be chosen beside the task's own fix. The others need never be fitted to it."""
    own = [each for each in lessons if _is_own_fix(question, item, each)]
    if not own:
        return list(lessons)
    ids = {each.id for each in own}
    first = [each for each in lessons if each.id in ids or each.errors or each.kind == "taught"]
    best = max((e.confidence for e in pick(first) if e.lesson.id in ids and e.fit.nearness == 1), default=0.0)
    if best >= _NEAR_CERTAIN:
        return first
    return [each for each in lessons if best < _NEEDS_NO_ADVICE or each.kind != "advice" or each.procedure]


def _least_worth(item: str | None, offer: Offer) -> float:
    lesson = offer.lesson
    tried = lesson.trials_on.get(item or "", ()) if lesson.patterns else ()
    if tried and not any(each.passed for each in tried):
        return _WORTH_REPEATING
    if offer.fit.is_example:
        return _WORTH_SHOWING
    return _WORTH_SERVING if lesson.procedure else _WORTH_SAYING


def _is_own_fix(question: Question, item: str | None, lesson: Lesson) -> bool:
    """Whether it passed by itself when it was last tried on this task here, and no step has broken since."""
    tried = lesson.trials_on.get(item or "", ()) if lesson.patterns else ()
    here = [each for each in tried if relevance(each.environment, question.environment, lesson) == 1]
    is_verified = bool(here) and here[-1].passed and here[-1].verified and not here[-1].had_extra_steps
    return is_verified and not worst_breakage(lesson, question.environment)


def _replaced(question: Question, lesson: Lesson, own: Set[str]) -> bool:
    here = supersessions_in(lesson, question.environment)
    # Other tasks displace a task's own fix only by showing that it has stopped working.
    return any(each.regressed or each.by in own or lesson.id not in own for each in here)


def _holds_its_own(offer: Offer, chosen: Sequence[Offer]) -> bool:
    # A person's word, and an answer to the very error in hand, are not crowded out by a likely procedure.
    if offer.lesson.errors or (offer.lesson.kind == "taught" and offer.confidence >= 0.3):
        return True
    # While the target itself is at fault, a loose match is only a distraction.
    if offer.fit.nearness < _CLOSE_MATCH and any(each.lesson.kind == "incident" for each in chosen):
        return False
    if offer.fit.is_example and len(chosen) >= _MOST_EXAMPLES:
        return False
    best = max((each.confidence for each in chosen if not each.lesson.errors), default=0.0)
    if best >= _NEAR_CERTAIN or offer.confidence < _FALLBACK_SHARE * best:
        return False
    bare = sum(not each.fit.example.procedure for each in chosen)
    return bool(offer.fit.example.procedure) or (best < _NEEDS_NO_ADVICE and bare < _MOST_BARE_ADVICE)


def _same_approach(one: Offer, other: Offer, customary: Set[str]) -> bool:
    links = {link.to: link.kind for link in one.lesson.links}
    first, second = one.fit.example, other.fit.example
    if first.procedure and second.procedure:
        mine, theirs = approach_of(first.procedure, customary), approach_of(second.procedure, customary)
        return mine == theirs or (
            overlap(mine, theirs) > 0.7 and links.get(other.lesson.id) != "CONFLICTS_WITH"
        )
    # Two bare texts that contradict each other would cancel out, so only the likelier is served.
    return other.lesson.id in links or overlap(term_set(first.text), term_set(second.text)) >= 0.6
