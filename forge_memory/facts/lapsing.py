"""Decide which facts upkeep archives, and which a retention rule erases."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from forge_memory.facts.decay import decay, is_live, state_at
from forge_memory.facts.records import BELIEVED, Fact, RetentionRule

FADED = 0.95
IMPORTANT = 0.8
UNTOUCHED = timedelta(days=730)
"""A fact with no stated end stays this long at least, since an old fact may matter again."""


def to_archive(thread: Sequence[Fact], now: datetime) -> list[Fact]:
    """A chain goes whole or not at all: the past of a fact that still matters stays with it."""
    shown = [fact for fact in thread if not fact.archived_at and fact.state != "rejected"]
    holding = [fact for fact in shown if fact.state == "proposed" or is_live(fact, now)]
    return shown if all(_has_faded(fact, now) for fact in holding) else []


def to_erase(thread: Sequence[Fact], rules: Sequence[RetentionRule], now: datetime) -> list[Fact]:
    by_id = {fact.id: fact for fact in thread}

    def overdue(fact: Fact, rule: RetentionRule) -> bool:
        if rule.state == "any":
            return now - fact.affirmed_at >= timedelta(rule.days)
        # Upkeep's archiving must not shield a fact from the rule for what it was before.
        ended = fact.state in BELIEVED and fact.valid_until is not None and fact.valid_until <= now
        if rule.state not in (state_at(fact, now)[0], "historical" if ended else fact.state):
            return False
        successor = by_id.get(fact.superseded_by or "")
        since = {
            "archived": fact.archived_at,
            "historical": fact.valid_until or fact.expires_at,
            "superseded": successor and max(successor.created_at, fact.created_at),
        }.get(rule.state)
        return now - (since or fact.updated_at) >= timedelta(rule.days)

    return [f for f in thread if any(rule.kind in (None, f.kind) and overdue(f, rule) for rule in rules)]


def _has_faded(fact: Fact, now: datetime) -> bool:
    protected = fact.state == "proposed" or fact.verified or fact.importance >= IMPORTANT
    touched = max(fact.affirmed_at, fact.last_used_at or fact.affirmed_at)
    over = fact.valid_until <= now if fact.valid_until else now - touched >= UNTOUCHED
    return over and not protected and decay(fact, now) >= FADED
