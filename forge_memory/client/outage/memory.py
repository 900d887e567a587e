"""`Memory`, through an outage."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import asdict
from typing import Any

from dream.actions.reader import action_text
from dream.lessons.notes import stated_id
from forge_memory.client.facts import Facts
from forge_memory.client.memory import DEFAULT_TIMEOUT, Memory, OnOutage, require_destination
from forge_memory.client.outage.delegating import delegating
from forge_memory.client.outage.facts import SpoolingFacts
from forge_memory.client.outage.link import Link
from forge_memory.client.outage.runs import (
    LastPackets,
    SpoolingAttempt,
    SpoolingRun,
    empty_packet,
    readable_twice,
)
from forge_memory.client.outage.stores import store_for
from forge_memory.client.runs import ActionInput, Attempt, Run
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.deadlines import deadline
from forge_memory.core.errors import UnavailableError
from forge_memory.core.names import skill_name
from forge_memory.core.records import Lesson, Packet
from forge_memory.postgres.context import Skill
from forge_memory.spool.writes import Write, subjects


@delegating(lambda self: self._link.caught_up())
class SpoolingMemory(Memory):
    """What `Memory(on_outage="continue")` returns: a plain client, and a spool for when that fails."""

    def __init__(
        self,
        skill: str | None = None,
        *,
        create: bool = True,
        url: str | None = None,
        token: str | None = None,
        on_outage: OnOutage = "continue",
        timeout: float | None = None,
    ) -> None:
        require_destination(skill, url, token)
        seconds = timeout or DEFAULT_TIMEOUT
        self.skill = _only_skill(url, token, seconds) if skill is None else skill_name(skill)
        store = store_for(self.skill, url, token, create=create)
        try:
            self._link = Link(store, seconds)
        except BaseException:
            store.close()
            raise
        store.describe()
        self._packets = LastPackets()

    @property
    def _skill(self) -> Skill:  # type: ignore[override]
        return self._link.caught_up()._skill

    def run(
        self,
        environment: Mapping[str, str] | None = None,
        *,
        id: str | None = None,
        target: str | None = None,
        labels: Mapping[str, str] | None = None,
        holdout: float = 0.0,
    ) -> Run:
        opening = {
            "id": inputs.id_or_new(id, "run"),
            "environment": inputs.key_values(environment),
            "target": inputs.optional_identifier(target, "target"),
            "labels": inputs.key_values(labels, "labels"),
            "holdout": inputs.fraction(holdout, "holdout") or 0.0,
        }
        return SpoolingRun(self._link, self._packets, opening)

    def attempt(self, id: str) -> Attempt:
        own_id = inputs.identifier(id, "An attempt's id")
        # While writes wait, it may be among them. If it is not, what is written about it is refused later.
        plain: Attempt | None = self._link.write(lambda memory: memory.attempt(own_id), lambda: (None, None))
        return SpoolingAttempt(self._link, own_id, plain)

    def recall(
        self,
        query: str,
        *,
        environment: Mapping[str, str] | None = None,
        error: str | None = None,
        user: str | None = None,
        limit: int = 4,
        max_tokens: int = 600,
    ) -> Packet:
        asked: dict[str, Any] = {
            "environment": inputs.key_values(environment),
            "user": inputs.optional_identifier(user, "user"),
        }
        return self._link.read(
            lambda memory: memory.recall(query, error=error, limit=limit, max_tokens=max_tokens, **asked),
            empty_packet(query, error, limit, max_tokens),
        )

    def facts(self, user: str | None = None, *, agent: str | None = None, gate: bool = False) -> Facts:
        return SpoolingFacts(self._link, user, agent, gate)

    def teach(
        self,
        text: str,
        procedure: Iterable[ActionInput] = (),
        *,
        environment: Mapping[str, str] | None = None,
        id: str | None = None,
        category: str | None = None,
        always: bool | None = None,
    ) -> Lesson:
        own_id, given = inputs.id_or_new(id, "N"), readable_twice(procedure or (), inputs.MOST_ACTIONS)

        def keep() -> tuple[Write, Lesson]:
            said, actions = inputs.required_text(text, "A lesson's text"), nested_inputs.actions(given)
            steps = list(map(action_text, actions))
            lesson = Lesson(
                id=stated_id(said, steps), kind="taught", text=said, procedure=steps, confidence=0.0
            )
            arguments: dict[str, Any] = {
                "text": said,
                "procedure": list(map(asdict, actions)),
                "environment": inputs.key_values(environment),
            }
            # A client of an earlier release may be the one to replay it, and does not know these.
            rule = {"category": inputs.category_of(category), "always": inputs.flag(always, "always")}
            arguments |= {name: value for name, value in rule.items() if value is not None}
            about = subjects(lesson=lesson.id)
            write = Write(kind="teach", id=own_id, arguments=arguments, fresh_id=id is None, subjects=about)
            return write, lesson

        return self._link.write(
            lambda memory: memory.teach(
                text, given, environment=environment, id=own_id, category=category, always=always
            ),
            keep,
        )

    def close(self) -> None:
        self._link.close()


def _only_skill(url: str | None, token: str | None, timeout: float) -> str:
    try:
        with deadline(timeout), closing(Memory(url=url, token=token)) as memory:
            return memory.skill
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Name the skill, and Memory can be opened during an outage."
        ) from error
