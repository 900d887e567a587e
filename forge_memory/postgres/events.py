"""Write what a harness logged, and what it banned."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from forge_memory.postgres.connections import Connection


@dataclass(frozen=True, kw_only=True)
class EventRow:
    id: str
    run: str | None
    kind: str
    data: Any
    at: datetime | None
    item: str | None = None
    attempt: str | None = None
    origin: Any = field(default_factory=dict)

    @cached_property
    def written(self) -> str:
        return json.dumps(self.data)


@dataclass(frozen=True, kw_only=True)
class BanRow:
    id: str
    item: str
    attempt: str | None
    environment: str
    action: str
    at: datetime


def add_events(connection: Connection, events: Sequence[EventRow]) -> int:
    """Returns how many are new."""
    rows = [(e.id, e.run, e.item, e.attempt, e.kind, e.written, json.dumps(e.origin), e.at) for e in events]
    return connection.execute(
        """INSERT INTO events (id, run_id, item_key, attempt_id, kind, data, origin, at)
           SELECT id, run, item, attempt, kind, data::jsonb, origin::jsonb, at
           FROM unnest(%b::text[], %b::text[], %b::text[], %b::text[], %b::text[], %b::text[], %b::text[],
                       %s::timestamptz[]) AS given (id, run, item, attempt, kind, data, origin, at)
           ON CONFLICT DO NOTHING""",
        [list(each) for each in zip(*rows, strict=True)],
        prepare=False,
    ).rowcount


def count_stored(connection: Connection, events: Sequence[EventRow]) -> int:
    """How many are stored with this kind, time and data."""
    rows = [(event.id, event.kind, event.written, event.at) for event in events]
    found = connection.execute(
        """SELECT count(*) FROM unnest(%b::text[], %b::text[], %b::text[], %s::timestamptz[])
               AS given (id, kind, data, at)
           WHERE (SELECT e.kind = given.kind AND e.data = given.data::jsonb
                         AND e.at IS NOT DISTINCT FROM given.at
                  FROM events e WHERE e.id = given.id)""",
        [list(each) for each in zip(*rows, strict=True)],
        prepare=False,
    )
    return int(found.fetchall()[0][0])


def add_bans(connection: Connection, bans: Sequence[BanRow]) -> int:
    """Returns how many are new."""
    return sum(
        connection.execute(
            """INSERT INTO bans (id, item_key, attempt_id, environment, action, at)
               VALUES (%(id)s, %(item)s, %(attempt)s, %(environment)s, %(action)s, %(at)s)
               ON CONFLICT DO NOTHING""",
            vars(ban),
        ).rowcount
        for ban in bans
    )
