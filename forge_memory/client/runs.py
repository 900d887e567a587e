"""The handles that a harness holds: a run, an item in it, and an attempt at that."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from forge_memory.client.backends.base import Backend, call
from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.records import Packet
from forge_memory.engine.requests import runs
from forge_memory.engine.requests.base import Answer

ActionInput = str | Mapping[str, Any]


class Attempt:
    """One try at an item, with its `id`. Get it from `Item.record` or `Memory.attempt`."""

    def __init__(self, backend: Backend, id: str, item: runs.Task | None = None) -> None:
        self._backend, self._item = backend, item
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
        """Say how the attempt went. The latest verdict stands, and all are kept.

        Args:
            passed: Whether it solved the item.
            void: In place of `passed`: it counts for nothing, as when the verifier broke.
            score: From 0 to 1.
            verified: False if only the agent says so, which weighs less.
            id: Makes a retry safe.

        Raises:
            ConflictError: The id is stored with other content.
        """
        self._call(runs.GiveVerdict, passed=passed, void=void, score=score, verified=verified, id=id)

    def reflect(self, text: str, *, id: str | None = None) -> None:
        """Keep what the agent wrote about this attempt.

        Args:
            text: The reflection. The same text twice is kept once.
            id: Makes a retry safe.

        Raises:
            ConflictError: The id is stored with other content.
        """
        self._call(runs.Reflect, text=text, id=id)

    def _call(self, kind: type[runs.OnAttempt], /, **given: object) -> None:
        call(self._backend, kind, given | {"attempt": self.id}, item=self._item)


class Item:
    """One task in a run, with its `id`. Get it from `Run.item`."""

    def __init__(self, backend: Backend, run: str, task: runs.Task, context: Mapping[str, object]) -> None:
        self._backend, self._run, self._task, self._context = backend, run, task, context
        self.id = task.id

    def recall(
        self,
        query: str | None = None,
        *,
        error: str | None = None,
        limit: int = 4,
        max_tokens: int = 600,
        only_new: bool = False,
    ) -> Packet:
        """Ask what worked on this item and on similar ones, and what failed.

        Args:
            query: Words to search by, besides the item's own.
            error: An error that the agent has just met.
            limit: The most lessons to serve.
            max_tokens: The most tokens in the packet's text.
            only_new: Leave out what this attempt was already served: the item's packets in this run since
                its last `record`.

        Returns:
            The packet. Its text is empty when nothing applies.

        Raises:
            InvalidInputError: A count is negative.
        """
        asked = {"query": query, "error": error, "only_new": only_new}
        return self._call(runs.RecallForItem, **asked, limit=limit, max_tokens=max_tokens)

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
        """Store an attempt, durably, with its secrets masked.

        Args:
            actions: In order. Each is a command, or a mapping with `command`, or with `tool` and `args`.
                A mapping may add `ok`, `output` and `read_only`.
            passed: The verdict. Leave it out to give it later.
            output: What the verifier printed.
            score: From 0 to 1. It needs `passed`.
            verified: False if only the agent says so, which weighs less.
            at: When it happened: a datetime, ISO 8601 text or Unix seconds. By default, now.
            packet: The packet that the agent was given. By default, all of the item's in this run since its
                last attempt, or else its last. One with `only_new` brings those that it added to.
            id: Makes a retry safe.

        Returns:
            The attempt, to give it a verdict or a reflection.

        Raises:
            ConflictError: The id is stored with other content.
            NotFoundError: There is no such packet.
        """
        served = packet.id if isinstance(packet, Packet) else packet
        verdict = {"passed": passed, "score": score, "verified": verified}
        stored = self._call(
            runs.Record, actions=actions, output=output, at=at, packet=served, id=id, **verdict
        )
        return Attempt(self._backend, stored.id, self._task)

    def _call(self, kind: type[runs.OnItem[Answer]], /, **given: object) -> Answer:
        return call(self._backend, kind, given | {"run": self._run, "item": self._task}, **self._context)


class Run:
    """One go through some tasks, with its `id`. Get it from `Memory.run`. Use it with `with`, or close it."""

    def __init__(self, backend: Backend, start: runs.StartRun) -> None:
        self._backend, self._context = backend, {"start": start, "row": backend.execute(start).row}
        self.id = start.id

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
        """Name a task. Nothing is stored until it is recalled for or attempted.

        Args:
            id: The same in every run.
            title: The task in a line. Similar tasks are found by it.
            description: The task at length.
            category: A group of tasks, which rules and requirements can apply to.
            environment: Added to the run's.
            user: Makes the item, and what it teaches, private to this user.

        Returns:
            The item, to recall for and to record attempts at.

        Raises:
            InvalidInputError: The id is empty or too long.
        """
        names = {"id": id, "title": title, "description": description, "category": category}
        task = runs.Task.of(names | {"environment": environment, "user": user})
        return Item(self._backend, self.id, task, self._context)

    def close(self) -> None:
        """End the run, so that a server or a worker dreams. Its attempts count even if it is never closed.

        Raises:
            UnavailableError: The store cannot be reached.
        """
        call(self._backend, runs.CloseRun, {"id": self.id}, **self._context)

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
