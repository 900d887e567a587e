"""Write what happened: runs, items, attempts, verdicts and reflections. Every write can be retried."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, LiteralString

from psycopg import errors
from psycopg.types.json import Jsonb

from dream.model import Action, Item, Ruling
from forge_memory.core.errors import ConflictError, ForgeMemoryError, NotFoundError
from forge_memory.core.names import reflection_id
from forge_memory.core.records import NO_PACKET
from forge_memory.core.values import fields_of
from forge_memory.postgres import retries
from forge_memory.postgres.connections import Connection, one
from forge_memory.postgres.database import Database
from forge_memory.postgres.history import ITEM_COLUMNS, item_of
from forge_memory.postgres.packets import SINCE_LAST_ATTEMPT

TELLS_OF_STEPS: LiteralString = """actions @? '$[*] ? (exists(@.ok) || @.output != "")'"""
"""Such an attempt is evidence even without a verdict."""
UNJUDGED: LiteralString = "dream_id IS NULL AND NOT EXISTS (SELECT FROM verdicts WHERE attempt_id = a.id)"
"""Of the attempt `a`: it has no verdict, and no dream has taken it in."""
_RUN: LiteralString = "SELECT id, environment, target, labels, holdout FROM runs WHERE id = %s"
# An attempt's packet, and all that it was served. One that held only what was new is not whole by itself.
_PACKETS: LiteralString = f"""
    packet AS (
        (SELECT id, seq, lesson_ids, served->'adds_to' AS adds_to FROM packets WHERE id = %(packet)s)
        UNION ALL
        (SELECT id, seq, lesson_ids, served->'adds_to' FROM packets
         WHERE %(packet)s::text IS NULL AND item_key = %(key)s AND run_id = %(run)s
         ORDER BY seq DESC LIMIT 1)),
    served AS (
        SELECT id, seq, lesson_ids FROM packet
        UNION SELECT id, seq, lesson_ids FROM packets
              WHERE id = ANY(ARRAY(SELECT jsonb_array_elements_text(adds_to) FROM packet))
        UNION SELECT id, seq, lesson_ids FROM packets
              WHERE %(packet)s::text IS NULL AND {SINCE_LAST_ATTEMPT})"""


@dataclass(frozen=True, kw_only=True)
class RunRow:
    id: str
    environment: str
    target: str | None = None
    labels: dict[str, Any] | None = None
    holdout: float = 0.0
    started_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    id: str
    passed: bool | None
    """None is void."""
    score: float | None = None
    verified: bool = True


@dataclass(frozen=True, kw_only=True)
class AttemptRow:
    id: str
    run: str
    item: Item
    environment: str
    target: str | None
    actions: Sequence[Action]
    output: str
    fingerprint: str
    """A digest of what the caller gave, to tell a retry from a reused id."""
    at: datetime | None = None
    written_at: datetime | None = None
    """Stands in for the server's clock, and is no part of the content."""
    packet: str | None = None
    """None means the item's last packet in this run, with the others since its last attempt."""
    shown: Sequence[str] = ()
    verdict: Verdict | None = None
    """If the fingerprint covers the first verdict. Without `passed`, it says that there was none."""


def open_run(connection: Connection, run: RunRow) -> RunRow:
    """Create the run unless it exists, and return it as stored."""
    connection.execute(
        """INSERT INTO runs (id, environment, target, labels, holdout, started_at)
           VALUES (%s, %s, %s, %s, %s, coalesce(%s, now())) ON CONFLICT DO NOTHING""",
        [run.id, run.environment, run.target, Jsonb(run.labels or {}), run.holdout, run.started_at],
    )
    return RunRow(**one(connection, _RUN, [run.id])._asdict())


def stored_run(database: Database, id: str) -> RunRow | None:
    rows = database.read(_RUN, [id])
    return RunRow(**rows[0]._asdict()) if rows else None


def close_run(connection: Connection, run: str, at: datetime | None = None) -> bool:
    """False if there is no such run."""
    return bool(
        connection.execute("UPDATE runs SET ended_at = coalesce(%s, now()) WHERE id = %s", [at, run]).rowcount
    )


def run_is_gone(run: str) -> NotFoundError:
    return NotFoundError(
        f"The run {run!r} is no longer in this skill. A restore removes the runs that began after its "
        "backup. Nothing was stored: start the run again."
    )


@contextlib.contextmanager
def in_run(run: str) -> Iterator[None]:
    """Around a transaction that writes rows of a run which was read earlier."""
    try:
        yield
    except ForgeMemoryError as error:
        cause = error.__cause__
        if isinstance(cause, errors.ForeignKeyViolation) and "_run_id_" in (cause.diag.constraint_name or ""):
            raise run_is_gone(run) from cause
        raise


def hold_off_erasure(connection: Connection) -> None:
    """Until this transaction ends, so that an item that it has read is still there to refer to."""
    connection.execute("LOCK TABLE items IN ROW EXCLUSIVE MODE")


def put_item(connection: Connection, item: Item) -> tuple[Item, bool]:
    """Store the item; what is not given stays as it was. Returns it whole, and whether it is indexed."""
    while (found := _stored_item(connection, item.key)) is None:
        if connection.execute(
            """INSERT INTO items (key, id, user_id, title, description, category)
               VALUES (%(key)s, %(id)s, %(user)s, %(title)s, %(description)s, %(category)s)
               ON CONFLICT DO NOTHING""",
            fields_of(item),
        ).rowcount:
            return item, False
    stored, indexed = found
    merged = completed(item, stored)
    if merged != stored:
        # Its names decide what its steps mean, so the next dream reads it again.
        connection.execute(
            """WITH renamed AS (
                   UPDATE items SET title = %(title)s, description = %(description)s, category = %(category)s,
                                    indexed = false
                   WHERE key = %(key)s)
               INSERT INTO pending (item_key) VALUES (%(key)s)""",
            fields_of(merged),
        )
    return merged, indexed and merged == stored


def _stored_item(connection: Connection, key: str) -> tuple[Item, bool] | None:
    row = one(connection, f"SELECT {ITEM_COLUMNS}, indexed FROM items i WHERE key = %s", [key])
    return (item_of(row), row.indexed) if row else None


def completed(given: Item, stored: Item) -> Item:
    """The item with what is stored for the fields that it leaves out."""
    return replace(
        stored,
        title=given.title or stored.title,
        description=given.description or stored.description,
        category=given.category or stored.category,
    )


def add_attempt(connection: Connection, attempt: AttemptRow, *, judged: bool) -> bool:
    """True if it is new. Its item and run must be stored. If `judged`, its verdict follows, and queues it."""
    actions = [{key: v for key, v in fields_of(each).items() if v is not None} for each in attempt.actions]
    added = connection.execute(
        f"""WITH {_PACKETS}
           INSERT INTO attempts (id, run_id, item_key, user_id, environment, target, actions, output,
                                 packet_id, earlier_packets, shown, fingerprint, at)
           VALUES (%(id)s, %(run)s, %(key)s, %(user)s, %(environment)s, %(target)s, %(actions)s, %(output)s,
                   (SELECT id FROM packet),
                   ARRAY(SELECT id FROM served WHERE id <> (SELECT id FROM packet) ORDER BY seq),
                   ARRAY(SELECT lesson FROM served, unnest(lesson_ids) WITH ORDINALITY each (lesson, place)
                         GROUP BY lesson ORDER BY min(ARRAY[seq, place])) || %(shown)s::text[],
                   %(fingerprint)s, coalesce(%(at)s, %(written_at)s, clock_timestamp()))
           ON CONFLICT DO NOTHING RETURNING packet_id""",
        vars(attempt)
        | {
            "key": attempt.item.key,
            "user": attempt.item.user,
            "actions": Jsonb(actions),
            "shown": [*attempt.shown],
        },
    ).fetchone()
    if added is None:
        stored = one(connection, "SELECT fingerprint FROM attempts WHERE id = %s", [attempt.id])
        if stored is None or (
            stored.fingerprint != attempt.fingerprint and not _is_retry(connection, attempt)
        ):
            raise _conflict("attempt", attempt.id)
    elif attempt.packet not in (None, NO_PACKET) and added.packet_id is None:
        raise NotFoundError(f"There is no packet {attempt.packet!r}. Pass one that recall returned, or none.")
    elif not judged:
        queue = f"""INSERT INTO pending (item_key, attempt_id)
                    SELECT item_key, id FROM attempts WHERE id = %s AND {TELLS_OF_STEPS}"""
        connection.execute(queue, [attempt.id])
    return added is not None


def _is_retry(connection: Connection, attempt: AttemptRow) -> bool:
    if verdict := attempt.verdict:
        given = None if verdict.passed is None else (verdict.passed, verdict.score, verdict.verified)
        if retries.first_verdict(connection, attempt.id) != given:
            return False
    return retries.is_stored_attempt(
        connection,
        attempt.id,
        exact={"run_id": attempt.run, "item_key": attempt.item.key, "at": attempt.at},
        environment=attempt.environment,
        actions=attempt.actions,
        output=attempt.output,
    )


def add_verdict(connection: Connection, attempt: str, verdict: Verdict, at: datetime | None = None) -> bool:
    added = connection.execute(
        """WITH verdict AS (
               INSERT INTO verdicts (id, attempt_id, passed, score, verified, at)
               SELECT %(id)s, id, %(passed)s, %(score)s, %(verified)s, coalesce(%(at)s, now())
               FROM attempts WHERE id = %(attempt)s
               ON CONFLICT DO NOTHING RETURNING attempt_id)
           INSERT INTO pending (item_key, attempt_id)
           SELECT item_key, id FROM attempts JOIN verdict ON attempt_id = id""",
        vars(verdict) | {"attempt": attempt, "at": at},
    ).rowcount
    if not added:
        stored = one(
            connection, "SELECT attempt_id, passed, score, verified FROM verdicts WHERE id = %s", [verdict.id]
        )
        _require_attempt(connection, attempt)
        _require_same(
            "verdict", verdict.id, stored, (attempt, verdict.passed, verdict.score, verdict.verified)
        )
    return bool(added)


def add_reflection(
    connection: Connection, attempt: str, id: str, text: str, at: datetime | None = None
) -> bool:
    if id == reflection_id(attempt, text) and retries.has_reflection(connection, attempt, text):
        return False
    added = connection.execute(
        """WITH reflection AS (
               INSERT INTO reflections (id, attempt_id, user_id, text, at)
               SELECT %s, id, user_id, %s, coalesce(%s, now()) FROM attempts WHERE id = %s
               ON CONFLICT DO NOTHING RETURNING attempt_id)
           INSERT INTO pending (item_key, attempt_id)
           SELECT item_key, id FROM attempts JOIN reflection ON attempt_id = id""",
        [id, text, at, attempt],
    ).rowcount
    if not added:
        stored = one(connection, "SELECT attempt_id, text FROM reflections WHERE id = %s", [id])
        _require_attempt(connection, attempt)
        if stored is None or stored.attempt_id != attempt or not retries.same_text(stored.text, text):
            raise _conflict("reflection", id)
    return bool(added)


def add_ruling(connection: Connection, ruling: Ruling) -> bool:
    added = connection.execute(
        """WITH ruling AS (
               INSERT INTO notes (id, kind, lesson_id, text, procedure, environment, item_key, basis, at,
                                  category, always)
               VALUES (%(id)s, %(kind)s, %(lesson)s, %(text)s, %(procedure)s, %(environment)s, %(item)s,
                       %(basis)s, %(at)s, %(category)s, %(always)s)
               ON CONFLICT DO NOTHING RETURNING lesson_id)
           INSERT INTO pending (lesson_id) SELECT lesson_id FROM ruling""",
        asdict(ruling) | {"procedure": list(ruling.procedure)},
    ).rowcount
    if not added:
        stored = one(
            connection, "SELECT kind, lesson_id, text, environment FROM notes WHERE id = %s", [ruling.id]
        )
        is_same = stored and tuple(stored) == (ruling.kind, ruling.lesson, ruling.text, ruling.environment)
        if not is_same and retries.lesson_of_ruling(connection, ruling) is None:
            raise _conflict("note", ruling.id)
    return bool(added)


def _require_attempt(connection: Connection, attempt: str) -> None:
    if one(connection, "SELECT 1 AS found FROM attempts WHERE id = %s", [attempt]) is None:
        raise NotFoundError(f"There is no attempt {attempt!r} in this skill. Record it first.")


def _require_same(what: str, id: str, stored: Any, given: tuple[object, ...]) -> None:
    if stored is None or tuple(stored) != given:
        raise _conflict(what, id)


def _conflict(what: str, id: str) -> ConflictError:
    return ConflictError(f"The {what} {id!r} is already stored with other content. Give this one a new id.")
