"""Bring a skill's group up to date with Postgres. Graphiti is imported only when there is work for it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from neo4j import Session
from neo4j.exceptions import Neo4jError
from tenacity import Retrying, TryAgain, retry_never, wait_fixed

from forge_memory.core.errors import VersionError
from forge_memory.core.names import skill_name
from forge_memory.core.settings import Settings
from forge_memory.graph import group, marker
from forge_memory.graph.connection import graph_session, refuses_the_data, warn_left_out
from forge_memory.graph.facts import sync_facts
from forge_memory.graph.marker import LAYOUT, Marker
from forge_memory.postgres import checking, graph_feed
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.database import Database
from forge_memory.postgres.graph_feed import Erased, FeedLesson, Head
from forge_memory.stack.models.embedding import embedder_for

LESSONS_PER_WRITE = 200
ATTEMPTS_PER_WRITE = 2000
"""Neo4j holds a whole write in memory."""
_SECONDS_BETWEEN_TRIES = 0.05


def sync(
    database: Database, settings: Settings, *, rebuild: bool = False, erased: Erased | None = None
) -> int:
    """Returns how many lessons were written or removed."""
    with database.transaction() as connection:
        # A replica lags, and would take the graph back to before an erasure.
        if checking.is_replica(connection):
            _require_embedder(graph_feed.head(connection), settings)
            return 0
    with graph_session(settings) as session:
        try:
            written = _catch_up(database, settings, session, rebuild, erased)
        except group.DamagedGroupError:
            written = _catch_up(database, settings, session, rebuild=True)
        with as_only_writer(database, all_users=True) as connection:
            sync_facts(session, connection, database.skill)
        return written


def drop_group(settings: Settings, skill: str) -> None:
    with graph_session(settings) as session:
        group.delete(session, skill_name(skill))


def _catch_up(
    database: Database, settings: Settings, session: Session, rebuild: bool, erased: Erased | None = None
) -> int:
    """Each round is one snapshot of Postgres. Each write also moves the marker."""
    skill, written = database.skill, 0
    while True:
        with as_only_writer(database) as connection:
            head, reached = graph_feed.head(connection), marker.read(session, skill)
            _require_embedder(head, settings)
            if rebuild or reached is None or not is_of_this_journal(reached, head, connection):
                reached, rebuild = _start_over(session, skill, head), False
            if reached.position == head.position:
                if reached.dream != head.dream:
                    _follow_renamed_items(session, connection, skill, reached, head)
                return written
            written += _write_batch(session, connection, skill, settings, reached, erased)


@contextlib.contextmanager
def as_only_writer(database: Database, *, all_users: bool = False) -> Iterator[Connection]:
    for attempt in Retrying(retry=retry_never, wait=wait_fixed(_SECONDS_BETWEEN_TRIES)):
        with attempt, database.transaction(all_users=all_users, snapshot=True) as connection:
            if not graph_feed.become_writer(connection, database.skill):
                raise TryAgain
            yield connection


def is_of_this_journal(reached: Marker, head: Head, connection: Connection) -> bool:
    return (
        (reached.instance, reached.embedder, reached.layout) == (head.instance, head.embedder, LAYOUT)
        and reached.position <= head.position
        and reached.position_at == graph_feed.time_of(connection, reached.position)
    )


def _require_embedder(head: Head, settings: Settings) -> None:
    name = embedder_for(settings).name
    if head.embedder not in (None, name):
        raise VersionError(
            f"This skill's vectors are from {head.embedder!r}, but the settings name {name!r}. "
            "Start this program again with the skill's model."
        )


def _start_over(session: Session, skill: str, head: Head) -> Marker:
    from forge_memory.graph import writer

    writer.create_indexes(session)
    group.delete(session, skill)
    start = Marker(instance=head.instance, embedder=head.embedder, dream=head.dream)
    with session.begin_transaction() as transaction:
        writer.write_marker(transaction, skill, start)
    return start


def _write_batch(
    session: Session,
    connection: Connection,
    skill: str,
    settings: Settings,
    reached: Marker,
    erased: Erased | None,
) -> int:
    changed = graph_feed.next_batch(connection, reached.position, LESSONS_PER_WRITE, 5 * ATTEMPTS_PER_WRITE)
    waiting = [graph_feed.lessons(connection, changed, group.positions(session, skill, changed), erased)]
    while waiting:
        batch = waiting.pop()
        position = batch[-1].position
        moved = replace(reached, position=position, position_at=graph_feed.time_of(connection, position))
        if _write(session, connection, skill, settings, batch, reached, moved):
            reached = moved
        else:
            waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
    return len(changed)


def _write(
    session: Session,
    connection: Connection,
    skill: str,
    settings: Settings,
    batch: Sequence[FeedLesson],
    reached: Marker,
    moved: Marker,
) -> bool:
    """False if several lessons are too much together. One that Neo4j refuses alone is left out."""
    from forge_memory.graph import writer

    attempts = sum(len(each.lesson.attempts) for each in batch if each.only is None)
    if attempts > ATTEMPTS_PER_WRITE and len(batch) > 1:
        return False
    try:
        if attempts > ATTEMPTS_PER_WRITE:
            _write_ahead(session, connection, skill, batch[0], reached)
        with session.begin_transaction() as transaction:
            marker.move(transaction, skill, reached, moved)
            writer.replace_lessons(transaction, connection, skill, embedder_for(settings), batch)
    except Neo4jError as error:
        if not refuses_the_data(error):
            raise
        if len(batch) > 1:
            return False
        with session.begin_transaction() as transaction:
            marker.move(transaction, skill, reached, moved)
            group.blank_lesson(transaction, skill, batch[0].lesson.id)
        warn_left_out(f"The lesson {batch[0].lesson.id}", error)
    return True


def _write_ahead(
    session: Session, connection: Connection, skill: str, stored: FeedLesson, reached: Marker
) -> None:
    """Most of a large lesson's evidence, a slice at a time. The write that moves the marker does the rest."""
    from forge_memory.graph import writer

    lesson = stored.lesson
    if (
        not lesson.text
        or len(lesson.attempts) - group.mentions(session, skill, lesson.id) <= ATTEMPTS_PER_WRITE
    ):
        return
    items = sorted(lesson.items)
    step = max(len(items) * ATTEMPTS_PER_WRITE // len(lesson.attempts), 1)
    for start in range(0, len(items), step):
        with session.begin_transaction() as transaction:
            marker.move(transaction, skill, reached, reached)
            writer.add_evidence(transaction, connection, skill, stored, items[start : start + step])


def _follow_renamed_items(
    session: Session, connection: Connection, skill: str, reached: Marker, head: Head
) -> None:
    """A new title leads to a dream, but need not change any lesson."""
    held = group.items(session, skill) if head.renamed_in > reached.dream else []
    renamed = set(graph_feed.items(connection, [item.key for item in held]).values()).difference(held)
    with session.begin_transaction() as transaction:
        marker.move(transaction, skill, reached, replace(reached, dream=head.dream))
        if renamed:
            from forge_memory.graph import writer

            writer.write_items(transaction, skill, renamed)
