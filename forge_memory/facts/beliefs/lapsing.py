"""Decide which facts upkeep archives, and which a retention rule erases, and when to look again."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from forge_memory.core.fact_records import BELIEVED, Fact, RetentionRule
from forge_memory.facts.beliefs.decay import decay, fading, is_live, last_touched, state_at

FADED = 0.95
IMPORTANT = 0.8
UNTOUCHED = timedelta(days=730)
"""A fact with no stated end stays this long at least, since an old fact may matter again."""
_ROUNDING = 0.001


def to_archive(thread: Sequence[Fact], now: datetime) -> list[Fact]:
    """A chain goes whole or not at all: the past of a fact that still matters stays with it."""
    shown = [fact for fact in thread if not fact.archived_at and fact.state != "rejected"]
    holding = [fact for fact in shown if fact.state == "proposed" or is_live(fact, now)]
    return shown if all(_has_faded(fact, now) for fact in holding) else []


def to_erase(thread: Sequence[Fact], rules: Sequence[RetentionRule], now: datetime) -> list[Fact]:
    by_id = {fact.id: fact for fact in thread}

    def overdue(fact: Fact, rule: RetentionRule) -> bool:
        # Upkeep's archiving must not shield a fact from the rule for what it was before.
        ended = fact.state in BELIEVED and fact.valid_until is not None and fact.valid_until <= now
        if rule.state not in ("any", state_at(fact, now)[0], "historical" if ended else fact.state):
            return False
        return now - _since(fact, rule, by_id) >= timedelta(rule.days)

    return [f for f in thread if any(rule.kind in (None, f.kind) and overdue(f, rule) for rule in rules)]


def next_due(thread: Sequence[Fact], rules: Sequence[RetentionRule], now: datetime) -> float | None:
    """The time, in seconds, before which upkeep has nothing to do unless the thread is written to."""
    if to_archive(thread, now) or to_erase(thread, rules, now):
        return now.timestamp()
    by_id = {fact.id: fact for fact in thread}
    dates = (each for fact in thread for each in (fact.valid_from, fact.valid_until, fact.expires_at))
    moments = [each.timestamp() + _ROUNDING for each in dates if each and each > now]
    moments += (moment + _ROUNDING for fact in thread for moment in _lapses(fact, rules, by_id))
    return min((moment for moment in moments if now.timestamp() < moment < math.inf), default=None)


def _lapses(fact: Fact, rules: Sequence[RetentionRule], by_id: Mapping[str, Fact]) -> Iterator[float]:
    """When each rule may come to apply, and when it will have faded. In seconds, which cannot overflow."""
    yield from (_since(fact, rule, by_id).timestamp() + rule.days * 86_400 for rule in rules)
    start, half_life_days = fading(fact)
    faded = start.timestamp() - math.log2(1 - FADED) * half_life_days * 86_400
    untouched = last_touched(fact).timestamp() + UNTOUCHED.total_seconds()
    yield faded if fact.valid_until else max(faded, untouched)


def _since(fact: Fact, rule: RetentionRule, by_id: Mapping[str, Fact]) -> datetime:
    """When the rule's days start to count."""
    successor = by_id.get(fact.superseded_by or "")
    return {
        "any": fact.affirmed_at,
        "archived": fact.archived_at,
        "historical": fact.valid_until or fact.expires_at,
        "superseded": max(successor.created_at, fact.created_at) if successor else None,
    }.get(rule.state) or fact.updated_at


def _has_faded(fact: Fact, now: datetime) -> bool:
    protected = fact.state == "proposed" or fact.verified or fact.importance >= IMPORTANT
    over = fact.valid_until <= now if fact.valid_until else now - last_touched(fact) >= UNTOUCHED
    return over and not protected and decay(fact, now) >= FADED
