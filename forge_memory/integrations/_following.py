"""Follow an agent through one task: brief it, answer its errors, and record its steps."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dream.model import digest
from dream.traces.steps import steps_of
from forge_memory import Attempt, Item, Memory, Run
from forge_memory.client.memory import BaseMemory
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.observing import events
from forge_memory.importers.formats.common import task_of


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What all the tasks of an agent share."""

    agent: str
    memory: BaseMemory | Run
    environment: Mapping[str, str]
    max_tokens: int

    @classmethod
    def of(
        cls, agent: str, memory: Memory | Run | str, environment: Mapping[str, str] | None, max_tokens: int
    ) -> "Setup":
        """A mistake raises here. Once the agent runs, nothing that memory does may stop it."""
        if not isinstance(memory, BaseMemory | Run | str):
            raise InvalidInputError(
                f"memory must be a skill's name, a Memory or a Run, not {type(memory).__name__}."
            )
        return cls(
            agent=agent,
            environment=inputs.key_values(environment),
            max_tokens=inputs.count(max_tokens, "max_tokens"),
            memory=_opened(memory) if isinstance(memory, str) else memory,
        )


class FollowedTask:
    """Safe to share between threads. Given the same `key`, another process joins the same run."""

    def __init__(
        self,
        setup: Setup,
        text: str,
        *,
        item: str | int | None = None,
        user: str | None = None,
        key: str | None = None,
    ) -> None:
        self.key = inputs.id_or_new(key, setup.agent)
        self._setup, self._task = setup, task_of(text, item)
        self._user = inputs.optional_identifier(user, "user")
        self._steps: list[tuple[tuple[int, int], dict[str, Any]]] = []
        self._recorded: tuple[int, Attempt] | None = None
        self._lock = threading.RLock()

    def briefing(self) -> str:
        with _surviving():
            return self._item.recall(max_tokens=self._setup.max_tokens).text
        return ""

    def add(self, step: Mapping[str, Any], place: tuple[int, int] = (0, 0)) -> None:
        """`place` is the model's turn and the call's index in it, for calls that finish in any order."""
        with _surviving():
            output = inputs.output(step.get("output"), longest=inputs.LONGEST_STEP_OUTPUT)
            self._steps.append((place, {**step, "output": output}))

    def advice_on(self, step: Mapping[str, Any]) -> str:
        """If the step failed, even behind a pipe: what is known of its error, and was not yet said."""
        with _surviving():
            if error := next(
                (each.error for each in steps_of(nested_inputs.actions(step)) if each.error), ""
            ):
                with self._lock:  # Two calls that fail alike at once get the advice once.
                    return self._item.recall(
                        error=error, only_new=True, max_tokens=self._setup.max_tokens
                    ).text
        return ""

    def record(self, ending: str = "") -> Attempt | None:
        """Store the steps so far, with no verdict. None if memory could not take them.

        If the agent goes on, the next call stores all the steps again, so that a verdict is about them all.
        Both attempts have one item and one run, and so count once.
        """
        with self._lock:
            steps = [step for _, step in sorted(self._steps, key=lambda each: each[0])]
            if self._recorded and self._recorded[0] == len(steps):
                return self._recorded[1]
            with _surviving():
                for start in range(0, len(steps) or 1, inputs.MOST_ACTIONS):
                    part = steps[start : start + inputs.MOST_ACTIONS]
                    id = f"A-{digest(self.key, start, repr(part), ending)}"
                    attempt = self._item.record(part, output=ending, id=id)
                self._recorded = len(steps), attempt
                if self._run is not self._setup.memory:
                    self._run.close()
            if self._recorded and self._recorded[0] == len(steps):
                return self._recorded[1]
        warnings.warn(
            "Memory did not take this task's steps; the log `forge_memory` has the cause. "
            'With on_outage="continue", steps wait on disk through an outage.',
            stacklevel=2,
        )
        return None

    @functools.cached_property
    def _run(self) -> Run:
        setup = self._setup
        if isinstance(setup.memory, Run):
            return setup.memory
        return setup.memory.run(setup.environment, id=self.key, labels={"agent": setup.agent})

    @property
    def _item(self) -> Item:
        return self._run.item(
            self._task["item"],
            self._task["title"],
            description=self._task["description"],
            environment=self._setup.environment,
            user=self._user,
        )


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


@functools.cache
def _opened(skill: str) -> Memory:
    """A harness may make an agent for each of its tasks."""
    return Memory(skill, on_outage="continue")


@contextlib.contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        events.failure("integration.memory_failed", error)
