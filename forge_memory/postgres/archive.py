"""The past as a dream pass reads it, from inside the pass's transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from dream.incidents import Tick
from dream.model import Attempt, Lesson, Note
from forge_memory.postgres import history, lessons
from forge_memory.postgres.connections import Connection


class PostgresArchive:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lessons: dict[str, Lesson] = {}

    def attempts(self, items: Collection[str]) -> Iterable[Attempt]:
        return history.dreamt_on(self._connection, items)

    def timeline(self) -> Iterable[Tick]:
        rows = self._connection.execute(
            "SELECT attempt_id, item_key, target, at, passed, category, approach, errors FROM ticks",
            binary=True,
        )
        return (
            Tick(attempt=a, item=i, target=t, at=at, passed=p, category=c, approach=how, errors=tuple(errors))
            for a, i, t, at, p, c, how, errors in rows
        )

    def items_with(self, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        query = "SELECT key, item_key FROM item_keys WHERE key = ANY(%s)"
        return self._connection.execute(query, [list(keys)], prepare=False).fetchall()

    def lessons_with(self, keys: Collection[str], crowd: int | None = None) -> Iterable[Lesson]:
        return self.lessons(lessons.ids_with(self._connection, keys, crowd))

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]:
        missing = set(ids) - self._lessons.keys()
        self._lessons.update((lesson.id, lesson) for lesson in lessons.by_id(self._connection, missing))
        return [self._lessons[id] for id in sorted(ids) if id in self._lessons]

    def notes(self, lessons: Collection[str]) -> Iterable[Note]:
        rows = self._connection.execute(
            f"""SELECT id, kind, lesson_id AS lesson, text, at, procedure, environment, basis,
                       item_key AS item
                FROM notes WHERE lesson_id = ANY(%s) AND {history.DREAMT}""",
            [list(lessons)],
        )
        return [Note(**row._asdict() | {"procedure": tuple(row.procedure)}) for row in rows]

    def holds(self) -> Mapping[str, Collection[str]]:
        holds: dict[str, set[str]] = defaultdict(set)
        for lesson, what in self._connection.execute(
            """SELECT lesson_id, what FROM journal JOIN dreams d ON d.id = dream_id
               WHERE d.held AND what IN ('created', 'superseded')"""
        ):
            holds[lesson].add(what)
        return holds
