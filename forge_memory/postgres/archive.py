"""The past as a dream reads it, from inside the dream's transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from dream.archive import Access, Archive, AttemptHeader, AttemptSummary, PassedAttempt, StepRun, Window
from dream.model import Attempt, Item, Lesson, Ruling, grouped
from dream.stages.staleness import MENDED_AFTER
from forge_memory.postgres import evidence, history, options, synopses
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.evidence import environment_key

_SUMMARY = "attempt_id, item_key, target, at, passed, category, approach, errors"
_STEP_RUN = """attempt_id AS attempt, position, item_key AS item, user_id AS "user", environment, program,
               ok, error, missing"""
_ACCESS = "at, attempt_id, position, key, item_key, run_id, environment, answer, subjects"
_LATEST_FAILURES = 60
# One at a time, or the planner may read every attempt for the sake of a few.
_ATTEMPT = "LATERAL (SELECT item_key, user_id, environment FROM attempts WHERE id = attempt_id OFFSET 0) a"

_PASSES = """
    SELECT attempt_id, t.at, t.item_key, a.environment, category, coalesce(keys, '{{}}')
    FROM ticks t JOIN attempts a ON a.id = attempt_id
    WHERE passed AND user_id IS NULL AND attempt_id <> ALL(%(but)s) {condition}
    ORDER BY t.at DESC, attempt_id COLLATE "C" DESC LIMIT %(count)s"""

_FAILURES = f"""
    SELECT {_STEP_RUN}, s.at, keys
    FROM unnest(%(programs)s::text[]) wanted, LATERAL (
        SELECT * FROM (SELECT * FROM steps WHERE program = wanted AND NOT ok AND attempt_id <> ALL(%(but)s)
                       ORDER BY at DESC FETCH FIRST (%(most)s) ROWS WITH TIES) in_the_order_of_the_index
        ORDER BY at DESC, attempt_id COLLATE "C" DESC, position DESC LIMIT %(most)s) s
    JOIN {_ATTEMPT} ON true"""

# A success comes once for each key that it shares with a failure. One user's must not crowd out others'.
_SUCCESSES = f"""
    SELECT {_STEP_RUN}, at, ARRAY[key] AS keys
    FROM (SELECT s.*, item_key, user_id, environment, key, dense_rank() OVER (
              PARTITION BY s.environment_key, key, user_id ORDER BY s.at DESC, attempt_id COLLATE "C" DESC)
          FROM jsonb_to_recordset(%(ailing)s)
               AS ailing (program text, place text, since timestamptz, keys text[])
          JOIN LATERAL (SELECT * FROM steps WHERE program = ailing.program AND environment_key = place
                        AND ok AND at >= since OFFSET 0) s ON true
          JOIN {_ATTEMPT} ON true, unnest(s.keys) key
          WHERE key = ANY(ailing.keys) AND attempt_id <> ALL(%(but)s)) worked
    WHERE dense_rank <= %(most)s"""


class PostgresArchive(Archive):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def headings(self, items: Collection[str]) -> Iterable[AttemptHeader]:
        query = """SELECT id, item_key, run_id, EXISTS (SELECT FROM ticks WHERE attempt_id = id)
                   FROM attempts WHERE item_key = ANY(%s) ORDER BY at, id COLLATE "C\""""
        return map(AttemptHeader._make, self._rows(query, list(items)))

    def attempts(self, ids: Collection[str]) -> Iterable[Attempt]:
        return history.dreamt(self._connection, ids)

    def items(self, keys: Collection[str]) -> Iterable[Item]:
        query = f"SELECT {history.ITEM_COLUMNS} FROM items i WHERE key = ANY(%s)"
        return map(history.item_of, self._rows(query, list(keys)))

    def rulings(self, lessons: Collection[str]) -> Iterable[Ruling]:
        query = f"""SELECT id, kind, lesson_id AS lesson, text, at, procedure, environment, basis,
                           item_key AS item, category, always
                    FROM notes WHERE lesson_id = ANY(%s) AND {history.DREAMT}"""
        rows = self._rows(query, list(lessons))
        return [Ruling(**row._asdict() | {"procedure": tuple(row.procedure)}) for row in rows]

    def holds(self) -> Mapping[str, Collection[str]]:
        holds: dict[str, set[str]] = defaultdict(set)
        # One batch of a dream may end a lesson that the next brings back. The dream did not make that one.
        for lesson, what in self._rows(
            """SELECT lesson_id, what FROM dreams d,
                   LATERAL (SELECT lesson_id, what FROM journal WHERE dream_id = d.id OFFSET 0) entries
               WHERE d.held AND (what = 'superseded' OR what = 'created' AND coalesce((
                   SELECT state NOT IN ('live', 'superseded', 'retired') FROM journal j
                   WHERE j.lesson_id = entries.lesson_id
                     AND position < (SELECT min(position) FROM journal
                                     WHERE lesson_id = entries.lesson_id AND dream_id = d.id)
                   ORDER BY position DESC LIMIT 1), true))"""
        ):
            holds[lesson].add(what)
        return holds

    def keeps_notes(self) -> bool:
        return options.keeps_notes(self._connection)

    def timeline(self) -> Iterable[AttemptSummary]:
        return self._summaries(f"SELECT {_SUMMARY} FROM ticks")

    def recent_summaries(self, targets: Collection[str], count: int) -> Iterable[AttemptSummary]:
        return self._summaries(
            f"""SELECT recent.* FROM unnest(%s::text[]) wanted, LATERAL (
                    SELECT {_SUMMARY} FROM ticks WHERE target = wanted
                    ORDER BY at DESC, attempt_id COLLATE "C" DESC LIMIT %s) recent""",
            list(targets),
            count,
        )

    def errors_in(self, attempts: Collection[str]) -> Collection[str]:
        query = "SELECT DISTINCT unnest(errors) FROM ticks WHERE attempt_id = ANY(%s)"
        return {error for (error,) in self._rows(query, list(attempts))}

    def holding(self, key_sets: Collection[tuple[str, ...]]) -> Iterable[str]:
        # The planner takes every set for a common one, and would read all ticks for each.
        self._connection.execute("SET LOCAL enable_seqscan = off")
        query = """SELECT DISTINCT attempt_id FROM unnest(%s::text[]) wanted, LATERAL (
                       SELECT attempt_id FROM ticks WHERE keys @> string_to_array(wanted, ' ')
                       OFFSET 0) found"""
        found = self._rows(query, [" ".join(keys) for keys in key_sets])
        self._connection.execute("SET LOCAL enable_seqscan = DEFAULT")
        return [id for (id,) in found]

    def recent_passes(
        self, windows: Collection[Window], count: int, but: Collection[str]
    ) -> Iterable[PassedAttempt]:
        within = "AND category = kind AND (place IS NULL OR a.environment = place)"
        query = f"""({_PASSES.format(condition="")})
                    UNION SELECT latest.* FROM unnest(%(kinds)s::text[], %(places)s::text[]) w (kind, place),
                          LATERAL ({_PASSES.format(condition=within)}) latest"""
        narrow = [each for each in windows if each.category]
        values: dict[str, object] = {"count": count, "but": list(but)}
        values |= {"kinds": [each.category for each in narrow], "places": [e.environment for e in narrow]}
        return map(PassedAttempt._make, self._connection.execute(query, values, prepare=False))

    def runs(self, programs: Collection[str], but: Collection[str]) -> Iterable[StepRun]:
        values = {"programs": list(programs), "but": list(but), "most": _LATEST_FAILURES}
        failures = self._runs(_FAILURES, values)
        return [*failures, *self.successes_after(failures, but)]

    def successes_after(self, failures: Collection[StepRun], but: Collection[str]) -> Iterable[StepRun]:
        by_place = grouped(failures, lambda each: (each.program, each.environment))
        ailing = [
            {
                "program": program,
                "place": environment_key(environment),
                "since": min(each.at for each in runs).isoformat(),
                "keys": sorted({key for each in runs for key in each.keys}),
            }
            for (program, environment), runs in by_place.items()
        ]
        values = {"ailing": Jsonb(ailing), "but": list(but), "most": MENDED_AFTER}
        return self._runs(_SUCCESSES, values) if ailing else ()

    def accesses(self, keys: Collection[str], but: Collection[str], *, writes: bool) -> Iterable[Access]:
        # A key is a read's or a write's, so one row tells whether the others are wanted.
        query = f"""SELECT {_ACCESS} FROM accesses JOIN attempts a ON a.id = attempt_id
                    WHERE key = ANY(%b) AND attempt_id <> ALL(%b)"""
        of_kind = """SELECT wanted FROM unnest(%b::text[]) wanted, LATERAL (
                         SELECT answer FROM accesses WHERE key >= wanted COLLATE "C"
                         ORDER BY key LIMIT 1) first
                     WHERE (answer IS NULL) = %s"""
        wanted = [key for (key,) in self._rows(of_kind, [*keys], writes)]
        return self._accesses(query, wanted, [*but]) if wanted else ()

    def reads_on(self, key: str, items: Collection[str], but: Collection[str]) -> Iterable[Access]:
        query = f"""SELECT {_ACCESS} FROM unnest(%b::text[]) wanted,
                        LATERAL (SELECT * FROM attempts WHERE item_key = wanted OFFSET 0) a,
                        LATERAL (SELECT * FROM accesses WHERE attempt_id = a.id OFFSET 0) made
                    WHERE key = %s AND attempt_id <> ALL(%b)"""
        return self._accesses(query, [*items], key, [*but])

    def accessed_by(self, attempts: Collection[str]) -> Iterable[str]:
        return evidence.accessed_by(self._connection, attempts)

    def lessons(self, ids: Collection[str]) -> Iterable[Lesson]:
        return synopses.whole(self._connection, ids)

    def lessons_in_part(self, ids: Collection[str], items: Collection[str]) -> Iterable[Lesson]:
        return synopses.in_part(self._connection, ids, items)

    def filed(self, keys: Collection[str], most: int | None = None) -> Mapping[str, Collection[str]]:
        query = """SELECT * FROM unnest(%b::text[]) wanted, LATERAL (
                       SELECT ARRAY(SELECT lesson_id FROM lesson_keys WHERE key = wanted
                                    ORDER BY lesson_id LIMIT %s) AS ids
                       OFFSET 0) found
                   WHERE ids <> '{}'"""
        return dict(self._rows(query, list(keys), most))

    def resting_on(self, attempts: Collection[str]) -> Iterable[str]:
        query = """SELECT lesson_id FROM sources WHERE attempt_id = ANY(%s)
                   UNION SELECT lesson_id FROM trials WHERE attempt_id = ANY(%s)"""
        return [id for (id,) in self._rows(query, list(attempts), list(attempts))]

    def requirements(self) -> Iterable[str]:
        # From each id to the next, since DISTINCT would read every source.
        query = """WITH RECURSIVE found (id) AS (
                       SELECT '' UNION ALL
                       SELECT (SELECT lesson_id FROM sources WHERE kind = 'requirement' AND lesson_id > id
                               ORDER BY lesson_id LIMIT 1)
                       FROM found WHERE id IS NOT NULL)
                   SELECT id FROM found WHERE id <> ''"""
        return [id for (id,) in self._rows(query)]

    def _runs(self, query: LiteralString, values: Mapping[str, object]) -> list[StepRun]:
        rows = self._connection.execute(query, values, prepare=False)
        return [StepRun(**row._asdict() | {"keys": tuple(row.keys)}) for row in rows]

    def _accesses(self, query: LiteralString, *values: object) -> list[Access]:
        return [Access._make((*row[:-1], tuple(row[-1]))) for row in self._rows(query, *values)]

    def _summaries(self, query: LiteralString, *values: object) -> Iterable[AttemptSummary]:
        return (
            AttemptSummary(
                attempt=a, item=i, target=t, at=at, passed=p, category=c, approach=how, errors=tuple(errors)
            )
            for a, i, t, at, p, c, how, errors in self._rows(query, *values)
        )

    def _rows(self, query: LiteralString, *values: object) -> list[Any]:
        return self._connection.execute(query, values, prepare=False, binary=True).fetchall()
