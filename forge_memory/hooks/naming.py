"""Choose a repository's skill: one for all its clones and worktrees, and another for any other repository."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dream.model import digest
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.names import LONGEST_NAME
from forge_memory.core.repositories import git, source_of
from forge_memory.hooks.agent_settings import SETTINGS_FILE, AgentSettings
from forge_memory.hooks.checkouts import checkout_of
from forge_memory.hooks.config import Config, folder_for

_KEY_LENGTH = 8


@dataclass(frozen=True)
class Origin:
    key: str
    name: str

    @property
    def plain_skill(self) -> str:
        name = re.sub(r"[^a-z0-9]+", "_", self.name.lower()).strip("_")
        return (name if name[:1].isalpha() and name.split("_")[0] != "pg" else f"repo_{name}")[:LONGEST_NAME]

    @property
    def skill(self) -> str:
        return f"{self.plain_skill[: LONGEST_NAME - _KEY_LENGTH - 1].rstrip('_')}_{self.key[:_KEY_LENGTH]}"


def origin_of(root: Path) -> Origin:
    """By its remote, or else by where it is. A first commit would join all that began from one template."""
    inside = (git(root, "rev-parse", "--show-prefix") or "").rstrip("/")
    place, name = source_of(root)
    return Origin(digest(place, inside), inside.rpartition("/")[2] or name)


def installed_in(root: Path) -> Config | None:
    """The settings file says where the configuration is, even once the repository has moved."""
    with contextlib.suppress(InvalidInputError, OSError, ValueError, TypeError):
        if folder := AgentSettings(root / SETTINGS_FILE).hooks_folder():
            return Config.load(folder)
    return None


def known_install(root: Path) -> Config | None:
    """Its own hooks, or else those of another clone or worktree."""
    origin = origin_of(root)
    clones = (each for each in other_installs(root) if origin_of(Path(each.repository)) == origin)
    return installed_in(root) or next(clones, None)


def skill_for(root: Path) -> str:
    """The one that its hooks use, or would use with no server."""
    known = known_install(root)
    return known.skill if known else noted_skill(root) or origin_of(root).skill


def serving(folder: Path) -> Config | None:
    """The hooks that an agent has there, which may be in a worktree."""
    found = (each for each in _installs(folder) if checkout_of(folder, Path(each.repository)))
    return max(found, key=lambda each: len(each.repository), default=None)


def other_installs(root: Path) -> Iterator[Config]:
    return (each for each in _installs(root) if each.repository != str(root))


def _installs(root: Path) -> Iterator[Config]:
    for folder in sorted(folder_for(root).parent.glob("*/")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            config = Config.load(folder)
            if config and installed_in(Path(config.repository)) == config:
                yield config


def noted_skill(root: Path) -> str | None:
    return git(root, "config", "--local", "--get", _setting(root))


def note_skill(root: Path, skill: str) -> None:
    """For the next install, which could not tell it from the repository."""
    if skill == origin_of(root).skill:
        git(root, "config", "--local", "--unset", _setting(root))
    else:
        git(root, "config", "--local", _setting(root), skill)


def _setting(root: Path) -> str:
    return f"forge-memory./{git(root, 'rev-parse', '--show-prefix') or ''}.skill"
