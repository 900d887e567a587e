"""What `why` returns, and how that reads in words."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from dream.model import describe, environment_of
from dream.text.words import shorten
from forge_memory.core.listings.failures import Failure
from forge_memory.core.listings.runs import RunSummary
from forge_memory.core.plurals import counted
from forge_memory.core.records import AttemptRecord, Packet

SUBJECTS = ("run", "item", "attempt", "failure", "dream", "fact", "receipt", "migration")
"""The kinds that are neither a lesson nor a packet. Their `text` is the whole explanation."""

_MOST_LISTED = 12
# By kind, where the words for a procedure would mislead.
_STEPS = {"pitfall": "The way out", "workflow": "Steps, with a slot in <> for each value to find"}
_RECORD = {
    "pitfall": "When its error was met",
    "requirement": "When it was found to be needed",
    "note": "When its read was made",
}
_ATTEMPTS = {
    "pitfall": "Attempts that met it, each with the verdict on its whole task:",
    "note": "Attempts that made the read or ended the note, each with the verdict on its whole task:",
}
_CHANCE = {
    "pitfall": "that its way out is what gets past the error",
    "requirement": "that it is needed",
    "note": "that the read still gives this answer",
}


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A lesson's record in one environment. `low` and `high` bound its pass rate with 90% probability."""

    environment: dict[str, str]
    passes: int
    failures: int
    unverified: int
    mean: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True, kw_only=True)
class Factor:
    """One of the numbers whose product is a lesson's confidence."""

    name: str
    value: float
    reason: str


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The tasks that have these properties in their environment and, if there is one, this category."""

    environment: dict[str, str]
    category: str | None


@dataclass(frozen=True, kw_only=True)
class Replacement:
    old: str
    new: str
    environment: dict[str, str]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Version:
    number: int
    dream: str
    at: datetime
    what: str
    why: str
    text: str
    procedure: list[str]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A person taught, retired, reverted or released."""

    dream: str
    cause: str
    """Such as `teach` or `revert D-3`."""
    by: str
    """The name of their token, or of their account at a terminal."""
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why a lesson is believed, what a packet served, or what another id names. `str()` tells it."""

    id: str
    kind: str
    state: str
    text: str = ""
    reason: str = ""
    procedure: list[str] = field(default_factory=list)
    recovered: list[str] = field(default_factory=list)
    matters: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    separating_facts: list[str] = field(default_factory=list)
    attempts: list[AttemptRecord] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)
    replaced_by: list[Replacement] = field(default_factory=list)
    similar_to: list[str] = field(default_factory=list)
    conflicts_with: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    packet: Packet | None = None
    """For a packet: exactly what was served."""
    lessons: list["Explanation"] = field(default_factory=list)
    """For a packet: each of its lessons, as they stand now."""
    confidence: float | None = None
    """Within a packet, as it was served. Otherwise on the task and environment of its latest pass."""
    factors: list[Factor] = field(default_factory=list)
    scopes: list[Scope] = field(default_factory=list)
    """For a requirement or a rule: where every task is told of it."""
    own_steps: dict[str, list[str]] = field(default_factory=dict)
    """By item, where they differ from `procedure`: those of the last tasks whose packets had no room."""
    why_empty: str = ""
    """For a packet that held nothing."""
    run: RunSummary | None = None
    failure: Failure | None = None
    gone: str = ""
    """What retention has dropped of its attempts."""
    decisions: list[Decision] = field(default_factory=list)
    """For a lesson or a dream. Of tokens, only reviewers' and admins' that are bound to no user get them."""

    def __str__(self) -> str:
        lines = (
            [self.text] if self.kind in SUBJECTS else (_packet if self.kind == "packet" else _lesson)(self)
        )
        return "\n".join([*lines, *_decisions(self.decisions), *([f"\n{self.gone}"] if self.gone else [])])


def _decisions(decisions: list[Decision]) -> Iterator[str]:
    if decisions:
        yield "\nWho decided:"
    yield from (f"  {each.at:%Y-%m-%d %H:%M} {each.dream} {each.cause}, by {each.by}" for each in decisions)


def narrate_scopes(lesson: Explanation) -> str:
    how = "a rule, served" if lesson.kind == "taught" else "served"
    return f"It is {how} to {' and to '.join(map(_tasks, lesson.scopes))}."


def _tasks(scope: Scope) -> str:
    kind = f" of the category {scope.category}" if scope.category else ""
    where = f" in {_where(scope.environment)}" if scope.environment else ""
    return f"every task{kind}{where}"


def _packet(packet: Explanation) -> Iterator[str]:
    yield f"Packet {packet.id}: {packet.state}" + (f", as {packet.reason}." if packet.reason else ".")
    if packet.text or packet.why_empty:
        yield textwrap.indent(packet.text or f"It was empty: {packet.why_empty}.", "  ")
    yield from _attempts("Its steps and dead ends were taken from:", packet.attempts)
    for lesson in packet.lessons:
        yield ""
        yield from _lesson(lesson, in_packet=True)


def _lesson(lesson: Explanation, *, in_packet: bool = False) -> Iterator[str]:
    yield f"Lesson {lesson.id} ({lesson.kind}) is {lesson.state}" + (
        f": {lesson.reason}." if lesson.reason else "."
    )
    if lesson.text:
        yield f"  {lesson.text}"
    if lesson.scopes:
        yield narrate_scopes(lesson)
    if lesson.procedure:
        yield f"\n{_STEPS.get(lesson.kind, 'Steps')}:"
        yield from map(_step, lesson.procedure)
    for item, own in lesson.own_steps.items():
        yield f"\nSteps as they ran on {item}:"
        yield from map(_step, own)
    for heading, steps in (
        ("Recovered from the attempts, as its text had dropped them:", lesson.recovered),
        ("The passes had these steps, and the failures did not:", lesson.matters),
    ):
        if steps:
            yield f"\n{heading}"
            yield from (f"  {shorten(step, 100)}" for step in steps)
    yield from _confidence(lesson, in_packet)
    if lesson.kind == "incident":
        yield "\nThese failures had one outside cause. They count against no lesson and teach none."
    elif lesson.evidence:
        yield f"\n{_RECORD.get(lesson.kind, 'When it was followed')} (counted once per item and run):"
    yield from (f"  {_where(each.environment)}: {_record(lesson, each)}" for each in lesson.evidence)
    if lesson.separating_facts:
        yield f"  Where it holds and where it fails differ in: {', '.join(lesson.separating_facts)}"
    for old in lesson.replaced:
        yield f"\nIt replaced {old.old} in {_where(old.environment)}, for that lesson's record: {old.reason}."
    for new in lesson.replaced_by:
        yield f"\nIt was replaced by {new.new} in {_where(new.environment)}: {new.reason}."
    yield from _attempts(_ATTEMPTS.get(lesson.kind, "Attempts:"), lesson.attempts)
    for heading, ids in (("Conflicts with", lesson.conflicts_with), ("Similar to", lesson.similar_to)):
        if ids:
            yield f"\n{heading}: {', '.join(ids[:_MOST_LISTED])}"
    if lesson.versions:
        yield "\nVersions:"
        yield from (
            f"  {v.number}. {v.at:%Y-%m-%d %H:%M} {v.dream} {v.what}: {v.why}" for v in lesson.versions
        )


def _step(step: str) -> str:
    """Indented, a patch would not apply, and a here-document would not end."""
    return step if "\n" in step else f"  {step}"


def _confidence(lesson: Explanation, in_packet: bool) -> Iterator[str]:
    if lesson.confidence is None or lesson.kind == "incident":
        return
    if lesson.kind == "pitfall" and not lesson.procedure:
        yield "\nNo way out is known that holds for other tasks."
        return
    has_passed = lesson.kind not in _CHANCE and any(each.passes for each in lesson.evidence)
    when = ", on the task of its latest pass" if has_passed else ""
    if in_packet:
        when = ", as served"
    chance = _CHANCE.get(lesson.kind, "that following it passes")
    product = " It is the product of:" if len(lesson.factors) > 1 else ""
    yield f"\nConfidence: {lesson.confidence:.0%} {chance}{when}.{product}"
    yield from (f"  {each.value:>4.0%} {each.name}: {each.reason}" for each in lesson.factors)


def _record(lesson: Explanation, here: Evidence) -> str:
    if lesson.kind == "pitfall":
        met = f"met {counted(here.passes + here.failures, 'times')}"
        return f"{met}; this way out got past it in {here.passes} of them" if lesson.procedure else met
    if lesson.kind == "requirement":
        return f"{counted(here.passes, 'times')} an attempt passed with it, and a like one failed without it"
    if lesson.kind == "note":
        ended = "; then it ended" if here.failures else ""
        return f"it gave this answer {counted(here.passes, 'times')}{ended}"
    unverified = f" ({here.unverified} unverified)" if here.unverified else ""
    return (
        f"passed {here.passes}, failed {here.failures}{unverified}; "
        f"{here.verdict}, pass rate {here.mean:.0%} (90% interval {here.low:.0%} to {here.high:.0%})"
    )


def _attempts(heading: str, attempts: list[AttemptRecord]) -> Iterator[str]:
    if attempts:
        yield f"\n{heading}"
    for each in attempts[-_MOST_LISTED:]:
        said = f": {shorten(each.output, 80)}" if each.output and each.passed is False else ""
        yield f"  {each.id} on {each.item} {outcome_of(each)}{'' if each.verified else ' (unverified)'}{said}"
    if len(attempts) > _MOST_LISTED:
        yield f"  … and {len(attempts) - _MOST_LISTED} earlier."


def outcome_of(attempt: AttemptRecord) -> str:
    if attempt.passed is None:
        return "void" if attempt.void else "has no verdict"
    return "passed" if attempt.passed else "failed"


def _where(facts: Mapping[str, str]) -> str:
    return describe(environment_of(facts))
