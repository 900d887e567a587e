"""The process that stays warm for one repository's hooks."""

import contextlib
import json
import socket
import threading
import time
from dataclasses import replace
from pathlib import Path

from forge_memory.core.decoding import to_text
from forge_memory.core.observing import events
from forge_memory.hooks.briefings import Answer, Briefings
from forge_memory.hooks.checkouts import checkout_of
from forge_memory.hooks.client import HookClient
from forge_memory.hooks.config import Config
from forge_memory.hooks.entry import DEADLINE_SECONDS, EVENTS, SOCKET
from forge_memory.hooks.events import Event, read_event
from forge_memory.hooks.sessions import Sessions
from forge_memory.hooks.suite import SuiteRun, suite_run
from forge_memory.hooks.transcripts import Transcripts

_QUIET_SECONDS = 5
_IDLE_SECONDS = 30 * 60
_LONGEST_CONTEXT = 10_000


class Worker:
    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._client = HookClient(config)
        self._sessions = Sessions(folder, config, self._client.record)
        self._briefings = Briefings(folder, self._client)
        self._transcripts = Transcripts(folder, self._client.record_request)
        self._learner = threading.Thread(target=self._transcripts.prune)
        self._answers: dict[str, tuple[Event, Answer]] = {}
        self._waiting: dict[str, socket.socket] = {}

    def serve(self) -> None:
        """Until it has been idle for long, or its configuration changes."""
        self._client.start(self._folder)
        self._learner.start()
        try:
            self._listen()
        finally:
            self._learner.join()

    def _learn(self) -> None:
        self._transcripts.read_due()
        self._client.dream()

    def _listen(self) -> None:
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
                    # Beside the loop, so that the next prompt does not wait for it.
                    if not self._learner.is_alive():
                        self._client.retry()
                        self._learner = threading.Thread(target=self._learn)
                        self._learner.start()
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
                event, answer = self._answers.pop(name)
                if len(answer.text) <= _LONGEST_CONTEXT:
                    hook.sendall(_as_output(event, answer.text))
                    answer.on_delivery()

    def _read_events(self) -> None:
        for file in sorted((self._folder / EVENTS).glob("*.json")):
            try:
                event = read_event(file, self._config.repository)
                event, run = with_suite_run(event, self._config)
                self._answers[file.name] = event, self._context(event, run)
                # The hook goes first: following the session may look at every test file.
                self._reply()
                self._transcripts.note(event)
                self._sessions.follow(event, run)
            except Exception as error:  # One odd event must not stop those after it.
                events.failure("hook.event_skipped", error)
            file.unlink(missing_ok=True)

    def _context(self, event: Event, run: SuiteRun | None) -> Answer:
        if event.compacted:
            self._briefings.note_compaction(event)
        # Nobody is waiting for an old event's packet, and it must not be logged as served.
        if time.time() - event.at_ns / 1e9 > DEADLINE_SECONDS:
            return Answer()
        if event.name in ("UserPromptSubmit", "SubagentStart"):
            return self._briefings.brief(event, event.prompt.strip())
        if event.compacted:
            return self._briefings.brief(event, "" if event.agent else self._sessions.last_prompt(event))
        if run and run.passed is False:
            return Answer(self._client.for_failure(event, self._sessions.repair_after(event, run)))
        failed = not event.succeeded and not event.unfinished
        return Answer(self._client.for_failure(event, None) if failed else "")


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
    if not context:
        return b""
    answer = {"hookEventName": event.name, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": answer}).encode()
