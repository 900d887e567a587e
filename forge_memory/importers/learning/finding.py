"""Find the logs that agents left of their work in one repository."""

import contextlib
import itertools
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from forge_memory.core import repositories
from forge_memory.core.errors import InvalidInputError
from forge_memory.core.reading import files
from forge_memory.core.reading.lines import Record
from forge_memory.importers.formats import claude_code, codex
from forge_memory.importers.formats.place import mapping

_RECORDS_SEARCHED = 50
_LONGEST_PROJECT_NAME = 200
"""Claude Code cuts a longer one, and adds a hash."""
# Where each tool writes by default, below the folder that it runs in.
_OUTPUTS = (
    ("Harbor", "jobs", "*/*/result.json"),
    ("Inspect", "logs", "*.eval"),
    ("OpenHands", "evaluation/evaluation_outputs", "**/output.jsonl"),
    ("SWE-agent", "trajectories", "**/*.traj"),
    ("tau2-bench", "data/simulations", "**/*.json"),
)


class Repository:
    """A git repository with its worktrees, or else a plain folder."""

    def __init__(self, folder: Path) -> None:
        top = repositories.git(folder, "rev-parse", "--show-toplevel")
        self.root, self._is_in_git = Path(top or folder).resolve(), top is not None
        self._source, _ = repositories.source_of(self.root)
        listed = (repositories.git(folder, "worktree", "list", "--porcelain") or "").splitlines()
        trees = (line.removeprefix("worktree ") for line in listed if line.startswith("worktree "))
        self.checkouts = {self.root, *(Path(each).resolve() for each in trees)}
        self._has: dict[str, bool] = {}

    def is_place_of(self, log: Path) -> bool | None:
        """Whether that session worked here. None if the file does not say."""
        with contextlib.suppress(InvalidInputError):
            for record in itertools.islice(files.records(log), _RECORDS_SEARCHED):
                said = mapping(record.value) if isinstance(record, Record) else {}
                if codex.recognises(said) or claude_code.recognises(said):
                    opening = mapping(said.get("payload")) or said
                    if isinstance(folder := opening.get("cwd"), str):
                        url = mapping(opening.get("git")).get("repository_url")
                        return self._holds(folder) or self._is_at(url)
        return None

    def _holds(self, folder: str) -> bool:
        if folder not in self._has:
            is_path = "\0" not in folder and Path(folder).is_absolute()
            self._has[folder] = is_path and self._is_in(Path(folder))
        return self._has[folder]

    def _is_in(self, folder: Path) -> bool:
        folder = Path(os.path.realpath(folder))
        # A plain folder, such as a home, may hold many projects.
        if not self._is_in_git or not any(map(folder.is_relative_to, self.checkouts)):
            return folder == self.root
        # So may a repository. A folder that is gone cannot be asked.
        top = repositories.git(folder, "rev-parse", "--show-toplevel")
        return top is None or Path(top).resolve() in self.checkouts

    def _is_at(self, url: object) -> bool:
        """Codex deletes its worktrees, but notes what they were cloned from."""
        remote = repositories.remote_of(url[:2000]) if isinstance(url, str) else None
        return remote is not None and remote[0] == self._source


@dataclass(frozen=True)
class LogFolder:
    tool: str
    path: Path
    logs: int
    is_shared: bool = False
    """Sessions of other repositories are kept there too, or may be later."""


def session_homes() -> tuple[Path, Path]:
    """Claude Code's folder of projects, and Codex's home."""
    claude, codex = (
        Path(os.environ.get(variable) or default).expanduser()
        for variable, default in (("CLAUDE_CONFIG_DIR", "~/.claude"), ("CODEX_HOME", "~/.codex"))
    )
    return claude / "projects", codex


def session_folders(repository: Repository) -> Iterator[LogFolder]:
    projects, codex_home = session_homes()
    # A folder's name only narrows the search: `a/b` and `a-b` share one, and a subfolder's begins alike.
    names = tuple(map(_project_name, repository.checkouts))
    for folder in sorted(each for each in projects.glob("*") if each.name.startswith(names)):
        places = [repository.is_place_of(each) for each in folder.glob("*.jsonl")]
        if True in places:
            yield LogFolder("Claude Code", folder, places.count(True), is_shared=False in places)
    for folder in (codex_home / "sessions", codex_home / "archived_sessions"):
        if count := sum(bool(repository.is_place_of(each)) for each in folder.rglob("rollout-*.jsonl")):
            yield LogFolder("Codex", folder, count, is_shared=True)


def output_folders(repository: Repository) -> Iterator[LogFolder]:
    for tool, name, pattern in _OUTPUTS:
        if count := sum(1 for _ in (repository.root / name).glob(pattern)):
            yield LogFolder(tool, repository.root / name, count)


def _project_name(checkout: Path) -> str:
    """A dash for each UTF-16 unit that is no ASCII letter or digit."""
    path = unicodedata.normalize("NFC", str(checkout))
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", path)
    return name[:_LONGEST_PROJECT_NAME]
