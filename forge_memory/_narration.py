"""Tell explanations and reports in words."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping

from dream.model import describe, environment_of
from dream.words import shorten
from forge_memory._records import Arm, AttemptRecord, DreamReport, Explanation, LiftReport
from forge_memory._wording import counted

_MOST_LISTED = 12


def narrate(explanation: Explanation) -> str:
    return "\n".join(_packet(explanation) if explanation.kind == "packet" else _lesson(explanation))


def narrate_dream(report: DreamReport, most: int = 20) -> str:
    if not report.changes:
        return f"Nothing changed ({counted(report.attempts, 'new attempts')})."
    counts = ", ".join(
        f"{count} {what}" for what, count in Counter(c.what for c in report.changes).most_common()
    )
    heading = "A dream would read" if report.dry_run else f"Dream {report.id} read"
    lines = [f"{heading} {counted(report.attempts, 'new attempts')}. Lessons: {counts}."]
    routine = ("created", "credited", "linked")
    ranked = sorted(report.changes, key=lambda each: routine.index(each.what) if each.what in routine else -1)
    for change in ranked[:most]:
        lines += [f"  {change.what:<10} {change.lesson}  {shorten(change.text, 70)}", f"{'':<13}{change.why}"]
    if len(ranked) > most:
        lines.append(f"  … and {len(ranked) - most} more.")
    return "\n".join(lines)


def narrate_lift(report: LiftReport) -> str:
    lines = [_arm("Served", report.served), _arm("Withheld", report.withheld)]
    if report.lift is None or report.low is None or report.high is None:
        advice = (
            "Each arm needs more items."
            if report.served.items or report.withheld.items
            else "Only runs with a holdout count: give them one, such as holdout=0.2."
        )
        return "\n".join([*lines, f"Result: too few to tell. {advice}"])
    interval = f"95% interval {report.low * 100:+.1f} to {report.high * 100:+.1f}"
    return "\n".join([*lines, f"Lift: {report.lift * 100:+.1f} points ({interval}): {report.conclusion}."])


def _arm(name: str, arm: Arm) -> str:
    return f"{name}: {arm.passed} of {arm.items} items passed" + (f" ({arm.rate:.0%})." if arm.items else ".")


def _packet(packet: Explanation) -> Iterator[str]:
    yield f"Packet {packet.id}: {packet.state}" + (f", as {packet.reason}." if packet.reason else ".")
    if packet.state == "served":
        yield textwrap.indent(packet.text or "Nothing applied, so it was empty.", "  ")
    yield from _attempts("Its steps and dead ends were taken from:", packet.attempts)
    for lesson in packet.lessons:
        yield ""
        yield from _lesson(lesson)


def _lesson(lesson: Explanation) -> Iterator[str]:
    yield f"Lesson {lesson.id} ({lesson.kind}) is {lesson.state}" + (
        f": {lesson.reason}." if lesson.reason else "."
    )
    if lesson.text:
        yield f"  {lesson.text}"
    if lesson.procedure:
        yield "\nSteps:"
        yield from (textwrap.indent(step, "  ") for step in lesson.procedure)
    for heading, steps in (
        ("Recovered from the attempts, as its text had dropped them:", lesson.recovered),
        ("The passes had these steps, and the failures did not:", lesson.matters),
    ):
        if steps:
            yield f"\n{heading}"
            yield from (f"  {shorten(step, 100)}" for step in steps)
    if lesson.kind == "incident":
        yield "\nThese failures had one outside cause. They count against no lesson and teach none."
    elif lesson.evidence:
        yield "\nWhen it was followed (counted once per item and run):"
    for each in lesson.evidence:
        unverified = f" ({each.unverified} unverified)" if each.unverified else ""
        yield (
            f"  {_where(each.environment)}: passed {each.passes}, failed {each.failures}{unverified}; "
            f"{each.verdict}, pass rate {each.mean:.0%} (90% interval {each.low:.0%} to {each.high:.0%})"
        )
    if lesson.separating_facts:
        yield f"  Where it holds and where it fails differ in: {', '.join(lesson.separating_facts)}"
    for old in lesson.replaced:
        yield f"\nIt replaced {old.old} in {_where(old.environment)}, for that lesson's record: {old.reason}."
    for new in lesson.replaced_by:
        yield f"\nIt was replaced by {new.new} in {_where(new.environment)}: {new.reason}."
    yield from _attempts("Attempts:", lesson.attempts)
    for heading, ids in (("Conflicts with", lesson.conflicts_with), ("Similar to", lesson.similar_to)):
        if ids:
            yield f"\n{heading}: {', '.join(ids[:_MOST_LISTED])}"
    if lesson.versions:
        yield "\nVersions:"
        yield from (
            f"  {v.number}. {v.at:%Y-%m-%d %H:%M} {v.dream} {v.what}: {v.why}" for v in lesson.versions
        )


def _attempts(heading: str, attempts: list[AttemptRecord]) -> Iterator[str]:
    if attempts:
        yield f"\n{heading}"
    for each in attempts[-_MOST_LISTED:]:
        outcome = {True: "passed", False: "failed", None: "void" if each.void else "has no verdict"}[
            each.passed
        ]
        said = f": {shorten(each.output, 80)}" if each.output and each.passed is False else ""
        yield f"  {each.id} on {each.item} {outcome}{'' if each.verified else ' (unverified)'}{said}"
    if len(attempts) > _MOST_LISTED:
        yield f"  … and {len(attempts) - _MOST_LISTED} earlier."


def _where(facts: Mapping[str, str]) -> str:
    return describe(environment_of(facts))
