"""Record all of a session's work from the transcript that Claude Code saves, once the session pauses.

Events would not do: none comes for a call that is refused before it runs, and a hook on every tool would slow
each read. The importer's reader gives the ids that `forge-memory learn` does, so nothing counts twice.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.observing import events
from forge_memory.core.private_files import make_private_folder, write_private
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record
from forge_memory.hooks.config import READ, UNREAD
from forge_memory.hooks.events import Event
from forge_memory.importers.formats import attempts_in, claude_code
from forge_memory.importers.formats.place import RecordPlace

_SILENT_SECONDS = 10 * 60
"""No event tells that a turn was interrupted, and the hooks of earlier releases tell of no turn's end."""


class Transcripts:
    """`note` and `read_due` may run in two threads. They share only files."""

    def __init__(self, folder: Path, record: Callable[[str, dict[str, Any], int], None]) -> None:
        """`record` takes a session's id, a record of the attempts JSONL, and its first unread step."""
        self._unread, self._read, self._record = folder / UNREAD, folder / READ, record
        for each in (self._unread, self._read):
            make_private_folder(each)

    def note(self, event: Event) -> None:
        """Leave a file whose time says when to read. A request that is read too soon is stored in parts."""
        if event.transcript and event.name != "SessionStart":
            due = event.at_ns / 1e9 + (0 if event.pauses else _SILENT_SECONDS)
            draft = self._unread / "draft"
            draft.write_text(json.dumps([event.session, str(event.transcript)]))
            os.utime(draft, (due, due))
            draft.replace(self._unread / f"{digest(str(event.transcript))}.json")

    def read_due(self) -> None:
        for file in sorted(self._unread.glob("*.json")):
            if file.stat().st_mtime > time.time():
                continue
            # Under another name, so that an event which comes meanwhile is not lost with it.
            taken = file.replace(file.with_name(f"{file.name.partition('.')[0]}.taken.json"))
            try:
                session, transcript = json.loads(taken.read_bytes())
                self._read_session(session, Path(transcript))
            except Exception as error:  # One odd transcript must not stop the others.
                events.failure("hook.transcript_skipped", error)
            taken.unlink()

    def prune(self) -> None:
        for file in self._read.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):
                if not Path(json.loads(file.read_bytes())["path"]).exists():
                    file.unlink()

    def _read_session(self, session: str, transcript: Path) -> None:
        subagents = sorted((transcript.with_suffix("") / "subagents").rglob("agent-*.jsonl"))
        for path in filter(Path.is_file, [transcript, *subagents]):
            # It holds no text, and `forget` leaves it: what was erased must not be recorded again.
            file, size = self._read / f"{digest(str(path))}.json", path.stat().st_size
            before: dict[str, Any] = json.loads(file.read_bytes()) if file.exists() else {"steps": {}}
            if size == before.get("size"):
                continue
            steps: dict[str, int] = before["steps"]
            try:
                for whole in _attempts(path):
                    if (start := steps.get(whole["id"], 0)) < len(whole["actions"]):
                        self._record(session, whole, start)
                        steps[whole["id"]] = len(whole["actions"])
                before["size"] = size
            finally:
                write_private(file, json.dumps(before | {"path": str(path)}))


def _attempts(path: Path) -> Iterator[Any]:
    found = attempts_in(claude_code, files.records(path), RecordPlace(path, lambda _: None))
    return (each.value for each in found if isinstance(each, Record))
