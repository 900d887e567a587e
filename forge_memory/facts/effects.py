"""What a decision does to the facts around it, and whether those are still as the reviewer saw them."""

from collections.abc import Mapping
from dataclasses import dataclass

from forge_memory.core.errors import ConflictError
from forge_memory.core.fact_records import BELIEVED, Fact
from forge_memory.facts.beliefs.decay import as_of
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.ledger import Ledger

_STALE = "Nothing was changed, as this is no longer what you saw: {}. Look again."


@dataclass(frozen=True)
class Effect:
    before: Fact
    after: Fact


def effects(ledger: Ledger) -> list[Effect]:
    """Of the write so far: the admitted facts about the same things that were believed, or that it moved."""
    found = []
    for thread in sorted(ledger.touched):
        stored = [each for each in ledger.entries(thread) if each.position <= ledger.before.version]
        now = {id: fact for fact in ledger.facts(thread) for id in fact.statements}
        for fact in derive(stored, ledger.user or None):
            if not fact.proposes and fact.id in now:
                found.append(Effect(as_of(fact, ledger.now), as_of(now[fact.id], ledger.now)))
    standing = (*BELIEVED, "upcoming")
    return [each for each in found if each.before.state in standing or each.before.state != each.after.state]


def require_as_seen(ledger: Ledger, seen: Mapping[str, str]) -> None:
    """Before a decision. `seen` has the state of each fact that was on show, by id."""
    if len(ledger.look_up(seen)) < len(seen):
        raise ConflictError(_STALE.format("a fact has been erased since"))
    for fact, state in zip(ledger.shown(list(seen)), seen.values(), strict=True):
        if fact.state != state:
            what = "the dispute is settled" if state == "disputed" else "it has been decided or changed"
            raise ConflictError(_STALE.format(f"{what}, and {fact.normalized[:80]!r} is {fact.state}"))


def require_all_seen(ledger: Ledger, seen: Mapping[str, str]) -> None:
    """After a decision, and before it is committed."""
    for each in effects(ledger):
        if seen.keys().isdisjoint(each.before.statements):
            raise ConflictError(_STALE.format(f"{each.before.normalized[:80]!r} has been stated since"))
