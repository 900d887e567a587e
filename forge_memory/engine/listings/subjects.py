"""`why`, for what is neither a lesson nor a packet: runs, tasks, attempts, errors, dreams and the rest."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from dream.actions.reader import action_text
from dream.model import Action, describe, environment_of
from dream.text.words import shorten
from dream.traces.signatures import error_in
from forge_memory.core.errors import NotFoundError
from forge_memory.core.explanations import Explanation, outcome_of
from forge_memory.core.listings.failures import ID_PREFIX, narrate_failure
from forge_memory.core.listings.runs import run_table
from forge_memory.core.listings.text import in_brief, minute
from forge_memory.core.plurals import counted
from forge_memory.core.records import AttemptRecord, Change, DreamReport
from forge_memory.engine.attempts import record_of
from forge_memory.engine.listings.failures import find_failure, list_failures
from forge_memory.engine.listings.lessons import list_lessons
from forge_memory.engine.listings.reading import reading
from forge_memory.engine.listings.runs import summaries
from forge_memory.facts import reading as facts
from forge_memory.postgres import dreams, history, lessons
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.listings import ids, runs
from forge_memory.postgres.listings.failures import Scope
from forge_memory.postgres.listings.lessons import Filter

_MOST_ATTEMPTS = 12
_MOST_STEPS = 40
_MOST_LISTED = 5


def explain_subject(skill: Skill, id: str, reader: str | None) -> Explanation | None:
    """Callers choose the ids of runs, items and attempts, so `run:7` tells the run from the item `7`."""
    prefix, _, rest = id.partition(":")
    with reading(skill, reader) as connection:
        named = [row for row in ids.named(connection, [id, rest]) if row.kind in (*_BY_KIND, "dream")]
        meant = [row for row in named if row.id == id] or [row for row in named if row.kind == prefix]
        if meant and meant[0].kind == "dream":
            return _dream(connection, meant[0].id, reader)
        if meant:
            namesakes = [f"{row.kind}:{row.id}" for row in meant[1:]]
            return _BY_KIND[meant[0].kind](connection, meant[0].id, namesakes)
        if attempt := ids.attempt_of(connection, id):
            return _attempt(connection, attempt, [])
        if found := _failure(connection, id) or (_operation(connection, id) if reader is None else None):
            return found
    with suppress(NotFoundError):
        fact = facts.explain(skill, reader or "", id)
        return Explanation(id=fact.id, kind="fact", state=fact.state, reason=fact.reason, text=str(fact))
    return None


def _told(lines: Sequence[str], namesakes: Sequence[str]) -> str:
    others = [f"\nThe same id also names: {', '.join(namesakes)}"] if namesakes else []
    return "\n".join([*lines, *others])


def _run(connection: Connection, id: str, namesakes: Sequence[str]) -> Explanation:
    if not (rows := runs.page(connection, ids=[id], limit=1)[0]):
        text = _told([f"Run {id} has no attempts."], namesakes)
        return Explanation(id=id, kind="run", state="empty", text=text)
    (run,) = summaries(connection, rows)
    state = "open" if run.open else "ended"
    where = describe(environment_of(run.environment)) + (f", on {run.target}" if run.target else "")
    lines = [f"Run {id} ({state}) in {where}.", *run_table([run])]
    if run.previous:
        lines.append(f"Its wins and losses are against {run.previous}.")
    lines += ["", str(list_failures(connection, Scope(run=id), limit=_MOST_LISTED))]
    lines += ["", f"First learned in it: {list_lessons(connection, Filter(run=id), limit=_MOST_LISTED)}"]
    return Explanation(id=id, kind="run", state=state, text=_told(lines, namesakes), run=run)


def _item(connection: Connection, id: str, namesakes: Sequence[str]) -> Explanation:
    item = ids.record_of_item(connection, id, _MOST_ATTEMPTS)
    attempts = _records(connection, item.latest)
    lines = [
        f"Task {id}" + (f": {shorten(item.title, 200)}" if item.title else ""),
        f"{counted(item.attempts, 'attempts')} in {counted(item.runs, 'runs')}: "
        f"{item.passed:,} passed, {item.failed:,} failed.",
    ]
    if item.owners > 1:
        lines.append(f"These are {item.owners} tasks with one id, of different users.")
    if attempts:
        lines += ["\nAttempts:" if len(attempts) == item.attempts else "\nIts latest attempts:"]
        lines += map(_in_one_line, attempts)
        for error in list_failures(connection, Scope(item=id), limit=_MOST_LISTED).failures:
            lines += ["", *narrate_failure(error)]
        lines += ["", f"Learned on it: {list_lessons(connection, Filter(item=id), limit=_MOST_LISTED)}"]
    state = outcome_of(attempts[-1]) if attempts else "not tried"
    return Explanation(id=id, kind="item", state=state, text=_told(lines, namesakes), attempts=attempts)


def _attempt(connection: Connection, id: str, namesakes: Sequence[str]) -> Explanation:
    (row,) = history.rows_by_id(connection, [id])
    attempt = record_of(row)
    lines = [
        f"Attempt {id} on {attempt.item} {outcome_of(attempt)}{'' if attempt.verified else ' (unverified)'}.",
        f"Run {attempt.run}, {minute(attempt.at)} UTC, in {describe(row.environment)}.",
        f"Packets: {', '.join(attempt.packets) or 'none'}. Lessons served: {', '.join(row.shown) or 'none'}.",
        *_steps([Action(**each) for each in row.actions]),
    ]
    if attempt.output:
        lines.append(f"\nOutput: {shorten(attempt.output, 500)}")
    lines += (f"\nReflection: {shorten(each, 500)}" for each in attempt.reflections)
    if touched := ids.lessons_of_attempt(connection, id):
        lines.append("\nLessons:")
    for each in touched:
        how = "a source" if each.taught else "a trial"
        lines.append(f"  {how} of {each.id} ({each.kind}): {shorten(each.text, 80)}")
    text = _told(lines, namesakes)
    return Explanation(id=id, kind="attempt", state=outcome_of(attempt), text=text, attempts=[attempt])


_BY_KIND = {"attempt": _attempt, "run": _run, "item": _item}


def _steps(actions: Sequence[Action]) -> Iterator[str]:
    if actions:
        yield (
            "\nSteps:"
            if len(actions) <= _MOST_STEPS
            else f"\nThe last {_MOST_STEPS} of {len(actions)} steps:"
        )
    for action in actions[-_MOST_STEPS:]:
        yield f"  {in_brief(action_text(action))}"
        if action.ok is False:
            yield f"    failed: {shorten(error_in(action.output), 100) or 'with no message'}"


def _failure(connection: Connection, id: str) -> Explanation | None:
    if not id.startswith(ID_PREFIX) or (found := find_failure(connection, id)) is None:
        return None
    failure, latest = found
    attempts = _records(connection, latest[:_MOST_ATTEMPTS])
    lines = [*narrate_failure(failure), "\nThe latest attempts that met it:", *map(_in_one_line, attempts)]
    return Explanation(
        id=id, kind="failure", state=failure.trend, text="\n".join(lines), attempts=attempts, failure=failure
    )


def _dream(connection: Connection, id: str, reader: str | None) -> Explanation:
    dream = dreams.find(connection, id)
    changes = [
        Change(
            lesson=entry.lesson_id,
            what=entry.what,
            # A reason may name the environment of another user's task.
            why=(entry.successor_reason or "")
            if reader is not None and entry.what == "superseded"
            else entry.why,
            text=entry.text,
        )
        for entry in lessons.journal_of_dream(connection, id)
    ]
    state = "reverted" if dream.held else "applied"
    report = DreamReport(id=id, attempts=dream.attempts, changes=changes)
    text = f"{report}\nIt ran at {minute(dream.at)} UTC, and is {state}."
    return Explanation(id=id, kind="dream", state=state, text=text)


def _operation(connection: Connection, id: str) -> Explanation | None:
    """An erasure or a migration, which only an operator makes."""
    if erasure := ids.erasure(connection, id):
        counts = ", ".join(f"{name.replace('_', ' ')}: {n}" for name, n in erasure.counts.items() if n)
        text = f"Receipt {id} ({erasure.kind}), of {minute(erasure.at)} UTC. It took {counts or 'nothing'}."
        return Explanation(id=id, kind="receipt", state="done", text=text)
    if moved := ids.migration(connection, id):
        state = "verified" if moved.verified_at else "unfinished"
        text = f"Migration {id} ({state}), of {minute(moved.started_at)} UTC."
        return Explanation(
            id=id,
            kind="migration",
            state=state,
            text=f"{text} It added {counted(moved.attempts, 'attempts')}.",
        )
    return None


def _records(connection: Connection, attempts: Sequence[str | None]) -> list[AttemptRecord]:
    return list(map(record_of, history.rows_by_id(connection, list(filter(None, attempts)))))


def _in_one_line(attempt: AttemptRecord) -> str:
    said = f": {shorten(attempt.output, 80)}" if attempt.output and attempt.passed is False else ""
    return f"  {attempt.id} on {attempt.item} in {attempt.run} {outcome_of(attempt)}{said}"
