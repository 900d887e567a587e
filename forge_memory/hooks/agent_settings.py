"""Add our hooks to a Claude Code settings file, or take them out, and leave all else as it is."""

import json
import re
import shlex
from itertools import pairwise
from pathlib import Path
from typing import Any

from forge_memory.core.errors import InvalidInputError
from forge_memory.core.private_files import write_private
from forge_memory.hooks.events import EDIT_TOOLS

SETTINGS_FILE = ".claude/settings.local.json"
_OURS = "forge_memory/hooks/entry.py"
_TIMEOUT_SECONDS = 5
_MATCHERS = {
    "SessionStart": None,
    "UserPromptSubmit": None,
    "PostToolUse": "|".join(("Bash", *EDIT_TOOLS)),
    "PostToolUseFailure": None,
    "SubagentStart": None,
    "Stop": None,
    "SessionEnd": None,
}


class AgentSettings:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_text("utf-8-sig") if path.exists() else ""
            self._data = json.loads(self._text.strip() or "{}", object_pairs_hook=_without_repeats)
            hooks = self._data.get("hooks", {}) if isinstance(self._data, dict) else None
            if not isinstance(hooks, dict) or not all(isinstance(hooks.get(e, []), list) for e in _MATCHERS):
                raise ValueError('it should be an object whose "hooks" maps each event to a list')
        except (OSError, ValueError) as error:
            raise InvalidInputError(
                f"{path} cannot be used: {error}. Mend it; nothing was changed."
            ) from error

    def has_hooks(self) -> bool:
        return _OURS in json.dumps(self._data.get("hooks", {}))

    def missing_hooks(self) -> list[str]:
        """The events that an earlier release had no hook for."""
        return [each for each in _MATCHERS if _OURS not in json.dumps(self._data.get("hooks", {}).get(each))]

    def hooks_folder(self) -> Path | None:
        """The one that our hooks are given."""
        for group in self._data.get("hooks", {}).get("SessionStart", []):
            for hook in group["hooks"] if _without_ours(group) != [group] else ():
                for script, folder in pairwise(shlex.split(hook["command"]) if _OURS in str(hook) else ()):
                    if script.endswith(_OURS):
                        return Path(folder)
        return None

    def add_hooks(self, command: str) -> None:
        self.remove_hooks()
        for event, matcher in _MATCHERS.items():
            # Python exits 2 if the script has gone, and to Claude Code 2 means "block".
            hook = {
                "type": "command",
                "command": f"{command} {event} 2>/dev/null || true",
                "timeout": _TIMEOUT_SECONDS,
            }
            group = {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}
            self._data.setdefault("hooks", {}).setdefault(event, []).append(group)

    def remove_hooks(self) -> None:
        if not self.has_hooks():
            return
        events = self._data["hooks"]
        for event in [event for event in _MATCHERS if _OURS in json.dumps(events.get(event))]:
            events[event] = [kept for group in events[event] for kept in _without_ours(group)]
            if not events[event]:
                del events[event]
        if not events:
            del self._data["hooks"]

    def save(self) -> None:
        target = self.path.resolve()
        if not self._data and not self.path.is_symlink():
            target.unlink(missing_ok=True)
            return
        indent = re.search(r"^[ \t]+", self._text, re.MULTILINE)
        mode = target.stat().st_mode if target.exists() else None
        target.parent.mkdir(exist_ok=True)
        write_private(
            target, json.dumps(self._data, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        )
        if mode is not None:
            target.chmod(mode)


def _without_ours(group: Any) -> list[Any]:
    if not isinstance(group, dict) or _OURS not in json.dumps(group.get("hooks")):
        return [group]
    others = [hook for hook in group["hooks"] if _OURS not in json.dumps(hook)]
    return [{**group, "hooks": others}] if others else []


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file back would drop one of them."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice")
        found[key] = value
    return found
