"""Of results that are one sentence with different values, put the newer first. Nothing stored changes."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from dream.memos import memoized
from forge_memory.core.fact_records import BELIEVED, Fact
from forge_memory.core.terms import search_terms
from forge_memory.core.vectors import Vectors
from forge_memory.facts.beliefs.evidence import is_credible
from forge_memory.facts.english.frames import opposed
from forge_memory.facts.english.swaps import Swap, swap
from forge_memory.facts.english.wording import read

COMPARED = 20
"""How many of the best results are compared."""

_CROWD = 5
_STILL = re.compile(r"\bstill\b", re.I)
# By this much more cosine, a question means one value: "Which browser?" means Firefox and not Vim. Values of
# one sort need a wider lead, since a model knows the old capital of a country and not the new one.
_LEAD = {"phrase": 0.06, "name": 0.12, "figure": 0.12}
_ALIKE, _LEAD_AMONG_ALIKE = 0.75, 0.2


class Result(NamedTuple):
    fact: Fact
    """With no score, it is returned only if it passes another."""
    vector: Vectors


def newer_first(results: Sequence[Result], question: str, vector: Vectors, limit: int) -> list[Fact]:
    """A fact that moves up takes the score of the one that it passes, so that scores still fall."""
    rivals = [each for each in results if _may_have_rivals(each.fact)]
    rivals.sort(key=lambda each: _when(each.fact), reverse=True)
    later = {each.fact.id: rivals[:at] for at, each in enumerate(rivals)}
    placed: dict[str, Fact] = {}

    def place(old: Result, score: float) -> None:
        fact = old.fact
        for new in later.get(fact.id, ()):
            found = swap(fact.normalized, new.fact.normalized)
            if not (found and _is_as_sure(new.fact, fact)):
                continue
            passes = _contradict(fact, new.fact) or not _asks_for(old, new, found, question, vector)
            if passes and new.fact.importance >= fact.importance and new.fact.id not in placed:
                place(new, score)
            if (passes or found.last) and not fact.newer and new.fact.id not in fact.conflicts_with:
                reason = f"{fact.reason}, and a later fact gives another value"
                fact = replace(fact, newer=new.fact.id, reason=reason)
        placed[fact.id] = fact if fact.score == score else replace(fact, score=score)

    for each in results:
        if len(placed) < limit and each.fact.id not in placed and each.fact.score is not None:
            place(each, each.fact.score)
    return list(placed.values())


def crowded_terms(facts: Sequence[Fact]) -> frozenset[str]:
    """The terms of the first fact's sentence, if it has so many values that the newest may be missing."""
    rivals = [each.normalized for each in facts if _may_have_rivals(each)]
    alike = [text for text in rivals[1:] if swap(rivals[0], text)]
    if len(alike) < _CROWD:
        return frozenset()
    return _terms(rivals[0]).intersection(*map(_terms, alike))


@memoized(20_000)
def _terms(text: str) -> frozenset[str]:
    return frozenset(search_terms(text))


def _may_have_rivals(fact: Fact) -> bool:
    """A key says what a fact is about, and so leaves nothing to guess."""
    return fact.key is None and fact.state in BELIEVED


def _when(fact: Fact) -> tuple[datetime, int]:
    """A start that was given counts, rather than when it was said. The sides of a dispute share theirs."""
    dated = fact.valid_from and fact.valid_from != fact.created_at and not fact.conflicts_with
    return fact.valid_from if dated and fact.valid_from else fact.affirmed_at, fact.position


def _is_as_sure(new: Fact, old: Fact) -> bool:
    if new.id in old.conflicts_with:
        return new.confidence >= old.confidence
    if new.state == "uncertain" and old.state != "uncertain":
        return False
    return new.state == "disputed" or is_credible(new.confidence, old.confidence)


def _contradict(old: Fact, new: Fact) -> bool:
    first, second = read(old.normalized).frame, read(new.normalized).frame
    return new.id in old.conflicts_with or bool(first and second and opposed(first, second))


def _asks_for(old: Result, new: Result, found: Swap, question: str, vector: Vectors) -> bool:
    """Whether the question names, or plainly means, what only the older fact says."""
    asked, was, now = map(_terms, (question, old.fact.normalized, new.fact.normalized))
    if _names(question, asked, was - now, old.fact.normalized):
        # Whoever asks if it still holds wants to hear of a change, unless it is the subject that differs.
        subject, *still = _STILL.split(question)
        is_value = found.last or _terms(subject).isdisjoint(was - now)
        doubts = is_value and (still or read(question).act == "change")
        return not doubts and len(asked & (now - was)) < len(asked & (was - now))
    if asked <= was | now:
        return False
    least = _LEAD_AMONG_ALIKE if old.vector @ new.vector >= _ALIKE else _LEAD[found.shape]
    return bool((old.vector - new.vector) @ vector > least)


def _names(question: str, asked: Set[str], own: Set[str], text: str) -> bool:
    """The city of "Which city is Bo in?" does not name Quebec City."""
    named = asked & own
    if named and named != own and not question[1:].islower():
        common = search_terms(" ".join(word for word in question.split() if word.islower()))
        proper = search_terms(" ".join(word for word in text.split()[1:] if word.istitle()))
        named = named - set(common).intersection(proper)
    return bool(named)
