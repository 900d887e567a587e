"""Read gemma-forge's SQLite files through copies: opening one can change it."""

import contextlib
import json
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.decoding import to_text
from forge_memory.core.errors import InvalidInputError
from forge_memory.importers import spellings
from forge_memory.importers.gemma import evidence
from forge_memory.importers.gemma.evidence import words
from forge_memory.stack.download import sha256_of

# Each table's column that names the run, its time, and the columns that say which row it is.
TABLES = {
    "runs": ("id", "started_at", ("id",)),
    "work_items": ("run_id", None, ("item_id",)),
    "attempts": ("run_id", "created_at", ("item_id", "attempt_num", "banned_pattern")),
    "lessons": ("source_run_id", "created_at", ("category", "lesson")),
}


@dataclass(frozen=True, kw_only=True)
class SqliteRow:
    table: str
    file: str
    number: int
    values: dict[str, Any]
    """All columns but an integer id, which means nothing outside its file."""
    at: datetime | None
    fault: str | None
    id: str
    key: str

    def text(self, column: str) -> str:
        return words(self.values.get(column))

    @property
    def rule(self) -> str | None:
        rule = evidence.rule_id(self.values.get("source_item_id" if self.table == "lessons" else "item_id"))
        return None if rule == evidence.BAN_ITEM else rule


@dataclass(kw_only=True)
class StoredRun:
    """All rows of one run, from every file. Equal rows are there once; rows that differ are all there."""

    rows: list[SqliteRow] = field(default_factory=list)
    duplicates: int = 0
    conflicts: int = 0

    def of(self, table: str) -> list[SqliteRow]:
        """The readable rows; of those in conflict, the one from the file named last."""
        return list({row.key: row for row in self.rows if row.table == table and not row.fault}.values())


def parts_of(path: Path) -> list[Path]:
    """A killed run may exist only in the write-ahead log."""
    beside = (Path(f"{path.resolve()}{suffix}") for suffix in ("-wal", "-journal"))
    return [path.resolve(), *(each for each in beside if each.exists())]


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.name = str(path)
        scratch.mkdir()
        try:
            copies = {part: Path(shutil.copyfile(part, scratch / part.name)) for part in parts_of(path)}
            changed = any(sha256_of(part) != sha256_of(copy) for part, copy in copies.items())
        except OSError as error:
            raise InvalidInputError(f"{path} cannot be copied: {error.strerror or error}.") from error
        if changed:
            raise InvalidInputError(f"{path} changed while it was read. Stop the harness, and try again.")
        self._connection = sqlite3.connect(copies[path.resolve()])
        self._connection.text_factory = to_text
        with self._translated():
            self.counts = {
                table: self._connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
                for table in TABLES
            }
            self._connection.execute("PRAGMA synchronous = OFF")
            for table, (run, _, _) in TABLES.items():
                self._connection.execute(f"CREATE INDEX forge_memory_{table} ON {table} ({run})")

    def close(self) -> None:
        self._connection.close()

    def run_ids(self) -> set[Any]:
        """Foreign keys were not enforced, so rows may name a run that is not there, or none."""
        query = " UNION ".join(f"SELECT {run} FROM {table}" for table, (run, _, _) in TABLES.items())
        with self._translated():
            return {id for (id,) in self._connection.execute(query)}

    def rows(self, table: str, run: object) -> Iterator[SqliteRow]:
        seen: Counter[str] = Counter()
        with self._translated():
            cursor = self._connection.execute(
                f"SELECT rowid, * FROM {table} WHERE {TABLES[table][0]} IS ? ORDER BY rowid", [run]
            )
            names = [column[0] for column in cursor.description[1:]]
            for number, *cells in cursor:
                values = {name: _decoded(name, cell) for name, cell in zip(names, cells, strict=True)}
                if table != "runs":
                    values.pop("id", None)
                content, key = digest(table, values), digest(table, [values.get(c) for c in TABLES[table][2]])
                seen.update([content, key])
                at, fault = _checked(table, values)
                yield SqliteRow(
                    table=table,
                    file=self.name,
                    number=number,
                    values=values,
                    at=at,
                    fault=fault,
                    id=digest(content, seen[content]),
                    key=digest(key, seen[key]),
                )

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = " `sqlite3 FILE .recover` may save its rows." if "malformed" in str(error) else ""
            raise InvalidInputError(
                f"{self.name} cannot be read as a gemma-forge database: {error}.{advice}"
            ) from error


def read_run(databases: Sequence[SqliteFile], run: object, tables: Sequence[str] = (*TABLES,)) -> StoredRun:
    stored = StoredRun()
    ids, keys = set(), set()
    for row in (row for table in tables for database in databases for row in database.rows(table, run)):
        if row.id in ids:
            stored.duplicates += 1
            continue
        stored.conflicts += row.key in keys
        ids.add(row.id)
        keys.add(row.key)
        stored.rows.append(row)
    return stored


def _decoded(column: str, cell: object) -> object:
    if isinstance(cell, bytes):
        cell = words(cell)
    if column in ("config", "summary") and isinstance(cell, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _checked(table: str, values: dict[str, Any]) -> tuple[datetime | None, str | None]:
    """The row's time, and why it cannot be used, if it cannot."""
    run, time, _ = TABLES[table]
    try:
        at = spellings.moment(values.get(time), time) if time else None
        if table == "attempts":
            spellings.boolean(values.get("eval_passed"), "eval_passed")
    except InvalidInputError as error:
        return None, str(error)
    needed = {"runs": [run], "lessons": []}.get(table, [run, "item_id"])
    if missing := [column for column in needed if not evidence.rule_id(values.get(column))]:
        return at, f"{missing[0]} is empty or too long"
    if table == "attempts" and not words(values.get("attempt_num")).isdecimal():
        return at, f"attempt_num is not a whole number: {words(values.get('attempt_num'))[:40]!r}"
    if table == "lessons" and not evidence.tidy(words(values.get("lesson"))):
        return at, "the lesson is empty"
    return at, None
