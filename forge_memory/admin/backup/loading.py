"""Load a backup's rows at its own revision, read them back, and only then migrate them to today's."""

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from forge_memory.admin.backup.archives import BackupFile
from forge_memory.core.errors import ForgeMemoryError, InvalidInputError
from forge_memory.postgres import schema, snapshots
from forge_memory.postgres.restoring import Site


def load(site: Site, archive: BackupFile) -> dict[str, int]:
    """The site is empty. Returns the rows of each table."""
    connection = site.connection
    site.move_to(archive.header["schema"])
    tables = snapshots.tables(connection)
    site.empty()  # Of any row that a migration starts a table with.
    counts, sums = Counter[str](), Counter[str]()
    for name, group in itertools.groupby(archive.rows(), key=lambda each: each[0]):
        if name not in tables:
            raise InvalidInputError(f"{archive.path} has the table {name}, which its format has not.")
        for batch in snapshots.batches(row for _, row in group):
            if name not in counts:
                columns = list(json.loads(batch[0]))
                snapshots.require_columns(tables[name], columns)
                tables[name] = replace(tables[name], columns=columns)
            snapshots.insert_json(connection, tables[name], tables[name].columns, f"[{','.join(batch)}]")
            counts[name] += len(batch)
            sums[name] += _sum_of(batch)
    for name, table in tables.items():
        if _sum_of(snapshots.rows(connection, table)) != sums[name]:
            raise ForgeMemoryError(
                f"The table {name} does not read back as the backup has it. Nothing was changed."
            )
    snapshots.finish_restore(connection, archive.header["settings"], str(archive.header["id"]))
    site.move_to(schema.revisions()[-1])
    site.start_anew(archive.header["settings"]["embedder"])
    return dict(counts)


def _sum_of(rows: Iterable[str]) -> int:
    """In any order, since another server may sort text otherwise."""
    return sum(int.from_bytes(hashlib.sha256(row.encode()).digest()) for row in rows)
