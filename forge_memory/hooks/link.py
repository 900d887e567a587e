"""The worker's side of memory: packets for events, and finished repairs as attempts."""

import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from dream.model import digest
from forge_memory import Item, Memory, Run
from forge_memory.core.errors import ConflictError, InvalidInputError
from forge_memory.core.observing import events
from forge_memory.hooks.config import OUTBOX, Config
from forge_memory.hooks.events import Event
from forge_memory.hooks.sessions import Repair
from forge_memory.hooks.suite import complaint

_RETRY_SECONDS = 30
_FACT_TOKENS = 200


class Link:
    """After a failure it leaves memory alone for a while, so that an outage does not slow every hook."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._opened: Memory | None = None
        self._retry_at = 0.0
        self._undreamt = False

    def warm_up(self) -> None:
        if self._is_due():
            with self._surviving():
                self._memory().facts(self._config.user).search("load the model", limit=1)

    def for_prompt(self, prompt: str) -> str:
        if self._is_due():
            with self._surviving():
                known = self._memory().facts(self._config.user).context(prompt, max_tokens=_FACT_TOKENS)
                return "\n\n".join(filter(None, (self._recall(prompt, None), known.text)))
        return ""

    def for_failure(self, event: Event, repair: Repair | None) -> str:
        """With a repair the packet is its item's, and so is tied to the attempt that follows."""
        if self._is_due():
            with self._surviving():
                said = complaint(event.output)
                if repair:
                    return self._item(self._run(repair), repair).recall(error=said).text
                return self._recall(said, said) if said else ""
        return ""

    def send_outbox(self) -> None:
        for file in sorted((self._folder / OUTBOX).glob("*.json")):
            if not self._is_due():
                return
            with self._surviving():
                try:
                    self._record(Repair(**json.loads(file.read_bytes())))
                except (InvalidInputError, ConflictError) as error:
                    events.failure("hook.attempt_refused", error, kept_as=f"{file.stem}.refused")
                    file.rename(file.with_suffix(".refused"))
                else:
                    file.unlink()

    def dream(self) -> None:
        """A server dreams by itself. The graph is left to catch up later, so that no hook starts Neo4j."""
        if self._undreamt and self._config.url is None and self._is_due():
            with self._surviving():
                self._memory()._consolidate()
                self._undreamt = False

    def _record(self, repair: Repair) -> None:
        edited = ", ".join(repair.edited_tests[:20])
        with self._run(repair) as run:
            self._item(run, repair).record(
                repair.actions,
                passed=True,
                verified=not edited,
                output=f"Tests were edited: {edited}\n{repair.output}" if edited else repair.output,
                at=repair.ended_ns / 1e9,
                id=f"A-{digest(repair.session, repair.since_ns)}",
            )
        self._undreamt = True

    def _recall(self, query: str, error: str | None) -> str:
        config = self._config
        return (
            self._memory().recall(query, error=error, environment=config.environment, user=config.user).text
        )

    def _run(self, repair: Repair) -> Run:
        environment = self._config.environment
        return self._memory().run(
            environment,
            id=f"claude-code-{digest(repair.session, environment)}",
            labels={"agent": "claude-code", "session": repair.session},
        )

    def _item(self, run: Run, repair: Repair) -> Item:
        return run.item(repair.item, repair.title, user=self._config.user)

    def _memory(self) -> Memory:
        self._opened = self._opened or self._config.open_memory()
        return self._opened

    def _is_due(self) -> bool:
        return time.monotonic() >= self._retry_at

    @contextlib.contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Whatever memory does, the agent goes on.
            events.failure("hook.memory_failed", error, retry_seconds=_RETRY_SECONDS)
            self._opened, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
