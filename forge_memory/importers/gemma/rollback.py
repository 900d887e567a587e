"""Remove what one migration added, and derive again the lessons that rested on it."""

from collections.abc import Mapping
from typing import Any

from dream.model import digest
from forge_memory.core.errors import ConflictError, InvalidInputError, NotFoundError
from forge_memory.engine.dreaming import update_graph
from forge_memory.engine.forgetting import erase
from forge_memory.engine.transaction import dream_transaction
from forge_memory.importers.gemma.source import migration_id
from forge_memory.postgres import erasure, migrated
from forge_memory.postgres.context import Skill


def roll_back(skill: Skill, id: str | None, sums: Mapping[str, str], *, dry_run: bool) -> dict[str, Any]:
    """The migration is named by its id or by its files, or else is the only one."""
    with dream_transaction(skill, erasing=True) as this:
        connection = this.connection
        id = _chosen(migrated.listing(connection), id, sums)
        if later := migrated.resting_on(connection, id):
            raise ConflictError(f"The migration {later[0]} added to the runs of {id}. Roll it back first.")
        before, was_dreamt = migrated.row_counts(connection), migrated.has_dreams(connection)
        receipt = erase(this, migrated.detach(connection, id))
        migrated.finish_removal(connection, id, keep_dreams=was_dreamt)
        after = migrated.row_counts(connection)
        removed = {table: before[table] - after[table] for table in before}
        if dry_run:
            connection.rollback()
        elif was_dreamt:
            erasure.keep_receipt(connection, receipt.id, "migration", digest(id), removed)
    if was_dreamt and not dry_run:
        skill.clear_caches()
        update_graph(skill)
    return {
        "id": id,
        "dry_run": dry_run,
        "removed": removed,
        "lessons_forgotten": len(receipt.lessons_forgotten),
        "lessons_rederived": len(receipt.lessons_rederived),
    }


def _chosen(known: Mapping[str, Mapping[str, str]], id: str | None, sums: Mapping[str, str]) -> str:
    if id or sums:
        wanted = id or migration_id(sums)
        # Files that have changed since are still known by their paths.
        by_path = [each for each, sources in known.items() if not id and sources.keys() & sums.keys()]
        found = [wanted] if wanted in known else by_path
    else:
        found = list(known)
    if not found:
        others = f" There are: {', '.join(known)}." if known else ""
        raise NotFoundError(f"This skill has no such migration.{others}")
    if len(found) > 1:
        raise InvalidInputError(f"Name the migration with --id. Oldest first: {', '.join(found)}.")
    return found[0]
