"""Split a session into its requests. What the agent did about each is one attempt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dream.text.words import shorten
from forge_memory.core.reading import sessions
from forge_memory.importers.attempts import GROWS
from forge_memory.importers.formats import calls, common
from forge_memory.importers.formats.checkouts import Checkout
from forge_memory.importers.formats.place import RecordPlace

MOST_STEPS = 1_000
MOST_CHARACTERS = 8_000_000
"""Past either, a request goes on in another attempt, which bounds memory."""
_RANDOM_ID = re.compile(r"(?=[a-z]{0,40}[A-Z\d])[A-Za-z\d]{20}|[\da-f]{8}(?:-[\da-f]{4}){3}")
Step = dict[str, Any]


def is_random(call_id: object) -> bool:
    """Some models only count their calls up."""
    return bool(_RANDOM_ID.search(str(call_id)[:200]))


@dataclass
class Session:
    place: RecordPlace
    agent: str
    id: str = ""
    checkout: Checkout = field(default_factory=Checkout)
    _threads: dict[str, "Thread"] = field(default_factory=dict)
    _ready: list[dict[str, Any]] = field(default_factory=list)

    def thread(self, name: str = "") -> "Thread":
        """The main agent's, or a subagent's."""
        if name not in self._threads:
            self._threads[name] = Thread(self, name)
        return self._threads[name]

    def add(self, attempt: dict[str, Any]) -> None:
        """Several files of one import may hold the same request. Only a longer copy is news."""
        if len(attempt["actions"]) > self.place.memo.get(attempt["id"], 0):
            self.place.memo[attempt["id"]] = len(attempt["actions"])
            self._ready.append(attempt)

    def ready(self) -> Iterator[dict[str, Any]]:
        ready, self._ready = self._ready, []
        return iter(ready)

    def end(self) -> Iterator[dict[str, Any]]:
        for thread in self._threads.values():
            thread.end()
        self._threads.clear()
        return self.ready()


class Thread:
    """Steps are in the order of their results, so a log that grows only adds to the end of an attempt."""

    def __init__(self, session: Session, name: str) -> None:
        self._session, self._name = session, name
        self._words = self._opening = ""
        self.asked: str | None = None
        """The next request. It begins with its first call, as many prompts need none."""
        self.now: object = None
        self._at: object = None
        self._first, self._size = "", 0
        self._steps: list[Step] = []
        self._waiting: dict[str, tuple[str, Step]] = {}
        self._keys: set[str] = set()
        self._ids: set[str] = set()

    def ask(self, words: str) -> None:
        """Assent begins another attempt at the same task, as a session may be forked at any prompt."""
        if sessions.only_assents(words):
            self.asked = self.asked or self._words
        elif words.strip():
            self.asked = words

    def say(self, words: str) -> None:
        """Where a log has no prompt, the agent's first words stand for it."""
        self._opening = self._opening or words.strip()

    def call(self, id: object, step: Step, where: object) -> None:
        """`where` tells calls apart whose ids are only counted up, as some models' are."""
        id = str(id)
        key = id if is_random(id) else f"{self._session.id} {self._name} {where} {id}"
        if key in self._keys:
            return
        self._keys.add(key)
        self._ids.add(id)
        if self.asked is not None:
            for unanswered in list(self._waiting):
                self.answer(unanswered, {})
            self._close()
            self._words, self.asked = self.asked, None
        elif len(self._steps) >= MOST_STEPS or self._size > MOST_CHARACTERS:
            self._close()
        if id in self._waiting:
            self.answer(id, {})
        self._waiting[id] = key, step

    def has_called(self, id: object) -> bool:
        return str(id) in self._ids

    def waiting(self, id: object) -> Step | None:
        return self._waiting[str(id)][1] if str(id) in self._waiting else None

    def answer(self, id: object, outcome: Step) -> None:
        if str(id) not in self._waiting:
            self._session.place.unread[calls.NO_CALL] += not self.has_called(id)
            return
        key, step = self._waiting.pop(str(id))
        step.update(outcome)
        self._first, self._at = self._first or key, self._at or self.now
        self._steps.append(step)
        self._size += sum(len(str(each)) for each in step.values())

    def drop(self, id: object) -> None:
        """For a call whose work is in other steps."""
        self._waiting.pop(str(id), None)

    def end(self) -> None:
        self._session.place.unread["no result yet"] += len(self._waiting)
        self._close()

    def _close(self) -> None:
        session, steps = self._session, self._steps
        if steps:
            first_step = steps[0].get("command") or steps[0].get("tool") or ""
            task = common.task_of(self._words or shorten(self._opening or first_step, 2_000))
            session.add(
                {
                    **task,
                    "id": sessions.attempt_id(self._first),
                    "item": sessions.request_id(session.id, self._words or f"\0{self._name}"),
                    "run": f"{session.agent}-{session.id}".removesuffix("-"),
                    "environment": session.checkout.environment,
                    "at": self._at,
                    "actions": steps,
                    GROWS: True,
                }
            )
        self._steps, self._first, self._size, self._at = [], "", 0, None
