"""Find what the coding agent's hooks keep on disk about something that is erased.

The hooks lie in a higher layer. This knows only the names of their files, and that those hold JSON.
"""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import skill_name


@dataclass(frozen=True)
class HookFolder:
    path: Path
    config: dict[str, Any]
    """Empty once the hooks are uninstalled, when nothing says whose its files are."""

    def may_be_of(self, user: str) -> bool:
        """With a server, the token may be what names the user."""
        return self.config.get("user") == user or bool(self.config.get("url") and not self.config.get("user"))

    def with_text(self) -> list[Path]:
        log = self.path / "worker.log"
        return [*self._in("events"), *self._in("sessions"), *self.outbox(), *[log] * _has_content(log)]

    def outbox(self) -> list[Path]:
        """The repairs that an earlier release had not recorded yet."""
        return self._in("outbox")

    def about(self, ids: Collection[str]) -> Iterator[Path]:
        """The files of these items and attempts. An event that waits belongs to none yet."""
        for file in self._in("sessions"):
            state = _read(file)
            # One that does not list what it has recorded may hold the prompt of any of them.
            if "recorded" not in state or any(each in ids for each in _strings(state)):
                yield file
                # The prompt of a subagent's repair is in the file of its session.
                if isinstance(repair := state.get("repair"), dict):
                    yield from (self.path / "sessions").glob(f"{digest(repair.get('session'))}.json")
        for file in self.outbox():
            repair = _read(file)
            attempt = f"A-{digest(repair.get('session'), repair.get('since_ns'))}"
            if str(repair.get("item")) in ids or attempt in ids:
                yield file

    def _in(self, name: str) -> list[Path]:
        return sorted((self.path / name).glob("*"))


def hook_folders(home: Path, skill: str) -> list[HookFolder]:
    """Those of this skill, and those that no longer name one."""
    if not os.access(home / "hooks", os.R_OK):
        return []
    found = (HookFolder(path, _read(path / "config.json")) for path in sorted((home / "hooks").glob("*/")))
    return [each for each in found if _is_for(each, skill)]


def _is_for(folder: HookFolder, skill: str) -> bool:
    """Its settings have the name as it was typed."""
    try:
        return skill_name(folder.config.get("skill", skill)) == skill
    except InvalidInputError:
        return False


def remove(file: Path) -> None:
    if file.suffix == ".log":
        file.write_bytes(b"")  # A worker has it open.
    else:
        file.unlink(missing_ok=True)


def _has_content(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def _read(file: Path) -> dict[str, Any]:
    try:
        found = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _strings(state: dict[str, Any]) -> list[str]:
    recorded, repair = state["recorded"], state.get("repair")
    found = [
        *(recorded if isinstance(recorded, list) else ()),
        isinstance(repair, dict) and repair.get("item"),
    ]
    return [each for each in found if isinstance(each, str)]
