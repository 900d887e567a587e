"""Find where a fact's words are besides its own statements: in proposals, quotes and corrections."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact
from forge_memory.core.terms import fold, search_terms
from forge_memory.facts import intake
from forge_memory.facts.beliefs.timeline import same_value
from forge_memory.facts.ledger import Ledger
from forge_memory.postgres.facts import log
from forge_memory.postgres.json_search import Quotes

EDITED_INTO = "a reviewer edited it into "
"""It is stored, and is all that leads from a fact to its proposal, so its wording must stay."""

_QUOTE = re.compile(r"(?:message \d+, )?line \d+: (.*)", re.DOTALL)
"""The tag in which a capture keeps the words that it read."""
_ADDRESS = "langgraph "
"""Begins the tags by which the LangGraph store finds an item. They stay, as a key does."""
_SHORTEST_QUOTE = 12


def saying_the_same(ledger: Ledger, fact: Fact) -> list[Fact]:
    """The proposals that it was edited from, and the other facts and proposals that repeat it or them."""
    edits = log.holding(ledger.connection, ledger.user, [EDITED_INTO])
    ids = set(fact.statements)
    drafts = {e.target or "" for e in edits if e.op == "reject" and e.text.removeprefix(EDITED_INTO) in ids}
    said = [each for each in ledger.look_up(ids | drafts).values() if each.op == "state"]
    # A fact may have been said thousands of times, in a few ways.
    wordings = {(each.thread, each.gist, each.value, each.unkeyed): each for each in said}.values()
    near = log.holding(ledger.connection, ledger.user, {each.gist for each in wordings if each.gist})
    near += (each for thread in {one.thread for one in wordings} for each in ledger.entries(thread))
    twins = {each.id for each in near if each.id not in ids and any(_repeats(each, one) for one in wordings)}
    found = {each.id: each for each in map(ledger.fact, sorted(drafts | twins))}
    return list(found.values())


def _repeats(entry: Entry, said: Entry) -> bool:
    """Under two keys, the same words are about two things."""
    is_about_it = entry.thread == said.thread or (entry.gist == said.gist and (entry.unkeyed or said.unkeyed))
    return entry.op == "state" and is_about_it and same_value(entry, said)


def without_quotes(ledger: Ledger, erased: Collection[Entry]) -> Iterator[Entry]:
    """Each other statement that quotes one of these, without that quote. One line can give several facts."""
    quoted = {quote for each in erased for tag in each.tags if (quote := _quote_in(tag))}
    texts = quoted.union(fold(each.text) for each in erased)
    parts = Quotes(text for text in texts if len(text) >= _SHORTEST_QUOTE)

    def is_copy(tag: str) -> bool:
        quote = _quote_in(tag)
        return bool(quote) and (quote in quoted or parts.any_in(json.dumps(quote, ensure_ascii=False)))

    for entry in log.holding(ledger.connection, ledger.user, ['"line ', '"message ']):
        # As this write has it, which may have changed or erased it already.
        if any(map(is_copy, entry.tags)) and (current := ledger.look_up([entry.id]).get(entry.id)):
            yield replace(current, tags=tuple(tag for tag in current.tags if not is_copy(tag)))


def without_inheritance(kept: Sequence[Entry], erased: Collection[Entry]) -> list[Entry]:
    """One thread, without what its corrections and changes took from the erased statements, at any remove."""
    gone, heirs, cleaned = {each.id for each in erased}, set[str](), []
    approved = {each.target for each in kept if each.op == "approve"}
    for entry in kept:
        if entry.op == "state" and (entry.target in gone or entry.target in heirs):
            heirs.add(entry.id)
            entry = _in_its_own_words(entry, erased, is_approved=entry.id in approved)
            entry = replace(entry, target=None) if entry.target in gone else entry
        cleaned.append(entry)
    return cleaned


def _in_its_own_words(entry: Entry, erased: Collection[Entry], *, is_approved: bool) -> Entry:
    """A fragment was completed with words of the statement that it acted on, and took its labels.

    The sentence that a person approved is a fact in its own right, unless it quotes the erased one whole.
    """
    stands = is_approved and not any(e.op == "state" and e.normalized in entry.normalized for e in erased)
    own = entry if stands else intake.worded(entry)
    labels = {label for each in erased for label in (*each.tags, *each.entities)}
    theirs = {term for each in erased for term in search_terms(f"{each.text} {each.value or ''}")}
    theirs.difference_update(search_terms(entry.text))

    def stays(label: str) -> bool:
        """One that only files the fact, such as "travel", is the correction's own by now."""
        if label not in labels or label.startswith(_ADDRESS):
            return True
        return not _quote_in(label) and theirs.isdisjoint(search_terms(label))

    is_theirs = any(entry.value == each.value for each in erased) and (entry.value or "") not in entry.text
    return replace(
        entry,
        normalized=own.normalized,
        gist=own.gist,
        value=None if is_theirs else entry.value,
        tags=tuple(filter(stays, entry.tags)),
        entities=tuple(filter(stays, entry.entities)),
    )


def _quote_in(tag: str) -> str:
    return fold(found[1]) if (found := _QUOTE.fullmatch(tag)) else ""
