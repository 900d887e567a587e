"""Work on every user's facts: the inbox, upkeep, retention rules and repair."""

from collections.abc import Iterator, Sequence

from dream.model import grouped
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_records import Fact, RetentionRule, Upkeep
from forge_memory.facts.beliefs.decay import as_of
from forge_memory.facts.beliefs.derive import UPKEEP
from forge_memory.facts.beliefs.lapsing import to_archive, to_erase
from forge_memory.facts.erasing import erase_facts
from forge_memory.facts.ledger import writing
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control, log, projection

RETAINED_STATES = ("archived", "historical", "superseded", "rejected", "proposed", "any")
_LONGEST_RETENTION = 365_000
_THREADS_AT_ONCE = 2_000


def users(skill: Skill) -> list[str | None]:
    """Those who have facts. None is the skill itself."""
    with skill.database.transaction(all_users=True) as connection:
        return [user or None for user in log.users(connection)]


def holders(skill: Skill, id: str) -> list[str | None]:
    """Those who have a statement with this id."""
    with skill.database.transaction(all_users=True) as connection:
        return [user or None for user in log.holders(connection, inputs.identifier(id, "A fact's id"))]


def inbox(skill: Skill, user: str | None = None) -> list[Fact]:
    with skill.database.transaction(user=user, all_users=user is None) as connection:
        now = log.stamp(connection, "").now
        facts = [as_of(fact, now) for fact in projection.waiting(connection, user)]
    facts = [fact for fact in facts if fact.state != "historical"]
    return sorted(facts, key=lambda fact: (fact.created_at, fact.user or "", fact.position))


def retention_rules(skill: Skill) -> list[RetentionRule]:
    with skill.database.transaction() as connection:
        return control.retention_rules(connection)


def set_retention(skill: Skill, state: str, days: int | None, kind: str | None = None) -> None:
    """None for `days` removes the rule."""
    if state not in RETAINED_STATES:
        raise InvalidInputError(
            f"state must be one of {', '.join(RETAINED_STATES)}, not {str(state)[:40]!r}."
        )
    if days is not None and inputs.count(days, "days") > _LONGEST_RETENTION:
        raise InvalidInputError(
            f"days can be {_LONGEST_RETENTION:,} at most. With no rule, facts are kept for ever."
        )
    kind = (inputs.optional_identifier(kind, "kind") or "").strip().lower()
    with skill.database.transaction() as connection:
        control.set_retention(connection, state, kind, days)
        control.audit(connection, "", "set retention", f"{state} {kind or 'facts'}: {days} days")


def tend(skill: Skill, *, dry_run: bool = False) -> Upkeep:
    """Apply the retention rules, archive what has faded or expired, and drop vectors that are not live.

    Each write says when its thread is next due, so only those that are due are read.
    """
    rules = retention_rules(skill)
    with skill.database.transaction(all_users=True) as connection:
        unscheduled = log.scheduled_otherwise(connection, rules)
    for user in () if dry_run else unscheduled:
        with skill.database.transaction(user=user) as connection:
            log.schedule_by(connection, user, rules)
    act = _count if dry_run else _tend
    done = [act(skill, user, threads, rules) for user, threads in _due(skill, unscheduled if dry_run else ())]
    return Upkeep(archived=sum(n for n, _ in done), erased=sum(n for _, n in done), dry_run=dry_run)


def repack(skill: Skill) -> None:
    """Make what search needs of the facts that lack it, after a migration or new vectors. `tend` does too."""
    for user, threads in _due(skill):
        with writing(skill, user) as ledger:
            ledger.load(threads)
            for thread in threads:
                ledger.touch(thread)


def rebuild(skill: Skill) -> int:
    """Derive every fact again from the log. Returns how many there are."""
    count = 0
    for user in users(skill):
        with writing(skill, user or "") as ledger:
            threads = {each.thread for each in log.whole(ledger.connection, ledger.user)}
            projection.delete(ledger.connection, ledger.user)
            ledger.load(threads)
            ledger.deleted = True
            for thread in threads:
                ledger.touch(thread)
                count += len(ledger.facts(thread))
    return count


def _due(skill: Skill, whole_users: Sequence[str] = ()) -> Iterator[tuple[str, Sequence[str]]]:
    """In parts, so that no user's writers wait long."""
    with skill.database.transaction(all_users=True) as connection:
        due = projection.due_threads(connection, log.stamp(connection, "").now, whole_users)
    for user, threads in due.items():
        for start in range(0, len(threads), _THREADS_AT_ONCE):
            yield user, threads[start : start + _THREADS_AT_ONCE]


def _count(skill: Skill, user: str, due: Sequence[str], rules: Sequence[RetentionRule]) -> tuple[int, int]:
    with skill.database.transaction(user=user, snapshot=True) as connection:
        now = log.stamp(connection, user).now
        rows = projection.of_threads(connection, user, due)
    threads = grouped((row.fact for row in rows), lambda fact: fact.thread)
    erased = {fact.id for facts in threads.values() for fact in to_erase(facts, rules, now)}
    archived = {fact.id for facts in threads.values() for fact in to_archive(facts, now)}
    return len(archived - erased), len(erased)


def _tend(skill: Skill, user: str, due: Sequence[str], rules: Sequence[RetentionRule]) -> tuple[int, int]:
    with writing(skill, user) as ledger:
        ledger.load(due)
        doomed = [fact for thread in due for fact in to_erase(ledger.facts(thread), rules, ledger.now)]
        if doomed:
            erase_facts(ledger, doomed)
            control.audit(ledger.connection, user, "retention", f"{len(doomed)} erased", UPKEEP)
        faded = [fact for thread in due for fact in to_archive(ledger.facts(thread), ledger.now)]
        for fact in faded:
            ledger.mark("archive", fact, source=UPKEEP)
        for thread in due:
            ledger.touch(thread)
    return len(faded), len(doomed)
