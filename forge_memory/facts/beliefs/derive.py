"""Derive the facts about one thing from its log. No clock is read: `decay.as_of` adds the time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.fact_records import BELIEVED, Fact, Link
from forge_memory.facts.beliefs.decay import kind_of
from forge_memory.facts.beliefs.evidence import reliability, strength
from forge_memory.facts.beliefs.judgement import Judgement, judge
from forge_memory.facts.beliefs.timeline import Claim, Period, arrange

UPKEEP = "upkeep"
"""The source of the entries that upkeep writes."""


def derive(entries: Sequence[Entry], user: str | None = None) -> list[Fact]:
    marks: dict[str, list[Entry]] = defaultdict(list)
    for each in entries:
        if each.op not in ("state", "erase") and each.target:
            marks[each.target].append(each)
    decisions = {each.target: each for each in entries if each.op in ("approve", "reject")}
    statements, facts = [], []
    for each in entries:
        decision = decisions.get(each.id)
        if each.op == "state" and (not each.proposed or (decision and decision.op == "approve")):
            statements.append(each)
        elif each.proposed:
            facts.append(_proposal(each, decision, entries, user))
    confirmed = {each.target: each for each in entries if each.op == "confirm" and each.target}
    disputing = {each.target: each for each in entries if each.op == "dispute" and each.target}
    periods = arrange(statements, confirmed)
    judged = [_judged(period, confirmed, disputing, marks) for period in periods]
    holder = {s.id: claim.first.id for period in periods for claim in period.claims for s in claim.statements}
    successor: tuple[datetime, str] | None = None
    for period, judgements in zip(reversed(periods), reversed(judged), strict=True):
        for claim, judgement in judgements.items():
            own_marks = _marks_on(claim, marks)
            fact = _fact(claim, judgement, period, own_marks, holder, user)
            facts.append(_ended(fact, successor, own_marks))
        if believed := [claim for claim, each in judgements.items() if each.state in BELIEVED]:
            successor = period.start, max(believed, key=lambda claim: judgements[claim].confidence).first.id
    replaced: dict[str | None, list[str]] = defaultdict(list)
    for fact in facts:
        replaced[fact.superseded_by].append(fact.id)
    facts = [replace(fact, supersedes=replaced[fact.id]) if fact.id in replaced else fact for fact in facts]
    return sorted(facts, key=lambda fact: fact.position)


def _judged(
    period: Period,
    confirmed: Mapping[str, Entry],
    disputing: Mapping[str, Entry],
    marks: Mapping[str, Sequence[Entry]],
) -> dict[Claim, Judgement]:
    """A side that was put away disputes nothing, so the other sides are judged again without it."""
    found = judge(period, confirmed, disputing)
    sides = [claim for claim, each in found.items() if each.state == "disputed"]
    left = [claim for claim in sides if not _archiving(claim, _marks_on(claim, marks))]
    return found if left == sides else found | judge(Period(period.start, left), confirmed, disputing)


def _marks_on(claim: Claim, marks: Mapping[str, Sequence[Entry]]) -> list[Entry]:
    return sorted((m for s in claim.statements for m in marks.get(s.id, ())), key=lambda m: m.position)


def _archiving(claim: Claim, marks: Sequence[Entry]) -> Entry | None:
    """The mark that put it away, unless it has been stated or brought back since."""
    last = next((m for m in reversed(marks) if m.op in ("archive", "restore", "confirm", "use")), None)
    is_away = last and last.op == "archive" and all(s.position < last.position for s in claim.statements)
    return last if is_away else None


def _fact(
    claim: Claim,
    judgement: Judgement,
    period: Period,
    marks: Sequence[Entry],
    holder: dict[str, str],
    user: str | None,
) -> Fact:
    statements = sorted(claim.statements, key=lambda each: each.position)
    first = statements[0]
    # A firm statement words the fact better than the hedge that came before it.
    best = next((each for each in statements if not each.hedged), first)
    uses = [mark.at for mark in marks if mark.op == "use"]
    confirmations = [mark for mark in marks if mark.op == "confirm"]
    archived = _archiving(claim, marks)
    return Fact(
        id=first.id,
        text=best.text,
        normalized=best.normalized,
        state=judgement.state,
        reason=judgement.reason,
        confidence=judgement.confidence,
        key=next((each.key for each in statements if each.key), None),
        value=next((each.value for each in statements if each.value is not None), None),
        kind=next((each.kind for each in statements if each.kind), None)
        or kind_of(best.key, best.normalized),
        basis=max(statements, key=strength).basis,
        importance=max((each.importance for each in statements if each.importance is not None), default=0.5),
        user=user,
        agent=first.agent or first.inherited_agent,
        session=first.session,
        source=first.source,
        reliability=max(map(reliability, statements)),
        sources=list(dict.fromkeys(each.source for each in statements if each.source)),
        statements=[each.id for each in statements],
        verified=bool(confirmations) and judgement.state == "current",
        created_at=min(each.at for each in statements),
        updated_at=max(each.at for each in (*statements, *marks, claim.correction) if each),
        affirmed_at=max(each.at for each in (*statements, *confirmations)),
        valid_from=None if period.start == UNDATED else period.start,
        valid_until=claim.until,
        expires_at=statements[-1].expires_at,
        archived_at=archived.at if archived else None,
        archived_by=(UPKEEP if archived.source == UPKEEP else "request") if archived else None,
        uses=len(uses),
        last_used_at=max(uses, default=None),
        tags=list(dict.fromkeys(tag for each in statements for tag in each.tags)),
        entities=list(dict.fromkeys(name for each in statements for name in each.entities)),
        links=list(dict.fromkeys(Link(m.text, m.value) for m in marks if m.op == "link" and m.value)),
        superseded_by=holder.get(judgement.beaten_by or ""),
        corrects=next((holder.get(s.target or "") for s in statements if s.act == "correct"), None),
        conflicts_with=[rival.first.id for rival in judgement.rivals],
        thread=first.thread,
        position=first.position,
    )


def _ended(fact: Fact, successor: tuple[datetime, str] | None, marks: Sequence[Entry]) -> Fact:
    if fact.state not in BELIEVED:
        return fact
    # A `close` stands in for a successor that was erased, so that erasing the new never revives the old.
    closing = [mark for mark in marks if mark.op in ("close", "confirm")]
    if closing and closing[-1].op == "close":
        if closing[-1].valid_until is None:
            return replace(fact, state="superseded", reason="what superseded it was erased", confidence=0.0)
        fact = replace(fact, valid_until=closing[-1].valid_until)
    if successor is None:
        return fact
    start, id = successor
    return replace(fact, valid_until=min(fact.valid_until or start, start), superseded_by=id)


def _proposal(entry: Entry, rejection: Entry | None, entries: Sequence[Entry], user: str | None) -> Fact:
    erases = entry.op == "erase"
    worded = next((each for each in entries if each.id == entry.target), entry) if erases else entry
    reason = (rejection.text or "a reviewer rejected it") if rejection else "it waits for approval"
    fact = _fact(
        Claim([replace(entry, text=worded.text, normalized=worded.normalized)]),
        Judgement("rejected" if rejection else "proposed", reason, round(strength(worded), 4)),
        Period(entry.valid_from or entry.at),
        [rejection] if rejection else [],
        {},
        user,
    )
    proposes = "forget" if erases else "correct" if entry.act == "correct" else "remember"
    return replace(fact, proposes=proposes, target=entry.target)
