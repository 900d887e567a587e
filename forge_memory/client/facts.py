"""One user's facts."""

import builtins
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, TypeVar, Unpack

from forge_memory.client.runs import LONGEST_QUERY
from forge_memory.core import inputs
from forge_memory.core.errors import AccessError, InvalidInputError
from forge_memory.core.fact_entries import Entry
from forge_memory.core.fact_records import STATES, Fact, FactContext, FactEvent, FactExplanation
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import Receipt
from forge_memory.engine.dreaming import update_graph
from forge_memory.facts import intake, review
from forge_memory.facts.beliefs.decay import as_of, state_at
from forge_memory.facts.beliefs.derive import derive
from forge_memory.facts.intake import Fields, Moment
from forge_memory.facts.ledger import missing, writing
from forge_memory.facts.search import reranking
from forge_memory.facts.search.cache import indexes_of
from forge_memory.facts.search.context import build_context, hits
from forge_memory.facts.search.index import Index
from forge_memory.facts.search.searching import Query, View
from forge_memory.postgres.context import Skill
from forge_memory.postgres.facts import control, log, projection

_T = TypeVar("_T")
_CONTEXT_CANDIDATES = 30


class Facts:
    """What is stated about one user or, with no user, about the skill's world.

    Behind the gate, `remember`, `correct` and `forget` only propose, and a reviewer's calls are refused.
    """

    def __init__(
        self, skill: Skill, user: str | None = None, *, agent: str | None = None, gate: bool = False
    ) -> None:
        self.user = inputs.optional_identifier(user, "user")
        self._skill = skill
        self._owner = self.user or ""
        self._agent = inputs.optional_identifier(agent, "agent")
        self._gate = bool(inputs.flag(gate, "gate"))

    @observed("facts.remember")
    def remember(self, text: str, **fields: Unpack[Fields]) -> Fact:
        """Log a statement, and return the fact that it belongs to. Noise comes back `rejected`, unstored."""
        inputs.required_text(text, "A fact's text")
        return self._store([self._statement({"text": text, **fields})], [fields.get("id")])[0]

    @observed("facts.remember_many")
    def remember_many(self, facts: Iterable[Mapping[str, Any]]) -> builtins.list[Fact]:
        """One transaction, with a result for each, in order. If one is malformed, none is stored."""
        if isinstance(facts, str | bytes | Mapping) or not isinstance(facts, Iterable):
            raise InvalidInputError('facts must be a list of mappings such as {"text": ...}.')
        statements, ids = [], []
        for number, given in enumerate(facts):
            if number == intake.LARGEST_BATCH:
                raise InvalidInputError(f"A batch can hold {intake.LARGEST_BATCH:,} facts. Send it in parts.")
            try:
                statements.append(self._statement(given))
            except InvalidInputError as error:
                raise InvalidInputError(f"facts[{number}]: {error} Nothing was stored.") from None
            ids.append(given.get("id"))
        return self._store(statements, ids)

    @observed("facts.correct")
    def correct(self, fact_id: str, text: str, **fields: Unpack[Fields]) -> Fact:
        """Say that a fact was never true, and what is. The new one takes the fields that are left out."""
        inputs.required_text(text, "A correction's text")
        entry = self._statement({"text": text, **fields})
        with writing(self._skill, self._owner) as ledger:
            entry = review.correction(ledger, _id(fact_id), entry)
            given = [entry.id] if fields.get("id") is not None else []
            return ledger.shown(ledger.remember([entry], given_ids=given))[0]

    @observed("facts.search")
    def search(
        self,
        query: str = "",
        *,
        valid_at: Moment | None = None,
        known_at: Moment | None = None,
        limit: int = 10,
        history: bool = False,
        key: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        entity: str | None = None,
        session: str | None = None,
        since: Moment | None = None,
    ) -> builtins.list[Fact]:
        """Live facts, best first; with no query, newest first. `history` adds all that were ever believed."""
        labels = {"key": key, "kind": kind, "tag": tag, "entity": entity, "session": session}
        asked = replace(
            self._query(query, valid_at, known_at, history, inputs.count(limit, "limit")),
            labels=[(name, inputs.identifier(v, name)) for name, v in labels.items() if v is not None],
            since=inputs.moment(since, "since"),
        )
        asked = self._reranked(asked, View.search)
        return self._view(lambda view: view.search(asked), asked.known_at)

    @observed("facts.context")
    def context(
        self,
        query: str = "",
        *,
        max_tokens: int = 300,
        valid_at: Moment | None = None,
        known_at: Moment | None = None,
        history: bool = False,
    ) -> FactContext:
        """Facts for a prompt, by state. Superseded ones come only with `history`."""
        budget = inputs.count(max_tokens, "max_tokens")
        asked = self._query(
            query, valid_at, known_at, history, max(_CONTEXT_CANDIDATES, min(budget // 10, 300))
        )
        asked = self._reranked(asked, hits)
        return self._view(lambda view: build_context(view, asked, budget), asked.known_at)

    def list(self, state: str | None = None, *, limit: int | None = None) -> builtins.list[Fact]:
        """The facts in one state, or in any, in the order in which they were first stated."""
        if state is not None and state not in STATES:
            raise InvalidInputError(f"state must be one of {', '.join(STATES)}, not {str(state)[:40]!r}.")
        most = None if limit is None else inputs.count(limit, "limit")

        def listed(view: View) -> builtins.list[Fact]:
            facts = (fact for fact in view.in_order() if state in (None, state_at(fact, view.now)[0]))
            return [as_of(fact, view.now) for fact in islice(facts, most and min(most, len(view.index)))]

        return self._view(listed)

    def why(self, fact_id: str) -> FactExplanation:
        """Explain a fact in any state, from the log itself."""
        id = _id(fact_id)
        with self._skill.database.transaction(user=self._owner, snapshot=True) as connection:
            now = log.stamp(connection, self._owner).now
            threads = [each.thread for each in log.by_id(connection, self._owner, [id])]
            entries = log.of_threads(connection, self._owner, threads)
            if not entries and control.is_buried(connection, self._owner, id):
                return FactExplanation(id=id, state="forgotten", reason="it was erased")
        timeline = [as_of(fact, now) for fact in derive(entries, self.user)]
        timeline.sort(key=lambda fact: fact.valid_from or datetime.min.replace(tzinfo=UTC))
        fact = next((fact for fact in timeline if id in fact.statements), None)
        if fact is None:
            raise missing(id, self._owner)
        events = [self._event(each) for each in entries]
        return FactExplanation(
            id=fact.id, state=fact.state, reason=fact.reason, fact=fact, events=events, timeline=timeline
        )

    def audit(self, *, limit: int = 100) -> builtins.list[FactEvent]:
        """The latest writes, decisions and erasures, newest first, by when they were recorded."""
        most = min(inputs.count(limit, "limit"), 2**62)
        with self._skill.database.transaction(user=self._owner, snapshot=True) as connection:
            entries = log.latest(connection, self._owner, most)
            events = control.audited(connection, self._owner, most)
        events += [replace(self._event(each), at=each.recorded_at) for each in reversed(entries)]
        return sorted(events, key=lambda event: event.at, reverse=True)[:most]

    def confirm(self, fact_id: str) -> Fact:
        """Vouch for a fact. That settles a dispute in its favour, and undoes a mistaken correction."""
        return self._mark("confirm", fact_id)

    def archive(self, fact_id: str) -> Fact:
        """Keep a fact out of searches. Stating it again, or `restore`, brings it back."""
        return self._mark("archive", fact_id)

    def restore(self, fact_id: str) -> Fact:
        return self._mark("restore", fact_id)

    def mark_useful(self, fact_id: str) -> Fact:
        """Say that recalling this fact helped, which slows its decay."""
        with writing(self._skill, self._owner) as ledger:
            return review.mark(ledger, "use", _id(fact_id), self._agent)

    def link(self, fact_id: str, type: str, to: str) -> Fact:
        """Add a typed edge, such as `causes`, to another fact of the same user."""
        self._require_reviewer("link")
        with writing(self._skill, self._owner) as ledger:
            return review.link(ledger, _id(fact_id), inputs.identifier(type, "type"), _id(to), self._agent)

    def approve(self, fact_id: str, *, text: str | None = None, value: object = None) -> Fact | Receipt:
        """Let a proposal in, as it stands or edited. Approving an erasure returns its receipt."""
        self._require_reviewer("approve")
        with writing(self._skill, self._owner) as ledger:
            outcome = review.approve(ledger, _id(fact_id), text, value, self._agent)
        return self._erased(outcome) if isinstance(outcome, Receipt) else outcome

    def reject(self, fact_id: str, reason: str = "") -> Fact:
        self._require_reviewer("reject")
        with writing(self._skill, self._owner) as ledger:
            return review.reject(ledger, _id(fact_id), inputs.text(reason, "reason"), self._agent)

    def forget(self, fact_id: str, *, dry_run: bool = False) -> Fact | Receipt:
        """Erase a fact from everywhere, and return a receipt. Behind the gate, return the proposal to."""
        id = _id(fact_id)
        if dry_run:
            return review.try_erasing(self._skill, self._owner, id)
        with writing(self._skill, self._owner) as ledger:
            if self._gate:
                return review.propose_erasure(ledger, id, self._agent)
            receipt = review.erase(ledger, id, self._agent)
        return self._erased(receipt)

    def _statement(self, given: object) -> Entry:
        entry = intake.statement(given)
        return replace(entry, agent=entry.agent or self._agent, proposed=self._gate)

    def _store(self, statements: builtins.list[Entry], ids: builtins.list[Any]) -> builtins.list[Fact]:
        reasons = [intake.noise(each) for each in statements]
        kept = [each for each, reason in zip(statements, reasons, strict=True) if not reason]
        given = {each.id for each, id in zip(statements, ids, strict=True) if id is not None}
        stored = []
        if kept:
            with writing(self._skill, self._owner, len(kept)) as ledger:
                stored = ledger.shown(ledger.remember(kept, given_ids=given))[::-1]
        return [
            self._refusal(each, reason) if reason else stored.pop()
            for each, reason in zip(statements, reasons, strict=True)
        ]

    def _refusal(self, entry: Entry, reason: str) -> Fact:
        now = datetime.now(UTC)
        return Fact(
            id="",
            text=entry.text,
            state="rejected",
            reason=reason,
            user=self.user,
            created_at=now,
            updated_at=now,
            affirmed_at=now,
        )

    def _query(
        self, query: object, valid_at: Moment | None, known_at: Moment | None, history: bool, limit: int
    ) -> Query:
        text = inputs.text(query, "query", LONGEST_QUERY).strip()
        return Query(
            text=text,
            vector=self._skill.embed([text])[0] if text else None,
            limit=limit,
            valid_at=inputs.moment(valid_at, "valid_at"),
            known_at=inputs.moment(known_at, "known_at"),
            history=bool(inputs.flag(history, "history")),
        )

    def _reranked(self, query: Query, search: Callable[[View, Query], builtins.list[Fact]]) -> Query:
        """The model is slow, so it reads between two searches, with no connection or index held."""
        settings = self._skill.settings
        if not (settings.rerank and query.text):
            return query
        wider = replace(query, limit=reranking.CANDIDATES)
        best = self._view(lambda view: search(view, wider), query.known_at)
        return replace(query, lifts=reranking.lifts(settings.home, query.text, best))

    def _view(self, work: Callable[[View], _T], known_at: datetime | None = None) -> _T:
        database = self._skill.database
        with database.transaction(user=self._owner, snapshot=True, by_index=not known_at) as connection:
            read = partial(projection.facts, connection, self._owner)

            def on(index: Index, stamp: log.Stamp) -> _T:
                if known_at is None:
                    return work(View(index, stamp.now, read, self._skill.embed))
                threads: dict[str, builtins.list[Entry]] = defaultdict(builtins.list)
                for each in log.of_threads_written_after(connection, self._owner, known_at):
                    threads[each.thread] += [each] if each.at <= known_at else []
                earlier = {thread: derive(entries, self.user) for thread, entries in threads.items()}
                return work(View(index, min(known_at, stamp.now), read, self._skill.embed, earlier))

            return indexes_of(self._skill).use(connection, self._owner, on)

    def _mark(self, op: str, fact_id: str) -> Fact:
        self._require_reviewer(op)
        with writing(self._skill, self._owner) as ledger:
            return review.mark(ledger, op, _id(fact_id), self._agent)

    def _erased(self, receipt: Receipt) -> Receipt:
        return replace(receipt, graph_updated=receipt.graph_updated or update_graph(self._skill))

    def _require_reviewer(self, action: str) -> None:
        if self._gate:
            raise AccessError(
                f"This handle is behind the approval gate, and may not {action}. Ask a reviewer."
            )

    def _event(self, entry: Entry) -> FactEvent:
        action = {"state": "remember"}.get(entry.act, entry.act) if entry.op == "state" else entry.op
        return FactEvent(
            at=entry.at,
            action=f"propose to {action}" if entry.proposed else action,
            id=entry.id,
            target=entry.target,
            user=self.user,
            agent=entry.agent,
            source=entry.source,
            text=entry.text,
        )


def _id(given: object) -> str:
    return inputs.identifier(given, "A fact's id")
