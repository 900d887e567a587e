"""Fill a skill with many facts quickly. The rows are the product's own."""

from collections.abc import Callable, Sequence
from unittest.mock import patch

from benchmarks.facts.synthetic import SESSION, Corpus
from forge_memory import Memory
from forge_memory.core.vectors import Vectors
from forge_memory.facts import intake
from forge_memory.facts.ledger import writing

_BATCH = 5_000

_COPY_USERS = """
    INSERT INTO fact_users (user_id, version)
    SELECT user_id, %(version)s FROM unnest(%(users)s::text[]) AS user_id"""
# Each user gets one stretch of the source's log, a session at a time, so that a user's rows lie scattered.
_STRETCH = """
    FROM unnest(%(users)s::text[]) WITH ORDINALITY AS users (name, number)
    JOIN part ON (part.position - 1) / %(each)s = number %% %(stretches)s
    ORDER BY number, part.position"""
_PART = """
    SELECT * FROM fact_log WHERE user_id = %(source)s AND thread = ANY(%(threads)s)"""
_COPY_LOG = f"""
    WITH part AS MATERIALIZED ({_PART})
    INSERT INTO fact_log (user_id, id, position, thread, op, batch, at, body)
    SELECT name, id, position, thread, op, batch, at, body {_STRETCH}"""
_COPY_FACTS = f"""
    WITH part AS MATERIALIZED (
        SELECT f.*, l.position FROM ({_PART}) l JOIN facts f USING (user_id, id))
    INSERT INTO facts (user_id, id, version, thread, waiting, filed, body, embedding, due, packed)
    SELECT name, id, version, thread, waiting, filed,
           replace(body::text, to_json(user_id)::text, to_json(name)::text)::json, embedding, due, packed
    {_STRETCH}"""


def fill(
    memory: Memory, user: str, places: range, corpus: Corpus, embed: Callable[[Sequence[str]], Vectors]
) -> None:
    """Store facts in sessions, with no key. None is matched to another, and `embed` replaces the model."""
    with patch.object(memory._skill, "embed", embed):
        for start in range(0, len(places), _BATCH):
            numbers = places[start : start + _BATCH]
            with writing(memory._skill, user, len(numbers)) as ledger:
                for number in numbers:
                    ledger.add(
                        intake.statement({"text": corpus.sentence(), "session": f"s{number // SESSION}"})
                    )


def copy(memory: Memory, source: str, users: Sequence[str], each: int) -> None:
    """Give every user `each` of the source's facts, inside Postgres."""
    database = memory._skill.database
    with database.transaction(user=source) as connection:
        query = "SELECT thread FROM fact_log WHERE user_id = %s ORDER BY position"
        threads = [thread for (thread,) in connection.execute(query, [source])]
    stretches = min(len(threads) // each, len(users))
    given = {"source": source, "users": list(users), "each": each, "stretches": stretches}
    with database.transaction(all_users=True) as connection:
        connection.execute(_COPY_USERS, given | {"version": len(threads)})
    for start in range(0, each, SESSION):
        places = range(start, min(start + SESSION, each))
        part = [threads[stretch * each + place] for stretch in range(stretches) for place in places]
        with database.transaction(all_users=True, by_index=True) as connection:
            connection.execute("SET LOCAL synchronous_commit = off")
            for statement in (_COPY_LOG, _COPY_FACTS):
                connection.execute(statement, given | {"threads": part}, prepare=False)
