"""Find which checkout of the repository a path is in: the one with the hooks, or a worktree of it.

This reads git's files and does not run git, since every event needs it.
"""

import os
from pathlib import Path

_AGENTS_WORKTREES = (".claude", "worktrees")


def checkout_of(path: Path, repository: Path) -> Path | None:
    """The folder that stands for `repository` there. None for a path in no checkout of it."""
    top, shared = _enclosing(repository)
    for folder in (path, *path.parents):
        if folder == top:
            break
        # By its name too: a subagent's worktree may be gone by the time that its events are read.
        is_agents = folder.parent == top.joinpath(*_AGENTS_WORKTREES)
        if is_agents or (shared and _shared_git_folder(folder) == shared):
            repository = folder / repository.relative_to(top)
            break
    return repository if path.is_relative_to(repository) else None


def _enclosing(repository: Path) -> tuple[Path, Path | None]:
    """The hooks may be installed in a folder below git's root, or where there is no git."""
    for folder in (repository, *repository.parents):
        if shared := _shared_git_folder(folder):
            return folder, shared
    return repository, None


def _shared_git_folder(top: Path) -> Path | None:
    """What all of a repository's worktrees have in common."""
    own = top / ".git"
    try:
        if own.is_file():
            own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
        if (own / "commondir").is_file():
            own /= os.fsdecode((own / "commondir").read_bytes()).strip()
        return own.resolve() if own.is_dir() else None
    except OSError:
        return None
