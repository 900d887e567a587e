"""Rewrite the columns that hold users' text, outside the facts."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from psycopg import sql
from psycopg.types.json import Json, Jsonb

from dream.model import Item
from forge_memory.core.scrubbing import Scrubber
from forge_memory.postgres import erasure
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.history import ITEM_COLUMNS, item_of

_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    columns: Mapping[str, Callable[[Scrubber, Any], Any]]
    item: str = "NULL"
    """An expression for the item whose attempts must be read again if a row changes."""
    lesson: str = "NULL"


_TEXT, _DATA, _DERIVED, _PLACE = Scrubber.text, Scrubber.data, Scrubber.derived, Scrubber.environment
_JSON = {"labels": Jsonb, "actions": Jsonb, "data": Jsonb, "origin": Jsonb, "served": Jsonb, "body": Json}

PUBLICATIONS = Table("publications", ("id",), {"text": _DERIVED, "procedure": _DERIVED})
# What was given comes first, so that its secrets are known when the rest is read. Trials and the indexes
# are left to the pass that follows: their keys are digests of what is masked here.
TABLES = (
    Table("runs", ("id",), {"environment": _PLACE, "labels": Scrubber.labels}),
    Table("items", ("key",), dict.fromkeys(("title", "description", "category"), _TEXT), "key"),
    Table(
        "attempts", ("id",), {"environment": _PLACE, "actions": Scrubber.actions, "output": _TEXT}, "item_key"
    ),
    Table(
        "reflections", ("id",), {"text": _TEXT}, "(SELECT item_key FROM attempts a WHERE a.id = attempt_id)"
    ),
    Table("bans", ("id",), {"environment": _PLACE, "action": _TEXT}),
    Table("events", ("id",), {"data": _DATA, "origin": _DATA}),
    Table(
        "notes",
        ("id",),
        {"environment": _PLACE, "text": _DERIVED, "procedure": _DERIVED, "category": _TEXT},
        lesson="lesson_id",
    ),
    Table("packets", ("id",), {"environment": _PLACE, "query": _TEXT, "served": _DERIVED, "text": _DERIVED}),
    Table("sources", ("lesson_id", "attempt_id", "reflection_id"), {"body": _DERIVED}, lesson="lesson_id"),
    Table("lessons", ("id",), {"body": _DERIVED, "text": _DERIVED}, lesson="id"),
    Table(
        "journal", ("position",), dict.fromkeys(("text", "procedure", "why"), _DERIVED), lesson="lesson_id"
    ),
    PUBLICATIONS,
)


def rewrite(
    connection: Connection, table: Table, scrubber: Scrubber, *, dry_run: bool
) -> Iterator[tuple[str | None, str | None]]:
    """The item and the lesson of each row that changes."""
    name, key = sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, table.key))
    columns = sql.SQL(", ").join(map(sql.Identifier, table.columns))
    read = sql.SQL("SELECT {} AS of_item, {} AS of_lesson, {}, {} FROM {}").format(
        sql.SQL(table.item), sql.SQL(table.lesson), key, columns, name
    )
    write = sql.SQL("UPDATE {} SET ({}) = ROW({}) WHERE ({}) = ({})").format(
        name, columns, _placeholders(table.columns), key, _placeholders(table.key)
    )
    with connection.cursor("masking") as rows:
        rows.itersize = _ROWS_AT_ONCE
        for row in rows.execute(read):
            before = {column: getattr(row, column) for column in table.columns}
            after = {
                column: held and table.columns[column](scrubber, held) for column, held in before.items()
            }
            if after != before:
                if not dry_run:
                    values = [_JSON[each](v) if each in _JSON else v for each, v in after.items()]
                    connection.execute(write, [*values, *(getattr(row, each) for each in table.key)])
                yield row.of_item, row.of_lesson


def indexed_items(connection: Connection, keys: Collection[str]) -> list[Item]:
    query = f"SELECT {ITEM_COLUMNS} FROM items i JOIN item_vectors ON item_key = key WHERE key = ANY(%s)"
    return [item_of(row) for row in connection.execute(query, [list(keys)], prepare=False)]


def outdate_caches(connection: Connection, id: str, counts: dict[str, int]) -> None:
    """Each process drops its caches when it sees a new receipt. A restore passes over those of this kind."""
    erasure.keep_receipt(connection, id, "migration", "", counts)


def _placeholders(names: Collection[str]) -> sql.Composed:
    return sql.SQL(", ").join([sql.Placeholder()] * len(names))
