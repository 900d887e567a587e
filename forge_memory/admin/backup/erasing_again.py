"""Erase from restored rows whatever was erased after they were backed up."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from forge_memory.admin.backup.rotation import Taken
from forge_memory.core.errors import NotFoundError
from forge_memory.engine.forgetting import doomed_by, erase
from forge_memory.engine.transaction import DreamTransaction
from forge_memory.facts.erasing import erase_facts, erase_statements
from forge_memory.facts.ledger import Ledger
from forge_memory.postgres import dreams, erasure_list
from forge_memory.postgres.connections import Connection
from forge_memory.postgres.context import Skill
from forge_memory.postgres.erasure import Doomed
from forge_memory.postgres.erasure_list import FACT, Erasure
from forge_memory.postgres.facts import control


def later_than(backup: Taken, connection: Connection, known: Iterable[Erasure]) -> list[Erasure]:
    """Those that the restored rows do not list themselves. An earlier skill of the same name has no say."""
    held = {each.id: each.at for each in erasure_list.every(connection)}
    later = {
        each.id: each
        for each in sorted(known, key=lambda each: each.at)
        if each.instance == backup.instance or each.at > backup.at
        # A fact's id may be used again, and erased again.
        if each.id not in held or (each.kind == FACT and each.at > held[each.id])
    }
    return list(later.values())


def erase_again(skill: Skill, connection: Connection, erasures: Collection[Erasure]) -> None:
    """The transaction has locked every table."""
    digests: dict[str, set[str]] = defaultdict(set)
    for each in erasures:
        digests[each.kind].add(each.digest)

    def found(*kinds: str) -> list[dict[str, str]]:
        return [each for kind in kinds for each in erasure_list.subjects(connection, kind, digests[kind])]

    # All are looked up first, as one erasure changes what the next would find.
    users = [doomed_by(connection, subject) for subject in found("user")]
    rest = [
        _doomed(connection, each) for each in found("item", "user item", "attempt", "reflection", "lesson")
    ]
    for doomed in [*users, *([_together(rest)] if rest else [])]:
        if doomed.user:
            control.erase_user(connection, doomed.user)
        erase(DreamTransaction(skill, connection, *dreams.begin(connection)), doomed)
    _erase_facts(skill, connection, digests[FACT])
    erasure_list.store(connection, erasures)


def _doomed(connection: Connection, subject: dict[str, str]) -> Doomed:
    if "reflection" in subject:
        return Doomed(reflections=[subject["reflection"]])
    try:
        return doomed_by(connection, subject)
    except NotFoundError:  # Only a note speaks of this lesson.
        return Doomed(lessons=[subject["lesson"]])


def _together(several: Collection[Doomed]) -> Doomed:
    return Doomed(
        items={key for each in several for key in each.items},
        attempts={id for each in several for id in each.attempts},
        reflections={id for each in several for id in each.reflections},
        lessons={id for each in several for id in each.lessons},
    )


def _erase_facts(skill: Skill, connection: Connection, digests: Collection[str]) -> None:
    buried: dict[str, set[str]] = defaultdict(set)
    for user, id in erasure_list.statements(connection, digests):
        buried[user].add(id)
    for user, ids in buried.items():
        ledger = Ledger(skill, connection, user)
        threads = {entry.thread for entry in ledger.look_up(ids).values()}
        whole = [fact for thread in threads for fact in ledger.facts(thread) if ids >= set(fact.statements)]
        erase_facts(ledger, whole)
        # The others were grouped otherwise then than when they were erased.
        erase_statements(ledger, ledger.look_up(ids).keys() - {id for f in whole for id in f.statements})
        ledger.save()
