"""One user's facts, through an outage."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Unpack

from forge_memory.client.facts import Facts
from forge_memory.client.memory import Memory
from forge_memory.client.outage.delegating import delegating
from forge_memory.client.outage.link import Link
from forge_memory.client.outage.replay import SECONDS_PER_FACT
from forge_memory.client.outage.runs import readable_twice
from forge_memory.core import inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.fact_entries import UNDATED, Entry
from forge_memory.core.fact_records import Fact, FactContext
from forge_memory.facts import intake
from forge_memory.facts.intake import Fields
from forge_memory.spool.writes import Write, subjects

_SHOWN = ("key", "value", "basis", "source", "session", "valid_from", "valid_until", "expires_at")


@delegating(lambda self: self._on(self._link.caught_up()))
class SpoolingFacts(Facts):
    def __init__(self, link: Link, user: str | None, agent: str | None, gate: bool) -> None:
        self.user = inputs.optional_identifier(user, "user")
        self._link = link
        self._opening: dict[str, Any] = {
            "user": self.user,
            "agent": inputs.optional_identifier(agent, "agent"),
            "gate": bool(inputs.flag(gate, "gate")),
        }

    def remember(self, text: str, **fields: Unpack[Fields]) -> Fact:
        return self._write_one("A fact's text", text, fields, lambda facts, given: facts.remember(**given))

    def remember_many(self, facts: Iterable[Mapping[str, Any]]) -> builtins.list[Fact]:
        if isinstance(facts, str | bytes | Mapping) or not isinstance(facts, Iterable):
            raise InvalidInputError('facts must be a list of mappings such as {"text": ...}.')
        batch = readable_twice(iter(facts), intake.LARGEST_BATCH)
        if len(batch) > intake.LARGEST_BATCH:
            raise InvalidInputError(f"A batch can hold {intake.LARGEST_BATCH:,} facts. Send it in parts.")
        named = builtins.list(map(_named, batch))

        def keep() -> tuple[Write | None, builtins.list[Fact]]:
            entries = []
            for number, given in enumerate(named):
                try:
                    entries.append(_checked(given))
                except InvalidInputError as error:
                    raise InvalidInputError(f"facts[{number}]: {error} Nothing was stored.") from None
            return self._keep(entries, fresh_id=all(each.get("id") is None for each in batch))

        extra = SECONDS_PER_FACT * len(named)
        return self._link.write(lambda memory: self._on(memory).remember_many(named), keep, extra)

    def correct(self, fact_id: str, text: str, **fields: Unpack[Fields]) -> Fact:
        target = inputs.identifier(fact_id, "A fact's id")
        return self._write_one(
            "A correction's text", text, fields, lambda facts, given: facts.correct(target, **given), target
        )

    def search(self, query: str = "", **options: Any) -> builtins.list[Fact]:
        return self._link.read(lambda memory: self._on(memory).search(query, **options), lambda _: [])

    def context(self, query: str = "", **options: Any) -> FactContext:
        return self._link.read(lambda memory: self._on(memory).context(query, **options), _no_context)

    def _on(self, memory: Memory) -> Facts:
        return memory.facts(**self._opening)

    def _write_one(
        self,
        what: str,
        text: str,
        fields: Fields,
        send: Callable[[Facts, Any], Fact],
        corrects: str | None = None,
    ) -> Fact:
        given = _named({"text": text, **fields})

        def keep() -> tuple[Write | None, Fact]:
            inputs.required_text(text, what)
            write, facts = self._keep([_checked(given)], fresh_id=fields.get("id") is None, corrects=corrects)
            return write, facts[0]

        return self._link.write(lambda memory: send(self._on(memory), given), keep)

    def _keep(
        self, entries: builtins.list[Entry], *, fresh_id: bool, corrects: str | None = None
    ) -> tuple[Write | None, builtins.list[Fact]]:
        noise = [None if corrects else intake.noise(entry) for entry in entries]
        shown = builtins.list(map(self._shown, entries, noise))
        kept = [_as_given(entry) for entry, reason in zip(entries, noise, strict=True) if not reason]
        if not kept:
            return None, shown
        write = Write(
            kind="correct" if corrects else "remember",
            id=kept[0]["id"],
            arguments={"facts": kept} | ({"fact_id": corrects} if corrects else {}),
            on=self._opening,
            # A correction also conflicts with a fact that is only proposed.
            fresh_id=fresh_id and not corrects,
            subjects=subjects(user=self.user),
        )
        return write, shown

    def _shown(self, entry: Entry, noise: str | None) -> Fact:
        now = datetime.now(UTC)
        return Fact(
            id="" if noise else entry.id,
            text=entry.text,
            state="rejected" if noise else "spooled",
            reason=noise or "it waits for memory to come back",
            user=self.user,
            created_at=now,
            updated_at=now,
            affirmed_at=now,
            **{name: getattr(entry, name) for name in _SHOWN},
        )


def _named(given: Any) -> Any:
    """With an id, so that a statement that is both sent and spooled is stored once."""
    if not isinstance(given, Mapping):
        return given
    labels = {name: readable_twice(given[name], 10**6) for name in ("tags", "entities") if name in given}
    return {**given, **labels, "id": inputs.id_or_new(None, "F") if given.get("id") is None else given["id"]}


def _checked(given: object) -> Entry:
    entry = intake.statement(given)
    intake.require_past(entry, datetime.now(UTC))
    return entry


def _as_given(entry: Entry) -> dict[str, Any]:
    fields = {name: getattr(entry, name) for name in intake.FIELDS}
    return {name: value for name, value in fields.items() if value not in (None, (), UNDATED)}


def _no_context(problem: str) -> FactContext:
    return FactContext(
        text="",
        tokens=0,
        current=[],
        uncertain=[],
        disputed=[],
        historical=[],
        superseded=[],
        unavailable=problem,
    )
