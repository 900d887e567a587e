"""Decide between the rival claims of one period."""

from collections.abc import Mapping
from dataclasses import dataclass

from forge_memory.core.fact_entries import Entry
from forge_memory.facts.beliefs import evidence
from forge_memory.facts.beliefs.timeline import Claim, Period


@dataclass(frozen=True)
class Judgement:
    state: str
    reason: str
    confidence: float
    beaten_by: str | None = None
    """The id of a statement."""
    rivals: tuple[Claim, ...] = ()


def judge(
    period: Period, confirmed: Mapping[str, Entry], disputing: Mapping[str, Entry]
) -> dict[Claim, Judgement]:
    """Both mappings hold a person's latest such mark, by the statement that it is on."""
    found = {
        claim: Judgement("superseded", "it was corrected, and was never true", 0.0, claim.correction.id)
        for claim in period.claims
        if claim.correction
    }
    weights: dict[Claim, float] = {}
    confirmations, disputes = _marked(period, confirmed), _marked(period, disputing)
    settled = max(confirmations, key=confirmations.__getitem__, default=None)
    for claim in period.standing:
        revisions = [_revision(each, claim, period) for each in claim.statements]
        kept = [each for each, revised in zip(claim.statements, revisions, strict=True) if not revised]
        if settled and claim is not settled and kept and disputes.get(claim, 0) > confirmations[settled]:
            weights[claim] = evidence.odds(evidence.CONFIRMED)
        elif settled and claim is not settled and _latest(claim) < confirmations[settled]:
            found[claim] = Judgement("superseded", "a rival was confirmed", 0.0, settled.first.id)
        elif claim is settled:
            is_disputed = max(disputes.values(), default=0) > confirmations[settled]
            weights[claim] = max(
                evidence.odds(evidence.CONFIRMED), 0 if is_disputed else evidence.support(kept)
            )
        elif kept:
            weights[claim] = evidence.support(kept)
        else:
            found[claim] = Judgement("superseded", "its own source later said otherwise", 0.0, revisions[-1])
    if not weights:
        return found
    leader = max(weights, key=weights.__getitem__)
    close = [claim for claim, weight in weights.items() if evidence.DECISIVE * weight > weights[leader]]
    total = 1 + sum(weights.values())
    for claim, weight in weights.items():
        confidence = round(weight / total, 4)
        rivals = tuple(other for other in weights if other is not claim)
        if claim not in close:
            found[claim] = _outweighed(claim, leader, confidence)
        elif len(close) > 1:
            reason = "statements of like weight disagree about the same time"
            found[claim] = Judgement("disputed", reason, confidence, rivals=rivals)
        else:
            found[claim] = Judgement(*_alone(claim, weight, claim is settled), confidence, rivals=rivals)
    return found


def _marked(period: Period, marks: Mapping[str, Entry]) -> dict[Claim, int]:
    """The position of each claim's latest mark."""
    return {
        claim: max(positions)
        for claim in period.standing
        if (positions := [marks[each.id].position for each in claim.statements if each.id in marks])
    }


def _latest(claim: Claim) -> int:
    return max(each.position for each in claim.statements)


def _revision(statement: Entry, claim: Claim, period: Period) -> str | None:
    """The id of a later statement in which the same source gives another value."""
    for other in period.standing:
        for later in other.statements if other is not claim else ():
            # Neither of two corrections of one fact has seen the other.
            siblings = later.act == statement.act == "correct" and later.target == statement.target
            if (
                later.at > statement.at
                and evidence.source_of(later) == evidence.source_of(statement)
                and not (siblings or (later.unkeyed and later.act == "state"))
                and evidence.DECISIVE * evidence.odds(evidence.strength(later))
                > evidence.odds(evidence.strength(statement))
                and evidence.is_tentative(later) <= evidence.is_tentative(statement)
            ):
                return later.id
    return None


def _outweighed(claim: Claim, leader: Claim, confidence: float) -> Judgement:
    if any(all(each.unkeyed for each in side.statements) for side in (claim, leader)):
        reason = "it seems to conflict with a better supported fact"
    elif all(map(evidence.is_tentative, claim.statements)) and claim.first.order > leader.first.order:
        reason = "it is tentative, and a better supported fact says otherwise"
    else:
        return Judgement("superseded", "better evidence says otherwise", confidence, leader.first.id)
    return Judgement("uncertain", reason, confidence, rivals=(leader,))


def _alone(claim: Claim, weight: float, confirmed: bool) -> tuple[str, str]:
    if confirmed:
        return "current", "it was confirmed"
    if all(map(evidence.is_tentative, claim.statements)):
        return "uncertain", "it was only hedged or inferred"
    if weight < evidence.odds(evidence.SURE_ENOUGH):
        return "uncertain", "there is too little evidence for it"
    sources = len(
        {evidence.source_of(each) for each in claim.statements if not evidence.is_unattributed(each)}
    )
    return "current", "one source states it" if sources <= 1 else f"{sources} sources state it"
