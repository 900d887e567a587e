"""The worker's side of memory: packets for events, and repairs and requests as attempts."""

import contextlib
import functools
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory import Item, Memory, Packet, Run
from forge_memory.client.memory import BaseMemory
from forge_memory.core.errors import ConflictError, InvalidInputError
from forge_memory.core.observing import events
from forge_memory.core.reading.sessions import part_id
from forge_memory.hooks.config import OUTBOX, Config
from forge_memory.hooks.events import Event
from forge_memory.hooks.holding import AGENT, Holding
from forge_memory.hooks.sessions import Repair
from forge_memory.hooks.suite import complaint

_FACT_TOKENS = 200
_GENERAL_TOKENS = 400
_ANY_TASK = "briefing"
"""An item that is never attempted. What recall offers it does not depend on a task's words."""
_RETRY_SECONDS = 30


class HookClient:
    """In an outage its packets are empty, and its attempts wait in a spool, as do those that are refused."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._holding = Holding(config)
        self._undreamt = False
        self._retry_at = 0.0

    def start(self, folder: Path) -> None:
        """Load the model, and record the repairs that an earlier worker or release could not."""
        with _surviving():
            self._memory.facts(self._config.user).search("load the model", limit=1)
        self.retry(refused=True)
        for file in sorted((folder / OUTBOX).glob("*.json")):
            with _surviving():
                self.record(Repair(**json.loads(file.read_bytes())))
                file.unlink()

    def for_prompt(self, prompt: str) -> tuple[Packet | None, str]:
        """With the text of the facts that bear on it."""
        with _surviving():
            known = self._memory.facts(self._config.user).context(prompt, max_tokens=_FACT_TOKENS)
            return self._recall(prompt, None), known.text
        return None, ""

    def for_any_task(self, session: str) -> Packet | None:
        with _surviving():
            item = self._run(self._memory, session).item(_ANY_TASK, user=self._config.user)
            return item.recall(limit=0, max_tokens=_GENERAL_TOKENS)
        return None

    def for_failure(self, event: Event, repair: Repair | None) -> str:
        """With a repair the packet is its item's, and so is tied to the attempt that follows."""
        with _surviving():
            said = complaint(event.output)
            if repair:
                item = self._item(self._run(self._memory, repair.session), repair)
                # The first red run gets everything: another agent of the session may have had this item.
                return item.recall(error=said, only_new=event.at_ns > repair.since_ns).text
            return self._recall(said, said).text if said else ""
        return ""

    def record(self, repair: Repair) -> None:
        self._store(lambda memory: self._record(memory, repair))

    def record_request(self, session: str, attempt: Mapping[str, Any], start: int) -> None:
        """What was done about one prompt from the step `start` on, with no verdict."""

        def write(memory: BaseMemory) -> None:
            # `learn` may have been first, or the session be a fork of one that is stored or was erased.
            first = self._holding.first_wanted(attempt, start) if isinstance(memory, Memory) else start
            if steps := attempt["actions"][first:]:
                names = {"description": attempt["description"], "user": self._config.user}
                # In a conflict, it was erased, another user has it, or `learn` stored it just now.
                with self._run(memory, session) as run, contextlib.suppress(ConflictError):
                    item = run.item(attempt["item"], attempt["title"], **names)
                    item.record(steps, at=attempt["at"], id=part_id(attempt["id"], first))

        try:
            self._store(write)
        except InvalidInputError as error:  # It must not hold up the session's later requests.
            events.failure("hook.request_skipped", error)

    def retry(self, *, refused: bool = False) -> None:
        if time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            with _surviving():
                self._undreamt |= self._holding.deliver(refused=refused)

    def dream(self) -> None:
        """A server dreams by itself. The graph is left to catch up later, so that no hook starts Neo4j."""
        if self._undreamt and self._config.url is None:
            self._undreamt = False  # After a failure, the next dream takes this one in.
            with _surviving():
                self._memory.dream(graph=False)

    @functools.cached_property
    def _memory(self) -> Memory:
        return Memory(
            self._config.skill, url=self._config.url, token=self._config.token, on_outage="continue"
        )

    def _store(self, write: Callable[[BaseMemory], None]) -> None:
        try:
            write(self._memory)
        except Exception as error:  # A revoked token, say, or a store that a newer release has upgraded.
            events.failure("hook.memory_failed", error)
            write(BaseMemory(self._holding))
        else:
            self._undreamt = True

    def _recall(self, query: str, error: str | None) -> Packet:
        config = self._config
        return self._memory.recall(query, error=error, environment=config.environment, user=config.user)

    def _record(self, memory: BaseMemory, repair: Repair) -> None:
        edited = ", ".join(repair.edited_tests[:20])
        with self._run(memory, repair.session) as run:
            self._item(run, repair).record(
                repair.actions,
                passed=True,
                verified=not edited,
                output=f"Tests were edited: {edited}\n{repair.output}" if edited else repair.output,
                at=repair.ended_ns / 1e9,
                id=repair.attempt,
            )

    def _run(self, memory: BaseMemory, session: str) -> Run:
        environment = self._config.environment
        return memory.run(
            environment,
            id=f"{AGENT}-{digest(session, environment)}",
            labels={"agent": AGENT, "session": session},
        )

    def _item(self, run: Run, repair: Repair) -> Item:
        return run.item(repair.item, repair.title, user=self._config.user)


@contextlib.contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Whatever memory does, the agent goes on.
        events.failure("hook.memory_failed", error)
