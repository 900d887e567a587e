"""Runs, items and attempts that go on through an outage.

Arguments go to the plain client as they are, and are checked and masked here only when they are spooled.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from dream import model
from forge_memory.client.memory import Memory
from forge_memory.client.outage.link import Link
from forge_memory.client.runs import ActionInput, Attempt, Item, Run
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.backdating import backdated
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import reflection_id
from forge_memory.core.records import NO_PACKET, Packet
from forge_memory.spool.writes import Write, subjects

_MOST_PACKETS = 10_000


class LastPackets:
    """What each item of a run was last served. Postgres knows nothing of an outage's empty packets."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self.get = self._ids.get

    def note(self, place: tuple[str, str], packet: str) -> None:
        self._ids.pop(place, None)
        self._ids[place] = packet
        if len(self._ids) > 2 * _MOST_PACKETS:
            for old in list(self._ids)[:_MOST_PACKETS]:
                self._ids.pop(old, None)


class SpoolingAttempt(Attempt):
    def __init__(
        self, link: Link, id: str, plain: Attempt | None = None, item: model.Item | None = None
    ) -> None:
        self._link, self._plain, self._item = link, plain, item
        self.id = id

    def verdict(
        self,
        passed: bool | None = None,
        *,
        void: bool = False,
        score: float | None = None,
        verified: bool = True,
        id: str | None = None,
    ) -> None:
        own_id = inputs.id_or_new(id, "V")

        def keep() -> tuple[Write, None]:
            arguments = _judgement(passed, score, verified) | {"void": bool(inputs.flag(void, "void"))}
            if (passed is None) != arguments["void"]:
                raise InvalidInputError("Give passed=True, passed=False or void=True, and only one of them.")
            return self._write("verdict", own_id, arguments, id is None), None

        self._link.write(
            lambda memory: self._on(memory).verdict(
                passed, void=void, score=score, verified=verified, id=own_id
            ),
            keep,
        )

    def reflect(self, text: str, *, id: str | None = None) -> None:
        def keep() -> tuple[Write, None]:
            written = inputs.required_text(text, "A reflection")
            own_id = reflection_id(self.id, written) if id is None else inputs.identifier(id, "id")
            return self._write("reflect", own_id, {"text": written}, id is None), None

        self._link.write(lambda memory: self._on(memory).reflect(text, id=id), keep)

    def _on(self, memory: Memory) -> Attempt:
        return self._plain or memory.attempt(self.id)

    def _write(self, kind: str, id: str, arguments: dict[str, Any], fresh_id: bool) -> Write:
        user, item = (self._item.user, self._item.id) if self._item else (None, None)
        about = subjects(user=user, item=item, attempt=self.id)
        return Write(
            kind=kind, id=id, arguments=arguments, on={"attempt": self.id}, fresh_id=fresh_id, subjects=about
        )


class SpoolingItem(Item):
    def __init__(self, run: "SpoolingRun", item: model.Item, environment: dict[str, str]) -> None:
        self._in, self._link, self._item, self._place = run, run._link, item, (run.id, item.key)
        self._opening: dict[str, Any] = {
            name: getattr(item, name) for name in ("id", "title", "description", "category", "user")
        } | {"environment": environment}
        self._plain: tuple[Memory, Item] | None = None
        self.id = item.id

    def recall(
        self, query: str | None = None, *, error: str | None = None, limit: int = 4, max_tokens: int = 600
    ) -> Packet:
        packet = self._link.read(
            lambda memory: self._on(memory).recall(query, error=error, limit=limit, max_tokens=max_tokens),
            empty_packet(query, error, limit, max_tokens),
        )
        self._in._packets.note(self._place, packet.id)
        return packet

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
        own_id, steps = inputs.id_or_new(id, "A"), readable_twice(actions, inputs.MOST_ACTIONS)
        last = self._in._packets.get(self._place)
        named = packet.id if isinstance(packet, Packet) else packet
        if named is None and last == NO_PACKET:
            named = NO_PACKET

        def send(memory: Memory) -> Attempt | None:
            return self._on(memory).record(
                steps, passed, output=output, score=score, verified=verified, at=at, packet=named, id=own_id
            )

        def keep() -> tuple[Write, None]:
            arguments = _judgement(passed, score, verified) | {
                "actions": [asdict(step) for step in nested_inputs.actions(steps)],
                "output": inputs.output(output),
                "at": inputs.moment(at, "at"),
                # By the time of the replay, the item's last packet could be one that was served after this.
                "packet": inputs.optional_identifier(named, "packet") or last or NO_PACKET,
            }
            if passed is None and score is not None:
                raise InvalidInputError("A score is part of a verdict. Give passed too, or give both later.")
            about = subjects(user=self._item.user, item=self.id, attempt=own_id)
            on = {"run": self._in._opening, "item": self._opening}
            write = Write(
                kind="record", id=own_id, arguments=arguments, on=on, fresh_id=id is None, subjects=about
            )
            return write, None

        return SpoolingAttempt(self._link, own_id, self._link.write(send, keep), self._item)

    def _on(self, memory: Memory) -> Item:
        if self._plain is None or self._plain[0] is not memory:
            self._plain = memory, self._in._on(memory).item(**self._opening)
        return self._plain[1]


class SpoolingRun(Run):
    def __init__(self, link: Link, packets: LastPackets, opening: dict[str, Any]) -> None:
        """`opening` holds the arguments of `Memory.run`, checked."""
        self._link, self._packets, self._opening = link, packets, opening
        self._plain: tuple[Memory, Run] | None = None
        self._started_at: datetime | None = None
        self.id = opening["id"]
        link.write(self._on, lambda: (self._write("run"), None))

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
        facts = inputs.key_values(environment)
        return SpoolingItem(self, inputs.item(id, title, description, category, user), facts)

    def close(self) -> None:
        self._link.write(lambda memory: self._on(memory).close(), lambda: (self._write("close"), None))

    def _on(self, memory: Memory) -> Run:
        if self._plain is None or self._plain[0] is not memory:
            # A recall may open the run while its own opening still waits in the spool.
            with backdated(self._started_at):
                self._plain = memory, memory.run(**self._opening)
        return self._plain[1]

    def _write(self, kind: str) -> Write:
        write = Write(kind=kind, id=self.id, on={"run": self._opening})
        self._started_at = self._started_at or write.at
        return write


def empty_packet(query: object, error: object, limit: object, max_tokens: object) -> Callable[[str], Packet]:
    def because(problem: str) -> Packet:
        # A mistake in the call shows during an outage as it does at any other time.
        inputs.text(query, "query"), inputs.text(error, "error")
        inputs.count(limit, "limit"), inputs.count(max_tokens, "max_tokens")
        return Packet(id=NO_PACKET, text="", tokens=0, lessons=[], dead_ends=[], unavailable=problem)

    return because


def readable_twice(given: Any, most: int) -> Any:
    """An iterator is read to one past its limit, which is enough for the check that refuses it."""
    return list(itertools.islice(given, most + 1)) if isinstance(given, Iterator) else given


def _judgement(passed: object, score: object, verified: object) -> dict[str, Any]:
    return {
        "passed": inputs.flag(passed, "passed"),
        "score": inputs.fraction(score, "score"),
        "verified": inputs.flag(verified, "verified") is not False,
    }
