"""The process that stays warm for one repository's hooks."""

import contextlib
import json
import socket
import time
from dataclasses import replace
from pathlib import Path

from forge_memory.core.decoding import to_text
from forge_memory.core.observing import events
from forge_memory.hooks.checkouts import checkout_of
from forge_memory.hooks.client import HookClient
from forge_memory.hooks.config import Config
from forge_memory.hooks.entry import DEADLINE_SECONDS, EVENTS, SOCKET
from forge_memory.hooks.events import Event, read_event
from forge_memory.hooks.sessions import Sessions
from forge_memory.hooks.suite import SuiteRun, suite_run

_QUIET_SECONDS = 5
_IDLE_SECONDS = 30 * 60
_LONGEST_CONTEXT = 10_000


class Worker:
    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._client = HookClient(config)
        self._sessions = Sessions(folder, config, self._client.record)
        self._answers: dict[str, bytes] = {}
        self._waiting: dict[str, socket.socket] = {}

    def serve(self) -> None:
        """Until it has been idle for long, or its configuration changes."""
        self._client.start(self._folder)
        with socket.socket(socket.AF_UNIX) as listener:
            Path(SOCKET).unlink(missing_ok=True)
            listener.bind(SOCKET)
            listener.listen(64)
            listener.settimeout(_QUIET_SECONDS)
            asked_at = time.monotonic()
            while True:
                self._read_events()
                if Config.load(self._folder) != self._config or time.monotonic() - asked_at > _IDLE_SECONDS:
                    return
                try:
                    hook, _ = listener.accept()
                except TimeoutError:
                    self._answers.clear()
                    self._client.retry()
                    self._client.dream()
                else:
                    self._answer(hook)
                    asked_at = time.monotonic()

    def _answer(self, hook: socket.socket) -> None:
        with hook:
            hook.settimeout(DEADLINE_SECONDS)
            with contextlib.suppress(OSError):
                self._waiting[to_text(hook.recv(256)).strip()] = hook
            self._read_events()
            self._reply()
            self._waiting.clear()

    def _reply(self) -> None:
        for name in self._waiting.keys() & self._answers.keys():
            # The hook may have met its deadline.
            with self._waiting.pop(name) as hook, contextlib.suppress(OSError):
                hook.sendall(self._answers.pop(name))

    def _read_events(self) -> None:
        for file in sorted((self._folder / EVENTS).glob("*.json")):
            try:
                event = read_event(file, self._config.repository)
                event, run = with_suite_run(event, self._config)
                self._answers[file.name] = _as_output(event, self._context(event, run))
                # The hook goes first: following the session may look at every test file.
                self._reply()
                self._sessions.follow(event, run)
            except Exception as error:  # One odd event must not stop those after it.
                events.failure("hook.event_skipped", error)
            file.unlink(missing_ok=True)

    def _context(self, event: Event, run: SuiteRun | None) -> str:
        # Nobody is waiting for an old event's packet, and it must not be logged as served.
        if time.time() - event.at_ns / 1e9 > DEADLINE_SECONDS:
            return ""
        if event.prompt.strip():
            return self._client.for_prompt(event.prompt)
        if run and run.passed is False:
            return self._client.for_failure(event, self._sessions.repair_after(event, run))
        failed = event.command and not event.succeeded and not event.unfinished
        return self._client.for_failure(event, None) if failed else ""


def with_suite_run(event: Event, config: Config) -> tuple[Event, SuiteRun | None]:
    """A run belongs to the folder that the tests ran in, which the command may have changed to."""
    if not event.command or not config.test_command or event.unfinished:
        return event, None
    run = suite_run(
        event.command,
        config.test_command,
        succeeded=event.succeeded and not event.excused,
        output=event.output,
        is_whole=event.output_is_whole,
    )
    if run is None:
        return event, None
    folder = event.folder_after(run.moves)
    root = checkout_of(folder, Path(config.repository))
    return (replace(event, cwd=folder, root=root), run) if root else (replace(event, root=None), None)


def _as_output(event: Event, context: str) -> bytes:
    if not context or len(context) > _LONGEST_CONTEXT:
        return b""
    answer = {"hookEventName": event.name, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": answer}).encode()
