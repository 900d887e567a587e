"""Count the servers' work, which unlike their time does not depend on what else the machine does."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from neo4j import Record, Result, ResultSummary, Session, Transaction

from forge_memory.postgres.connections import Connection, one
from forge_memory.postgres.database import Database

READ, WRITTEN, HITS = "Postgres rows read", "rows written", "Neo4j hits"

_SO_FAR = """
    SELECT sum(pg_stat_get_xact_tuples_returned(oid)) AS read,
           sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
               + pg_stat_get_xact_tuples_deleted(oid)) AS written
    FROM pg_class WHERE relnamespace = current_schema()::regnamespace"""


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """The rows and index entries that Postgres's transactions touch, and Neo4j's database hits."""
    counts = Counter[str]()
    transaction = Database.transaction

    @contextmanager
    def counted(database: Database, **options: Any) -> Iterator[Connection]:
        with transaction(database, **options) as connection:
            before = one(connection, _SO_FAR)
            yield connection
            after = one(connection, _SO_FAR)
        counts[READ] += int(after.read - before.read)
        counts[WRITTEN] += int(after.written - before.written)

    with ExitStack() as patches:
        patches.enter_context(patch.object(Database, "transaction", counted))
        for runner in (Session, Transaction):
            patches.enter_context(patch.object(runner, "run", _profiled(runner.run, counts)))
        yield counts


def _profiled(run: Callable[..., Result], counts: Counter[str]) -> Callable[..., "_Fetched"]:
    def profiled(runner: object, query: str, *values: Any, **named: Any) -> _Fetched:
        fetched = _Fetched(run(runner, f"PROFILE {query}", *values, **named))
        counts[HITS] += _hits(fetched.summary.profile or {})
        return fetched

    return profiled


def _hits(plan: Mapping[str, Any]) -> int:
    return int(plan.get("dbHits", 0)) + sum(map(_hits, plan.get("children", ())))


class _Fetched(list[Record]):
    """A result that has been read to its end, where its profile is."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.summary = result.consume()

    def consume(self) -> ResultSummary:
        return self.summary

    def single(self) -> Record | None:
        return self[0] if self else None

    def value(self) -> list[Any]:
        return [each[0] for each in self]

    def data(self) -> list[dict[str, Any]]:
        return [each.data() for each in self]
