"""What time does to a fact: it fades, and it stops being true."""

import math
import re
from dataclasses import replace
from datetime import datetime

from forge_memory.core.fact_records import BELIEVED, Fact

HALF_LIFE_DAYS = {
    "event": math.inf,
    "identity": 36_500,
    "name": 36_500,
    "preference": 1_095,
    "general": 730,
    "job": 540,
    "location": 540,
    "price": 120,
    "deadline": 60,
    "status": 14,
}
_PAST_DEADLINE_HALF_LIFE_DAYS = 2

_KIND_WORDS = {
    kind: re.compile(rf"\b(?:{words})\b", re.I)
    for kind, words in {
        "identity": "name|named|born|birthday|allergic|allergy|blood type|nationality",
        "deadline": "deadline|due|appointment",
        "price": "price|costs|rent|fee",
        "job": "employer|job|works? (?:at|for|as)",
        "location": "address|lives? (?:in|at)",
        "preference": "prefers?|preference|favou?rite|likes|loves",
        "event": "graduated|visited|won|attended|happened|died|founded",
    }.items()
}


def kind_of(key: str | None, text: str) -> str:
    """A guess, for a fact that was given no kind."""
    words = f"{re.sub(r'[._]', ' ', key or '')} {text[:200]}"
    return next((kind for kind, pattern in _KIND_WORDS.items() if pattern.search(words)), "general")


def decay(fact: Fact, now: datetime) -> float:
    start, half_life_days = fading(fact)
    return 1 - math.pow(0.5, max((now - start).total_seconds(), 0) / 86_400 / half_life_days)


def fading(fact: Fact) -> tuple[datetime, float]:
    """When it starts to fade, and its half-life in days."""
    if fact.kind == "deadline" and fact.valid_until:
        return fact.valid_until, _PAST_DEADLINE_HALF_LIFE_DAYS
    backing = max(len(fact.sources), 1) + fact.verified + fact.uses
    half_life = HALF_LIFE_DAYS.get(fact.kind, HALF_LIFE_DAYS["general"])
    return last_touched(fact), half_life * (0.2 + fact.reliability) * (1 + math.log(backing))


def last_touched(fact: Fact) -> datetime:
    return max(fact.affirmed_at, fact.last_used_at or fact.affirmed_at)


def state_at(fact: Fact, now: datetime) -> tuple[str, str]:
    """The state and its reason."""
    if fact.archived_at:
        return "archived", "it had faded or expired" if fact.archived_by == "upkeep" else "it was put away"
    if fact.state in BELIEVED:
        if fact.valid_until and fact.valid_until <= now:
            return "historical", f"it held until {fact.valid_until.date()}"
        if fact.expires_at and fact.expires_at <= now:
            return "historical", f"it expired on {fact.expires_at.date()}"
        if fact.valid_from and fact.valid_from > now:
            return "upcoming", f"it holds from {fact.valid_from.date()}"
    return fact.state, fact.reason


def as_of(fact: Fact, now: datetime, score: float | None = None) -> Fact:
    """The fact as a caller sees it. It shares no list with the original, which may be cached."""
    state, reason = state_at(fact, now)
    return replace(
        fact,
        state=state,
        reason=reason,
        decay=round(decay(fact, now), 4),
        score=score,
        sources=[*fact.sources],
        statements=[*fact.statements],
        tags=[*fact.tags],
        entities=[*fact.entities],
        links=[*fact.links],
        supersedes=[*fact.supersedes],
        conflicts_with=[*fact.conflicts_with],
    )


def is_live(fact: Fact, now: datetime) -> bool:
    """Whether a search about the present may return it. Only such facts keep a vector."""
    state = state_at(fact, now)[0]
    if state == "historical":
        expired = fact.expires_at is not None and fact.expires_at <= now
        return fact.kind in ("deadline", "event") and not (fact.superseded_by or expired)
    return state in BELIEVED or state == "upcoming"
