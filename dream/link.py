"""Stage 7: SIMILAR_TO and CONFLICTS_WITH between lessons."""

import functools
from typing import Literal

from dream.model import Lesson
from dream.supersede import Record
from dream.words import bands, exact_tokens, negations, opposed, overlap, term_set

CROWD = 32
"""A key that more lessons than this share says nothing about any two of them."""

_ALIKE = 0.55


def link_keys(lesson: Lesson) -> tuple[str, ...]:
    """Lessons that read alike are likely to share one of these."""
    return () if lesson.kind == "incident" else _keys(_content(lesson), lesson.user)


@functools.lru_cache(maxsize=8192)
def _keys(content: str, user: str | None) -> tuple[str, ...]:
    return bands(term_set(content), ("link", user), count=8, width=3)


def _content(lesson: Lesson) -> str:
    return "\n".join(lesson.procedure) or lesson.text


def relation(first: Record, second: Record) -> Literal["SIMILAR_TO", "CONFLICTS_WITH"] | None:
    """The same both ways, and never between a user's private lesson and anyone else's."""
    one, other = first.lesson, second.lesson
    if one.user != other.user or "incident" in (one.kind, other.kind):
        return None
    if one.patterns and other.patterns and (_beats(first, second) or _beats(second, first)):
        return "CONFLICTS_WITH"
    left, right = _content(one), _content(other)
    if overlap(term_set(left), term_set(right)) < _ALIKE:
        return None
    contrary = opposed(term_set(left), term_set(right)) or negations(left) % 2 != negations(right) % 2
    if one.procedure or other.procedure:
        # Installing one package and removing another are different jobs, not a disagreement.
        return "CONFLICTS_WITH" if contrary and first.learned_on & second.learned_on else "SIMILAR_TO"
    same_words = {t for t in term_set(left) if t.isalpha()} == {t for t in term_set(right) if t.isalpha()}
    other_values = same_words and exact_tokens(left) != exact_tokens(right)
    return "CONFLICTS_WITH" if contrary or other_values else "SIMILAR_TO"


def _beats(winner: Record, loser: Record) -> bool:
    """Whether one passed on an item where the other only ever failed, in the same environment."""
    return any(not items.isdisjoint(winner.passed_on(where)) for where, items in loser.only_failed.items())
