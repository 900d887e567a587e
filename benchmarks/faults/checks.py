"""Hold a skill against the ledger, against an undisturbed dream, and against its graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, LiteralString

from psycopg.rows import tuple_row

from benchmarks.faults.ledger import Ledger
from benchmarks.scratch import scratch_memory
from forge_memory import Memory, Run
from forge_memory.admin.health.verifying import verify
from forge_memory.engine.dreaming import consolidate, update_graph
from forge_memory.engine.rewording import reword
from forge_memory.facts.upkeep import tend
from forge_memory.postgres import lessons
from forge_memory.spool.files import spools_under

# The mark and the id of each stored write, read without the client. In order, where that matters.
_STORED: dict[str, LiteralString] = {
    "run": "SELECT labels->>'mark', id FROM runs",
    "close": "SELECT 'closed ' || id, NULL FROM runs WHERE ended_at IS NOT NULL",
    "attempt": "SELECT output, id FROM attempts",
    "verdict": "SELECT score, attempt_id FROM verdicts WHERE score IS NOT NULL ORDER BY seq",
    "reflection": "SELECT substring(text from '\\S+$'), NULL FROM reflections",
    "fact": "SELECT body->>'value', NULL FROM fact_log WHERE op = 'state'",
}


def problems(memory: Memory, ledger: Ledger) -> list[str]:
    """Dreams once more, with nothing in the way, and then checks everything."""
    found = list(against_ledger(memory, ledger))
    _dream_to_the_end(memory)
    tend(memory._skill)
    update_graph(memory._skill)
    found += against_undisturbed_dream(memory)
    report = verify(memory._skill, graph=True)
    found += (f"differs: {each!r}" for each in (*report.damage, *report.lag))
    return found + ([f"differs: the graph was not compared. {report.unchecked}"] if report.unchecked else [])


def against_ledger(memory: Memory, ledger: Ledger) -> Iterator[str]:
    yield from (f"error: {error}" for error in ledger.errors)
    for spool in spools_under(memory._skill.settings.home, memory.skill):
        yield from (f"refused: {reason}" for reason in spool.refused().values())
    stored = {kind: [(str(mark), id) for mark, id in _rows(memory, query)] for kind, query in _STORED.items()}
    copies = Counter(mark for rows in stored.values() for mark, _ in rows)
    ids = {mark: id for kind in ("run", "attempt") for mark, id in stored[kind]}
    for mark, id in ledger.acknowledged.items():
        if not copies[mark] or ids.get(mark) != id:
            yield f"lost: the {ledger.asked[mark]['kind']} {mark}"
    for mark, count in copies.items():
        if mark not in ledger.asked:
            yield f"invented: {mark}"
        elif count > 1:
            yield f"doubled: the {ledger.asked[mark]['kind']} {mark}"
    order, verdicts = {mark: place for place, mark in enumerate(ledger.asked)}, defaultdict(list)
    for mark, attempt in stored["verdict"]:
        verdicts[attempt].append(order.get(mark, -1))
    yield from (f"out of order: the verdicts on {id}" for id, got in verdicts.items() if got != sorted(got))


def against_undisturbed_dream(memory: Memory) -> Iterator[str]:
    with scratch_memory("undisturbed") as twin:
        runs: dict[str, Run] = {}
        said = defaultdict(list)
        for attempt, id, text in _rows(memory, "SELECT attempt_id, id, text FROM reflections ORDER BY seq"):
            said[attempt].append((id, text))
        for each in memory.attempts():
            runs[each.run] = runs.get(each.run) or twin.run(each.environment, id=each.run)
            item = runs[each.run].item(each.item, each.title)
            copy = item.record(
                each.actions, each.passed, output=each.output, score=each.score, at=each.at, id=each.id
            )
            for id, text in said[each.id]:
                copy.reflect(text, id=id)
        _dream_to_the_end(twin)
        ours, theirs = conclusions(memory), conclusions(twin)
    if not theirs:
        yield "differs: there are no lessons to compare"
    yield from (f"differs: only here, the lesson {each}" for each in ours - theirs)
    yield from (f"differs: only in an undisturbed dream, the lesson {each}" for each in theirs - ours)


def conclusions(memory: Memory) -> Counter[tuple[object, ...]]:
    """What is served, with its sources and its evidence. Ids follow the order in which evidence came."""
    with memory._skill.database.transaction(all_users=True) as connection:
        query = "SELECT id FROM lessons WHERE state IN ('live', 'superseded')"
        served = lessons.by_id(connection, [row.id for row in connection.execute(query)])
    return Counter(
        (
            *(each.kind, each.state, each.procedure),
            # The LLM is asked only about live lessons, so one that was live once may keep its wording.
            each.text if each.state == "live" else None,
            tuple(sorted((source.attempt, source.reflection or "") for source in each.sources)),
            # Advice without steps is credited from the packets that showed it, and those are not copied.
            tuple(sorted((trial.attempt, trial.passed) for trial in each.trials if each.procedure)),
        )
        for each in served
    )


def _dream_to_the_end(memory: Memory) -> None:
    consolidate(memory._skill)
    while reword(memory._skill):
        pass


def _rows(memory: Memory, query: LiteralString) -> list[Any]:
    with memory._skill.database.transaction(all_users=True) as connection:
        return connection.cursor(row_factory=tuple_row).execute(query).fetchall()
