"""Say what differs between two states of a lesson, and why."""

import re
from collections.abc import Iterable
from dataclasses import replace

from dream.model import GONE, KEYS_VERSION, Change, Lesson, describe
from dream.patterns import regex

NO_EVIDENCE = "no evidence for it stands any more"
UNNAMED_PLACE = "an environment that is private or erased"

_REPLACED = regex(r"(replaced by \S+ in )(.*)(: .*)", re.DOTALL)

_ORIGINS = {
    "shape": "passed on a private item",
    "requirement": "unlike tasks failed without this step, and passed with it",
    "note": "several tasks made this read, and got this answer",
    "advice": "an agent wrote it; it has no steps",
    "taught": "a person taught it",
    "imported": "it was imported",
}


def change_between(before: Lesson | None, after: Lesson) -> Change | None:
    if before is after or before == after:
        return None
    if after.state == "withdrawn" and (before is None or not before.examples):
        return None  # Its sources wait for more evidence.
    if after.state not in ("live", "superseded") and (before is None or before.state != after.state):
        return Change(what=after.state, why=after.reason, lesson=after, new_version=True)
    was = {each.environment for each in before.superseded} if before else set()
    if after.state in ("live", "superseded"):
        if fresh := [each for each in after.superseded if each.environment not in was]:
            why = f"replaced by {fresh[0].by} in {describe(fresh[0].environment)}: {fresh[0].reason}"
            return Change(what="superseded", why=why, lesson=after, new_version=True, supersession=fresh[0])
        if before is None or before.state in GONE or before.state == "held":
            return Change(what="created", why=_origin(after), lesson=after, new_version=True)
        if was - {each.environment for each in after.superseded} or before.state == "retired":
            return Change(what="revived", why=_record(after), lesson=after, new_version=True)
    assert before is not None
    if (before.text, before.procedure, before.state) != (after.text, after.procedure, after.state):
        part = (
            "steps"
            if before.procedure != after.procedure
            else "text"
            if before.text != after.text
            else "state"
        )
        return Change(
            what="revised", why=f"its {part} changed; {_record(after)}", lesson=after, new_version=True
        )
    if before.trials == after.trials and before.breakages != after.breakages:
        why = "a step of it has begun to fail" if after.breakages else "its steps work again"
        return Change(what="credited", why=why, lesson=after, new_version=False)
    if before.trials == after.trials and before.links != after.links:
        return Change(what="linked", why=f"it has {len(after.links)} links", lesson=after, new_version=False)
    return Change(what="credited", why=_record(after), lesson=after, new_version=False)


def naming_only(places: Iterable[str], why: str) -> str:
    """A change's reason, without the environment of a supersession unless it is one of these."""
    said = _REPLACED.fullmatch(why)
    if said is None or said[2] in map(describe, ("{}", *places)):
        return why
    return said[1] + UNNAMED_PLACE + said[3]


def tombstone_of(lesson: Lesson, heir: str | None, keys: tuple[str, ...] = ()) -> Lesson:
    """What is left of a lesson that nothing supports, or that another has taken in."""
    tombstone = Lesson(
        id=lesson.id,
        kind=lesson.kind,
        since=lesson.since,
        user=lesson.user,
        reasoning=KEYS_VERSION,
        examples=lesson.examples[:1],
    )
    if heir:
        return replace(tombstone, state="merged", merged_into=heir, reason=f"it is now {heir}")
    # It keeps its names, so that what people said of it holds if its evidence comes back.
    return replace(tombstone, state="withdrawn", reason=NO_EVIDENCE, keys=keys, aliases=lesson.aliases)


def unproven(lesson: Lesson) -> Lesson:
    """Its sources stay, and wait for more evidence."""
    tombstone = replace(tombstone_of(lesson, None), sources=lesson.sources, rest=lesson.rest)
    return replace(tombstone, state="held", reason=lesson.reason) if lesson.state == "held" else tombstone


def _origin(lesson: Lesson) -> str:
    if lesson.kind == "incident":
        return f"{len(lesson.sources)} failures had one outside cause, and count against nothing"
    return _ORIGINS.get(lesson.kind) or _record(lesson)


def _record(lesson: Lesson) -> str:
    others = lesson.rest.get("outcomes", {})
    trials = len(lesson.trials) + sum(others.values())
    passes = sum(trial.passed for trial in lesson.trials) + sum(n for each, n in others.items() if each[1])
    if lesson.kind == "note":
        return f"{lesson.task_count} tasks got this answer"
    if lesson.kind == "pitfall":
        met = f"met {_times(trials)}"
        return f"{met}, and got past this way {_times(passes)}" if lesson.procedure else met
    return f"passed {passes} of {trials} times that it was followed"


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
