"""List runs with their scores."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from dream.model import facts_of
from forge_memory.core.errors import NotFoundError
from forge_memory.core.listings.runs import RunListing, RunSummary, Score
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.listings import runs


def list_runs(
    connection: Connection, since: datetime | None, until: datetime | None, offset: int, limit: int
) -> RunListing:
    rows, total = runs.page(connection, since=since, until=until, offset=offset, limit=limit)
    return RunListing(runs=summaries(connection, rows), total=total, offset=offset)


def find_run(connection: Connection, id: str) -> Any:
    """Its row, for `summaries`."""
    rows, _ = runs.page(connection, ids=[id], limit=1)
    if not rows:
        raise no_such_run(id)
    return rows[0]


def no_such_run(id: str) -> NotFoundError:
    return NotFoundError(f"There is no run {id!r} with an attempt in it. `forge-memory runs` lists them.")


def summaries(connection: Connection, rows: Sequence[Any]) -> list[RunSummary]:
    scores = runs.scores(connection, rows)
    return [
        RunSummary(
            **scores[row.id]._asdict(),
            started_at=row.started_at,
            ended_at=row.ended_at,
            open=row.open,
            environment=dict(facts_of(row.environment)),
            target=row.target,
            holdout=row.holdout,
            previous=row.previous,
        )
        for row in rows
    ]


def score_of(row: Any) -> Score:
    return Score(**{each.name: getattr(row, each.name) for each in fields(Score)})
