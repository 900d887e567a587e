"""A lesson that is loaded in part: whether that part was enough, and the lesson's next synopsis."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import replace
from itertools import islice

from dream.batch import WIDELY_SHARED
from dream.lessons.spellings import streaks
from dream.model import KEYS_VERSION, Class, Lesson, Synopsis, digest
from dream.stages.recover import followed
from dream.synopses.measures import Measures, basis_of, measures_of, packed, unpacked
from dream.synopses.witnesses import (
    FOLLOWED,
    Ranking,
    exceptions_of,
    last_passes,
    order_of,
    rankings_of,
    varieties_of,
)

_KINDS = ("procedure", "workflow", "pitfall", "requirement", "note")
_SPARE = 4
"""Witnesses beyond those needed, so that an erasure or a late verdict seldom leaves too few."""


class Part:
    """A stored lesson with the rows on some of its items, and the counts of the rest."""

    def __init__(self, lesson: Lesson, synopsis: Synopsis, items: Collection[str]) -> None:
        self.synopsis, self.items = synopsis, {*synopsis.witnesses, *items}
        rest = unpacked(synopsis.totals)
        # Some rankings are known by the totals, so the measures come first.
        self.lesson = replace(lesson, rest=_less(rest, measures_of(lesson)))
        rankings = list(rankings_of(self.lesson))
        self.lesson = replace(lesson, rest=_less(rest, {"ranked": _sizes(rankings)}))
        self._ranked = {str(name) for (name,) in self.lesson.rest.get("ranked", ())}
        self.last_sure = {
            each.name: each.ranks[depth - 1]
            for each in rankings
            if each.name in self._ranked
            and 0 < (depth := synopsis.depths.get(each.name, 0)) <= len(each.ranks)
        }
        """For each ranking with items that are not loaded, the rank that all of those are below."""

    @property
    def is_sound(self) -> bool:
        """False if the rows have changed behind the synopsis's back."""
        counts = (n for name, each in self.lesson.rest.items() if name != "leads" for n in each.values())
        return self._ranked == self.last_sure.keys() and all(n > 0 for n in counts)

    def decides(self, now: Lesson) -> bool:
        """Whether all of the lesson's rows would have led to the same conclusions."""
        if not (now.rest and now.items <= self.items and basis_of(now) == basis_of(self.lesson)):
            return False
        rankings = {each.name: each for each in rankings_of(now)}
        for name, last in self.last_sure.items():
            if name not in rankings or len(rankings[name].down_to(last)) < rankings[name].needed:
                return False
        varieties = {each.name: each for each in varieties_of(now)}
        for name, values in self.synopsis.values.items():
            if name not in varieties:
                return False
            held = varieties[name].holders
            if len(held) < varieties[name].needed and (values is None or set(values) - {*map(digest, held)}):
                return False
        return now.kind != "procedure" or self._decides_spellings(now)

    def _decides_spellings(self, now: Lesson) -> bool:
        """A streak of failures may begin or end anew only where every later trial is loaded."""
        if FOLLOWED not in self.last_sure:
            return True
        since, before, after = self.last_sure[FOLLOWED][0], followed(self.lesson), followed(now)
        began = {each.key(spelling) for spelling, each in streaks(before).items()}
        for spelling, each in streaks(after).items():
            if each.key(spelling) not in began and order_of(each.failures[0]) < since:
                return False
        old, new = ({s: order_of(trial) for s, trial in last_passes(e).items()} for e in (before, after))
        failed = (str(each) for (each,) in now.rest.get("failed spellings", ()))
        return all(each in new and new[each] >= min(since, old.get(each, since)) for each in failed)


def synopsis_of(lesson: Lesson, contested: Set[str], kept: Set[str], part: Part | None) -> Synopsis | None:
    """None for a lesson that is better loaded whole. `kept` must be witnesses, as the contested are."""
    if not may_have_synopsis(lesson):
        return None
    rankings, varieties = list(rankings_of(lesson)), list(varieties_of(lesson))
    sure = part.last_sure if part else {}
    tops = {each.name: each.down_to(sure.get(each.name))[: each.needed + _SPARE] for each in rankings}
    witnesses = {item for top in tops.values() for _, item in top}.union(
        contested, kept, exceptions_of(lesson)
    )
    for variety in varieties:
        # Those that are witnesses anyway come first.
        by_cost = sorted(variety.holders.values(), key=witnesses.isdisjoint)
        for holders in by_cost[: variety.needed + _SPARE]:
            witnesses.update(sorted(holders, key=lambda item: item not in witnesses)[:2])
    totals = measures_of(lesson) | {"ranked": _sizes(rankings)}
    for name, counts in totals.items():
        rest = lesson.rest.get(name, {})
        # A streak that has ended leaves its lead behind.
        counts.update({each: rest[each] for each in rest if name != "leads" or each in counts})
    if not part and len(witnesses) > 0.75 * totals["items"]["all",]:
        return None
    values = dict(part.synopsis.values) if part else {}
    for variety in varieties:
        hidden = (value for value, items in variety.holders.items() if not witnesses.issuperset(items))
        known = {*(values.get(variety.name) or ()), *map(digest, islice(hidden, variety.needed))}
        if known or variety.name in values:
            values[variety.name] = tuple(sorted(known)) if len(variety.holders) < variety.needed else None
    return Synopsis(
        kind=lesson.kind,
        witnesses=tuple(sorted(witnesses)),
        contested=tuple(sorted(contested)),
        totals=packed(totals),
        depths={name: len(top) for name, top in sorted(tops.items()) if top},
        values=dict(sorted(values.items())),
    )


def may_have_synopsis(lesson: Lesson) -> bool:
    is_unproven = lesson.state == "withdrawn" and lesson.kind in ("workflow", "requirement")
    is_plain = (lesson.state == "live" or is_unproven) and lesson.user is None and not lesson.superseded
    if not (is_plain and lesson.kind in _KINDS and lesson.reasoning == KEYS_VERSION):
        return False
    rows = len(lesson.sources) + len(lesson.trials) + len(lesson.uncounted)
    return bool(lesson.rest) or (rows >= WIDELY_SHARED and len(lesson.items) >= WIDELY_SHARED)


def _sizes(rankings: Iterable[Ranking]) -> Counter[Class]:
    return Counter({(each.name,): len(each.ranks) for each in rankings})


def _less(totals: Measures, loaded: Measures) -> Mapping[str, Mapping[Class, int]]:
    """Takes the loaded counts out of the totals, and returns what is left of them."""
    for name, counts in loaded.items():
        totals.setdefault(name, Counter()).subtract(counts)
    left = {name: {each: n for each, n in counts.items() if n} for name, counts in totals.items()}
    return {name: counts for name, counts in left.items() if counts}
