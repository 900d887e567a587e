"""A date with no time is read as midnight, which must not put a change ahead of what it changes."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, time

from forge_memory.core.fact_entries import Entry
from forge_memory.facts.beliefs.evidence import source_of
from forge_memory.facts.beliefs.timeline import same_value

# Without a bound, a batch on one key would take quadratic time.
_LATEST = 100


def in_order(entry: Entry, thread: Sequence[Entry]) -> Entry:
    """One that is true "from today" starts when it is said, if another value began earlier today."""
    midnight = datetime.combine(entry.at.astimezone(UTC), time(), UTC)
    has_ended = entry.valid_until is not None and entry.valid_until <= entry.at
    if entry.valid_from != midnight or entry.act == "correct" or has_ended:
        return entry

    def began_today(other: Entry) -> bool:
        if other.valid_from in (None, other.at):
            return midnight <= other.at
        # Two sources that name the same day disagree. One source that does so tells of a change.
        return other.valid_from == midnight and source_of(other) == source_of(entry)

    earlier = (each for each in thread[-_LATEST:] if each.op == "state" and each.at < entry.at)
    if any(began_today(each) and not same_value(each, entry) for each in earlier):
        return replace(entry, valid_from=entry.at)
    return entry
