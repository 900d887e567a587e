"""Replace a skill's vectors a batch at a time. `skill.reembedding` says how far each table has come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from dream.indexing import item_document, lesson_document
from forge_memory.core.errors import ConflictError
from forge_memory.core.fact_records import document
from forge_memory.core.vectors import Vectors
from forge_memory.postgres import lessons
from forge_memory.postgres.connections import Connection, one
from forge_memory.postgres.facts.projection import FACT
from forge_memory.postgres.history import ITEM_COLUMNS, item_of

_OVERTAKEN = "Another `forge-memory reembed` has taken this skill over. Let that one finish."


@dataclass(frozen=True, kw_only=True)
class Kind:
    """One table of vectors. `after` reads the rows beyond a `place`, and `update` writes at one."""

    name: str
    start: list[str]
    count: LiteralString
    after: LiteralString
    update: LiteralString
    document: Callable[[Any], str]


def _lesson_document(row: Any) -> str:
    lesson = lessons.decode(row.body)
    return lesson_document(lesson.text, lesson.procedure)


KINDS = (
    Kind(
        name="items",
        start=[""],
        count="SELECT count(*) FROM item_vectors WHERE item_key > %s",
        after=f"""SELECT ARRAY[item_key] AS place, {ITEM_COLUMNS}
                  FROM item_vectors JOIN items i ON i.key = item_key WHERE item_key > %s ORDER BY item_key""",
        update="UPDATE item_vectors SET embedding = %b WHERE item_key = %s",
        document=lambda row: item_document(item_of(row)),
    ),
    Kind(
        name="lessons",
        start=[""],
        count="SELECT count(*) FROM lesson_vectors WHERE lesson_id > %s",
        after="""SELECT ARRAY[lesson_id] AS place, body::text FROM lesson_vectors
                 JOIN lessons ON id = lesson_id WHERE lesson_id > %s ORDER BY lesson_id""",
        update="UPDATE lesson_vectors SET embedding = %b WHERE lesson_id = %s",
        document=_lesson_document,
    ),
    Kind(
        name="facts",
        start=["", ""],
        count="SELECT count(*) FROM facts WHERE embedding IS NOT NULL AND (user_id, id) > (%s, %s)",
        after="""SELECT ARRAY[user_id, id] AS place, body::text FROM facts
                 WHERE embedding IS NOT NULL AND (user_id, id) > (%s, %s) ORDER BY user_id, id""",
        update="UPDATE facts SET embedding = %b WHERE user_id = %s AND id = %s",
        document=lambda row: document(FACT.validate_json(row.body)),
    ),
)


def unfinished(model: str) -> str:
    """Stands for the skill's embedder meanwhile. No client's matches it, so each is refused."""
    return f"an unfinished change to {model}"


def left(connection: Connection, model: str) -> dict[str, int]:
    """How many vectors of each kind are not yet this model's."""
    state = one(connection, "SELECT embedder, reembedding FROM skill")
    if state.embedder in (None, model):
        return {kind.name: 0 for kind in KINDS}
    places = (state.embedder == unfinished(model) and state.reembedding) or {}
    return {kind.name: one(connection, kind.count, places.get(kind.name, kind.start))[0] for kind in KINDS}


def begin(connection: Connection, model: str) -> None:
    """Wait for those who may be writing the old model's vectors, and shut later ones out."""
    connection.execute("LOCK TABLE journal, item_vectors, lesson_vectors, facts IN SHARE ROW EXCLUSIVE MODE")
    connection.execute(
        """UPDATE skill SET embedder = %(unfinished)s, reembedding = '{}'
           WHERE embedder NOT IN (%(unfinished)s, %(model)s)""",
        {"unfinished": unfinished(model), "model": model},
    )


def advance(
    connection: Connection, model: str, kind: Kind, embed: Callable[[Sequence[str]], Vectors], size: int
) -> int:
    """Replace the next vectors, and move the kind's place past them. Returns how many there were."""
    places = _places(connection, model)
    rows = _after(connection, kind, places, size)
    if rows:
        vectors = embed([kind.document(row) for row in rows])
        connection.cursor().executemany(
            kind.update, [(vector, *row.place) for vector, row in zip(vectors, rows, strict=True)]
        )
        connection.execute("UPDATE skill SET reembedding = %s", [Jsonb(places | {kind.name: rows[-1].place})])
    return len(rows)


def finish(connection: Connection, model: str) -> None:
    places = _places(connection, model)
    if any(_after(connection, kind, places, 1) for kind in KINDS):
        raise ConflictError(_OVERTAKEN)
    connection.execute("UPDATE skill SET embedder = %s, reembedding = '{}'", [model])
    # Every process drops the facts' vectors that it holds.
    connection.execute("UPDATE fact_users SET epoch = gen_random_uuid()")


def _places(connection: Connection, model: str) -> dict[str, list[str]]:
    """Also locks the skill's row, so that no other change begins or ends during this transaction."""
    state = one(connection, "SELECT embedder, reembedding FROM skill FOR UPDATE")
    if state.embedder != unfinished(model):
        raise ConflictError(_OVERTAKEN)
    return state.reembedding or {}


def _after(connection: Connection, kind: Kind, places: dict[str, list[str]], size: int) -> list[Any]:
    place = places.get(kind.name, kind.start)
    return connection.execute(kind.after + " LIMIT %s", [*place, size], prepare=False).fetchall()
