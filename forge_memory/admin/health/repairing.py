"""Derive again what `verify` finds damaged in Postgres, and rebuild the graph."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

from dream.batch import DreamScope
from dream.decide import changes_of
from dream.indexing import item_document, item_terms
from dream.model import KEYS_VERSION, Change, Example, Lesson
from forge_memory.admin.health.lessons import readable
from forge_memory.admin.health.verifying import verify
from forge_memory.core.differences import LOST, Difference
from forge_memory.engine.transaction import DreamTransaction, dream_transaction
from forge_memory.facts import upkeep
from forge_memory.postgres import checking, indexes
from forge_memory.postgres.context import Skill
from forge_memory.postgres.history import item_of
from forge_memory.stack.local import has_graph

_WHY = "derived again by a repair"


def repair(skill: Skill, *, graph: bool = True, vectors: bool = False) -> list[Difference]:
    """Returns what was mended in Postgres. History is only added to."""
    found = verify(skill, graph=False, vectors=vectors).damage
    parts = {each.part for each in found}
    if parts & {"lesson", "item", "evidence", "index"}:
        with dream_transaction(skill) as this:
            checking.queue_again(this.connection)
            checking.refill_supersessions(this.connection)
            items = {each.subject for each in found if each.part == "item"}
            _index_items(this, items)
            _derive_lessons(this, {each.subject for each in found if each.part == "lesson"}, items)
            checking.delete_strays(this.connection)
        skill.clear_caches()
    # Without the whole log, the projection may be the only copy of a fact.
    if "fact log" in parts:
        found = [each for each in found if each.part != "fact"]
    elif "fact" in parts:
        with skill.database.transaction(all_users=True) as connection:
            checking.raise_fact_versions(connection)
        upkeep.rebuild(skill)
    if graph and has_graph(skill.settings) and "fact log" not in parts:
        from forge_memory.graph.sync import sync

        sync(skill.database, skill.settings, rebuild=True)
    return [each for each in found if each.part not in LOST]


def _index_items(this: DreamTransaction, keys: Collection[str]) -> None:
    items = [item_of(row) for rows in checking.item_rows(this.connection) for row in rows if row.key in keys]
    for item in items:
        indexes.index_item(
            this.connection, item.key, this.skill.vector(item_document(item)), item_terms(item)
        )


def _derive_lessons(this: DreamTransaction, ids: set[str], items: set[str]) -> None:
    if not (ids or items):
        return
    connection = this.connection
    items = items.union(checking.items_behind(connection, ids))
    checking.delete_unreadable_evidence(connection, ids)
    before = [
        _best_known(row, lesson, this.at)
        for rows in checking.lesson_rows(connection, ids)
        for row, lesson in readable(connection, rows)
    ]
    items = items.union(*(lesson.items for lesson in before))
    for lesson in before:
        checking.stand_in(connection, lesson)
    # A pass finds a lesson by its keys, which may be what was damaged.
    indexes.refile(connection, "lesson_keys", {lesson.id: {lesson.id} for lesson in before})
    batch = this.decide(DreamScope(items=items, lessons=ids))
    changes = {change.lesson.id: change for change in changes_of(batch)}
    for lesson in batch.load(ids):
        # A new version writes its keys and its vector again, and tells every cache.
        change = changes.get(lesson.id) or Change(what="revised", why=_WHY, lesson=lesson, new_version=True)
        if change.what in ("credited", "linked", "revised"):
            change = replace(change, what="revised", why=_WHY)
        changes[lesson.id] = replace(change, new_version=True)
    this.publish("repair", batch, [changes[id] for id in sorted(changes)])


def _best_known(row: Any, lesson: Lesson | None, now: datetime) -> Lesson:
    """The stored lesson if it says what the journal says, else as much as the journal knows of it."""
    entry = row.entry
    if entry is None:
        return lesson or Lesson(id=row.id, kind="procedure", since=now, state="withdrawn")
    journalled = entry["text"], tuple(entry["procedure"]), entry["state"], entry["user_id"]
    if lesson and (lesson.text, lesson.procedure, lesson.state, lesson.user) == journalled:
        return lesson
    text, procedure, state, user = journalled
    example = Example(item=None, attempt=None, environment="{}", text=text, procedure=procedure)
    since = datetime.fromisoformat(entry["valid_at"])
    known = lesson or Lesson(id=row.id, kind=row.kind or "procedure", since=since, reasoning=KEYS_VERSION)
    return replace(known, state=state, user=user, examples=(example,) if text else ())
