"""Write a whole skill as JSON lines, and restore one from them."""

import contextlib
import gzip
import hashlib
import itertools
import json
import sys
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from forge_memory.core.errors import ConflictError, InvalidInputError, VersionError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record, Unreadable
from forge_memory.postgres import schema, snapshots
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.stack.local import postgres_url

FORMAT = "forge-memory-export"
VERSION = 1


def is_header(record: Mapping[str, Any]) -> bool:
    return record.get("format") == FORMAT


def export(skill: Skill, path: Path) -> dict[str, int]:
    """One snapshot of every user's rows. Returns the rows of each table."""
    with _written(path) as file, snapshots.reading(postgres_url(skill.settings), skill.name) as connection:
        return write(connection, skill.name, file)


def write(
    connection: Connection, skill: str, file: IO[bytes] | gzip.GzipFile, **more: object
) -> dict[str, int]:
    """`more` goes into the header."""
    checksum, counts = hashlib.sha256(), {}

    def put(line: str) -> None:
        encoded = f"{line}\n".encode()
        checksum.update(encoded)
        file.write(encoded)

    header = {
        "format": FORMAT,
        "version": VERSION,
        "id": str(uuid.uuid4()),
        "skill": skill,
        "at": snapshots.now(connection).isoformat(),
        "schema": snapshots.revision(connection),
        "settings": snapshots.settings(connection),
    }
    put(json.dumps(header | more))
    for table in snapshots.tables(connection).values():
        counts[table.name] = 0
        for row in snapshots.rows(connection, table):
            put(f'{{"table":{json.dumps(table.name)},"row":{row}}}')
            counts[table.name] += 1
    put(json.dumps({"end": True, "rows": counts, "sha256": checksum.hexdigest()}))
    return counts


def require_known(name: str, header: Mapping[str, Any]) -> None:
    if not is_header(header) or not isinstance(header.get("settings"), dict):
        raise InvalidInputError(f"{name} does not start with the header of an export.")
    if str(header.get("version")) != str(VERSION) or header.get("schema") not in schema.revisions():
        raise VersionError(
            f"{name} has format {header.get('version')} and schema {header.get('schema')}. This reads "
            f"format {VERSION}, up to schema {schema.revisions()[-1]}. Upgrade Forge Memory."
        )


@contextlib.contextmanager
def _written(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Only the owner can read the file, and it takes its name only once it is whole."""
    if path == files.STDIN:
        yield sys.stdout.buffer
        return
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".export-") as folder:
            partial = Path(folder) / path.name
            partial.touch(mode=0o600)
            with gzip.open(partial, "wb", 3) if path.suffix == ".gz" else partial.open("wb") as file:
                yield file
            partial.replace(path.resolve())
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror or error}.") from error


def restore(
    open_skill: Callable[[], Skill], name: str, records: Iterator[Record | Unreadable]
) -> tuple[dict[str, int], dict[str, int]]:
    """All of it or none. Returns the skill's attempts by outcome, and the rows added to each table."""
    header = _object(name, next(records))
    require_known(name, header)
    if "backup" in header:
        raise InvalidInputError(
            f"{name} is a backup. Use `forge-memory restore`, which erases again what was erased since."
        )
    skill = open_skill()
    with skill.database.transaction(all_users=True) as connection:
        tables = snapshots.lock_tables(connection)
        if snapshots.restored_from(connection) == str(header.get("id")):
            return snapshots.outcomes(connection), {}
        if not snapshots.is_empty(connection, tables):
            raise ConflictError(
                f"The skill {skill.name!r} is not empty. Restore the export under a new name."
            )
        ours, theirs = snapshots.settings(connection)["embedder"], header["settings"].get("embedder")
        if ours != theirs:
            raise VersionError(
                f"The export's vectors are from {theirs!r}, but the settings name {ours!r}. "
                "Set FORGE_MEMORY_EMBEDDER_URL and _MODEL as they were."
            )
        added = _load(connection, tables, name, records)
        snapshots.finish_restore(connection, header["settings"], str(header.get("id")))
        outcomes = snapshots.outcomes(connection)
    skill.clear_caches()
    return outcomes, added


def _load(
    connection: Connection,
    tables: Mapping[str, snapshots.Table],
    name: str,
    records: Iterator[Record | Unreadable],
) -> dict[str, int]:
    counts: Counter[str] = Counter()
    stated = None
    lines = ((record.line, _object(name, record)) for record in records)
    for table, group in itertools.groupby(lines, key=lambda each: each[1].get("table")):
        for numbered in snapshots.batches(group):
            line, batch = numbered[0][0], [record for _, record in numbered]
            if (
                stated is None
                and table is None
                and len(batch) == 1
                and isinstance(batch[0].get("rows"), dict)
            ):
                stated = batch[0]["rows"]
                continue
            rows = [each["row"] for each in batch if isinstance(each.get("row"), dict)]
            try:
                if stated is not None or str(table) not in tables or len(rows) != len(batch):
                    raise InvalidInputError("it is not a row of a known table")
                snapshots.insert(connection, tables[str(table)], rows)
            except InvalidInputError as error:
                raise InvalidInputError(
                    f"{name}, from line {line}: {error}. Nothing was restored."
                ) from error
            counts[str(table)] += len(rows)
    if stated is None or {table: count for table, count in stated.items() if count} != counts:
        raise InvalidInputError(f"{name} is cut short, or has lost or gained rows. Nothing was restored.")
    return dict(counts)


def _object(name: str, record: Record | Unreadable) -> dict[str, Any]:
    try:
        return files.object_in(record)
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}, line {record.line}: {error}. Nothing was restored.") from error
