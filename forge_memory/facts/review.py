"""What is done to a fact that exists: correct, mark, link, approve, reject and erase it."""

from dataclasses import replace

from dream.model import digest
from forge_memory.core import inputs, remains
from forge_memory.core.errors import ConflictError, InvalidInputError
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact, Link
from forge_memory.core.records import Receipt
from forge_memory.core.terms import fold
from forge_memory.facts import copies, corrections, intake
from forge_memory.facts.effects import Effect, effects
from forge_memory.facts.erasing import erase_facts, reaches_graph
from forge_memory.facts.ledger import Ledger
from forge_memory.facts.matching import finder
from forge_memory.postgres import erasure
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control


def correction(ledger: Ledger, id: str, entry: Entry) -> Entry:
    target = _admitted(ledger, id, "corrected")
    if entry.key and target.key and fold(entry.key) != fold(target.key):
        raise InvalidInputError(
            f"A correction keeps the key {target.key!r}. For another key, use `remember`."
        )
    if entry.key and not target.key:
        raise InvalidInputError(
            "A fact without a key cannot gain one. Forget it, and remember it with the key."
        )
    corrected = replace(
        entry,
        act="correct",
        thread=target.thread,
        unkeyed=False,
        fingerprint=digest(entry.fingerprint, id),
        key=target.key,
    )
    said = ledger.statements(target)
    corrected = corrections.with_labels(corrections.with_evidence(corrected, target, said), target, said)
    return corrections.with_value(finder.aimed_at(corrected, target), target)


def mark(ledger: Ledger, op: str, id: str, agent: str | None) -> Fact:
    fact = _admitted(ledger, id, "used" if op == "use" else f"{op.rstrip('e')}ed")
    ledger.mark(op, fact, agent=agent)
    return ledger.shown([fact.id])[0]


def link(ledger: Ledger, id: str, type: str, to: str, agent: str | None) -> Fact:
    fact, other = _admitted(ledger, id, "linked"), _admitted(ledger, to, "linked")
    if Link(type, other.id) not in fact.links:
        ledger.mark("link", fact, agent=agent, text=type, value=other.id)
    return ledger.shown([fact.id])[0]


def approve(ledger: Ledger, id: str, text: str | None, value: object, agent: str | None) -> Fact | Receipt:
    fact, entry = ledger.fact(id), ledger.look_up([id])[id]
    edited = text is not None or value is not None
    if entry.proposed and not fact.proposes and not edited:
        return ledger.shown([id])[0]  # A retry.
    _require_waiting(fact)
    if entry.op == "erase":
        if edited:
            raise InvalidInputError("A proposal to forget cannot be edited. Approve or reject it.")
        return erase(ledger, entry.target or "", agent)
    if not edited and (entry.target or not entry.unkeyed):
        ledger.mark("approve", fact, agent=agent)
        return stand_by(ledger, id, agent)
    if not edited:
        return stand_by(ledger, ledger.admit(entry, agent), agent)
    given = {name: getattr(entry, name) for name in intake.FIELDS if name != "id"}
    wording = entry.text if text is None else text
    new = intake.statement(given | {"text": wording, "value": value, "agent": agent})
    new = replace(new, inherited_agent=entry.agent, speaker=entry.speaker)
    if value is None:
        new = corrections.with_value(new, fact)
    if entry.act == "correct" and entry.target:
        new = correction(ledger, entry.target, replace(new, key=None))
    ledger.mark("reject", fact, agent=agent, text=copies.EDITED_INTO + new.id)
    return stand_by(ledger, ledger.remember([new])[0], agent)


def stand_by(ledger: Ledger, id: str, agent: str | None) -> Fact:
    """What a person lets in is not overruled by what a person confirmed before: the two are disputed."""
    fact = ledger.fact(id)
    if fact.state == "superseded" and fact.superseded_by:
        winner = ledger.fact(fact.superseded_by)
        marked = {each.target for each in ledger.entries(fact.thread) if each.op in ("confirm", "dispute")}
        if winner.corrects != fact.id and marked.intersection(winner.statements):
            ledger.mark("dispute", fact, agent=agent)
    return ledger.shown([id])[0]


def reject(ledger: Ledger, id: str, reason: str, agent: str | None) -> Fact:
    fact = ledger.fact(id)
    if fact.state != "rejected":
        _require_waiting(fact)
        ledger.mark("reject", fact, agent=agent, text=reason)
    return ledger.shown([id])[0]


def propose_erasure(ledger: Ledger, id: str, agent: str | None) -> Fact:
    fact = ledger.fact(id)
    for each in ledger.facts(fact.thread):
        if (each.state, each.proposes, each.target) == ("proposed", "forget", fact.id):
            return ledger.shown([each.id])[0]
    entry = Entry(
        id=inputs.id_or_new(None, "F"),
        op="erase",
        thread=fact.thread,
        target=fact.id,
        agent=agent,
        proposed=True,
    )
    return ledger.shown([ledger.add(entry).id])[0]


def erase(ledger: Ledger, id: str, agent: str | None) -> Receipt:
    retried = not ledger.look_up([id]) and control.is_buried(ledger.connection, ledger.user, id)
    doomed = [] if retried else [ledger.fact(id)]
    alike = [each for fact in doomed for each in copies.saying_the_same(ledger, fact)]
    doomed += (each for each in alike if each.proposes)
    threads = {each.thread for each in doomed}
    graphed = retried or reaches_graph(ledger, threads)
    ledger.erased += (each for fact in doomed for each in ledger.statements(fact))
    removed = erase_facts(ledger, doomed)
    if len(doomed) > 1:
        removed |= {"facts": 1, "proposals": len(doomed) - 1}
    related = [*(each for thread in sorted(threads) for each in ledger.facts(thread)), *alike]
    others = dict.fromkeys(each.id for each in related if each not in doomed)
    receipt = Receipt(
        id=inputs.id_or_new(None, "E"),
        removed=removed,
        lessons_forgotten=[],
        lessons_rederived=[],
        graph_updated=not graphed,
        stays=[*remains.of_facts(list(others)), *remains.ALWAYS],
    )
    erasure.keep_receipt(ledger.connection, receipt.id, "fact", digest(ledger.user, id), removed)
    control.audit(ledger.connection, ledger.user, "forget", receipt.id, agent)
    return receipt


def try_erasing(skill: Skill, user: str, id: str) -> tuple[Receipt, list[Entry]]:
    """With the statements that would go."""
    with skill.database.transaction(user=user) as connection:
        ledger = Ledger(skill, connection, user)
        receipt = erase(ledger, id, None)
        connection.rollback()
    return replace(receipt, dry_run=True, graph_updated=False), ledger.erased


def try_approving(skill: Skill, user: str, id: str) -> tuple[Fact, list[Effect]]:
    """What a proposal to remember or correct would become, and what it would do to the others."""
    with skill.database.transaction(user=user, by_index=True) as connection:
        ledger = Ledger(skill, connection, user)
        _require_waiting(ledger.fact(id))
        approve(ledger, id, None, None, None)
        outcome = ledger.shown([id])[0], effects(ledger)
        connection.rollback()
    return outcome


def _admitted(ledger: Ledger, id: str, done: str) -> Fact:
    fact = ledger.fact(id)
    if fact.proposes:
        raise ConflictError(f"The fact {id!r} is {fact.state}, and cannot be {done} unless it is approved.")
    return fact


def _require_waiting(fact: Fact) -> None:
    if fact.state != "proposed":
        raise ConflictError(f"The fact {fact.id!r} is not waiting for approval: it is {fact.state}.")
