"""The Try tab: the packet that a task would get, with the reasons."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import Body

from forge_memory.client.backends.base import call
from forge_memory.engine.requests.previews import TryTask
from forge_memory.postgres.packets import ids_in
from forge_memory.postgres.page import lessons, runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import skill_router

router = skill_router()


@router.get("/environment")
def latest_environment(memory: Scoped) -> dict[str, str]:
    with memory.transaction() as connection:
        return runs.latest_environment(connection)


@router.post("/try")
def try_task(memory: Scoped, asked: Annotated[dict[str, Any], Body()]) -> Row:
    """It writes nothing. It is a POST because an error's text may be too long for an address."""
    tried = call(memory.backend, TryTask, asked)
    ids = {*ids_in(tried.packet), *(each.id for each in tried.passed_over)}
    with memory.transaction() as connection:
        return asdict(tried) | {"undreamt": ids.difference(lessons.headings(connection, ids))}
