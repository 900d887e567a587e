"""One repository's settings. They may hold credentials, so they live in the home folder."""

import contextlib
import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dream.model import digest
from forge_memory.core.private_files import write_private
from forge_memory.core.settings import Settings
from forge_memory.hooks.entry import CONFIG

SESSIONS, TOLD, UNREAD, READ = "sessions", "told", "unread", "read"
OUTBOX = "outbox"
"""Where an earlier release kept the repairs that it had not recorded yet."""
_KEPT_SECONDS = 7 * 86_400


@dataclass(frozen=True, kw_only=True)
class Config:
    repository: str
    skill: str
    test_command: str | None
    test_files: list[str]
    """Patterns, besides the usual ones."""
    user: str | None
    environment: dict[str, str]
    url: str | None
    token: str | None = field(repr=False)
    variables: dict[str, str] = field(repr=False)
    """The FORGE_MEMORY_* settings at install, which the agent's own environment may lack."""

    def save(self, folder: Path) -> None:
        write_private(folder / CONFIG, json.dumps(asdict(self), indent=2))

    @classmethod
    def load(cls, folder: Path) -> "Config | None":
        try:
            return cls(**json.loads((folder / CONFIG).read_bytes()))
        except FileNotFoundError:
            return None


def folder_for(repository: Path) -> Path:
    return Settings.from_environment().home / "hooks" / digest(str(repository))


def remove_stale(folder: Path) -> None:
    for file in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
