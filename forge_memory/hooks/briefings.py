"""Brief each agent when its work starts, and tell it nothing that is still in its context."""

import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.private_files import make_private_folder
from forge_memory.core.records import Packet
from forge_memory.hooks.client import HookClient
from forge_memory.hooks.config import TOLD, remove_stale
from forge_memory.hooks.events import Event
from forge_memory.recall.text import written

_GENERAL = "general"
"""Among what was told: that the agent has had what holds for any task here."""
_FOR_ANY_TASK = ("requirements", "notes", "pitfalls")
_PARTS: dict[str, Callable[[Any], object]] = {
    "requirements": lambda each: (each.id, each.steps),
    "notes": lambda each: (each.id, each.answer),
    "pitfalls": lambda each: (each.id, each.way_out),
    "files": lambda each: each.path,
    "lessons": lambda each: (each.id, each.procedure),
    "dead_ends": lambda each: each.action,
}
"""For each field of a packet, what makes one of its parts news."""


@dataclass(frozen=True)
class Answer:
    text: str = ""
    on_delivery: Callable[[], object] = lambda: None


class Briefings:
    def __init__(self, folder: Path, client: HookClient) -> None:
        self._folder, self._client = folder / TOLD, client
        make_private_folder(self._folder)
        remove_stale(self._folder)

    def note_compaction(self, event: Event) -> None:
        self._file(event).unlink(missing_ok=True)

    def brief(self, event: Event, prompt: str) -> Answer:
        """It counts as told only once it is delivered, as the hook may have given up."""
        told, file = set[str](), self._file(event)
        with contextlib.suppress(FileNotFoundError, ValueError):
            told.update(json.loads(file.read_bytes()))
        known = len(told)
        packet, facts = self._client.for_prompt(prompt) if prompt else (None, "")
        general = None if _GENERAL in told else self._client.for_any_task(event.session)
        if general and not general.unavailable:
            told.add(_GENERAL)
        texts = [_news(packet, general, told), *_untold([facts] if facts else [], str, told)]
        text = "\n\n".join(filter(None, texts))
        return Answer(text, lambda: len(told) > known and file.write_text(json.dumps(sorted(told))))

    def _file(self, event: Event) -> Path:
        return self._folder / f"{digest(event.session, event.agent)}.json"


def _news(packet: Packet | None, general: Packet | None, told: set[str]) -> str:
    """One text for both. What it holds is added to `told`."""
    parts: dict[str, Any] = {}
    for name, gist in _PARTS.items():
        own = getattr(packet, name, [])
        more = getattr(general, name, []) if name in _FOR_ANY_TASK else []
        # A pitfall may come with its way out in one packet, and without it in the other.
        ids = {getattr(each, "id", None) for each in [*own, *getattr(packet, "lessons", [])]}
        parts[name] = _untold([*own, *(each for each in more if each.id not in ids)], gist, told)
    if packet and all(found == getattr(packet, name) for name, found in parts.items()):
        return packet.text
    base = packet or general
    return written(replace(base, text="", **parts)).text if base else ""


def _untold(parts: Sequence[Any], gist: Callable[[Any], object], told: set[str]) -> list[Any]:
    new = {key: each for each in parts if (key := digest(gist(each))) not in told}
    told.update(new)
    return list(new.values())
