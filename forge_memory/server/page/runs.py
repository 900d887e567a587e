"""The Runs tab, and any one attempt."""

from dataclasses import asdict
from typing import Any, Literal

from forge_memory.core import inputs
from forge_memory.core.errors import NotFoundError
from forge_memory.engine.attempts import record_of
from forge_memory.postgres import history, packets, retention
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.page import runs
from forge_memory.postgres.page.rows import Row
from forge_memory.server.access import Scoped
from forge_memory.server.page.asking import PAGE_SIZE, Id, Offset, Search, skill_router

_ATTEMPTS_PER_ITEM = 12
_PAIRS_PER_PAGE = 10

router = skill_router()


@router.get("/runs")
def listing(memory: Scoped, offset: Offset = 0) -> Row:
    with memory.transaction() as connection:
        return runs.scored(connection, offset, PAGE_SIZE)


@router.get("/run")
def one_run(memory: Scoped, id: Id) -> Row:
    with memory.transaction() as connection:
        return _run(connection, id)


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
def comparison(
    memory: Scoped,
    before: str,
    after: str,
    change: Literal["regressed", "won", "still_failing", "still_passing"] = "regressed",
    offset: Offset = 0,
) -> Row:
    with memory.transaction() as connection:
        for id in (before, after):
            _run(connection, inputs.identifier(id, "A run's id"))
        found = runs.compared(connection, before, after, change, offset, _PAIRS_PER_PAGE)
        ids = [id for pair in found["rows"] for id in pair.values()]
        by_id = {row.id: _with_packets(connection, row) for row in history.rows_by_id(connection, ids)}
    return found | {"rows": [{side: by_id[id] for side, id in pair.items()} for pair in found["rows"]]}


@router.get("/attempt")
def attempt(memory: Scoped, id: Id) -> Row:
    with memory.transaction() as connection:
        for row in history.rows_by_id(connection, [id]):
            return _with_packets(connection, row)
    raise NotFoundError(f"There is no attempt {id!r}. It may have been erased.")


def _run(connection: Connection, id: str) -> Row:
    run = runs.find(connection, id)
    if run is None:
        raise NotFoundError(f"There is no run {id!r} with an attempt in it.")
    return run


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
