"""Cut what the operator's client answers down to what one user may see.

A shared lesson can rest on private attempts. It then carries their environments and links to private lessons.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from dream.model import environment_of
from forge_memory.core.explanations import Explanation
from forge_memory.core.records import DreamReport
from forge_memory.engine import attempts
from forge_memory.engine.explain import HIDDEN_ENVIRONMENT, current_lesson
from forge_memory.postgres import lessons, visibility
from forge_memory.postgres.connections import Connection

_ERASED = "erased"


def dream_report(connection: Connection, whole: DreamReport) -> DreamReport:
    """`connection` is the user's. A lesson that a dry run would create has no owner yet, and is left out."""
    visible = visibility.visible_lessons(connection, {change.lesson for change in whole.changes})
    changes = [replace(c, why=_nowhere(asdict(c))) for c in whole.changes if c.lesson in visible]
    return replace(whole, changes=changes)


def explanation(connection: Connection, whole: Explanation, user: str) -> Explanation:
    """`connection` is the user's, and the lesson or packet itself is shared or theirs."""
    replacements = [id for each in (*whole.replaced, *whole.replaced_by) for id in (each.old, each.new)]
    visible = visibility.visible_lessons(
        connection, [*whole.similar_to, *whole.conflicts_with, *replacements]
    )
    lesson = current_lesson(connection, whole.id)
    seen = visibility.environments_of(
        connection, [trial.attempt for trial in lesson.trials] if lesson else []
    )
    seen |= {lesson.place(each) for each in seen} if lesson else set()

    def shown(environment: dict[str, str]) -> dict[str, str]:
        is_seen = not environment or environment_of(environment) in seen
        return environment if is_seen else dict(HIDDEN_ENVIRONMENT)

    # A caller may choose an attempt's id, so that is private too.
    own = visibility.visible_attempts(connection, [each.id for each in whole.attempts])
    records = [each if each.user in (None, user) else attempts.redacted(each) for each in whole.attempts]

    whys = {
        e.version: _nowhere(asdict(e)) for e in lessons.journal_of(connection, [whole.id]) if e.new_version
    }
    evidence = [replace(each, environment=shown(each.environment)) for each in whole.evidence]
    return replace(
        whole,
        attempts=[each if each.id in own else replace(each, id="(private)") for each in records],
        evidence=evidence,
        separating_facts=[f for f in whole.separating_facts if any(f in e.environment for e in evidence)],
        replaced=[replace(e, environment=shown(e.environment)) for e in whole.replaced if e.old in visible],
        replaced_by=[
            replace(e, environment=shown(e.environment)) for e in whole.replaced_by if e.new in visible
        ],
        similar_to=[id for id in whole.similar_to if id in visible],
        conflicts_with=[id for id in whole.conflicts_with if id in visible],
        versions=[replace(each, why=whys.get(each.number, _ERASED)) for each in whole.versions],
        lessons=[explanation(connection, each, user) for each in whole.lessons],
    )


def as_told_to(user: str | None, entry: Mapping[str, Any]) -> str:
    """A change's reason. The environment that it names may be that of another user's private item."""
    return str(entry["why"]) if user is None else _nowhere(entry)


def _nowhere(entry: Mapping[str, Any]) -> str:
    if entry["what"] != "superseded":
        return str(entry["why"])
    return f"replaced by {entry['successor']}: {entry['successor_reason']}" if entry["successor"] else _ERASED
