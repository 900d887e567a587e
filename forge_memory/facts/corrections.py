"""What a correction takes over from the fact that it corrects, wherever it says nothing itself."""

from collections.abc import Sequence
from dataclasses import replace

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact
from forge_memory.facts.beliefs.evidence import SURE_ENOUGH, reliability, source_of, strength
from forge_memory.facts.english.values import content, tokens
from forge_memory.facts.english.wording import read


def with_labels(entry: Entry, wrong: Fact, said: Sequence[Entry]) -> Entry:
    """What describes the thing, whoever speaks of it. `said` are the wrong fact's statements."""
    # A later fact may have cut the wrong one short, so its end is taken from what was said.
    ends = [each.valid_until for each in sorted(said, key=lambda each: each.order) if each.valid_until]
    until = ends[-1] if ends and not (entry.valid_from and ends[-1] <= entry.valid_from) else None
    dated = any(each.valid_from and each.valid_from == wrong.valid_from for each in said)
    start = wrong.valid_from if dated else None
    if start and entry.valid_until and entry.valid_until <= start:
        start = None
    return replace(
        entry,
        kind=entry.kind or next((each.kind for each in said if each.kind), None),
        session=entry.session or wrong.session,
        inherited_agent=None if entry.agent else wrong.agent,
        importance=wrong.importance if entry.importance is None else entry.importance,
        valid_from=entry.valid_from or start,
        valid_until=entry.valid_until or until,
        expires_at=entry.expires_at or wrong.expires_at,
        tags=entry.tags or tuple(wrong.tags),
        entities=entry.entities or tuple(wrong.entities),
    )


def with_evidence(entry: Entry, wrong: Fact, said: Sequence[Entry]) -> Entry:
    """The source, and how far it was trusted. Doubt is not passed on: to correct a guess is to settle it."""
    if entry.source and source_of(entry) not in map(source_of, said):
        return entry
    own = [each for each in said if not entry.source or source_of(each) == source_of(entry)]
    best = max(own, key=strength)
    weighed = entry.basis_given or entry.reliability is not None or entry.confidence is not None
    sure = best.basis != "inference" and strength(best) >= SURE_ENOUGH
    trust = best.reliability if reliability(best) >= SURE_ENOUGH else None
    return replace(
        entry,
        source=entry.source or wrong.source,
        speaker=entry.speaker if entry.source else said[0].speaker,
        basis=entry.basis if entry.basis_given or best.basis == "inference" else best.basis,
        reliability=trust if entry.reliability is None else entry.reliability,
        confidence=best.confidence if sure and not (weighed or entry.hedged) else entry.confidence,
    )


def with_value(entry: Entry, wrong: Fact) -> Entry:
    """The value stays only if the text still gives it, as when a date or a spelling is mended."""
    if entry.value is not None or wrong.value is None:
        return entry
    new, old = read(entry.normalized).frame, read(wrong.normalized).frame
    known = content(tokens(f"{wrong.normalized} {wrong.value}"))
    alike = new and new.value.terms <= known and new.negated == bool(old and old.negated)
    named = bool(new and content(tokens(wrong.value)) & new.value.terms) and wrong.value in entry.normalized
    if _plain(entry.normalized) == _plain(wrong.normalized) or (alike and named):
        return replace(entry, value=wrong.value)
    return entry


def _plain(text: str) -> str:
    return text.rstrip(".!")
