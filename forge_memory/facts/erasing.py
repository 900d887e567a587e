"""Take statements out of a user's log for good."""

from collections import Counter
from collections.abc import Collection

from forge_memory.core import inputs
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact
from forge_memory.facts import copies
from forge_memory.facts.ledger import Ledger
from forge_memory.postgres.facts import control, log, publications


def erase_facts(ledger: Ledger, facts: Collection[Fact]) -> dict[str, int]:
    """What an erased fact had replaced stays replaced. Returns how many rows of each kind went."""
    doomed = {fact.id for fact in facts}
    for thread in {fact.thread for fact in facts}:
        for old in ledger.facts(thread):
            if old.superseded_by in doomed and old.id not in doomed:
                until = None if old.state == "superseded" else old.valid_until
                id = inputs.id_or_new(None, "M")
                ledger.add(Entry(id=id, op="close", thread=thread, target=old.id, valid_until=until))
    ids = {id for fact in facts for id in fact.statements}
    control.bury(ledger.connection, ledger.user, ids)
    said = ledger.look_up(ids).values()
    removed = {"facts": len(facts), **erase_statements(ledger, ids)}
    for entry in list(copies.without_quotes(ledger, said) if said else ()):
        ledger.rewrite(entry.thread, [entry if e.id == entry.id else e for e in ledger.entries(entry.thread)])
    return removed


def erase_statements(ledger: Ledger, ids: Collection[str]) -> dict[str, int]:
    """As if they had never been made."""
    linking = log.links_to(ledger.connection, ledger.user, ids)
    threads = {each.thread for each in (*ledger.look_up(ids).values(), *linking)}
    if not ledger.user:
        publications.withdraw(ledger.connection, ids)
        control.unname(ledger.connection, ids)
    removed: Counter[str] = Counter(fact_entries=0)
    for thread in threads:
        entries = ledger.entries(thread)
        gone = {*ids, *(each.id for each in linking)}
        for each in entries:  # In order, so that the decision on a proposed erasure goes with it.
            if each.op != "state" and each.target in gone:
                gone.add(each.id)
        erased = [each for each in entries if each.id in gone]
        kept = copies.without_inheritance([each for each in entries if each.id not in gone], erased)
        removed["fact_entries"] += len(entries) - len(kept)
        ledger.rewrite(thread, kept)
    return dict(removed)


def reaches_graph(ledger: Ledger, threads: Collection[str]) -> bool:
    """The graph holds only threads with an entity or a link."""
    entries = [each for thread in threads for each in ledger.entries(thread)]
    linked = log.links_to(ledger.connection, ledger.user, [each.id for each in entries])
    return bool(linked) or any(each.entities or each.op == "link" for each in entries)
