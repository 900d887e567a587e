"""Runs, items and attempts, on a server."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from forge_memory.client.remote.wire import Wire, read
from forge_memory.client.runs import ActionInput, Attempt, Item, Run
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import Packet


class RemoteAttempt(Attempt):
    def __init__(self, wire: Wire, base: str, id: str) -> None:
        self._wire, self._base = wire, base
        self.id = id

    @observed("verdict")
    def verdict(
        self,
        passed: bool | None = None,
        *,
        void: bool = False,
        score: float | None = None,
        verified: bool = True,
        id: str | None = None,
    ) -> None:
        path = f"{self._base}/verdicts"
        self._wire.post(
            path, attempt=self.id, passed=passed, void=void, score=score, verified=verified, id=id
        )

    @observed("reflect")
    def reflect(self, text: str, *, id: str | None = None) -> None:
        self._wire.post(f"{self._base}/reflections", attempt=self.id, text=text, id=id)


class RemoteItem(Item):
    """The server keeps no handle, so each call carries the item."""

    def __init__(self, wire: Wire, base: str, run: str, task: dict[str, Any]) -> None:
        self._wire, self._base, self._place = wire, base, {"run": run, "item": task}
        self.id = task["id"]

    @observed("recall")
    def recall(
        self, query: str | None = None, *, error: str | None = None, limit: int = 4, max_tokens: int = 600
    ) -> Packet:
        asked = {"query": query, "error": error, "limit": limit, "max_tokens": max_tokens}
        return read(Packet, self._wire.post(f"{self._base}/items/recall", **self._place, **asked))

    @observed("record")
    def record(
        self,
        actions: Iterable[ActionInput] | ActionInput,
        passed: bool | None = None,
        *,
        output: str | None = None,
        score: float | None = None,
        verified: bool = True,
        at: datetime | str | float | None = None,
        packet: Packet | str | None = None,
        id: str | None = None,
    ) -> Attempt:
        answer = self._wire.post(
            f"{self._base}/attempts",
            **self._place,
            actions=steps(actions),
            passed=passed,
            output=output,
            score=score,
            verified=verified,
            at=at,
            packet=packet.id if isinstance(packet, Packet) else packet,
            id=id,
        )
        return RemoteAttempt(self._wire, self._base, answer["id"])


class RemoteRun(Run):
    def __init__(self, wire: Wire, base: str, id: str) -> None:
        self._wire, self._base = wire, base
        self.id = id

    def item(
        self,
        id: str | int,
        title: str | None = None,
        *,
        description: str | None = None,
        category: str | None = None,
        environment: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> Item:
        # Checked here too, so that bad input raises where it does in process.
        facts, item = inputs.key_values(environment), inputs.item(id, title, description, category, user)
        task = {"id": item.id, "title": title, "description": description, "category": category}
        return RemoteItem(self._wire, self._base, self.id, {**task, "environment": facts, "user": item.user})

    def close(self) -> None:
        self._wire.post(f"{self._base}/runs/close", id=self.id)


def steps(actions: object) -> list[dict[str, Any]]:
    """A tool's arguments may be any objects, which only this end can turn into text."""
    return [asdict(action) for action in nested_inputs.actions(actions)]
