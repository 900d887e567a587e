"""Compare a group, property by property, with what a rebuild would write."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from neo4j import Session

from forge_memory.core.differences import Difference, Report, unequal
from forge_memory.core.settings import Settings
from forge_memory.graph import elements, facts, marker, writer
from forge_memory.graph.connection import graph_session
from forge_memory.graph.elements import VECTORS, Element
from forge_memory.graph.fact_shape import subgraph_of_facts
from forge_memory.graph.ids import error_uuid, lesson_uuid, skill_uuid
from forge_memory.graph.marker import Marker
from forge_memory.graph.sync import LESSONS_PER_WRITE, as_only_writer, is_of_this_journal
from forge_memory.postgres import graph_feed
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import Database
from forge_memory.postgres.facts import projection

# Postgres keeps no vector of a past version, so any will do.
_ANY_VECTOR = [1.0]


def compare(database: Database, settings: Settings, report: Report) -> None:
    """Adds to the report. The graph's writers wait meanwhile; runs and passes do not."""
    with (
        graph_session(settings, read_only=True) as session,
        as_only_writer(database, all_users=True) as connection,
    ):
        skill, head = database.skill, graph_feed.head(connection)
        reached = marker.read(session, skill)
        if reached is not None and is_of_this_journal(reached, head, connection):
            _Comparison(session, connection, report, reached, head).run()
        elif reached is not None and reached.instance == head.instance and reached.position > head.position:
            what = "it is ahead of the journal: Postgres has lost dreams, or was put back to an earlier time"
            report.damage.append(Difference("graph", skill, what))
        elif reached is not None:
            report.lag.append(Difference("graph", skill, "it was made from another journal, model or layout"))
        elif (
            head.position or _has_connected_facts(connection, skill) or any(elements.outlines(session, skill))
        ):
            report.lag.append(Difference("graph", skill, "it has not been built, or was deleted"))


def _has_connected_facts(connection: Connection, skill: str) -> bool:
    return any(projection.connected(connection, user) for user in facts.marks(connection, skill).values())


class _Comparison:
    def __init__(
        self, session: Session, connection: Connection, report: Report, reached: Marker, head: graph_feed.Head
    ) -> None:
        self._session, self._connection, self._report = session, connection, report
        self._skill, self._reached = report.skill, reached
        self._behind = graph_feed.changed_after(connection, reached.position)
        self._unsettled = {uuid(self._skill, id) for id in self._behind for uuid in (lesson_uuid, error_uuid)}
        self._is_current = reached.dream == head.dream and not self._behind
        self._pending = graph_feed.pending_items(connection)
        self._marks = facts.marks(connection, self._skill)
        moved = facts.held_marks(session, self._skill) ^ self._marks.keys()
        self._moved_owners = {mark.split()[0] for mark in moved}
        self._expected = {skill_uuid(self._skill)}

    def run(self) -> None:
        self._report.lag += (Difference("graph", id, "its last change is yet to come") for id in self._behind)
        self._compare_lessons()
        for user in self._marks.values():
            connected = projection.connected(self._connection, user)
            owner = facts.owner_of(self._skill, user)
            subgraph = subgraph_of_facts(self._skill, owner, connected)
            self._compare(elements.intended(subgraph), has_moved=owner in self._moved_owners)
        self._find_strays()
        self._report.compared["nodes and edges"] = len(self._expected)

    def _compare_lessons(self) -> None:
        ids = graph_feed.changed_after(self._connection, 0)
        ids = ids[: len(ids) - len(self._behind)]
        for start in range(0, len(ids), LESSONS_PER_WRITE):
            batch = graph_feed.lessons(self._connection, ids[start : start + LESSONS_PER_WRITE])
            subgraph = writer.subgraph_of(
                self._connection, self._skill, batch, lambda past: dict.fromkeys(past.values(), _ANY_VECTOR)
            )
            wanted = [each for each in elements.intended(subgraph) if not self._is_unsettled(each)]
            self._compare(wanted)

    def _compare(self, wanted: Sequence[Element], *, has_moved: bool = False) -> None:
        fresh = {each.uuid: each for each in wanted if each.uuid not in self._expected}
        self._expected.update(fresh)
        found = defaultdict(list)
        for each in elements.held(self._session, fresh) if fresh else ():
            found[each.uuid].append(each)
        for uuid, each in fresh.items():
            # An item's new title reaches the graph with the dream that reads it.
            if found[uuid] and each.properties.get("key") in self._pending:
                continue
            if what := _fault(each, found[uuid]):
                self._note(each, what, is_lag=has_moved or ("Item" in each.kind and not self._is_current))

    def _find_strays(self) -> None:
        for each in elements.outlines(self._session, self._skill):
            if each.uuid in self._expected or self._is_unsettled(each):
                continue
            # Until a lesson's change arrives, what only that lesson pointed to is still there.
            if self._behind and each.kind & {"Episodic", "Item", "Environment", "Operation", "MENTIONS"}:
                continue
            is_lag = each.properties.get("owner") in self._moved_owners
            self._note(each, "Postgres gives no such thing", is_lag=is_lag)

    def _is_unsettled(self, element: Element) -> bool:
        return not self._unsettled.isdisjoint((element.uuid, *element.ends))

    def _note(self, element: Element, what: str, *, is_lag: bool) -> None:
        (self._report.lag if is_lag else self._report.damage).append(Difference("graph", element.title, what))


def _fault(wanted: Element, found: Sequence[Element]) -> str | None:
    if len(found) != 1:
        return f"it is there {len(found)} times" if found else "it is missing"
    ours, theirs = (
        {**each.properties, "(kind)": each.kind, "(ends)": each.ends} for each in (wanted, *found)
    )
    for name in VECTORS:
        if name in ours and name in theirs and _is_alike(ours[name], theirs[name]):
            del ours[name], theirs[name]
    fields = unequal(ours, theirs)
    return f"it differs in: {fields}" if fields else None


def _is_alike(wanted: list[float], found: object) -> bool:
    """Neo4j keeps a vector in single precision."""
    if not isinstance(found, list) or not all(isinstance(each, float) for each in found):
        return False
    return wanted == _ANY_VECTOR or (len(wanted) == len(found) and np.allclose(wanted, found, atol=1e-4))
