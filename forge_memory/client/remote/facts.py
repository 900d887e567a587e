"""One user's facts, on a server."""

import builtins
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Unpack

from forge_memory.client.facts import Facts
from forge_memory.client.remote.wire import Wire, read
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.fact_records import Fact, FactContext, FactEvent, FactExplanation
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import Receipt
from forge_memory.facts import intake
from forge_memory.facts.intake import Fields, Moment


class RemoteFacts(Facts):
    def __init__(self, wire: Wire, base: str, user: str | None, agent: str | None, gate: bool) -> None:
        self.user = inputs.optional_identifier(user, "user")
        self._wire, self._base = wire, f"{base}/facts"
        self._handle = {
            "user": self.user,
            "agent": inputs.optional_identifier(agent, "agent"),
            "gate": inputs.flag(gate, "gate"),
        }

    @observed("facts.remember")
    def remember(self, text: str, **fields: Unpack[Fields]) -> Fact:
        return read(Fact, self._post("", **_known({"text": text, **fields})))

    @observed("facts.remember_many")
    def remember_many(self, facts: Iterable[Mapping[str, Any]]) -> builtins.list[Fact]:
        is_batch = isinstance(facts, Iterable) and not isinstance(facts, str | bytes | Mapping)
        batch = [_sendable(each) for each in facts] if is_batch else facts
        return read(builtins.list[Fact], self._post("/batch", facts=batch))

    @observed("facts.correct")
    def correct(self, fact_id: str, text: str, **fields: Unpack[Fields]) -> Fact:
        return read(Fact, self._post("/correct", fact=fact_id, **_known({"text": text, **fields})))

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
        times = {"valid_at": valid_at, "known_at": known_at, "since": since}
        labels = {"key": key, "kind": kind, "tag": tag, "entity": entity, "session": session}
        found = self._post("/search", query=query, limit=limit, history=history, **times, **labels)
        return read(builtins.list[Fact], found)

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
        times = {"valid_at": valid_at, "known_at": known_at}
        return read(
            FactContext, self._post("/context", query=query, max_tokens=max_tokens, history=history, **times)
        )

    def list(self, state: str | None = None, *, limit: int | None = None) -> builtins.list[Fact]:
        most = None if limit is None else inputs.count(limit, "limit")
        return read(builtins.list[Fact], self._get("", state=state, limit=most))

    def why(self, fact_id: str) -> FactExplanation:
        return read(FactExplanation, self._get("/why", id=inputs.identifier(fact_id, "A fact's id")))

    def audit(self, *, limit: int = 100) -> builtins.list[FactEvent]:
        return read(builtins.list[FactEvent], self._get("/audit", limit=inputs.count(limit, "limit")))

    def confirm(self, fact_id: str) -> Fact:
        return read(Fact, self._post("/confirm", id=fact_id))

    def archive(self, fact_id: str) -> Fact:
        return read(Fact, self._post("/archive", id=fact_id))

    def restore(self, fact_id: str) -> Fact:
        return read(Fact, self._post("/restore", id=fact_id))

    def mark_useful(self, fact_id: str) -> Fact:
        return read(Fact, self._post("/useful", id=fact_id))

    def link(self, fact_id: str, type: str, to: str) -> Fact:
        return read(Fact, self._post("/link", id=fact_id, type=type, to=to))

    def approve(self, fact_id: str, *, text: str | None = None, value: object = None) -> Fact | Receipt:
        return _fact_or_receipt(self._post("/approve", id=fact_id, text=text, value=_value(value)))

    def reject(self, fact_id: str, reason: str = "") -> Fact:
        return read(Fact, self._post("/reject", id=fact_id, reason=reason))

    def forget(self, fact_id: str, *, dry_run: bool = False) -> Fact | Receipt:
        return _fact_or_receipt(self._post("/forget", id=fact_id, dry_run=bool(dry_run)))

    def _get(self, path: str, **query: object) -> Any:
        return self._wire.get(self._base + path, **self._handle, **query)

    def _post(self, path: str, /, **body: object) -> Any:
        return self._wire.send("POST", self._base + path, self._handle, body)


def _known(statement: Mapping[str, Any]) -> Any:
    if statement.keys() - intake.FIELDS:
        intake.statement(statement)  # Raises, and names the fields that there are.
    return _sendable(statement)


def _sendable(statement: Any) -> Any:
    has_value = isinstance(statement, Mapping) and "value" in statement
    return {**statement, "value": _value(statement["value"])} if has_value else statement


def _value(value: object) -> object:
    return value if isinstance(value, str | date) else nested_inputs.data(value, "value")


def _fact_or_receipt(answer: Any) -> Fact | Receipt:
    return read(Receipt, answer) if "removed" in answer else read(Fact, answer)
