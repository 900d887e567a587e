"""Derive each user's facts again from the log, and compare them with those that are stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from forge_memory.admin.health.vectors import Embed, Stored, wrong_vectors
from forge_memory.core.differences import Difference, unequal
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact, document
from forge_memory.facts.beliefs.decay import is_live
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.matching.filing import keys_of
from forge_memory.facts.search.packing import pack
from forge_memory.postgres import checking
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.facts import log, projection


def check_facts(connection: Connection, embed: Embed | None, seen: Counter[str]) -> Iterator[Difference]:
    now = log.stamp(connection, "").now
    for user, (_, version) in log.users(connection).items():
        threads: dict[str, list[Entry]] = defaultdict(list)
        broken = set()
        for row in checking.fact_log_rows(connection, user):
            if (entry := _entry(row)) is None:
                broken.add(row.thread)
                yield Difference("fact log", _named(user, row.id), "the entry cannot be read")
                continue
            threads[entry.thread].append(entry)
            if entry.position > version:
                yield Difference("fact", _named(user, row.id), "it lies beyond its user's version")
        derived = {
            fact.id: fact
            for thread, entries in threads.items()
            if thread not in broken
            for fact in derive(entries, user or None)
        }
        seen["facts"] += len(derived)
        for rows in checking.fact_rows(connection, user):
            vectors = []
            for row in (row for row in rows if row.thread not in broken):
                fact = derived.pop(row.id, None)
                if what := _fault(row, fact, version, now):
                    yield Difference("fact", _named(user, row.id), what)
                elif fact and row.vector:
                    vectors.append(Stored(_named(user, row.id), document(fact), row.vector))
            yield from wrong_vectors("fact", vectors, embed)
        for id in derived:
            yield Difference("fact", _named(user, id), "the log has it, and the projection does not")


def _entry(row: Any) -> Entry | None:
    try:
        entry = log.ENTRY.validate_json(row.body)
    except ValueError:
        return None
    return entry if (entry.id, entry.position, entry.thread, entry.op) == row[:4] else None


def _fault(row: Any, fact: Fact | None, version: int, now: datetime) -> str | None:
    if fact is None:
        return "the log has no such fact"
    try:
        stored = projection.FACT.validate_json(row.body)
    except ValueError:
        return "its row cannot be read"
    if stored != fact:
        return f"it differs from what the log gives in: {unequal(asdict(stored), asdict(fact))}"
    if (row.thread, row.waiting, row.filed) != (fact.thread, projection.waits(fact), keys_of(fact)):
        return "it is filed wrongly"
    if row.version > version:
        return "it lies beyond its user's version"
    vector = None if row.vector is None else np.array(row.vector, "f4")
    if row.packed is not None and row.packed != pack(fact, row.filed, vector, row.version):
        return "what search reads of it is out of date"
    # One that has lapsed keeps its vector until upkeep comes by.
    return "its vector is missing" if row.vector is None and is_live(fact, now) else None


def _named(user: str, id: str) -> str:
    return f"{id} of {user}" if user else id
