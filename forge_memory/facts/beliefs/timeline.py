"""Lay the statements about one thing along time: repeats merge, rivals share a period, a change opens one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.terms import fold
from forge_memory.facts.beliefs.evidence import DECISIVE, is_tentative, may_replace, shares_a_source, support
from forge_memory.facts.english.case import differing_in_case
from forge_memory.facts.english.values import content, tokens

SAME_TIME = timedelta(days=30)
"""Two sources that differ within this long, and give no dates, disagree. Further apart, the value changed."""
_UNCHANGING = ("identity", "name", "event")


@dataclass(eq=False)
class Claim:
    """The statements of one value in one period. It becomes a fact."""

    statements: list[Entry]
    correction: Entry | None = None

    @property
    def first(self) -> Entry:
        return min(self.statements, key=lambda each: each.position)

    @property
    def until(self) -> datetime | None:
        ends = [each for each in self.statements if each.valid_until]
        return max(ends, key=lambda each: each.order).valid_until if ends else None


@dataclass(eq=False)
class Period:
    start: datetime
    claims: list[Claim] = field(default_factory=list)

    @property
    def standing(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.correction is None]


def same_value(first: Entry, second: Entry) -> bool:
    if _differ_in_case(first, second):
        return False
    if first.value is not None and second.value is not None:
        return fold(first.value) == fold(second.value) and first.negated == second.negated
    if first.gist == second.gist:
        return True
    value, other = (first.value, second) if first.value is not None else (second.value, first)
    named = content(tokens(value or ""))
    return bool(named) and first.negated == second.negated and named <= set(other.asserted)


def _differ_in_case(first: Entry, second: Entry) -> bool:
    texts = (each.value or each.normalized for each in (first, second))
    return (first.strict or second.strict) and bool(differing_in_case(*texts))


def arrange(statements: Sequence[Entry], confirmed: Mapping[str, Entry]) -> list[Period]:
    """The result depends on the statements' times, not on the order in which they arrived."""
    corrections = _corrections(statements, confirmed)
    starts = _starts(statements)
    periods: list[Period] = []
    for each in sorted(statements, key=lambda each: (starts[each.id], each.order)):
        start, correction = starts[each.id], corrections.get(each.id)
        if len(periods) > 1 and not periods[-1].standing and start > periods[-1].start:
            mistaken = periods.pop()  # What was never true ended nothing.
            periods[-1].claims += mistaken.claims
        claims = periods[-1].claims if periods else []
        claim = next((claim for claim in claims if _repeats(each, correction, claim, start)), None)
        if not periods or _opens_period(each, start, claim, periods[-1]):
            periods.append(Period(start))
            claim = None
        if claim is None:
            periods[-1].claims.append(claim := Claim([]))
        claim.statements.append(each)
        claim.correction = claim.correction or correction
    return periods


def _corrections(statements: Sequence[Entry], confirmed: Mapping[str, Entry]) -> dict[str, Entry]:
    """Each corrected statement, with the first correction that holds."""
    by_id = {each.id: each for each in statements}
    found: dict[str, Entry] = {}
    for each in statements:
        target = by_id.get(each.target or "") if each.act == "correct" else None
        if target is None or (target.id in confirmed and confirmed[target.id].position > each.position):
            continue
        backing = [old for old in statements if old.position < each.position and same_value(old, target)]
        if may_replace(each, backing or [target]):
            found.setdefault(target.id, each)
    return found


def _starts(statements: Sequence[Entry]) -> dict[str, datetime]:
    starts: dict[str, datetime] = {}
    undated = set()
    for each in sorted(statements, key=lambda each: each.position):
        target = each.target or ""
        if each.valid_from:
            starts[each.id] = each.valid_from
            # "I moved in May" also says that what was said in June, with no date, held before May.
            if each.act == "change" and target in undated and starts[target] >= each.valid_from:
                starts[target] = UNDATED
        elif each.act == "correct" and target in starts:
            starts[each.id] = starts[target]
        elif each.valid_until and each.valid_until <= each.at:
            starts[each.id] = UNDATED
        else:
            starts[each.id] = each.at
            undated.add(each.id)
    return starts


def _repeats(new: Entry, correction: Entry | None, claim: Claim, start: datetime) -> bool:
    if not (same_value(new, claim.statements[0]) or same_value(new, claim.statements[-1])):
        return False
    if _differ_in_case(new, claim.first):  # An older log may have merged both spellings.
        return False
    if claim.correction:
        return new.order < claim.correction.order and new.position < claim.correction.position
    if correction and any(each.position >= correction.position for each in claim.statements):
        return False
    until = claim.until
    return until is None or start < until


def _opens_period(new: Entry, start: datetime, claim: Claim | None, period: Period) -> bool:
    standing = period.standing
    if start <= period.start or (claim and (claim.correction or [claim] == standing)):
        return False
    if not standing or all((until := each.until) and until <= start for each in standing):
        return True
    if claim and shares_a_source(new, claim.statements):
        return False
    weights = sorted(((support(each.statements), at) for at, each in enumerate(standing)), reverse=True)
    leader = standing[weights[0][1]]
    contested = len(weights) > 1 and weights[0][0] < DECISIVE * weights[1][0]
    if (claim is leader and not contested) or not may_replace(new, leader.statements):
        return False
    if new.valid_from or new.act == "change":
        return not (new.unkeyed and is_tentative(new))
    if new.unkeyed or new.act == "correct" or (claim and contested):
        return False
    if shares_a_source(new, leader.statements) and not contested:
        return True
    if support([new]) >= DECISIVE * weights[0][0] or (new.kind or leader.first.kind) in _UNCHANGING:
        return False
    return new.at - max(each.at for rival in standing for each in rival.statements) > SAME_TIME
