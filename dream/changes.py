"""Say what differs between two states of a lesson, and why."""

import re

from dream.model import GONE, Change, Lesson, describe

_ORIGINS = {
    "shape": "passed on a private item",
    "repair": "a step failed, and a variant of it worked",
    "advice": "an agent wrote it; it has no steps",
    "taught": "a person taught it",
    "imported": "it was imported",
}
_REPLACED = re.compile(r"replaced by (?P<successor>\S+) in .*: (?P<reason>.*)", re.DOTALL)


def change_between(before: Lesson | None, after: Lesson) -> Change | None:
    if before == after:
        return None
    if after.state not in ("live", "superseded") and (before is None or before.state != after.state):
        return Change(what=after.state, why=after.reason, lesson=after, new_version=True)
    was = {each.environment for each in before.superseded} if before else set()
    if after.state in ("live", "superseded"):
        if fresh := [each for each in after.superseded if each.environment not in was]:
            why = f"replaced by {fresh[0].by} in {describe(fresh[0].environment)}: {fresh[0].reason}"
            return Change(what="superseded", why=why, lesson=after, new_version=True)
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
    if before.trials == after.trials and before.links != after.links:
        return Change(what="linked", why=f"it has {len(after.links)} links", lesson=after, new_version=False)
    return Change(what="credited", why=_record(after), lesson=after, new_version=False)


def successor_and_reason(why: str | None) -> tuple[str, str] | None:
    """Read back what a `superseded` change says. Journals hold that sentence, so its form must stay."""
    found = _REPLACED.fullmatch(why or "")
    return (found["successor"], found["reason"]) if found else None


def _origin(lesson: Lesson) -> str:
    if lesson.kind == "incident":
        return f"{len(lesson.sources)} failures had one outside cause, and count against nothing"
    return _record(lesson) if lesson.kind == "procedure" else _ORIGINS[lesson.kind]


def _record(lesson: Lesson) -> str:
    passes = sum(trial.passed for trial in lesson.trials)
    return f"passed {passes} of {len(lesson.trials)} times that it was followed"
