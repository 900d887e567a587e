"""The handles that a harness holds: a run, an item in it, and an attempt at that."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from dream import model
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import ConflictError, ForgeMemoryError, InvalidInputError
from forge_memory.core.names import first_verdict_id, reflection_id
from forge_memory.core.observing.calls import observed
from forge_memory.core.records import Packet
from forge_memory.postgres import episodes
from forge_memory.postgres.context import Skill
from forge_memory.recall.question import Question
from forge_memory.recall.serve import recall

ActionInput = str | Mapping[str, Any]
LONGEST_QUERY = 4_000


class Attempt:
    """One try at an item. Get it from `Item.record` or `Memory.attempt`."""

    def __init__(self, skill: Skill, id: str) -> None:
        self._skill = skill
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
        """Say how it went. The latest verdict stands, and all are kept. An unverified one weighs less."""
        outcome = inputs.flag(passed, "passed")
        if (outcome is None) != bool(inputs.flag(void, "void")):
            raise InvalidInputError("Give passed=True, passed=False or void=True, and only one of them.")
        verdict = _verdict(inputs.id_or_new(id, "V"), outcome, score, verified)
        with self._skill.database.transaction(all_users=True, by_index=True) as connection:
            episodes.add_verdict(connection, self.id, verdict)

    @observed("reflect")
    def reflect(self, text: str, *, id: str | None = None) -> None:
        """Keep what the agent wrote about this attempt. The same text twice is kept once."""
        written = inputs.required_text(text, "A reflection")
        own_id = reflection_id(self.id, written) if id is None else inputs.identifier(id, "id")
        with self._skill.database.transaction(all_users=True, by_index=True) as connection:
            episodes.add_reflection(connection, self.id, own_id, written)


class Item:
    """One task in a run. Get it from `Run.item`."""

    def __init__(self, skill: Skill, run: episodes.RunRow, item: model.Item, environment: str) -> None:
        self._skill, self._run, self._item, self._environment = skill, run, item, environment
        self.id = item.id

    @observed("recall")
    def recall(
        self, query: str | None = None, *, error: str | None = None, limit: int = 4, max_tokens: int = 600
    ) -> Packet:
        """What worked here and on like items, and what failed. `query` and `error` add to its words."""
        question = Question(
            item=self._item,
            run=self._run.id,
            user=self._item.user,
            environment=self._environment,
            query=inputs.text(query, "query", LONGEST_QUERY),
            error=inputs.output(error, "error", LONGEST_QUERY),
        )
        return recall(self._skill, question, limit=limit, max_tokens=max_tokens, holdout=self._run.holdout)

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
        """Store an attempt, durably. With `passed=None` it counts for nothing until its verdict comes."""
        own_id, outcome = inputs.id_or_new(id, "A"), inputs.flag(passed, "passed")
        if outcome is None and score is not None:
            raise InvalidInputError("A score is part of a verdict. Give passed too, or give both later.")
        verdict = _verdict(first_verdict_id(own_id), outcome, score, verified)
        steps, said, when = nested_inputs.actions(actions), inputs.output(output), inputs.moment(at, "at")
        content = [self._item.key, self._run.id, self._environment, said, str(when), asdict(verdict)]
        row = episodes.AttemptRow(
            id=own_id,
            run=self._run.id,
            item=self._item,
            environment=self._environment,
            target=self._run.target,
            actions=steps,
            output=said,
            at=when,
            packet=inputs.optional_identifier(packet.id if isinstance(packet, Packet) else packet, "packet"),
            fingerprint=model.digest(content, [asdict(step) for step in steps]),
        )
        with self._skill.database.transaction(user=self._item.user, by_index=True) as connection:
            self._skill.store_attempted(connection, self._item)
            if episodes.add_attempt(connection, row, judged=outcome is not None) and outcome is not None:
                episodes.add_verdict(connection, own_id, verdict)
        return Attempt(self._skill, own_id)


class Run:
    """A pass over tasks. Get it from `Memory.run`. What it records counts even if it is never closed."""

    def __init__(self, skill: Skill, wanted: episodes.RunRow) -> None:
        self._skill = skill
        with skill.database.transaction() as connection:
            self._row = episodes.open_run(connection, wanted)
        for field in ("environment", "target", "holdout"):
            given, stored = getattr(wanted, field), getattr(self._row, field)
            if given not in (stored, None, 0, "{}"):
                raise ConflictError(
                    f"The run {wanted.id!r} has the {field} {stored}, not {given}. "
                    f"Leave {field} out to join it, or give a new id."
                )
        self.id = wanted.id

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
        """A task, by an id that is the same in every run. With a `user`, it is private to that user."""
        facts = {**model.facts_of(self._row.environment), **inputs.key_values(environment)}
        item = inputs.item(id, title, description, category, user)
        return Item(self._skill, self._row, item, model.environment_of(facts))

    def close(self) -> None:
        with self._skill.database.transaction() as connection:
            episodes.close_run(connection, self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            self.close()
        except ForgeMemoryError:
            # The harness's own error is the one worth seeing.
            if error is None:
                raise


def _verdict(id: str, passed: bool | None, score: object, verified: object) -> episodes.Verdict:
    return episodes.Verdict(
        id=id,
        passed=passed,
        score=inputs.fraction(score, "score"),
        verified=inputs.flag(verified, "verified") is not False,
    )
