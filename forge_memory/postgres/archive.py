"""The past as a dream pass reads it, from inside the pass's transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, LiteralString

from dream.incidents import Tick
from dream.model import Attempt, Item, Lesson, Note
from dream.workings import Workings
from forge_memory.postgres import history, lessons
from forge_memory.postgres.connections import Connection

_TICK = "attempt_id, item_key, target, at, passed, category, approach, errors"


class PostgresArchive:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lessons: dict[str, Lesson] = {}

    def attempts(self, items: Collection[str]) -> Iterable[Attempt]:
        return history.dreamt_on(self._connection, items)

    def attempts_by_id(self, ids: Collection[str]) -> Iterable[Attempt]:
        return history.dreamt_by_id(self._connection, ids)

    def timeline(self) -> Iterable[Tick]:
        return self._ticks(f"SELECT {_TICK} FROM ticks")

    def recent_ticks(self, targets: Collection[str], count: int) -> Iterable[Tick]:
        return self._ticks(
            f"""SELECT recent.* FROM unnest(%s::text[]) wanted, LATERAL (
                    SELECT {_TICK} FROM ticks WHERE target = wanted
                    ORDER BY at DESC, attempt_id COLLATE "C" DESC LIMIT %s) recent""",
            list(targets),
            count,
        )

    def errors_in(self, attempts: Collection[str]) -> Collection[str]:
        query = "SELECT DISTINCT unnest(errors) FROM ticks WHERE attempt_id = ANY(%s)"
        return {error for (error,) in self._rows(query, list(attempts))}

    def last_ticks(self, items: Collection[str], but: Collection[str]) -> Iterable[Tick]:
        return self._ticks(
            f"""SELECT last.* FROM unnest(%s::text[]) wanted, LATERAL (
                    SELECT {_TICK} FROM ticks WHERE item_key = wanted AND attempt_id <> ALL(%s)
                    ORDER BY at DESC, attempt_id COLLATE "C" DESC LIMIT 1) last""",
            list(items),
            list(but),
        )

    def _ticks(self, query: LiteralString, *values: object) -> Iterable[Tick]:
        return (
            Tick(attempt=a, item=i, target=t, at=at, passed=p, category=c, approach=how, errors=tuple(errors))
            for a, i, t, at, p, c, how, errors in self._rows(query, *values)
        )

    def attempts_with(self, keys: Collection[str], items: Collection[str]) -> Iterable[str]:
        query = (
            "SELECT attempt_id FROM ticks WHERE item_key = ANY(%s) AND (keys IS NULL OR keys @> %s::text[])"
        )
        return [id for (id,) in self._rows(query, list(items), list(keys))]

    def items(self, keys: Collection[str]) -> Iterable[tuple[Item, bool]]:
        query = f"""SELECT {history.ITEM_COLUMNS}, (
                        SELECT passed FROM ticks WHERE item_key = i.key AND passed LIMIT 1) AS solved
                    FROM items i WHERE key = ANY(%s)"""
        return [(history.item_of(row), bool(row.solved)) for row in self._rows(query, list(keys))]

    def items_with(self, keys: Collection[str]) -> Iterable[tuple[str, str]]:
        return self._rows("SELECT key, item_key FROM item_keys WHERE key = ANY(%s)", list(keys))

    def keys_of(self, items: Collection[str]) -> Iterable[tuple[str, str]]:
        return self._rows("SELECT key, item_key FROM item_keys WHERE item_key = ANY(%s)", list(items))

    def _rows(self, query: LiteralString, *values: object) -> list[Any]:
        return self._connection.execute(query, values, prepare=False, binary=True).fetchall()

    def workings(self, ids: Collection[str]) -> Mapping[str, Workings]:
        return lessons.workings(self._connection, ids)

    def lessons_with(self, keys: Collection[str]) -> Iterable[Lesson]:
        return self.lessons(lessons.ids_with(self._connection, keys)) if keys else ()

    def filed(self, keys: Collection[str], most: int) -> Mapping[str, Collection[str]]:
        query = """SELECT * FROM unnest(%s::text[]) wanted, LATERAL (
                       SELECT ARRAY(SELECT lesson_id FROM lesson_keys WHERE key = wanted LIMIT %s) AS ids
                       OFFSET 0) found
                   WHERE ids <> '{}'"""
        return dict(self._rows(query, list(keys), most))

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]:
        if missing := {id for id in ids if id not in self._lessons}:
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
