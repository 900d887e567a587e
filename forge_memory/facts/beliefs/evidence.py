"""How much a statement, and several of them, should be believed."""

from collections.abc import Iterable
from dataclasses import replace

from forge_memory.core.fact_entries import Entry
from forge_memory.core.terms import fold

DEFAULT_RELIABILITY = {"observation": 0.9, "claim": 0.8, "inference": 0.8}
DECISIVE = 2.5
"""The ratio of odds at which one side of a disagreement outweighs the other."""
CONFIRMED = 0.99
SURE_ENOUGH = 0.5
"""A fact that is less likely than this is uncertain."""

_TENTATIVE = 0.55
_CREDIBLE = 0.7
# However many sources agree, they multiply the odds of the best one by no more than this.
_MOST_CORROBORATION = 8
# The sources that our own tools give to a model, which may only be repeating what the memory told it.
_READERS = ("mcp", "pydantic-ai")


def reliability(statement: Entry) -> float:
    return DEFAULT_RELIABILITY[statement.basis] if statement.reliability is None else statement.reliability


def is_tentative(statement: Entry) -> bool:
    return statement.hedged or statement.basis == "inference"


def strength(statement: Entry) -> float:
    if statement.confidence is None:
        chance = reliability(statement) * (_TENTATIVE if is_tentative(statement) else 1)
    else:
        chance = statement.confidence * (1 if statement.reliability is None else statement.reliability)
    return min(max(chance, 0.01), 0.97)


def odds(chance: float) -> float:
    return chance / (1 - chance)


def source_of(statement: Entry) -> str:
    """Statements that name no source share one."""
    source = fold(statement.source) if statement.source else ""
    return f"{source} {statement.speaker}" if statement.speaker else source


def shares_a_source(new: Entry, statements: Iterable[Entry]) -> bool:
    """Up to format 0007, an agent's statements had no speaker."""
    sources = (
        replace(e, speaker=new.speaker) if e.agent == new.agent and not e.speaker else e for e in statements
    )
    return source_of(new) in map(source_of, sources)


def is_from_a_model(statement: Entry) -> bool:
    return fold(statement.source or "") in _READERS


def is_unattributed(statement: Entry) -> bool:
    """Nothing says that it is independent of the others."""
    return statement.strict and (not statement.source or is_from_a_model(statement))


def support(statements: Iterable[Entry]) -> float:
    """The odds that they give together. Each source counts once, at its strongest."""
    best: dict[str, float] = {}
    alone = 0.0
    for each in statements:
        if is_unattributed(each):
            alone = max(alone, odds(strength(each)))
        else:
            best[source_of(each)] = max(best.get(source_of(each), 0), strength(each))
    if not best:
        return alone
    all_wrong = 1.0
    for chance in best.values():
        all_wrong *= 1 - chance
    return max(alone, min(odds(1 - max(all_wrong, 0.001)), _MOST_CORROBORATION * odds(max(best.values()))))


def may_replace(new: Entry, old: Iterable[Entry]) -> bool:
    """Whether a statement is good enough to end or correct what others stated."""
    old = list(old)
    if is_tentative(new) and not all(map(is_tentative, old)):
        return False
    return is_credible(strength(new), max(map(strength, old), default=0))


def is_credible(new: float, old: float) -> bool:
    """Whether a chance is high in itself, or not far behind that of what it goes against."""
    return new >= _CREDIBLE or DECISIVE * odds(new) > odds(min(old, CONFIRMED))
