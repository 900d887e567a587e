"""The Dream tab: one pass's changes, and the graph of lessons as it stood afterwards."""

from collections import Counter
from typing import Annotated

from fastapi import Query

from dream.model import Lesson
from forge_memory.client.backends.base import call
from forge_memory.core.errors import NotFoundError
from forge_memory.engine.requests.previews import TryReverting
from forge_memory.postgres import decisions
from forge_memory.postgres import lessons as stored
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page import dreams, lessons, runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import PAGE_SIZE, Id, Offset, skill_router
from forge_memory.server.page.lessons import attempts_behind
from forge_memory.server.redaction import as_told_to

_LESSONS_DRAWN = 6
_ATTEMPTS_DRAWN = 3

router = skill_router()


@router.get("/dream")
def one_dream(
    memory: Scoped, number: Annotated[int | None, Query(ge=1, le=10**9)] = None, offset: Offset = 0
) -> Row:
    with memory.transaction() as connection:
        dream = dreams.find(connection, number)
        if dream is None:
            if number is not None:
                raise NotFoundError(f"There is no dream D-{number}.")
            return {"dream": None}
        changes = dreams.changes(connection, dream["id"], offset, PAGE_SIZE)
        for change in changes["rows"]:
            change["why"] = as_told_to(memory.principal.user, change)
        graph = _graph(connection, dream["number"], [change["lesson"] for change in changes["rows"]])
        decided = decisions.on_dream(connection, dream["id"]) if memory.principal.sees_deciders else []
    dream["decisions"] = [each._asdict() for each in decided]
    return {"dream": dream, "changes": changes, "graph": graph}


@router.get("/dream/revert")
def what_a_revert_would_do(memory: Scoped, id: Id) -> Row:
    changes = call(memory.backend, TryReverting, {"id": id})
    after = {each.lesson.id: each.lesson.state for each in changes}
    with memory.transaction() as connection:
        live, before = lessons.count_by_state(connection).get("live", 0), lessons.headings(connection, after)
    was_live = sum(each["state"] == "live" for each in before.values())
    return {
        "counts": Counter(each.what for each in changes),
        "live_before": live,
        "live_after": live - was_live + sum(state == "live" for state in after.values()),
    }


def _graph(connection: Connection, number: int, changed: list[str]) -> Row:
    wanted = list(dict.fromkeys([*changed, *dreams.last_changed(connection, number, 4 * _LESSONS_DRAWN)]))
    drawn = wanted[:_LESSONS_DRAWN]
    replaced = {
        each["id"]: (each["successor"], each["successor_reason"])
        for each in dreams.standing_after(connection, number, drawn)
        if each["successor"]
    }
    nodes = dreams.standing_after(connection, number, {*drawn, *(new for new, _ in replaced.values())})
    age = {node["id"]: index for index, node in enumerate(nodes)}
    edges = [{"old": old, "new": new, "reason": why} for old, (new, why) in replaced.items() if new in age]
    # A successor goes next to the lesson that it replaced, which keeps the arrow short.
    beside = {edge["new"]: age[edge["old"]] + 0.5 for edge in edges}
    nodes.sort(key=lambda node: beside.get(node["id"], age[node["id"]]))
    today = {lesson.id: lesson for lesson in stored.by_id(connection, age)}
    return {
        "lessons": [node | _provenance(connection, today[node["id"]], number) for node in nodes],
        "replacements": edges,
        "cut": not age.keys() >= set(wanted),
    }


def _provenance(connection: Connection, lesson: Lesson, number: int) -> Row:
    """Of the evidence that it has today, what dreams had read by then: the first attempt, and the latest."""
    read = [
        each
        for each in reversed(runs.outlines(connection, attempts_behind(lesson)))
        if each["dream"] is not None and each["dream"] <= number
    ]
    ids, sources = {each["id"] for each in read}, {source.attempt for source in lesson.sources}
    trials = [trial for trial in lesson.trials if trial.attempt in ids]
    drawn = read[:1] + read[1:][1 - _ATTEMPTS_DRAWN :]
    return {
        "attempts": [each | {"taught": each["id"] in sources} for each in drawn],
        "kind": lesson.kind,
        "more": len(read) - len(drawn),
        "passes": sum(trial.passed for trial in trials),
        "followed": len(trials),
    }
