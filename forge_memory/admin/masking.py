"""Mask what a skill already holds. Each step is one transaction, and finds for itself what is left to do."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

from dream.batch import DreamScope
from dream.decide import changes_of
from dream.indexing import item_document, item_terms
from dream.model import Change
from forge_memory.core import inputs
from forge_memory.core.errors import AccessError, UnavailableError
from forge_memory.core.masking import check_patterns
from forge_memory.core.scrubbing import Scrubber
from forge_memory.engine.transaction import DreamTransaction, dream_transaction
from forge_memory.facts.ledger import writing
from forge_memory.facts.masking import masked_entries
from forge_memory.postgres import indexes, lessons, masking
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import log
from forge_memory.stack.local import has_graph

NOT_REACHED = (
    "backups and exports",
    "spools and the hooks' sessions on disk",
    "copies that other skills or programs took",
    "ids, users and tools' names",
    "the databases' logs and unreclaimed disk space",
)
_WHY = "derived again after secrets were masked"


@dataclass(frozen=True, kw_only=True)
class Masking:
    skill: str
    rows: dict[str, int]
    """How many of each table this call changed or, in a dry run, would change."""
    graph: Literal["rebuilt", "behind", "untouched"]
    not_reached: tuple[str, ...] = NOT_REACHED
    dry_run: bool = False


def mask_stored(skill: Skill, *, dry_run: bool = False) -> Masking:
    check_patterns()
    if dry_run:
        with skill.database.transaction(all_users=True, snapshot=True) as connection:
            rows = _mask_tables(connection, dry_run=True)[0]
    else:
        with dream_transaction(skill, erasing=True) as this:
            rows, items, ids = _mask_tables(this.connection, dry_run=False)
            if items or ids:
                _derive_again(this, items, ids)
            if rows.total():
                masking.outdate_caches(this.connection, inputs.id_or_new(None, "E"), rows)
        skill.clear_caches()
    with skill.database.transaction(all_users=True) as connection:
        users = list(log.users(connection))
    rows["fact_log"] = sum(_mask_facts(skill, user, rows, dry_run=dry_run) for user in users)
    graph = _rebuild_graph(skill) if has_graph(skill.settings) and not dry_run else "untouched"
    return Masking(skill=skill.name, rows=dict(rows), graph=graph, dry_run=dry_run)


def _mask_tables(connection: Connection, *, dry_run: bool) -> tuple[Counter[str], set[str], set[str]]:
    """Returns the counts, and the items and the lessons that the changed rows belong to."""
    scrubber, rows = Scrubber(), Counter[str]()
    items: set[str] = set()
    ids: set[str] = set()
    for table in masking.TABLES:
        changed = list(masking.rewrite(connection, table, scrubber, dry_run=dry_run))
        rows[table.name] = len(changed)
        items.update(item for item, _ in changed if item)
        ids.update(id for _, id in changed if id)
    return rows, items, ids


def _derive_again(this: DreamTransaction, items: set[str], ids: set[str]) -> None:
    connection = this.connection
    for item in masking.indexed_items(connection, items):
        indexes.index_item(connection, item.key, this.skill.vector(item_document(item)), item_terms(item))
    items = items.union(*(lesson.items for lesson in lessons.by_id(connection, ids)))
    batch = this.decide(DreamScope(items=items, lessons=ids))
    changes = {change.lesson.id: change for change in changes_of(batch)}
    for lesson in batch.load(ids):
        # It was masked in place, so may seem unchanged. A new version renews its keys, vector and nodes.
        change = changes.get(lesson.id) or Change(what="revised", why=_WHY, lesson=lesson, new_version=True)
        if change.what in ("credited", "linked"):
            change = replace(change, what="revised", why=_WHY)
        changes[lesson.id] = replace(change, new_version=True)
    this.publish("mask", batch, [changes[id] for id in sorted(changes)])


def _mask_facts(skill: Skill, user: str, rows: Counter[str], *, dry_run: bool) -> int:
    with skill.database.transaction(user=user) as connection:
        found = masked_entries(log.whole(connection, user), Scrubber())
    if dry_run or not found:
        return len(found)
    with writing(skill, user) as ledger:
        scrubber = Scrubber()
        found = masked_entries(log.whole(ledger.connection, user), scrubber)
        for thread in {each.thread for each in found.values()}:
            ledger.rewrite(thread, [found.get(each.id, each) for each in ledger.entries(thread)])
        if not user:  # Only the skill's own facts can be published.
            published = masking.rewrite(ledger.connection, masking.PUBLICATIONS, scrubber, dry_run=False)
            rows["publications"] += len(list(published))
    return len(found)


def _rebuild_graph(skill: Skill) -> Literal["rebuilt", "behind"]:
    """Even if nothing was masked: an earlier call may have been stopped just before this."""
    from forge_memory.graph.sync import sync

    try:
        sync(skill.database, skill.settings, rebuild=True)
    except (UnavailableError, AccessError):
        return "behind"
    return "rebuilt"
