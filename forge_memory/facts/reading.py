"""Read one user's facts: search, list, explain and audit. The user "" is the skill itself."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import Fact, FactContext, FactEvent, FactExplanation
from forge_memory.facts.beliefs.decay import as_of, state_at
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.ledger import missing
from forge_memory.facts.search import reranking
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.search.context import build_context, hits
from forge_memory.facts.search.index import Index
from forge_memory.facts.search.searching import Query, View
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control, log, projection

_T = TypeVar("_T")
_CONTEXT_CANDIDATES = 30


def search(skill: Skill, user: str, query: Query) -> list[Fact]:
    query = _reranked(skill, user, query, View.search)
    return on_view(skill, user, lambda view: view.search(query), query.known_at)


def context(skill: Skill, user: str, query: Query, max_tokens: int) -> FactContext:
    candidates = max(_CONTEXT_CANDIDATES, min(max_tokens // 10, 300))
    query = _reranked(skill, user, replace(query, limit=candidates), hits)
    return on_view(skill, user, lambda view: build_context(view, query, max_tokens), query.known_at)


def listed(skill: Skill, user: str, state: str | None, limit: int | None) -> list[Fact]:
    def in_order(view: View) -> list[Fact]:
        facts = (fact for fact in view.in_order() if state in (None, state_at(fact, view.now)[0]))
        # A proposal to forget has the words of its fact. Once it is turned down, it is only in the log.
        facts = (fact for fact in facts if (fact.proposes, fact.state) != ("forget", "rejected"))
        return [as_of(fact, view.now) for fact in islice(facts, limit and min(limit, len(view.index)))]

    return on_view(skill, user, in_order)


def explain(skill: Skill, user: str, id: str) -> FactExplanation:
    with skill.database.transaction(user=user, snapshot=True) as connection:
        now = log.stamp(connection, user).now
        entries = log.of_threads(
            connection, user, [entry.thread for entry in log.by_id(connection, user, [id])]
        )
        if not entries and control.is_buried(connection, user, id):
            return FactExplanation(id=id, state="forgotten", reason="it was erased")
    timeline = [as_of(fact, now) for fact in derive(entries, user or None)]
    timeline.sort(key=lambda fact: fact.valid_from or datetime.min.replace(tzinfo=UTC))
    fact = next((fact for fact in timeline if id in fact.statements), None)
    if fact is None:
        raise missing(id, user)
    events = [_event(entry, user) for entry in entries]
    return FactExplanation(
        id=fact.id, state=fact.state, reason=fact.reason, fact=fact, events=events, timeline=timeline
    )


def audit(skill: Skill, user: str, limit: int) -> list[FactEvent]:
    with skill.database.transaction(user=user, snapshot=True) as connection:
        entries = log.latest(connection, user, limit)
        events = control.audited(connection, user, limit)
    events += [replace(_event(entry, user), at=entry.recorded_at) for entry in reversed(entries)]
    return sorted(events, key=lambda event: event.at, reverse=True)[:limit]


def on_view(skill: Skill, user: str, work: Callable[[View], _T], known_at: datetime | None = None) -> _T:
    with skill.database.transaction(user=user, snapshot=True, by_index=not known_at) as connection:
        read = partial(projection.facts, connection, user)

        def on_index(index: Index, stamp: log.Stamp) -> _T:
            if known_at is None:
                return work(View(index, stamp.now, read, skill.embed))
            threads: dict[str, list[Entry]] = defaultdict(list)
            for entry in log.of_threads_written_after(connection, user, known_at):
                threads[entry.thread] += [entry] if entry.at <= known_at else []
            earlier = {thread: derive(entries, user or None) for thread, entries in threads.items()}
            return work(View(index, min(known_at, stamp.now), read, skill.embed, earlier))

        return indexes_of(skill).use(connection, user, on_index)


def _reranked(skill: Skill, user: str, query: Query, find: Callable[[View, Query], list[Fact]]) -> Query:
    """The model is slow, so it reads between two searches, with no connection or index held."""
    if not (skill.settings.rerank and query.text):
        return query
    wider = replace(query, limit=reranking.CANDIDATES)
    best = on_view(skill, user, lambda view: find(view, wider), query.known_at)
    return replace(query, lifts=reranking.lifts(skill.settings.home, query.text, best))


def _event(entry: Entry, user: str) -> FactEvent:
    action = {"state": "remember"}.get(entry.act, entry.act) if entry.op == "state" else entry.op
    return FactEvent(
        at=entry.at,
        action=f"propose to {action}" if entry.proposed else action,
        id=entry.id,
        target=entry.target,
        user=user or None,
        agent=entry.agent,
        source=entry.source,
        text=entry.text,
    )
