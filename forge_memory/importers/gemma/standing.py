"""What dreams have concluded about the lesson texts that gemma-forge's store holds."""

from collections import defaultdict
from collections.abc import Collection

from dream.confidence import pass_rate
from dream.lessons.rulings import stated_id
from dream.model import Lesson
from forge_memory.postgres import gemma_store, lessons
from forge_memory.postgres.connections import Connection

_WITHHELD = ("retired", "superseded", "held")


def pass_rates(
    connection: Connection, texts: Collection[str], items: Collection[str], environment: str
) -> dict[str, float | None]:
    """For each text that a dream has judged: its lesson's pass rate, or None if it must not be shown."""
    by_reflection: dict[str | None, list[Lesson]] = defaultdict(list)
    in_incident: dict[str, Lesson] = {}
    for lesson in lessons.filed_under(connection, items):
        for source in lesson.sources:
            by_reflection[source.reflection].append(lesson)
            if lesson.kind == "incident" and lesson.state == "live":
                in_incident[source.attempt] = lesson
    resting: dict[str, list[Lesson]] = defaultdict(list)
    for row in gemma_store.reflections_on(connection, items):
        resting[row.text] += (
            [in_incident[row.attempt_id]] if row.attempt_id in in_incident else by_reflection[row.id]
        )
    stated = {stated_id(text, ()): text for text in texts}
    for lesson in lessons.by_id(connection, stated):
        resting[stated[lesson.id]].append(lesson)
    return {text: _best(resting[text], environment) for text in texts if resting[text]}


def _best(resting: list[Lesson], environment: str) -> float | None:
    shown = (each for each in resting if each.kind != "incident" and each.state not in _WITHHELD)
    return max((pass_rate(each, environment, {}, None) for each in shown), default=None)
