"""A fact that is said again word for word, with nothing new behind it, counts as it did before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact
from forge_memory.facts.beliefs.decay import state_at
from forge_memory.facts.beliefs.evidence import is_unattributed, source_of, strength
from forge_memory.facts.beliefs.timeline import same_value

# Without a bound, a batch on one key would take quadratic time.
_LATEST = 100


def no_stronger(entry: Entry, thread: Sequence[Entry], fact_of: Callable[[str], Fact]) -> Entry:
    """The entry, with the weight and expiry of the statement that it echoes, if there is one."""
    echoed = next((each for each in reversed(thread[-_LATEST:]) if _may_echo(entry, each)), None)
    if echoed is None:
        return entry
    stronger = strength(entry) > strength(echoed)
    if not (stronger or entry.act != "state" or (echoed.expires_at and not entry.expires_at)):
        return entry  # Spares deriving the thread for each repeat in a batch.
    fact = fact_of(echoed.id)
    if _has_ended(fact, entry) or _brings_more(entry, fact):
        return entry
    if stronger:
        entry = replace(
            entry, basis=echoed.basis, reliability=echoed.reliability, confidence=echoed.confidence
        )
    # "Actually" and "now" did their work the first time.
    return replace(
        entry,
        act="state",
        target=None,
        normalized=echoed.normalized,
        gist=echoed.gist,
        expires_at=entry.expires_at or fact.expires_at,
    )


def _may_echo(entry: Entry, earlier: Entry) -> bool:
    if earlier.op != "state" or not (is_unattributed(entry) or source_of(entry) == source_of(earlier)):
        return False
    worded = entry.text == earlier.text or entry.normalized.casefold() == earlier.normalized.casefold()
    # A fragment such as "I meant Thursday" is completed anew each time.
    return worded and (same_value(entry, earlier) or (entry.value is None and entry.text == earlier.text))


def _has_ended(fact: Fact, entry: Entry) -> bool:
    """To say it again is then news. One that was only outweighed keeps some confidence."""
    ended = state_at(replace(fact, archived_at=None), entry.at)[0] == "historical"
    return ended or not fact.confidence or bool(fact.proposes)


def _brings_more(entry: Entry, fact: Fact) -> bool:
    """A fact's own fields may come back with it."""
    return (
        entry.confidence not in (None, fact.confidence)
        or entry.reliability not in (None, fact.reliability)
        or (entry.basis_given and entry.basis != fact.basis)
        or entry.valid_from not in (None, fact.valid_from)
    )
