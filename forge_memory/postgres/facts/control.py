"""The audit trail, tombstones, retention rules, and the erasure of a whole user."""

from collections.abc import Iterable

from dream.model import digest
from forge_memory.core.fact_records import FactEvent, RetentionRule
from forge_memory.postgres.connections import Connection, column, value
from forge_memory.postgres.long_ids import ID_AS_GIVEN


def audit(connection: Connection, user: str, action: str, subject: str, agent: str | None = None) -> None:
    connection.execute(
        "INSERT INTO fact_audit (user_id, action, subject, agent) VALUES (%s, %s, %s, %s)",
        [user, action, subject, agent],
    )


def audited(connection: Connection, user: str, limit: int) -> list[FactEvent]:
    rows = connection.execute(
        "SELECT at, action, subject, agent FROM fact_audit WHERE user_id = %s ORDER BY at DESC LIMIT %s",
        [user, limit],
    )
    return [
        FactEvent(at=row.at, action=row.action, target=row.subject, agent=row.agent, user=user or None)
        for row in rows
    ]


def bury(connection: Connection, user: str, ids: Iterable[str]) -> None:
    """Only digests stay, since a caller's ids may tell something themselves."""
    connection.execute(
        """INSERT INTO fact_tombstones (digest) SELECT DISTINCT unnest(%s::text[])
           ON CONFLICT (digest) DO UPDATE SET at = excluded.at""",
        [[digest(user, id) for id in ids]],
    )


def unname(connection: Connection, ids: Iterable[str]) -> None:
    """The audit trail keeps that something was published, and not its id."""
    connection.execute(
        """UPDATE fact_audit SET subject = 'erased'
           WHERE user_id = '' AND action IN ('publish', 'withdraw') AND subject = ANY(%s)""",
        [list(ids)],
    )


def is_buried(connection: Connection, user: str, id: str) -> bool:
    return bool(value(connection, "SELECT 1 FROM fact_tombstones WHERE digest = %s", digest(user, id)))


def erase_user(connection: Connection, user: str) -> dict[str, int]:
    """Returns how many rows of each kind went."""
    # Under a snapshot this fails if the user has written since, so that no fact escapes unseen.
    connection.execute("SELECT FROM fact_users WHERE user_id = %s FOR UPDATE", [user])
    facts = connection.execute("DELETE FROM facts WHERE user_id = %s", [user]).rowcount
    ids = column(connection, f"DELETE FROM fact_log WHERE user_id = %s RETURNING {ID_AS_GIVEN}", [user])
    bury(connection, user, ids)
    connection.execute("DELETE FROM fact_audit WHERE user_id = %s", [user])
    connection.execute("DELETE FROM fact_users WHERE user_id = %s", [user])
    return {"facts": facts, "fact_entries": len(ids)}


def retention_rules(connection: Connection) -> list[RetentionRule]:
    rows = connection.execute("SELECT state, kind, days FROM fact_retention ORDER BY 1, 2")
    return [RetentionRule(state=row.state, kind=row.kind or None, days=row.days) for row in rows]


def set_retention(connection: Connection, state: str, kind: str | None, days: int | None) -> None:
    if days is None:
        connection.execute("DELETE FROM fact_retention WHERE state = %s AND kind = %s", [state, kind or ""])
    else:
        connection.execute(
            """INSERT INTO fact_retention (state, kind, days) VALUES (%s, %s, %s)
               ON CONFLICT (state, kind) DO UPDATE SET days = excluded.days""",
            [state, kind or "", days],
        )
