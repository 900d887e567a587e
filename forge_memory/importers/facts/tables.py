"""Read facts from CSV, JSON lines or an SQLite table, through a mapping of fields to columns."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.facts import intake
from forge_memory.importers import spellings

IMPORTED_FIELDS = (*intake.FIELDS, "user")

_TIMES = ("at", "valid_from", "valid_until", "expires_at")
_NUMBERS = ("importance", "confidence", "reliability")
# "None" and "n/a" are things that people say, so only a blank leaves these out.
_VERBATIM = ("text", "value")


def rows(path: Path, table: str | None) -> Iterator[Record | Unreadable]:
    if _is_sqlite(path):
        return _sqlite_rows(path, table)
    if table is not None:
        raise InvalidInputError(
            f"{files.name_of(path)} is not an SQLite database, so it has no table {table!r}."
        )
    return files.rows(path)


def columns_for(mapping: Mapping[str, str]) -> dict[str, str]:
    """Each field's column: the one that the mapping names, else the one of its own name. Blank is none."""
    if unknown := sorted(mapping.keys() - set(IMPORTED_FIELDS)):
        raise InvalidInputError(
            f"A fact has no field {unknown[0]!r}. Map FIELD=COLUMN. Known: {', '.join(IMPORTED_FIELDS)}."
        )
    named = {field: next(iter(spellings.fields({column: None}))) for field, column in mapping.items()}
    own = {field: field for field in IMPORTED_FIELDS if field not in named.values()}
    return {field: column for field, column in (own | named).items() if column}


def fields_of(row: Mapping[str, Any], columns: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for field, column in columns.items():
        cell = row.get(column)
        if cell is None or cell == "" or (field not in _VERBATIM and spellings.is_nothing(cell)):
            continue
        if field in _TIMES:
            cell = spellings.moment(cell, column)
        elif field in _NUMBERS:
            cell = spellings.number(cell, column)
        elif field in ("tags", "entities") and isinstance(cell, str):
            cell = _list(cell)
        elif isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        found[field] = cell
    return found


def _list(cell: str) -> Any:
    if cell.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    parts = re.split(r"[;|]" if re.search(r"[;|]", cell) else ",", cell.strip("[] "))
    return [name for part in parts if (name := part.strip(" '\""))]


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\x00"
    return False


def _sqlite_rows(path: Path, table: str | None) -> Iterator[Record | Unreadable]:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            listed = (
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
            )
            names = [name for (name,) in database.execute(listed)]
            chosen = [name for name in names if table is None or name.lower() == table.lower()]
            if len(chosen) != 1:
                raise InvalidInputError(
                    f"Name a table of {path} with --table. It has: {', '.join(names) or 'none'}."
                )
            cursor = database.execute('SELECT * FROM "{}"'.format(chosen[0].replace('"', '""')))
            header = [column[0] for column in cursor.description]
            for number, cells in enumerate(cursor, 1):
                yield Record(number, dict(zip(header, cells, strict=True)))
    except sqlite3.Error as error:
        raise InvalidInputError(f"{path} cannot be read as SQLite: {error}.") from error
