"""The Runs tab, and any one attempt."""

from dataclasses import asdict
from typing import Any

from forge_memory.core import inputs
from forge_memory.core.errors import NotFoundError
from forge_memory.core.listings.runs import RunSummary
from forge_memory.engine.attempts import record_of
from forge_memory.engine.listings.runs import find_run, summaries
from forge_memory.postgres import history, packets, retention
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page import runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import PAGE_SIZE, Id, Offset, Search, skill_router

_ATTEMPTS_PER_ITEM = 12
_PAIRS_PER_PAGE = 10

router = skill_router()


@router.get("/run")
def one_run(memory: Scoped, id: Id) -> RunSummary:
    with memory.transaction() as connection:
        return summaries(connection, [find_run(connection, id)])[0]


@router.get("/run/items")
def items(memory: Scoped, id: Id, q: Search, failed: bool = False, offset: Offset = 0) -> Row:
    with memory.transaction() as connection:
        found = runs.items(connection, id, q.split(), failed, offset, PAGE_SIZE)
        attempts = runs.attempts_on(connection, id, [row["key"] for row in found["rows"]], _ATTEMPTS_PER_ITEM)
    for item in found["rows"]:
        item["attempts"] = [each for each in attempts if each["item_key"] == item["key"]]
    return found


@router.get("/run/attempts")
def all_attempts(memory: Scoped, id: Id, key: str) -> list[Row]:
    with memory.transaction() as connection:
        return runs.attempts_on(connection, id, [inputs.identifier(key, "An item's key")], None)


@router.get("/comparison")
def comparison(memory: Scoped, before: str, after: str, change: str, offset: Offset = 0) -> Row:
    """As `compare` gives it, with each attempt that it names told in full."""
    found = memory.compare(before, after, change=change, offset=offset, limit=_PAIRS_PER_PAGE)
    ids = [id for task in found.tasks for id in (task.before, task.after) if id]
    with memory.transaction() as connection:
        attempts = {row.id: _with_packets(connection, row) for row in history.rows_by_id(connection, ids)}
    return asdict(found) | {"attempts": attempts, "limit": _PAIRS_PER_PAGE}


@router.get("/attempt")
def attempt(memory: Scoped, id: Id) -> Row:
    with memory.transaction() as connection:
        for row in history.rows_by_id(connection, [id]):
            return _with_packets(connection, row)
    raise NotFoundError(f"There is no attempt {id!r}. It may have been erased.")


def _with_packets(connection: Connection, row: Any) -> Row:
    record = record_of(row)
    told = [
        asdict(found[0])
        | {
            "erased": packets.is_blanked(connection, id),
            "dropped": bool(retention.dropped_packet(connection, id)),
        }
        for id in record.packets
        if (found := packets.find(connection, id))
    ]
    return asdict(record) | {"told": told}
