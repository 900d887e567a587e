"""What a skill offers to the others. They read it through a function, and have no right to its schema."""

from collections.abc import Collection, Sequence

from forge_memory.core.fact_records import Publication
from forge_memory.postgres.connections import Connection


def offer(connection: Connection, publication: Publication) -> None:
    connection.execute(
        """INSERT INTO publications (id, kind, text, procedure, confidence, at)
           VALUES (%(id)s, %(kind)s, %(text)s, %(procedure)s, %(confidence)s, %(at)s)
           ON CONFLICT (id) DO UPDATE SET kind = excluded.kind, text = excluded.text,
               procedure = excluded.procedure, confidence = excluded.confidence, at = excluded.at""",
        vars(publication),
    )


def withdraw(connection: Connection, ids: Collection[str]) -> int:
    return connection.execute("DELETE FROM publications WHERE id = ANY(%s)", [list(ids)]).rowcount


def read(connection: Connection, skills: Sequence[str] | None) -> list[Publication]:
    """None is every skill."""
    rows = connection.execute("SELECT * FROM published_by(%s) ORDER BY at DESC, skill, id", [skills])
    return [Publication(**row._asdict()) for row in rows]
